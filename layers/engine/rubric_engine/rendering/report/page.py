"""The HTML report: one file that needs no network. The summary is rendered here, and the list by the scripts."""

from collections import Counter
from collections.abc import Sequence
from typing import TextIO

from rubric_engine.judging.run_store import RunStore, standing
from rubric_engine.rendering.page import CompressedChunks, Lack, write_images
from rubric_engine.rendering.pages import document
from rubric_engine.rendering.report import filters, wording
from rubric_engine.rendering.report.calls import shelve_calls
from rubric_engine.rendering.report.criteria import CriterionTotals
from rubric_engine.rendering.report.filters import FilterList
from rubric_engine.rendering.report.headline import headline_of
from rubric_engine.rendering.report.outline import notes_on
from rubric_engine.rendering.report.rows import Rows
from rubric_engine.rendering.report.selection import Selection, Selector
from rubric_engine.rendering.report.summary import RunSummary, lowest_slices
from rubric_engine.stats.aggregator import aggregate, require_names
from rubric_engine.stats.outcomes import FAILURES, LOW_SCORES, UNFINISHED
from rubric_engine.texts import first_few, plural

MOST_WEAKEST = 4
MOST_TAGS = 200
MOST_VALUES = 200

_PACKAGE = "rubric_engine.rendering.report"
_STYLES = ("table.css", "summary.css", "list.css", "evaluation.css")
_SCRIPTS = (
    *("run.js", "view.js", "search.js", "chips.js", "list.js"),
    *("results.js", "calls.js", "steps.js", "dialog.js", "main.js"),
)


def write_page(run: RunStore, file: TextIO, by: Sequence[str] = ()) -> list[str]:
    """The run is read once for its figures, and again for the rows that are listed."""
    summary, selector = RunSummary(run, by, finds_slices=True), Selector()
    for position, evaluation in enumerate(standing(run)):
        summary.add(evaluation)
        selector.add(position, evaluation, run.subject_characters(evaluation))
    require_names(by, summary.meta_names)
    selection = selector.selection()
    listed, weakest = summary.criteria.listed(), summary.criteria.weakest()[:MOST_WEAKEST]

    styles, scripts = document.assets(_PACKAGE, _STYLES), document.assets(_PACKAGE, _SCRIPTS)
    with document.writing_page(file, f"{summary.title} · rubric report", styles, scripts):
        links, shelf = FilterList(), CompressedChunks(file)
        file.write(_body(summary, selection, links, listed, weakest, by))
        rows = Rows(summary, shelf, links, [*listed, *weakest])
        _add_rows(run, rows, selection)
        shelf.end_chunk()
        without_calls = _add_calls(run, rows, shelf, selection)
        shelf.end_chunk()
        lacking_images = write_images(file, rows.images(selection.positions), run.image_data)
        on_subjects = _notes_on_subjects(rows, lacking_images)
        document.write_data(file, _data(summary, rows, links) | {"notes": on_subjects})
    return [*_notes(selection, without_calls), *on_subjects]


def _body(
    summary: RunSummary,
    selection: Selection,
    links: FilterList,
    criteria: list[CriterionTotals],
    weakest: list[CriterionTotals],
    by: Sequence[str],
) -> str:
    template = document.templates(_PACKAGE).get_template("report.html.jinja")
    return template.render(
        summary=summary,
        totals=summary.totals,
        heading=summary.run.heading,
        headline=headline_of(aggregate(summary.run).summary()),
        coverage=aggregate(summary.run).summary().coverage,
        weakest=weakest,
        criteria=criteria,
        tags=lowest_slices(summary.tags, MOST_TAGS),
        meta={
            name: lowest_slices(values, MOST_VALUES)
            for name, values in summary.slices.items()
            if len(values) > 1 or name in by
        },
        unsliced=[name for name in summary.meta_names if name not in summary.slices],
        selection=selection,
        low_outcomes=[each for each in LOW_SCORES if summary.totals.outcomes[each]],
        unjudged_outcomes=[each for each in (*FAILURES, *UNFINISHED) if summary.totals.outcomes[each]],
        notes_on=notes_on,
        filters=filters,
        links=links,
        words=wording,
        plural=plural,
        first_few=first_few,
    )


def _add_rows(run: RunStore, rows: Rows, selection: Selection) -> None:
    kept = set(selection.positions)
    for position, evaluation in enumerate(standing(run)):
        if position in kept:
            rows.add(position, evaluation, selection.room_for_subject)


def _add_calls(run: RunStore, rows: Rows, shelf: CompressedChunks, selection: Selection) -> int:
    """Gives the number of rows for whose calls there was no room."""
    wanted = {each: rows.prompt_run_ids[each] for each in selection.positions if each in rows.prompt_run_ids}
    places = shelve_calls(run, shelf, wanted)
    for position, place in places.items():
        rows.by_position[position]["calls"] = place
    return len(wanted) - len(places)


def _data(summary: RunSummary, rows: Rows, links: FilterList) -> dict[str, object]:
    return {
        "rows": list(rows.by_position.values()),
        "filters": [each._asdict() for each in links.numbers],
        "outcomes": wording.OUTCOMES,
        "total": summary.totals.count,
        "hasManyRubrics": len(summary.rubric_hashes) > 1,
    }


def _notes(selection: Selection, without_calls: int) -> list[str]:
    notes = []
    if selection.left_out:
        kept, left_out = len(selection.positions), selection.left_out.total()
        notes.append(f"The page lists {kept:,} of {kept + left_out:,} evaluations, and its figures cover them all.")
    if without_calls:
        notes.append(f"It has no room for the prompts of {plural(without_calls, 'evaluation')} that it lists.")
    return notes


def _notes_on_subjects(rows: Rows, lacking_images: Counter[Lack]) -> list[str]:
    notes = []
    abridged = sum("isAbridged" in row for row in rows.by_position.values())
    if abridged:
        notes.append(
            f"The page abridges the subject of {plural(abridged, 'evaluation')}. "
            "It keeps what surrounds the evidence, and search covers only what it keeps."
        )
    if lacking_images["no-room"]:
        notes.append(f"The page has no room for {plural(lacking_images['no-room'], 'image')}.")
    if lacking_images["missing"]:
        notes.append(f"Missing from the run folder, or damaged: {plural(lacking_images['missing'], 'image')}.")
    return notes
