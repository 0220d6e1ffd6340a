"""The sentences and table cells that the terminal and the Markdown summary of a comparison share."""

from collections import defaultdict

from rubric_engine.stats.comparison.changes import Comparison
from rubric_engine.stats.comparison.release_gate import ReleaseDecision
from rubric_engine.stats.intervals import TAIL
from rubric_engine.stats.invented_quotes import UNRELIABLE
from rubric_engine.stats.paired_change import FEWEST_FOR_ALARM, Change

CHANGE_HEADERS = ["Pairs", "Base", "New", "Change", "95% interval", "Wins / ties / losses"]


def headline(comparison: Comparison) -> str:
    """It holds no users' text."""
    sentences = list(filter(None, [comparison.unreliable_judge, _finding(comparison)]))
    if comparison.judge_changed:
        sentences.append("The judge changed too, so a move may be the judge's.")
    if comparison.overall.pairs < comparison.base_subjects:
        pairs, subjects = comparison.overall.pairs, comparison.base_subjects
        sentences.append(f"Only {pairs:,} of the base's {subjects:,} subjects are paired.")
    return " ".join(sentences)


def gate_line(decision: ReleaseDecision) -> str | None:
    if decision.result == "Undecided" and decision.unreliable_judge:
        return f"{UNRELIABLE}, so the release gate is undecided"
    if decision.result == "Undecided" and decision.judge_failures:
        return f"The release gate is undecided: judge failures left {decision.judge_failures:,} subjects unpaired"
    if decision.result == "Undecided":
        return "The release gate is undecided: what was not compared could hide a bad change"
    if decision.result == "Passed" and decision.warnings:
        return "The release gate passed, with warnings"
    return f"The release gate {decision.result.lower()}" if decision.result else None


def main_figures(comparison: Comparison) -> dict[str, Change]:
    figures = {
        "Overall": comparison.overall,
        "Pass rate": comparison.pass_rate,
        "No failed gate": comparison.no_failed_gate,
    }
    return {name: change for name, change in figures.items() if change}


def change_cells(change: Change) -> list[int | float | str | None]:
    interval = _interval(change)
    if interval and change.confidence != 1 - 2 * TAIL:
        interval += f" ({_confidence(change)})"
    tally = f"{change.wins:,} / {change.ties:,} / {change.losses:,}"
    return [change.pairs, change.base, change.new, signed(change.difference), interval, tally]


def gate_counts(comparison: Comparison) -> str:
    return f"Gate failures: {len(comparison.new_gate_failures):,} new, {len(comparison.cured_gate_failures):,} cured."


def unpaired_groups(comparison: Comparison) -> dict[tuple[str, str], list[str]]:
    """Subjects' ids, by their states in the base and in the new run."""
    groups = defaultdict(list)
    for each in comparison.unpaired:
        groups[each.base, each.new].append(each.subject_id)
    return groups


def signed(number: float | None) -> str | None:
    return None if number is None else f"{number:+.3f}"


def _finding(comparison: Comparison) -> str:
    overall = comparison.overall
    rates = {"the pass rate": comparison.pass_rate, "the share with no failed gate": comparison.no_failed_gate}
    falls = [
        f"{name} fell from {each.base:.1%} to {each.new:.1%}" for name, each in rates.items() if each and each.worse
    ]
    if overall.pairs < FEWEST_FOR_ALARM or overall.low is None or overall.high is None:
        return f"Worse: {'; '.join(falls)}." if falls else "Too few subjects have a score in both runs to tell."

    move = f"the mean score moved by {signed(overall.difference)} (95% interval {_interval(overall)})"
    if comparison.worse:
        findings = [move, *falls] if overall.worse else [*falls, move]
        return f"Worse: {'; '.join(findings)}."
    if overall.low > 0:
        return f"Better: {move}."
    return f"No clear change: {move}. A drop of up to {abs(overall.low):.3f} is not ruled out."


def _interval(change: Change) -> str | None:
    return None if change.low is None else f"{signed(change.low)} to {signed(change.high)}"


def _confidence(change: Change) -> str:
    return f"{change.confidence * 100:.4g}%"
