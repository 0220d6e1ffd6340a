"""`Deterministic`: every leaf has a rule, and no model is asked."""

from rubric_engine.errors import EvaluatorRefused
from rubric_engine.evaluators.staged import Progress, StagedEvaluator
from rubric_engine.judging.history import CallHistory
from rubric_engine.judging.job import Job
from rubric_engine.judging.setup import Setup
from rubric_engine.rubrics.version import RubricVersion


class DeterministicRubricEvaluator(StagedEvaluator):
    evaluator_name = "Deterministic"
    evaluator_type = "Deterministic"
    prompt_roles = ()
    stages = ()

    def check(self, version: RubricVersion, setup: Setup) -> None:
        if keys := version.rubric.judged_keys:
            raise EvaluatorRefused(
                f"Deterministic needs a Rule on every leaf, and {keys[0]!r} has none. "
                "LLM, Decision and Cascade take a mix of rules and judged leaves."
            )

    def polls(self, job: Job, history: CallHistory) -> Progress:
        return Progress([])
