"""`rubric compare`"""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from rubric_engine.analysis.comparison import words
from rubric_engine.analysis.comparison.release_gate import Conditions, Decision
from rubric_engine.cli.figures import MOST_CRITERIA, AsJson, say_criteria, say_figures
from rubric_engine.cli.terminal import EVALUATION_FAILED, QUALITY_GATE_FAILED, note, say, say_table
from rubric_engine.service.compare import compare_runs

_MOST_NAMED = 5
_MOST_GATE_FAILURES = 10


def run(
    base: Annotated[Path, typer.Argument(metavar="BASE", help="The run folder to compare against.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The run folder of the new version.")],
    as_json: AsJson = False,
    fail_if_worse: Annotated[
        bool,
        typer.Option(
            "--fail-if-worse",
            help="Exit 1 if the score, the pass rate or the share with no failed gate is clearly worse, "
            "or 3 if judge failures left subjects unpaired.",
        ),
    ] = False,
    criteria: Annotated[
        list[str] | None,
        typer.Option("--criterion", metavar="KEY", help="Exit 1 if this criterion is clearly worse. Repeatable."),
    ] = None,
    max_new_gate_failures: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Exit 1 if more than N subjects newly fail a gate.")
    ] = None,
    min_coverage: Annotated[
        float | None, typer.Option(metavar="P", help="Exit 1 if under this share of the base's subjects are paired.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE.md", help="Write a summary for a pull request.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the intervals.")] = 0,
) -> None:
    """Pair two runs by subject and give the change in score, pass rate and gate failures, new minus base."""
    conditions = Conditions(fail_if_worse, tuple(criteria or ()), max_new_gate_failures, min_coverage)
    decision = compare_runs(base, new, conditions, seed, out)
    say_figures(decision, as_json, _show, decision.warnings)
    if decision.judge_failures:
        note(f"Warning: judge failures left {decision.judge_failures} of the subjects unpaired.")
    for remark in decision.notes:
        note(f"Note: {remark}")
    if out:
        note(f"Wrote {out}.")
    _exit_as_decided(decision)


def _exit_as_decided(decision: Decision) -> None:
    if decision.result is None:
        return
    note(f"{words.gate_line(decision)}.")
    for check in decision.checks:
        if not check.passed:
            note(f"  {check.full_condition}: {check.finding}")
    if decision.result != "Passed":
        raise typer.Exit(EVALUATION_FAILED if decision.result == "Undecided" else QUALITY_GATE_FAILED)


def _show(decision: Decision) -> None:
    say(words.headline(decision))
    say()
    rows = [[name, *words.change_cells(change)] for name, change in words.main_figures(decision).items()]
    for key, change in islice(decision.criteria.items(), MOST_CRITERIA):
        rows.append([f"{key} (penalty)" if key in decision.penalties else key, *words.change_cells(change)])
    say_criteria(words.CHANGE_HEADERS, rows, len(decision.criteria))
    if decision.no_failed_gate:
        _show_gates(decision)
    if decision.moved_most:
        say()
        say_table(
            ["Moved most", "Base", "New", "Change"],
            [[move.subject_id, move.base, move.new, words.signed(move.difference)] for move in decision.moved_most],
        )
    if decision.unpaired:
        say()
        say_table(
            ["Not paired", "Base", "New", "Subjects"],
            [[len(ids), *states, _some(ids)] for states, ids in words.unpaired_groups(decision).items()],
        )
    if decision.retired:
        say(f"\nSuperseded or withdrawn, and left out: {decision.retired}")


def _show_gates(decision: Decision) -> None:
    say(f"\n{words.gate_counts(decision)}")
    failures = decision.new_gate_failures
    if failures:
        rows = [[each.subject_id, _some(each.gates)] for each in failures[:_MOST_GATE_FAILURES]]
        say_table(["Newly failing", "Gates"], rows)
    if failures[_MOST_GATE_FAILURES:]:
        say(f"--json gives the other {len(failures) - _MOST_GATE_FAILURES:,}.")


def _some(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (", ..." if names[_MOST_NAMED:] else "")
