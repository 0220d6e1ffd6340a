"""What `compare` prints for a person."""

from collections.abc import Sequence
from itertools import islice

from rubric_engine.cli.figures import MOST_CRITERIA, say_criteria
from rubric_engine.cli.terminal import say, say_table
from rubric_engine.rendering.text import comparison as words
from rubric_engine.stats.comparison.release_gate import ReleaseDecision
from rubric_engine.stats.summary import NO_VALUE

_MOST_NAMED = 5
_MOST_SLICES = 20
_MOST_GATE_FAILURES = 10


def print_comparison(decision: ReleaseDecision) -> None:
    say(words.headline(decision))
    say()
    rows = [[name, *words.change_cells(change)] for name, change in words.main_figures(decision).items()]
    for key, change in islice(decision.criteria.items(), MOST_CRITERIA):
        rows.append([f"{key} (penalty)" if key in decision.penalties else key, *words.change_cells(change)])
    say_criteria(words.CHANGE_HEADERS, rows, len(decision.criteria))
    if decision.no_failed_gate:
        _show_gates(decision)
    for name in dict.fromkeys(each.name for each in decision.slices):
        rows = [
            [each.value or NO_VALUE, *words.change_cells(each.overall)] for each in decision.slices if each.name == name
        ]
        say()
        _say_first([name, *words.CHANGE_HEADERS], rows[:_MOST_SLICES], len(rows))
    if decision.moved_most:
        rows = [[each.subject_id, *words.move_cells(each)] for each in decision.moved_most]
        say()
        _say_first(["Changed, losses first", *words.MOVE_HEADERS], rows, decision.changed_subjects)
    if decision.unpaired:
        say()
        say_table(
            ["Not paired", "Base", "New", "Subjects"],
            [[len(ids), *states, _some(ids)] for states, ids in words.unpaired_groups(decision).items()],
        )
    if decision.retired:
        say(f"\nSuperseded or withdrawn, and left out: {decision.retired}")


def _show_gates(decision: ReleaseDecision) -> None:
    say(f"\n{words.gate_counts(decision)}")
    failures = decision.new_gate_failures
    if failures:
        rows = [[each.subject_id, _some(each.gates)] for each in failures[:_MOST_GATE_FAILURES]]
        _say_first(["Newly failing", "Gates"], rows, len(failures))


def _say_first(headers: Sequence[str], rows: Sequence[Sequence[object]], total: int) -> None:
    say_table(headers, rows)
    if total > len(rows):
        say(f"--json gives more of the other {total - len(rows):,}.")


def _some(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (", ..." if names[_MOST_NAMED:] else "")
