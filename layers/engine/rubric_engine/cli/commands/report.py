"""`rubric report`"""

from pathlib import Path
from typing import Annotated

import typer

from rubric_engine.analysis.summaries import write_report
from rubric_engine.cli import options
from rubric_engine.cli.terminal import note


def run(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .html, .md, .csv, .xml (JUnit) or .otlp.json.")],
    by: options.By = None,
) -> None:
    """Write a run as one self-contained HTML page, a pull request's summary, CSV, JUnit XML or OpenTelemetry events."""
    notes = write_report(folder, out, by or ())
    note(" ".join([f"Wrote {out}.", *notes]))
