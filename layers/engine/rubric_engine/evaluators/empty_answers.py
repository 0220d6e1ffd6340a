"""An empty answer earns nothing, and no model is asked about it: many would pass it."""

from rubric_engine.judging.job import Job
from rubric_engine.rubrics.results import Candidate, answer_fields
from rubric_engine.rubrics.rubric import Choice, Leaf, Rubric


def empty_answer_candidates(job: Job) -> list[Candidate]:
    """For each leaf that has no rule, the level that earns nothing."""
    if not job.is_empty_answer:
        return []
    rubric = job.version.rubric
    if job.ruled_subject.unread:  # The answer may be in what could not be read.
        return [Candidate(key=key, rationale="No answer could be read.") for key in rubric.judged_keys]
    levels = {key: _earning_nothing(rubric.leaves[key], rubric) for key in rubric.judged_keys}
    return [
        Candidate(key=key, **answer_fields(choice), rationale="The answer is empty.", answered_by="Empty")
        for key, choice in levels.items()
    ]


def _earning_nothing(leaf: Leaf, rubric: Rubric) -> Choice:
    """The lowest level, so that a penalty does not apply. Penalties by themselves start from 1, so there they do."""
    siblings = leaf.groups[-1].criteria if leaf.groups else rubric.criteria
    earns_by_absence = leaf.criterion.weight < 0 and all(each.weight <= 0 or each.advisory for each in siblings or ())
    return leaf.scale.extremes[earns_by_absence]
