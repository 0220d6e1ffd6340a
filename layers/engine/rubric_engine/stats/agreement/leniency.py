"""How much higher each rater scores than the other raters do, on the same subjects and criteria."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from rubric_engine.records import Record
from rubric_engine.rubrics.scoring import rounded
from rubric_engine.stats.agreement.sides import Marks, Side
from rubric_engine.stats.facts.columns import Floats, group_means
from rubric_engine.stats.intervals import mean_estimate

_FEWEST_FOR_A_TENDENCY = 5


class Leniency(Record):
    """`Value` is above zero for a rater who is kinder than the others, and `Low` to `High` is its 95% interval.

    It rests on the `Shared` subjects, which someone else rated too. `MeanError` is the distance from the others
    in either direction, so it also shows a rater who is erratic.
    """

    subjects: int
    shared: int
    value: float | None = None
    low: float | None = None
    high: float | None = None
    mean_error: float | None = None
    tendency: Literal["Lenient", "Harsh", "Unclear"] = "Unclear"


def leniency_of(side: Side) -> dict[str, Leniency]:
    """By rater. A subject counts once, at the mean over its leaves, since a rater's view of one colours the rest."""
    subject_count = int(side.places.max()) + 1
    raters_and_subjects = np.sort(side.raters[side.counted] * subject_count + side.places[side.counted])
    gaps, distances, counts = np.zeros((3, len(raters_and_subjects)))
    for marks, kinder_by in _gaps_by_leaf(side):
        places = np.searchsorted(raters_and_subjects, marks.raters * subject_count + marks.subjects)
        gaps[places] += kinder_by
        distances[places] += np.abs(kinder_by)
        counts[places] += 1

    raters, starts, sizes = np.unique(raters_and_subjects // subject_count, return_index=True, return_counts=True)
    found = {}
    for rater, start, size in zip(raters.tolist(), starts.tolist(), sizes.tolist(), strict=True):
        shared = start + np.flatnonzero(counts[start : start + size])
        by_subject = gaps[shared] / counts[shared], distances[shared] / counts[shared]
        found[side.names_by_code[rater]] = _leniency(size, *by_subject)
    return found


def _gaps_by_leaf(side: Side) -> Iterator[tuple[Marks, Floats]]:
    """Each rating, less the mean of the other ratings of its subject. What a rule answered is nobody's opinion."""
    for key, facts in side.run.keys.items():
        if not facts.is_leaf:
            continue
        marks = side.marks(key, facts.axis)
        has_company = np.bincount(marks.units)[marks.units] > 1
        marks = marks.where(has_company & ~np.isin(marks.subjects, side.subjects_with(key, "by_rule")))
        sizes = np.bincount(marks.units)[marks.units]
        means = group_means(marks.units, marks.scores, len(marks.rated))[marks.units]
        above_the_others = (marks.scores - means) * sizes / (sizes - 1)
        yield marks, -above_the_others if facts.is_penalty else above_the_others


def _leniency(subjects: int, gaps: Floats, distances: Floats) -> Leniency:
    if not len(gaps):
        return Leniency(subjects=subjects, shared=0)
    record = Leniency(
        subjects=subjects,
        shared=len(gaps),
        value=rounded(gaps.mean()),
        mean_error=rounded(distances.mean()),
    )
    # A gap runs from -1 to 1, and `mean_estimate` takes 0 to 1. Rounding lets it see that equal gaps are equal.
    halved = mean_estimate(np.round((gaps + 1) / 2, 9).tolist())
    if halved.low is None or halved.high is None:
        return record
    low, high = rounded(2 * halved.low - 1), rounded(2 * halved.high - 1)
    record = record.replace(low=low, high=high)
    if len(gaps) < _FEWEST_FOR_A_TENDENCY or low <= 0 <= high:
        return record
    return record.replace(tendency="Lenient" if low > 0 else "Harsh")
