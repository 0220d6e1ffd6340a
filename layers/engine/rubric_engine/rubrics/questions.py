"""A leaf as a person is asked it: its wording and its answers, and nothing of how they are scored."""

from typing import Any

from rubric_engine.records import digest
from rubric_engine.rubrics.rubric import Choice, Criterion, Leaf, Rubric

SIDES = ("A", "B")
OVERALL = " overall"
"""The key of the one question on a page that asks only which of two answers is better. No leaf's starts so."""


def question_of(leaf: Leaf) -> dict[str, Any]:
    """`choices` is empty where there are too many to list. Then `range` says which numbers will do."""
    criterion, scale = leaf.criterion, leaf.scale
    anchors = {scale.match(answer): anchor for answer, anchor in criterion.anchors.items()}
    choices: tuple[Choice, ...] = scale.labels or scale.steps
    low, high = scale.bounds
    return {
        "key": leaf.key,
        "name": criterion.name,
        "description": criterion.description,
        "guidance": criterion.guidance,
        "choices": [{"answer": each, "anchor": _anchor_at(each, anchors)} for each in choices],
        "anchors": [] if choices else [{"answer": each, "anchor": anchors[each]} for each in sorted(anchors)],
        "range": {"min": low, "max": high, "step": scale.step} if scale.is_numeric else None,
        "lowerIsBetter": not scale.higher_is_better,
        "allowsNotApplicable": leaf.allows_not_applicable,
        "wantsEvidence": criterion.evidence_required,
    }


def question_hash(leaf: Leaf) -> str:
    """Saved ratings carry it, so a field that is added to a question has to be empty by default.

    A gate is scoring and not wording, so the hash stays the same where a gate takes away the offer of N/A.
    """
    question = question_of(leaf) | {"allowsNotApplicable": leaf.policy != "NotAllowed"}
    return digest({name: value for name, value in question.items() if value})


def choice_hashes(rubric: Rubric) -> dict[str, str]:
    """By key, for the questions about a pair. A rater is told which are penalties, since there less is better."""
    hashes = {key: digest(question_hash(leaf), leaf.criterion.weight < 0) for key, leaf in rubric.leaves.items()}
    return hashes | {OVERALL: digest(sorted(hashes[key] for key in rubric.judged_keys))}


def group_wording(group: Criterion) -> dict[str, str | None]:
    return {"key": group.key, "name": group.name, "description": group.description, "guidance": group.guidance}


def group_hash(group: Criterion) -> str:
    return digest(group_wording(group))


def instructions_hash(rubric: Rubric) -> str:
    return digest(rubric.instructions or "")


def asked_alike(one: Rubric, other: Rubric) -> set[str]:
    """The keys of the leaves for which an answer under one rubric is an answer under the other."""
    if instructions_hash(one) != instructions_hash(other):
        return set()
    shared = one.leaves.keys() & other.leaves.keys()
    return {key for key in shared if question_hash(one.leaves[key]) == question_hash(other.leaves[key])}


def _anchor_at(choice: Choice, anchors: dict[Choice, str]) -> str | None:
    """An anchor's number need only be near its step, as 0.3333333 is."""
    if isinstance(choice, str):
        return anchors.get(choice)
    near = (anchor for value, anchor in anchors.items() if abs(float(value) - choice) <= 1e-6 * abs(choice))
    return anchors.get(choice) or next(near, None)
