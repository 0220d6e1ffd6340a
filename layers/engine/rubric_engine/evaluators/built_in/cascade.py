"""`Cascade`: `Decision` first, then `LLM` for just the criteria that it is unsure of or that need evidence."""

from rubric_engine.evaluators.planning.progress import StageProgress, poll
from rubric_engine.evaluators.planning.stages import DECISION, JUDGMENT
from rubric_engine.evaluators.staged import Progress, StagedEvaluator
from rubric_engine.judging.history import CallHistory
from rubric_engine.judging.job import Job
from rubric_engine.rubrics.scoring import below


class CascadeRubricEvaluator(StagedEvaluator):
    evaluator_name = "Cascade"
    evaluator_type = "AIPrompt"
    stages = (DECISION, JUDGMENT)

    def polls(self, job: Job, history: CallHistory) -> Progress:
        leaves, keys = job.version.rubric.leaves, job.judged_keys
        first = poll(DECISION, job, history, [key for key in keys if not leaves[key].criterion.evidence_required])
        if first.pending:
            return Progress([first])
        reasons = {key: _reason(first, key, job.settings.confidence_threshold) for key in keys}
        second = poll(JUDGMENT, job, history, [key for key in keys if reasons[key] != "Confident"])
        return Progress([first, second], reasons)


def _reason(first: StageProgress, key: str, threshold: float) -> str:
    if key not in first.samples:
        return "EvidenceRequired"
    candidate = first.candidate(key)
    if not candidate.answers:
        return "NoDecision"
    if candidate.confidence is None:
        return "NoConfidence"
    return "LowConfidence" if below(candidate.confidence, threshold) else "Confident"
