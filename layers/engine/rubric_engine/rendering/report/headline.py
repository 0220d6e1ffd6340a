"""The verdict on a whole run, in words. A run with a hole in it is never called good."""

from dataclasses import dataclass

from rubric_engine.rendering.report.summary import RunSummary
from rubric_engine.rendering.report.tallies import Totals
from rubric_engine.rendering.report.wording import percent, required_percent
from rubric_engine.rubrics.scoring import below
from rubric_engine.stats.invented_quotes import UNRELIABLE
from rubric_engine.stats.outcomes import UNFINISHED, Tone
from rubric_engine.texts import plural


@dataclass(frozen=True)
class Headline:
    """The program's own words, with no users' text. `holes` are what keeps the result from being whole."""

    tone: Tone
    title: str
    detail: str
    holes: list[str]


def headline_of(summary: RunSummary) -> Headline:
    invented, totals = summary.quotes.finding, summary.totals
    if invented is None:
        return _on_the_subjects(summary)
    said = f" By its answers, {totals.passed:,} of {totals.count:,} passed." if totals.pass_rate() else ""
    undecided = "" if summary.run.heading.min_pass_rate is None else " The required pass rate is undecided."
    return Headline("warn", UNRELIABLE, f"{invented}{said}{undecided}", _holes(summary))


def _on_the_subjects(summary: RunSummary) -> Headline:
    totals, required = summary.totals, summary.run.heading.min_pass_rate
    holes = _holes(summary)
    if totals.count == totals.unjudged:
        return Headline("warn", "No verdict: nothing was scored", "This says nothing about the subjects.", holes)
    if required is None:
        return _with_no_requirement(totals, holes)

    rate = totals.passed / totals.count
    detail = f"{percent(rate, required)} passed ({totals.passed:,} of {totals.count:,})"
    detail += f", and {required_percent(required)} is required."
    if not below(rate, required):
        if holes:
            return Headline("warn", "Not fully judged, though the pass rate is met", detail, holes)
        return Headline("good", "Met the required pass rate", detail, holes)

    best_case = (totals.passed + totals.unjudged) / totals.count
    if below(best_case, required):
        return Headline("bad", "Missed the required pass rate", detail, holes)
    detail += " Judging the rest could still meet it."
    return Headline("warn", "Missed the required pass rate, but not fully judged", detail, holes)


def _with_no_requirement(totals: Totals, holes: list[str]) -> Headline:
    if totals.pass_rate():
        title = f"{totals.passed:,} of {totals.count:,} passed"
        detail = "The run was given no pass rate to reach. Set one with `rubric evaluate --min-pass-rate`."
    else:
        title = f"{totals.low:,} of {totals.count:,} failing" if totals.low else f"{len(totals.scores):,} scored"
        detail = "No pass threshold is set, so nothing can pass. Set the rubric's PassThreshold."
    if holes:
        return Headline("warn", f"Not fully judged: {title}", detail, holes)
    return Headline("good" if totals.passed == totals.count else "neutral", title, detail, holes)


def _holes(summary: RunSummary) -> list[str]:
    outcomes, gated = summary.totals.outcomes, summary.failures_with_a_verdict
    unfinished = sum(outcomes[each] for each in UNFINISHED)
    holes = []
    if summary.run.heading.stopped:
        holes.append("The run stopped early.")
    if outcomes["Failed"] or gated:
        holes.append(f"The judge failed on {plural(outcomes['Failed'] + gated, 'evaluation')}.")
    if gated:
        holes.append(f"Of those, {gated:,} failed a gate all the same.")
    if outcomes["Incomplete"]:
        holes.append(f"Too little is known for a verdict in {plural(outcomes['Incomplete'], 'incomplete evaluation')}.")
    if unfinished:
        holes.append(f"Still running or in draft: {unfinished:,}.")
    if summary.totals.unjudged or gated:
        holes.append("No such evaluation has a score or counts as a pass.")
    if summary.missing:
        holes.append(f"The folder has lost {plural(summary.missing, 'evaluation')} that the run wrote.")
    return holes
