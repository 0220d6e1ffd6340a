"""`rubric evaluate`"""

from pathlib import Path
from typing import Annotated

import typer

from rubric_engine.cli import options
from rubric_engine.cli.judge_options import JudgeFlags
from rubric_engine.cli.option_groups import with_option_groups
from rubric_engine.cli.signals import stopping_gently
from rubric_engine.cli.subject_options import ColumnFlags
from rubric_engine.cli.summary import exit_on_a_fault, print_estimate, print_summary
from rubric_engine.cli.terminal import note
from rubric_engine.errors import InvalidInput
from rubric_engine.parsing import parse_name
from rubric_engine.service.evaluate.estimate import estimate_cost
from rubric_engine.service.evaluate.execution import Execution, progress
from rubric_engine.service.evaluate.session import Session


@with_option_groups
def run(
    rubric: options.RubricArgument,
    subjects: options.SubjectsArgument,
    *,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run folder. Its stored calls are reused.")
    ] = None,
    judge: JudgeFlags,
    batch: Annotated[str | None, typer.Option(metavar="ID", help="The BatchID. It is part of each id.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Judge only the first N subjects.")] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Go on even if --out holds finished evaluations of other subjects.")
    ] = False,
    min_pass_rate: Annotated[float | None, typer.Option(metavar="P", help="Exit 1 below this share, 0 to 1.")] = None,
    as_json: options.SummaryAsJson = False,
    by: options.By = None,
    dry_run: options.DryRun = False,
    columns: ColumnFlags,
) -> None:
    """Judge subjects against a rubric, in process or through a stack's queue, and fill a run folder."""
    if out is None and not dry_run:
        raise InvalidInput("Name the run folder with --out.")
    if min_pass_rate is not None and not 0 <= min_pass_rate <= 1:
        raise InvalidInput("--min-pass-rate is a share from 0 to 1, such as 0.9.")
    session = Session(judge.checked())
    prepared = session.prepare(
        rubric,
        subjects,
        columns.named(),
        limit=limit,
        batch_id=None if batch is None else parse_name(batch, "--batch"),
        min_pass_rate=min_pass_rate,
        by=by or (),
    )
    for remark in prepared.notes:
        note(remark)
    if dry_run:
        print_estimate(estimate_cost(prepared, out, session.options.cache), as_json)
        return

    execution = Execution(session, prepared, out, tell=note, replace=replace)
    with progress(len(prepared), log=note) as show, stopping_gently(execution.stop):
        execution.wait(show)
    print_summary(execution.tally, as_json)
    note(f"Wrote {out}, batch {prepared.id}." if prepared.id else f"Wrote {out}.")
    exit_on_a_fault(execution.tally.summary(), min_pass_rate)
