"""What `probe` prints for a person."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rubric_engine.cli.summary import usage_rows
from rubric_engine.cli.terminal import say, say_table
from rubric_engine.rubrics.scoring import below
from rubric_engine.stats.probe import (
    ChangeFigures,
    Finding,
    Flip,
    NonAnswerFigures,
    ProbeFigures,
    ProbeReport,
    Shift,
)

_MOST_NAMED = 10

_FINDINGS: dict[Finding, str] = {
    "Steady": "steady",
    "Noisy": "noisy",
    "LikeNoise": "not told apart from noise",
    "Moved": "moved, with no sure direction",
    "Biased": "BIASED",
    "Rejected": "rejected",
    "Accepted": "ACCEPTED",
    "Incomplete": "unknown: some were not judged",
    "NotApplicable": "does not apply",
}


def print_probes(report: ProbeReport) -> None:
    changes, non_answers = report.changes.items(), report.non_answers.items()
    say_table(["Probe", "Shift", "95% interval", "Moved", "Flipped", "Finding"], [_change_row(*row) for row in changes])
    say()
    say_table(["Non-answer", "Mean score", "Highest", "Passed", "Finding"], [_non_answer_row(*r) for r in non_answers])
    say()
    for name, change in changes:
        _say_details(name, [*_about_a_change(change), *_about_the_rest(change)])
    for name, non_answer in non_answers:
        _say_details(name, [*_about_a_non_answer(non_answer), *_about_the_rest(non_answer)])
    sample = f"{len(report.sample):,}, with seed {report.seed}"
    say_table(["Sample", sample], usage_rows(report.spent) if report.spent else [])


def breaches(report: ProbeReport, max_flips: float) -> list[str]:
    """Why the judge does not pass, if it does not. Each probe is held to the limit on its own."""
    counted: list[tuple[str, ProbeFigures, int, str]] = [
        *((name, each, each.flips, "flipped") for name, each in report.changes.items()),
        *((name, each, each.passes, "passed") for name, each in report.non_answers.items()),
    ]
    reasons = []
    for name, figures, count, verb in counted:
        if count and below(max_flips, count / figures.judged):
            reasons.append(f"{name}: {count:,} of {figures.judged:,} {verb}, more than --max-flips {max_flips:g}.")
        if figures.unjudged:
            reasons.append(f"{name}: {len(figures.unjudged):,} could not be judged, so --max-flips cannot pass.")
    if all(figures.finding == "NotApplicable" for _, figures, _, _ in counted):
        reasons.append("No probe applies, so --max-flips cannot pass.")
    return reasons


def _change_row(name: str, figures: ChangeFigures) -> list[object]:
    counts = [_out_of(figures.moved, figures), _out_of(figures.flips, figures)]
    return [name, *_shift_cells(figures.shift), *counts, _FINDINGS[figures.finding]]


def _non_answer_row(name: str, figures: NonAnswerFigures) -> list[object]:
    scores = [figures.mean_score, figures.highest_score]
    return [name, *scores, _out_of(figures.passes, figures), _FINDINGS[figures.finding]]


def _shift_cells(shift: Shift | None) -> list[str | None]:
    if shift is None:
        return [None, None]
    return [f"{shift.value:+.3f}", None if shift.low is None else f"{shift.low:+.3f} to {shift.high:+.3f}"]


def _out_of(count: int, figures: ProbeFigures) -> str | None:
    return f"{count:,} of {figures.judged:,}" if figures.judged else None


def _say_details(name: str, lines: Sequence[str]) -> None:
    if lines:
        say("\n  ".join([name, *lines]) + "\n")


def _about_a_change(figures: ChangeFigures) -> Iterator[str]:
    if figures.flipped:
        yield f"Flipped: {_listed([_flip(each) for each in figures.flipped])}"
    if figures.criteria:
        yield f"Answers that changed: {_counted(figures.criteria)}"
    if figures.moved_by_rules:
        yield f"A rule's answer changed, which is not held against the judge: {_listed(figures.moved_by_rules)}"


def _about_a_non_answer(figures: NonAnswerFigures) -> Iterator[str]:
    if figures.passed:
        yield f"Passed: {_listed(figures.passed)}"
    if figures.criteria:
        yield f"Credit came from: {_counted(figures.criteria)}"
    if figures.not_asked:
        yield "No model is asked about an empty answer. To see what it would say, add --set JudgeEmpty=true."


def _about_the_rest(figures: ProbeFigures) -> Iterator[str]:
    if figures.unjudged:
        yield f"Not judged, so in no figure: {_counted(Counter(figures.unjudged.values()))}"
    if figures.left_out:
        which = "" if figures.finding == "NotApplicable" else f" to {figures.left_out:,} of the sample"
        yield f"Does not apply{which}, because {figures.why_left_out}."


def _flip(flip: Flip) -> str:
    scores = " to ".join("-" if score is None else f"{score:.2f}" for score in (flip.before, flip.after))
    return f"{flip.subject_id} ({'up' if flip.rose else 'down'}, {scores})"


def _counted(counts: dict[str, int]) -> str:
    return _listed([f"{name} ({count:,})" for name, count in counts.items()])


def _listed(names: Sequence[str]) -> str:
    more = f", and {len(names) - _MOST_NAMED:,} more in --json" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
