"""Reduces a leaf's samples to one candidate, and says when further samples could no longer change it."""

from collections.abc import Sequence
from math import fsum
from typing import Any

from rubric_engine.evaluators.replies.reader import Answer
from rubric_engine.rubrics.results import Candidate, answer_fields
from rubric_engine.rubrics.rubric import Choice, Leaf
from rubric_engine.rubrics.scale import NOT_APPLICABLE
from rubric_engine.rubrics.scoring import leaf_score

_LOST_SAMPLES = "The samples that gave no answer could have changed it. Judge it again, or with a more capable model."


def median(leaf: Leaf, choices: Sequence[Choice | None], planned: int) -> Choice | None:
    """The lower median by score. None unless more than half of the planned samples answered.

    A penalty that has lost a sample takes the upper median, so that the loss cannot let the subject off.
    """
    answered = [choice for choice in choices if choice is not None]
    if 2 * len(answered) <= planned:
        return None
    levels = [choice for choice in answered if choice != NOT_APPLICABLE]
    if 2 * len(levels) < len(answered):
        return NOT_APPLICABLE
    scale = leaf.scale
    levels.sort(key=scale.normalize if scale.is_numeric else lambda label: scale.labels.index(str(label)))
    if leaf.criterion.weight < 0 and None in choices:
        return levels[len(levels) // 2]
    return levels[(len(levels) - 1) // 2]


def is_settled(leaf: Leaf, choices: Sequence[Choice | None], planned: int) -> bool:
    """Whether the median stands whatever the remaining samples say. Trying the extremes covers every mixture."""
    current, remaining = median(leaf, choices, planned), planned - len(choices)
    extremes = (*leaf.scale.extremes, *([NOT_APPLICABLE] if leaf.allows_not_applicable else []))
    is_fixed = all(median(leaf, [*choices, *[end] * remaining], planned) == current for end in extremes)
    return remaining == 0 or (is_fixed and not _could_be_worse(leaf, choices, planned))


def _could_be_worse(leaf: Leaf, choices: Sequence[Choice | None], planned: int) -> bool:
    """Whether the samples that gave no answer could have moved the median against the subject."""
    current = median(leaf, choices, planned)
    if current is None or None not in choices:
        return False
    worst = leaf.scale.extremes[leaf.criterion.weight < 0]
    given = [choice for choice in choices if choice is not None]
    return current != worst and median(leaf, [*given, *[worst] * (planned - len(given))], planned) != current


def next_wave(leaf: Leaf, choices: Sequence[Choice | None], planned: int) -> int:
    """The fewest further samples that could settle the median, so that no call is made in vain."""
    hopes = {choice for choice in choices if choice is not None} or {leaf.scale.extremes[0]}
    sizes = range(planned - len(choices) + 1)
    return next(size for size in sizes if any(is_settled(leaf, [*choices, *[hope] * size], planned) for hope in hopes))


def reduce_samples(leaf: Leaf, answers: Sequence[Answer | None], planned: int, **fields: Any) -> Candidate:
    """The median, explained by the first sample that chose it."""
    choices = [answer.choice if answer else None for answer in answers]
    chosen = median(leaf, choices, planned)
    first = next((answer for answer in answers if answer and answer.choice == chosen), None)
    if first is None:
        return Candidate(key=leaf.key, sample_levels=choices, **fields)
    expected = [_expected(leaf, answer) for answer in answers if answer]
    means = [each for each in expected if each is not None]
    return Candidate(
        key=leaf.key,
        **answer_fields(chosen),
        rationale=first.rationale,
        evidence=first.evidence,
        confidence=first.confidence,
        confidence_source=first.confidence_source,
        expected_score=min(1.0, fsum(means) / len(means)) if means else None,
        sample_levels=choices,
        unseen=_LOST_SAMPLES if _could_be_worse(leaf, choices, planned) else None,
        **fields,
    )


def _expected(leaf: Leaf, answer: Answer) -> float | None:
    """The mean score under its probabilities, or with none its own score. None for an N/A that is dropped."""
    own = leaf_score(leaf, answer.choice)
    levels = [(probability, leaf_score(leaf, level)) for level, probability in answer.probabilities.items()]
    scored = [(probability, score) for probability, score in levels if score is not None]
    total = fsum(probability for probability, _ in scored)
    if own is None or not total:
        return own
    return fsum(probability * score for probability, score in scored) / total
