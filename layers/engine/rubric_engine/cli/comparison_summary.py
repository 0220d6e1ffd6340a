"""What `compare` prints for a person."""

from itertools import islice

from rubric_engine.cli.figures import MOST_CRITERIA, say_criteria
from rubric_engine.cli.terminal import say, say_table
from rubric_engine.rendering import comparison as words
from rubric_engine.stats.comparison.release_gate import ReleaseDecision

_MOST_NAMED = 5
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


def _show_gates(decision: ReleaseDecision) -> None:
    say(f"\n{words.gate_counts(decision)}")
    failures = decision.new_gate_failures
    if failures:
        rows = [[each.subject_id, _some(each.gates)] for each in failures[:_MOST_GATE_FAILURES]]
        say_table(["Newly failing", "Gates"], rows)
    if failures[_MOST_GATE_FAILURES:]:
        say(f"--json gives the other {len(failures) - _MOST_GATE_FAILURES:,}.")


def _some(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (", ..." if names[_MOST_NAMED:] else "")
