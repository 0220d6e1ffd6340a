"""`--max-flips`: whether a judge is steady enough."""

from rubric_engine.rubrics.scoring import below
from rubric_engine.stats.probe.report import ProbeFigures, ProbeReport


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
