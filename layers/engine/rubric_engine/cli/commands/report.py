"""`rubric report`"""

from pathlib import Path
from typing import Annotated

import typer

from rubric_engine.analysis.report.junit import junit_report
from rubric_engine.analysis.report.page import Background, html_report
from rubric_engine.analysis.report.table import csv_report
from rubric_engine.analysis.run_records import RunRecords
from rubric_engine.cli.terminal import note
from rubric_engine.errors import InvalidInput
from rubric_engine.files.opening import replacing
from rubric_engine.local.run_folder import RunFolder


def run(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .html, .csv or .xml (JUnit).")],
) -> None:
    """Write a run as one self-contained HTML page, as CSV or as JUnit XML."""
    suffix = out.suffix.lower()
    if suffix not in {".html", ".htm", ".csv", ".xml"}:
        raise InvalidInput(f"{out}: the name should end in .html, .csv or .xml, which chooses the format.")
    source = RunFolder(folder)
    records = RunRecords(folder.resolve().name, source.evaluations(), source.rubrics())
    if suffix == ".csv":
        report = csv_report(records, source.subjects())
    elif suffix == ".xml":
        report = junit_report(records)
    else:
        background = Background(
            subjects=source.subjects(),
            prompt_runs=source.prompt_runs(),
            content=source.content,
            finished_at=source.run.finished_at,
            spent=source.run.spent,
            stopped=source.run.stopped,
        )
        report = html_report(records, background)
    with replacing(out) as file:
        file.write(report.encode(errors="replace"))
    left_out = f" Superseded or withdrawn, and left out: {records.retired}." if records.retired else ""
    note(f"Wrote {out}.{left_out}")
