"""The figures of agreement on one criterion, or overall."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer

from rubric_engine.records import Record, pascal_case
from rubric_engine.rubrics.rubric import Choice
from rubric_engine.rubrics.scoring import rounded
from rubric_engine.stats.agreement import coefficients
from rubric_engine.stats.agreement.coefficients import TOO_FEW, Figure, alpha, kappa, spearman
from rubric_engine.stats.agreement.consensus import Consensus
from rubric_engine.stats.agreement.sides import Marks
from rubric_engine.stats.agreement.verdict import (
    FEWEST_SUBJECTS,
    ConstantJudge,
    KappaInterval,
    Verdict,
    constant_judge,
    kappa_interval,
    mean_error,
    verdict_on_judge,
    verdict_on_raters,
)
from rubric_engine.stats.facts.axis import Axis
from rubric_engine.stats.facts.columns import Floats, Integers

NO_JUDGE = "it needs a judge's run and people's"

_NONE_SHARED = "no subject has a rating from both sides"


class Confusion(Record):
    """Rows are the judge (or the first of two raters) and columns the people, lowest first."""

    labels: list[str]
    counts: list[list[int]]


class Figures(Record):
    """`Reasons` says, by field, why a figure is null."""

    subjects: int
    alpha_ordinal: float | None
    alpha_interval: float | None
    kappa_quadratic: float | None
    spearman: float | None
    spearman_expected: float | None
    bias: float | None
    alpha_among_people: float | None
    mean_error: float | None = None
    constant: ConstantJudge | None = None
    kappa_interval: KappaInterval | None = None
    verdict: Verdict = "TooFew"
    confusion: Confusion | None
    consensus: Annotated[Mapping[str, Choice], PlainSerializer(Consensus.as_dict)]
    reasons: dict[str, str]


def figures_among(axis: Axis, given: Marks, ids: Sequence[str]) -> Figures:
    """Two raters keep their sides. More have none, so every pair of ratings counts both ways round."""
    marks = given.where(np.bincount(given.units)[given.units] > 1)
    cells = axis.cells(marks.scores, marks.steps)
    figures: dict[str, Figure] = {
        "alpha_ordinal": alpha(axis.ranks(marks.scores, marks.steps), marks.units, "ordinal"),
        "alpha_interval": alpha(marks.scores, marks.units, "interval"),
    }
    if len(np.unique(given.raters)) <= 2 or not len(cells):
        figures["kappa_quadratic"] = kappa(marks.steps[::2], marks.steps[1::2])
        figures["spearman"] = spearman(marks.scores[::2], marks.scores[1::2])
        counts = coefficients.confusion(cells[::2], cells[1::2], len(axis.labels))
    else:
        figures["kappa_quadratic"] = coefficients.pooled_kappa(marks.steps, marks.units)
        figures["spearman"] = coefficients.pooled_spearman(marks.scores, marks.units)
        counts = coefficients.pooled_confusion(cells, marks.units, len(axis.labels))
    figures |= dict.fromkeys(("spearman_expected", "bias", "alpha_among_people"), NO_JUDGE)
    record = _record(axis, len(marks.rated), figures, counts, Consensus(axis, given, ids))
    verdict = verdict_on_raters(record.subjects, record.alpha_ordinal)
    return _without_yardsticks(record, NO_JUDGE).replace(verdict=verdict)


def figures_between(axis: Axis, all_judged: Marks, all_rated: Marks, ids: Sequence[str]) -> Figures:
    """Levels are set against the people's consensus, and scores against their mean, which is finer."""
    judged = all_judged.of(all_rated.subjects)
    rated = all_rated.of(all_judged.subjects)
    subjects = len(rated.rated)
    judge_scores, judge_steps = judged.consensus(axis)
    people_scores, people_steps = rated.consensus(axis)
    both_scores, both_steps = np.append(judge_scores, people_scores), np.append(judge_steps, people_steps)
    units = np.tile(np.arange(subjects), 2)

    judge_means, people_means, expected = judged.mean_scores(), rated.mean_scores(), judged.mean_expected()
    is_known = ~np.isnan(expected)
    figures: dict[str, Figure] = {
        "alpha_ordinal": alpha(axis.ranks(both_scores, both_steps), units, "ordinal"),
        "alpha_interval": alpha(both_scores, units, "interval"),
        "kappa_quadratic": kappa(judge_steps, people_steps),
        "spearman": spearman(judge_means, people_means),
        "spearman_expected": spearman(expected[is_known], people_means[is_known]),
        "bias": float(np.mean(judge_means - people_means)) if subjects else TOO_FEW,
        "alpha_among_people": alpha(axis.ranks(rated.scores, rated.steps), rated.units, "ordinal"),
    }
    if subjects and not is_known.any():
        figures["spearman_expected"] = "the judge gave no ExpectedScore"
    cells = axis.cells(judge_scores, judge_steps), axis.cells(people_scores, people_steps)
    counts = coefficients.confusion(*cells, len(axis.labels))
    record = _record(axis, subjects, figures, counts, Consensus(axis, all_rated, ids))
    if not subjects:
        return _without_yardsticks(record, _NONE_SHARED)
    return _with_yardsticks(record, axis, (judge_scores, judge_steps), (people_scores, people_steps))


def _with_yardsticks(
    record: Figures, axis: Axis, judge: tuple[Floats, Integers], people: tuple[Floats, Integers]
) -> Figures:
    (judge_scores, judge_steps), (people_scores, people_steps) = judge, people
    error = mean_error(judge_scores, people_scores)
    constant = constant_judge(axis, people_scores, people_steps)
    interval, reasons = None, record.reasons
    if record.kappa_quadratic is None:
        reasons = reasons | {"KappaInterval": reasons["KappaQuadratic"]}
    elif record.subjects < FEWEST_SUBJECTS:
        reasons = reasons | {"KappaInterval": f"it needs {FEWEST_SUBJECTS} subjects"}
    else:
        interval = kappa_interval(judge_steps, people_steps)
    verdict = verdict_on_judge(judge_steps, error, constant, record.kappa_quadratic, interval)
    return record.replace(
        mean_error=error, constant=constant, kappa_interval=interval, verdict=verdict, reasons=reasons
    )


def _without_yardsticks(record: Figures, reason: str) -> Figures:
    return record.replace(reasons=record.reasons | dict.fromkeys(("MeanError", "Constant", "KappaInterval"), reason))


def _record(
    axis: Axis, subjects: int, figures: dict[str, Figure], counts: list[list[int]], consensus: Consensus
) -> Figures:
    reasons = {pascal_case(name): figure for name, figure in figures.items() if isinstance(figure, str)}
    numbers: dict[str, Any] = {name: None if isinstance(each, str) else rounded(each) for name, each in figures.items()}
    record = Figures(
        subjects=subjects,
        **numbers,
        confusion=Confusion(labels=axis.labels, counts=counts) if subjects else None,
        consensus={},
        reasons=reasons if subjects else reasons | {"Confusion": TOO_FEW},
    )
    return record.replace(consensus=consensus)  # Validation would copy it.
