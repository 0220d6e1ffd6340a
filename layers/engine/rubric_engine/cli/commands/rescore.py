"""`rubric rescore`"""

from pathlib import Path
from typing import Annotated

import typer

from rubric_engine.cli import options
from rubric_engine.cli.summary import print_summary
from rubric_engine.cli.terminal import EVALUATION_FAILED, note
from rubric_engine.service.rescore import rescore
from rubric_engine.service.sources import connect, one_rubric


def run(
    run: Annotated[Path, typer.Argument(help="The run folder that holds the answers, a judge's or people's.")],
    rubric: options.OneRubric,
    out: options.RunOut,
    catalog: options.CatalogFolder = None,
    stack: options.OptionalStack = None,
    as_json: options.SummaryAsJson = False,
) -> None:
    """Score stored answers under new weights, gates, thresholds or groups, or fewer criteria. No call is made."""
    version = one_rubric(rubric, catalog, connect(stack) if stack else None)
    tally = rescore(run, version, out)
    print_summary(tally, as_json)
    note(f"Wrote {out}.")
    if tally.failed:
        note(f"{tally.failed:,} had failed in {run}, and still have no score. Run `rubric evaluate` there again.")
        raise typer.Exit(EVALUATION_FAILED)
