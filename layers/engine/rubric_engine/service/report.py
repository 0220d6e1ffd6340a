"""Writing a run folder as a report."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TextIO

from rubric_engine.errors import InvalidInput
from rubric_engine.judging.run_store import RunStore
from rubric_engine.local.run_folder import RunFolder
from rubric_engine.rendering.report.junit import write_junit
from rubric_engine.rendering.report.otlp import write_otlp
from rubric_engine.rendering.report.page import write_page
from rubric_engine.rendering.report.pull_request import write_pull_request_summary
from rubric_engine.rendering.report.table import write_csv
from rubric_engine.spelling import spell
from rubric_engine.whole_files import replacing

_WRITERS: dict[str, Callable[[RunStore, TextIO], list[str]]] = {
    ".html": write_page,
    ".htm": write_page,
    ".csv": write_csv,
    ".xml": write_junit,
    ".md": write_pull_request_summary,
    ".otlp.json": write_otlp,
}


def write_report(folder: Path, out: Path, by: Sequence[str] = ()) -> list[str]:
    """The ending of `out` chooses the format. Gives a note for each thing that the report leaves out."""
    write = next((write for ending, write in _WRITERS.items() if out.name.lower().endswith(ending)), None)
    if write is None:
        raise InvalidInput(
            f"{out}: the name should end in .html, .csv or .xml, which chooses the format."
            " For a pull request's summary, end it in .md, and for OpenTelemetry events, in .otlp.json."
        )
    if by and write is write_page:
        write = partial(write_page, by=by)
    elif by and write is write_pull_request_summary:
        write = partial(write_pull_request_summary, by=by)
    elif by:
        raise InvalidInput(
            f"{out}: ", spell("by"), " slices an HTML or Markdown report. A CSV report has Meta in its columns."
        )
    run = RunFolder(folder)
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as file:
        notes = write(run, file)
        run.require_unchanged()
    if retired := sum(each.is_retired for each in run.evaluations()):
        notes.insert(0, f"Superseded or withdrawn, and left out: {retired}.")
    return notes
