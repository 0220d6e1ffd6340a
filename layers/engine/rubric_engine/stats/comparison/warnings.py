"""The ways in which a comparison could mislead, or pass a bad change, each put into words."""

from collections.abc import Iterator

import numpy as np

from rubric_engine.stats.comparison.subjects import SubjectResults
from rubric_engine.stats.facts.columns import Flags, group_means, groups_that_vary
from rubric_engine.stats.facts.comparability import (
    SubjectIndex,
    judge_changes,
    listed,
    mixed_judges,
    subjects_that_vary,
)
from rubric_engine.stats.facts.run import UNKNOWN, RunFacts
from rubric_engine.stats.outcomes import FAILURES, UNFINISHED
from rubric_engine.stats.paired_change import FEWEST_FOR_ALARM, are_enough
from rubric_engine.texts import plural


def judge_warnings(base: SubjectResults, new: SubjectResults) -> list[str]:
    """With any of these, a move may come from the judge and not from the subjects."""
    warnings = [*judge_changes(base.run, new.run), *mixed_judges(base.run), *mixed_judges(new.run)]
    for column, what in [
        ("wording", "wording, which is part of the judge's prompt"),
        ("omissions", "MinimumCompleteness, NotApplicablePolicy or EvidenceRequired"),
    ]:
        differing = subjects_that_vary(column, [base.run, new.run], base.index, _paired(base, new))
        if len(differing):
            warnings.append(f"The judge changed: the rubrics of {base.index.some(differing)} differ in {what}.")
    return warnings + _other_examples(base.run, new.run)


def _other_examples(base: RunFacts, new: RunFacts) -> list[str]:
    """They are kept apart from the wording, which `agreement` holds against people's, because no rater sees them."""
    keys = [key for key, facts in base.keys.items() if key in new.keys and facts.examples != new.keys[key].examples]
    if not keys:
        return []
    what = f"the Examples of {listed(keys)}, which are part of the judge's prompt"
    return [f"The judge changed: the rubrics differ in {what}."]


def subject_warnings(base: SubjectResults, new: SubjectResults) -> Iterator[str]:
    index, paired = base.index, _paired(base, new)
    if paired.sum() < FEWEST_FOR_ALARM:
        yield f"Fewer than {FEWEST_FOR_ALARM} pairs cannot show a change, however large it is."
    elif not are_enough(index.groups[paired]):
        groups = len(np.unique(index.groups[paired]))
        yield (
            f"Subjects with one Group or Input count once, and the pairs form {plural(groups, 'group')}. "
            "That is too few, or they are too unequal in size, to show a change however large it is."
        )
    yield from _missing(base, new)
    for column, field in [("input", "Input"), ("reference", "Reference")]:
        differing = subjects_that_vary(column, [base.run, new.run], index, paired)
        if len(differing):
            yield f"The {field} differs for {index.some(differing)}, so one id may stand for two different tasks."
    for side in (base, new):
        yield from _repeats(side.run, index)
    was_refused, is_refused = (_have(side.run, index, ("NotApplicableFailure",)) for side in (base, new))
    refused = np.flatnonzero(is_refused & ~was_refused & ~np.isnan(base.scores))
    if len(refused):
        yield f"{index.some(refused)} newly ended as NotApplicableFailure, which the score does not show."


def notes(base: SubjectResults, new: SubjectResults) -> Iterator[str]:
    """What is often meant, but leaves a comparison blind or surprising when it is not."""
    index, paired = base.index, _paired(base, new)
    if not paired.any():
        return
    runs = [base.run, new.run]
    texts_are_known = all((run.rows["text"] != UNKNOWN).any() for run in runs)
    if texts_are_known and not len(subjects_that_vary("text", runs, index, paired)):
        yield "Every paired subject has the same text in both runs, so this says nothing about a change to the texts."
    if paired.sum() >= FEWEST_FOR_ALARM and np.ptp([base.scores[paired], new.scores[paired]]) == 0:
        yield "Every paired subject has one and the same score in both runs. Check that the judge can tell them apart."
    if any((run.rows["in_full"] < run.rows["score"]).any() for run in runs):
        old, now = (group_means(index.places(run), run.rows["score"], len(index))[paired].mean() for run in runs)
        yield (
            "Penalties took some scores below 0, and they count in full here. "
            f"With each score held at 0 or more, the mean goes from {old:.3f} to {now:.3f}."
        )


def _missing(base: SubjectResults, new: SubjectResults) -> Iterator[str]:
    index = base.index
    for here, there in [(base, new), (new, base)]:
        missing = np.flatnonzero((index.counts(here.run) > 0) & (index.counts(there.run) == 0))
        if len(missing):
            gated = int((here.clears_gates[missing] < 1).sum())
            of_them = f" Of those, {gated:,} failed a gate." if gated else ""
            yield f"{there.run.name} is missing {index.some(missing)} of {here.run.name}.{of_them}"
    in_both = (index.counts(base.run) > 0) & (index.counts(new.run) > 0)
    for side in (base, new):
        unscored = in_both & np.isnan(side.scores)
        for outcomes, what in [(FAILURES, "Failed or Incomplete"), (UNFINISHED, "unfinished")]:
            left_out = np.flatnonzero(unscored & _have(side.run, index, outcomes))
            if len(left_out):
                yield f"In {side.run.name}, {index.some(left_out)} could not be paired, being {what}."


def _repeats(run: RunFacts, index: SubjectIndex) -> Iterator[str]:
    places = index.places(run)
    by_one_rater = places.astype(np.int64) * len(run.raters) + run.rows["rater"]
    repeated = np.unique(groups_that_vary(by_one_rater, np.arange(len(places))) // len(run.raters))
    if len(repeated):
        yield f"{run.name} has several evaluations of {index.some(repeated)}. Each subject counts once, at their mean."
    retexted = subjects_that_vary("text", [run], index, index.counts(run) > 1)
    if len(retexted):
        yield f"{run.name} holds more than one text for {index.some(retexted)}, so it may mix two versions."
    is_scored = index.counts(run, ~np.isnan(run.rows["score"])) > 0
    in_part = np.flatnonzero(is_scored & _have(run, index, FAILURES))
    if len(in_part):
        yield f"In {run.name}, only some evaluations of {index.some(in_part)} count: others are Failed or Incomplete."


def _have(run: RunFacts, index: SubjectIndex, outcomes: tuple[str, ...]) -> Flags:
    """The subjects that have an evaluation with one of these outcomes."""
    is_wanted = np.array([each in outcomes for each in run.outcomes.values])
    return index.counts(run, is_wanted[run.rows["outcome"]]) > 0


def _paired(base: SubjectResults, new: SubjectResults) -> Flags:
    return ~np.isnan(base.scores) & ~np.isnan(new.scores)
