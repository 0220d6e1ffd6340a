"""`rubric prefer`"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from rubric_engine.cli import options
from rubric_engine.cli.judge_options import JudgeFlags
from rubric_engine.cli.option_groups import with_option_groups
from rubric_engine.cli.signals import stopping_gently
from rubric_engine.cli.subject_options import ColumnFlags
from rubric_engine.cli.summary import print_estimate, print_preferences
from rubric_engine.cli.terminal import EVALUATION_FAILED, note
from rubric_engine.errors import InvalidInput
from rubric_engine.parsing import parse_name
from rubric_engine.service.evaluate.estimate import estimate_cost
from rubric_engine.service.evaluate.execution import Execution, progress
from rubric_engine.service.evaluate.session import Session
from rubric_engine.service.prefer import named_by_stem, prepare_pairs
from rubric_engine.stats.preference_summary import PreferenceTally


@with_option_groups
def run(
    rubric: options.RubricArgument,
    files: Annotated[list[Path], typer.Argument(help="A file or folder of answers for each system, named after it.")],
    *,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run folder. Its stored calls are reused.")
    ] = None,
    system_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column that names each row's system, in one table.")
    ] = None,
    baseline: Annotated[str | None, typer.Option(metavar="NAME", help="Pair each system with this one only.")] = None,
    judge: JudgeFlags,
    batch: Annotated[str | None, typer.Option(metavar="ID", help="The BatchID. It is part of each id.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Compare only the first N IDs.")] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Go on even if --out holds finished evaluations of other subjects.")
    ] = False,
    min_pass_rate: Annotated[str | None, typer.Option(hidden=True)] = None,
    as_json: options.SummaryAsJson = False,
    by: Annotated[list[str] | None, typer.Option(hidden=True)] = None,
    dry_run: options.DryRun = False,
    columns: ColumnFlags,
) -> None:
    """Ask which of two systems' answers is better on each criterion, in both orders, and fill a run folder."""
    for_scores = {"--min-pass-rate": min_pass_rate, "--by": by, "--logprobs": judge.logprobs}
    if given := [option for option, value in for_scores.items() if value]:
        raise InvalidInput(f"{given[0]} does not apply to a preference, which has no score. Leave it out.")
    if out is None and not dry_run:
        raise InvalidInput("Name the run folder with --out.")
    session = Session(judge.checked())
    prepared = prepare_pairs(
        session,
        rubric,
        {str(path): path for path in files} if system_column else named_by_stem(files),
        columns.named(),
        system_column=system_column,
        baseline=baseline,
        limit=limit,
        batch_id=None if batch is None else parse_name(batch, "--batch"),
    )
    for remark in prepared.notes:
        note(remark)
    if dry_run:
        print_estimate(estimate_cost(prepared, out, session.options.cache), as_json)
        return

    tally = PreferenceTally()
    execution = Execution(
        session, prepared, out, note, lambda at, _, each: tally.add(at, each), replace=replace, is_tallied=False
    )
    with progress(len(prepared), log=note) as show, stopping_gently(execution.stop):
        execution.wait(show)
    summary = tally.summary(execution.tally.spent, execution.tally.stopped, prepared.id)
    print_preferences(summary, as_json)
    note(f"Wrote {out}, batch {prepared.id}." if prepared.id else f"Wrote {out}.")
    note(f"For a leaderboard with intervals: rubric rank {shlex.quote(str(out))}")
    if summary.failed:
        note(f"{summary.failed:,} failed. The same command again pays only for the missing calls.")
        raise typer.Exit(EVALUATION_FAILED)
