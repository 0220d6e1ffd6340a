"""Failing a job from outside its evaluator."""

from typing import Any

from rubric_engine.errors import LimitExceeded
from rubric_engine.evaluators.rules import apply_rules
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.job import Job
from rubric_engine.judging.prompt_run import Error


def failed_with_rules(job: Job, error: Error, **fields: Any) -> Evaluation:
    """Rules need no model, so a gate that one of them fails stands whatever else went wrong."""
    try:
        ruled = apply_rules(job.version.rubric, job.ruled_subject).candidates
    except LimitExceeded:
        ruled = []
    return job.failed(error, ruled, **fields)
