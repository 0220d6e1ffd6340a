"""A comparison as a comment on a pull request."""

from rubric_engine.rendering.markdown import Document, Markup, inert
from rubric_engine.stats.comparison import words
from rubric_engine.stats.comparison.changes import GateChange
from rubric_engine.stats.comparison.release_gate import Check, ReleaseDecision
from rubric_engine.stats.paired_change import Change
from rubric_engine.texts import first_few

_MOST_ROWS = 50
_LONGEST_WARNING = 600
_MET = {False: "**No**", None: "**Undecided**", True: "Yes"}


def comparison_markdown(decision: ReleaseDecision, base: str, new: str) -> str:
    document = Document()
    document.heading(words.gate_line(decision) or "Comparison of two runs")
    document.paragraph(f"**{words.headline(decision)}**")
    document.paragraph(f"The base is {inert(base)} and the new run is {inert(new)}. A change is new minus base.")
    if decision.checks:
        checks = sorted(decision.checks, key=lambda check: list(_MET).index(check.passed))
        document.table(["Condition", "Met", "Finding"], map(_check_row, checks[:_MOST_ROWS]), total=len(checks))
    figures = words.main_figures(decision)
    document.table(["Figure", *words.CHANGE_HEADERS], [_change_row(Markup(name), figures[name]) for name in figures])
    if decision.no_failed_gate:
        document.paragraph(words.gate_counts(decision))

    for title, remarks in [("Warnings", decision.warnings), ("Notes", decision.notes)]:
        if remarks:
            document.heading(title, 3)
            # They name models, runs and subjects.
            document.bullets(inert(each, _LONGEST_WARNING) for each in remarks)
    _add_gates(document, "New gate failures", decision.new_gate_failures)
    _add_criteria(document, decision)
    _add_subjects(document, decision)
    _add_gates(document, "Cured gate failures", decision.cured_gate_failures)
    if decision.retired:
        document.paragraph(f"Superseded or withdrawn, and left out: {decision.retired:,}")
    return document.render()


def _add_gates(document: Document, title: str, changes: list[GateChange]) -> None:
    if changes:
        document.heading(title, 3)
        rows = [[each.subject_id, _some(each.gates)] for each in changes[:_MOST_ROWS]]
        document.table(["Subject", "Gates"], rows, total=len(changes))


def _add_criteria(document: Document, decision: ReleaseDecision) -> None:
    penalties = set(decision.penalties)

    def worst_first(key: str) -> tuple[bool, float]:
        change = decision.criteria[key]
        difference = change.difference or 0.0
        return not change.worse, -difference if key in penalties else difference

    rows = []
    for key in sorted(decision.criteria, key=worst_first)[:_MOST_ROWS]:
        change = decision.criteria[key]
        name = inert(key) + (" (penalty)" if key in penalties else "") + (" **worse**" if change.worse else "")
        rows.append(_change_row(Markup(name), change))
    if rows:
        document.heading("Criteria, worst first", 3)
        document.table(["Criterion", *words.CHANGE_HEADERS], rows, total=len(decision.criteria))


def _add_subjects(document: Document, decision: ReleaseDecision) -> None:
    if decision.moved_most:
        document.heading("Subjects that moved most", 3)
        document.table(
            ["Subject", "Base", "New", "Change"],
            [
                [each.subject_id, each.base, each.new, _own(words.signed(each.difference))]
                for each in decision.moved_most
            ],
        )
    if decision.unpaired:
        document.heading("Not paired", 3)
        document.table(
            ["Count", "Base", "New", "Subjects"],
            [[len(ids), *map(Markup, states), _some(ids)] for states, ids in words.unpaired_groups(decision).items()],
        )


def _check_row(check: Check) -> list[Markup]:
    return [inert(check.full_condition), Markup(_MET[check.passed]), Markup(check.finding)]


def _change_row(name: Markup, change: Change) -> list[object]:
    return [name, *map(_own, words.change_cells(change))]


def _own(cell: object) -> object:
    return Markup(cell) if isinstance(cell, str) else cell


def _some(names: list[str]) -> Markup:
    return Markup(first_few(names, inert))
