"""`rubric compare`"""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from rubric_engine.analysis.comparison import FEWEST_FOR_ALARM, Change, Comparison, compare
from rubric_engine.cli.figures import MOST_ROWS, AsJson, records_in, say_criteria, say_figures
from rubric_engine.cli.terminal import EVALUATION_FAILED, QUALITY_GATE_FAILED, note, say, say_table

_MOST_NAMED = 5


def run(
    base: Annotated[Path, typer.Argument(metavar="BASE", help="The run folder to compare against.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The run folder of the new version.")],
    as_json: AsJson = False,
    fail_if_worse: Annotated[
        bool,
        typer.Option(
            "--fail-if-worse",
            help="Exit 1 if the overall interval lies below zero, or 3 if judge failures left subjects unpaired.",
        ),
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the intervals.")] = 0,
) -> None:
    """Pair two runs by subject and give the change in score, new minus base, with 95% intervals."""
    comparison = compare(records_in(base), records_in(new), seed)
    say_figures(comparison, as_json, _show, comparison.warnings)
    if comparison.judge_failures:
        note(f"Warning: judge failures left {comparison.judge_failures} of the subjects unpaired.")
    if fail_if_worse and (comparison.judge_failures or comparison.worse):
        raise typer.Exit(EVALUATION_FAILED if comparison.judge_failures else QUALITY_GATE_FAILED)


def _show(comparison: Comparison) -> None:
    say(_headline(comparison.overall))
    say()
    rows = [("Overall", comparison.overall)]
    rows += [(f"{key} (penalty)" if key in comparison.penalties else key, c) for key, c in comparison.criteria.items()]
    say_criteria(
        ["Pairs", "Base", "New", "Change", "95% interval"],
        [[key, c.pairs, c.base, c.new, _signed(c.difference), _interval(c)] for key, c in rows[:MOST_ROWS]],
        len(rows),
    )
    if comparison.moved_most:
        say()
        say_table(
            ["Moved most", "Base", "New", "Change"],
            [[move.subject_id, move.base, move.new, _signed(move.difference)] for move in comparison.moved_most],
        )
    unpaired = defaultdict(list)
    for each in comparison.unpaired:
        unpaired[each.base, each.new].append(each.subject_id)
    if unpaired:
        say()
        say_table(
            ["Not paired", "Base", "New", "Subjects"],
            [
                [len(ids), *sides, ", ".join(ids[:_MOST_NAMED]) + (", ..." if ids[_MOST_NAMED:] else "")]
                for sides, ids in unpaired.items()
            ],
        )
    if comparison.retired:
        say(f"\nSuperseded or withdrawn, and left out: {comparison.retired}")


def _headline(overall: Change) -> str:
    if overall.pairs < FEWEST_FOR_ALARM or overall.low is None or overall.high is None:
        return "Too few subjects have a score in both runs to tell."
    change = f"the mean score moved by {_signed(overall.difference)} (95% interval {_interval(overall)})"
    if overall.high < 0 or overall.low > 0:
        return f"{'Worse' if overall.high < 0 else 'Better'}: {change}."
    return f"No clear change: {change}. A drop of up to {abs(overall.low):.3f} is not ruled out."


def _signed(number: float | None) -> str | None:
    return None if number is None else f"{number:+.3f}"


def _interval(change: Change) -> str | None:
    return None if change.low is None else f"{_signed(change.low)} to {_signed(change.high)}"
