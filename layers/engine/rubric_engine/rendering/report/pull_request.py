"""A run as Markdown, short enough for a comment on a pull request."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TextIO

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.run_store import RunStore, standing
from rubric_engine.rendering.markdown import Document, Markup, inert
from rubric_engine.rendering.report import wording
from rubric_engine.rendering.report.criteria import names_of, shortfalls
from rubric_engine.rendering.report.headline import headline_of
from rubric_engine.rendering.report.summary import RunSummary, lowest_slices
from rubric_engine.rendering.report.tallies import Totals
from rubric_engine.rubrics.feedback import place_of
from rubric_engine.rubrics.results import CriterionResult
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.stats.intervals import IntervalEstimate
from rubric_engine.stats.outcomes import LOW_SCORES, outcome_of, subject_name
from rubric_engine.stats.slices import require_names
from rubric_engine.texts import plural

MOST_ROWS = 10
_LONGEST_CAUSE = 600

_SIGNS = {"good": "✅ ", "bad": "❌ ", "warn": "⚠️ ", "neutral": ""}


@dataclass(frozen=True)
class _LowScore:
    score: float
    cells: tuple[object, ...]
    place: str | None


def write_pull_request_summary(run: RunStore, file: TextIO, by: Sequence[str] = ()) -> list[str]:
    summary = RunSummary(run, by)
    lowest: list[_LowScore] = []
    for evaluation in standing(run):
        summary.add(evaluation)
        _keep_if_among_lowest(lowest, run, evaluation)
    require_names(by, summary.meta_names)

    document = Document()
    _add_verdict(document, summary)
    _add_figures(document, summary)
    _add_judge_failures(document, summary)
    _add_incomplete(document, summary)
    _add_weakest_criteria(document, summary)
    if lowest:
        document.heading("Lowest scores that did not pass", 3)
        headers = ["Subject", "Outcome", "Score", "Lost most on", "The judge's reason"]
        if any(each.place for each in lowest):
            headers.append("Evidence in")
        rows = [(*each.cells, each.place)[: len(headers)] for each in lowest]
        document.table(headers, rows, summary.totals.low)
    _add_slices(document, "Tags", "Tag", summary.tags)
    for name, slices in summary.slices.items():
        _add_slices(document, f"By {inert(name)}", "Value", slices)
    file.write(document.render())
    return []


def _keep_if_among_lowest(lowest: list[_LowScore], run: RunStore, evaluation: Evaluation) -> None:
    outcome, score = outcome_of(evaluation), evaluation.score or 0.0
    if outcome not in LOW_SCORES or (len(lowest) == MOST_ROWS and score >= lowest[-1].score):
        return
    rubric = run.rubric(evaluation)
    names = names_of(rubric) if rubric else {}
    worst = next(iter(shortfalls(evaluation.criteria)), None)
    why = (names.get(worst.key, worst.key), _reason(worst, evaluation, rubric)) if worst else (None, None)
    cells = (subject_name(evaluation), Markup(wording.OUTCOMES[outcome]), evaluation.score, *why)
    place = next(filter(None, map(place_of, worst.evidence)), None) if worst else None
    lowest.append(_LowScore(score, cells, place))
    lowest.sort(key=lambda each: each.score)
    del lowest[MOST_ROWS:]


def _reason(result: CriterionResult, evaluation: Evaluation, rubric: Rubric | None) -> str | None:
    """A group has no reason of its own, so it gives that of its leaf that fell short most."""
    if result.rationale or rubric is None:
        return result.rationale
    inside = {key for key, leaf in rubric.leaves.items() if any(group.key == result.key for group in leaf.groups)}
    counted = [each for each in evaluation.criteria if each.key in inside and not rubric.leaves[each.key].advisory]
    # In a group of weight 0, no leaf takes anything off the score.
    wanting = shortfalls(counted) or [
        each
        for each in counted
        if each.normalized_score not in (None, float(rubric.leaves[each.key].criterion.weight >= 0))
    ]
    return next((f"{names_of(rubric)[each.key]}: {each.rationale}" for each in wanting if each.rationale), None)


def _add_verdict(document: Document, summary: RunSummary) -> None:
    headline = headline_of(summary)
    document.heading(f"{_SIGNS[headline.tone]}{headline.title}")
    document.paragraph(f"{inert(summary.title)}: {headline.detail}")
    if headline.holes:
        document.paragraph(f"**{' '.join(headline.holes)}**")
    stopped = summary.run.heading.stopped
    if stopped:
        document.paragraph(f"It was stopped by {inert(stopped.code)}: {inert(stopped.message)}")
    if summary.coverages:
        document.paragraph(wording.coverage(summary.coverages))
    if summary.first_warning:
        warned = plural(summary.flags["warning"], "evaluation")
        document.paragraph(f"There are warnings on {warned}. The first: {inert(summary.first_warning)}")


def _add_figures(document: Document, summary: RunSummary) -> None:
    totals, spending = summary.totals, summary.spending
    figures: dict[str, object] = {
        "Pass rate": _estimate(totals.pass_rate(), as_percent=True),
        "Mean score": _estimate(totals.scores.estimate()),
    }
    figures |= {label: totals.outcomes[name] for name, label in wording.OUTCOMES.items() if totals.outcomes[name]}
    if also_gated := summary.errors.total() - totals.outcomes["Failed"]:
        both = f"{summary.errors.total():,}, of which {also_gated:,} also under {wording.OUTCOMES['GateFailed']}"
        figures[wording.OUTCOMES["Failed"]] = Markup(both)
    figures |= {label: summary.flags[flag] for flag, label in wording.FLAGS.items() if summary.flags[flag]}
    if summary.retired:
        figures["Superseded or withdrawn, left out"] = summary.retired
    if spending.calls:
        cost = f"Unknown: {wording.UNKNOWN_COST}" if spending.unpriced else wording.dollars(spending.known_usd)
        figures["Cost"] = Markup(cost)
    document.table(["Evaluations", f"{totals.count:,}"], [(Markup(name), value) for name, value in figures.items()])


def _add_judge_failures(document: Document, summary: RunSummary) -> None:
    if not summary.errors:
        return
    commonest = summary.errors.most_common(MOST_ROWS)
    rows = [(code, count, summary.first_errors[code].message) for code, count in commonest]
    document.heading("Judge failures", 3)
    document.table(["Error", "Evaluations", "First message"], rows, len(summary.errors))


def _add_incomplete(document: Document, summary: RunSummary) -> None:
    causes = summary.incomplete_causes.listed()
    if not causes:
        return
    rows = [(each.count, each.subject_id, inert(each.message, _LONGEST_CAUSE)) for each in causes[:MOST_ROWS]]
    document.heading("Incomplete", 3)
    document.table(["Evaluations", "First subject", "Its cause"], rows, len(causes))


def _add_weakest_criteria(document: Document, summary: RunSummary) -> None:
    weakest = summary.criteria.weakest()
    if not weakest:
        return
    rows = [
        (
            each.name,
            each.node.description,
            Markup(f"{each.shortfalls:,} of {each.judged:,}"),
            each.gate_failures if each.node.gate is not None else None,
        )
        for each in weakest[:MOST_ROWS]
    ]
    document.heading("Weakest criteria", 3)
    document.table(["Criterion", "What it asks", "Fell short", "Gate failed"], rows, len(weakest))


def _add_slices(document: Document, title: str, column: str, slices: Mapping[str, Totals]) -> None:
    if not slices:
        return
    rows = [
        (
            value,
            each.count,
            each.unjudged,
            _estimate(each.pass_rate(), as_percent=True),
            _estimate(each.scores.estimate()),
        )
        for value, each in lowest_slices(slices, MOST_ROWS)
    ]
    document.heading(f"{title}, lowest mean first", 3)
    document.table([column, "Evaluations", "Not judged", "Pass rate", "Mean score"], rows, len(slices))


def _estimate(estimate: IntervalEstimate | None, as_percent: bool = False) -> Markup | None:
    if estimate is None:
        return None
    value = wording.percent(estimate.value) if as_percent else wording.places(estimate.value)
    return Markup(f"{value} ({wording.interval(estimate, as_percent)})")
