"""An empty answer earns nothing, and no model is asked about it: many would pass it."""

from rubric_engine.judging.job import Job
from rubric_engine.rubrics.results import Candidate, answer_fields


def empty_answer_candidates(job: Job) -> list[Candidate]:
    """The lowest level of each leaf that has no rule. On a penalty, that means that it does not apply."""
    if not job.is_empty_answer:
        return []
    rubric = job.version.rubric
    if job.ruled_subject.unread:  # The answer may be in what could not be read.
        return [Candidate(key=key, rationale="No answer could be read.") for key in rubric.judged_keys]
    lowest = {key: rubric.leaves[key].scale.extremes[0] for key in rubric.judged_keys}
    return [
        Candidate(key=key, **answer_fields(choice), rationale="The answer is empty.", answered_by="Empty")
        for key, choice in lowest.items()
    ]
