"""`Decision`: the cheap, fast judge. It asks for each level alone, and gets probabilities in place of reasons."""

from rubric_engine.errors import EvaluatorRefused
from rubric_engine.evaluators.planning.progress import poll
from rubric_engine.evaluators.planning.stages import DECISION
from rubric_engine.evaluators.staged import Progress, StagedEvaluator
from rubric_engine.judging.history import CallHistory
from rubric_engine.judging.job import Job
from rubric_engine.judging.setup import Setup
from rubric_engine.rubrics.version import RubricVersion


class DecisionRubricEvaluator(StagedEvaluator):
    evaluator_name = "Decision"
    evaluator_type = "AIPrompt"
    prompt_roles = DECISION.roles
    stages = (DECISION,)

    def check(self, version: RubricVersion, setup: Setup) -> None:
        rubric = version.rubric
        if key := next((key for key in rubric.judged_keys if rubric.leaves[key].criterion.evidence_required), None):
            raise EvaluatorRefused(f"Decision gives no evidence, and {key!r} requires it. Use Cascade or LLM.")
        super().check(version, setup)

    def polls(self, job: Job, history: CallHistory) -> Progress:
        return Progress([poll(DECISION, job, history, job.judged_keys)])
