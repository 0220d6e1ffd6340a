"""`rubric probe`"""

from pathlib import Path
from typing import Annotated

import typer

from rubric_engine.cli import options
from rubric_engine.cli.figures import AsJson, say_figures
from rubric_engine.cli.judge_options import JudgeFlags
from rubric_engine.cli.option_groups import with_option_groups
from rubric_engine.cli.probe_summary import breaches, print_probes
from rubric_engine.cli.signals import stopping_gently
from rubric_engine.cli.subject_options import ColumnFlags
from rubric_engine.cli.summary import print_estimate
from rubric_engine.cli.terminal import EVALUATION_FAILED, QUALITY_GATE_FAILED, note
from rubric_engine.errors import InvalidInput
from rubric_engine.service.evaluate.execution import progress
from rubric_engine.service.evaluate.session import Session
from rubric_engine.service.probe.execution import Probing
from rubric_engine.service.probe.plan import SKIPPABLE, estimate_probes, plan_probes
from rubric_engine.stats.probe import ProbeReport


@with_option_groups
def run(
    rubric: options.RubricArgument,
    subjects: options.SubjectsArgument,
    *,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Gets a run folder for each probe. Stored calls are reused.")
    ] = None,
    sample: Annotated[int, typer.Option(min=1, metavar="N", help="How many subjects to draw.")] = 30,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The same seed draws the same subjects.")] = 0,
    skip: Annotated[
        list[str] | None, typer.Option(metavar="PROBE", help=f"Leave out any of: {', '.join(SKIPPABLE)}.")
    ] = None,
    max_flips: Annotated[
        float | None,
        typer.Option(metavar="P", help="Exit 1 if more than this share flips, or passes with no answer, in any probe."),
    ] = None,
    as_json: AsJson = False,
    dry_run: options.DryRun = False,
    judge: JudgeFlags,
    columns: ColumnFlags,
) -> None:
    """Measure how far a judge moves under changes that should not matter, and whether it passes non-answers."""
    if out is None and not dry_run:
        raise InvalidInput("Name a folder for the probes' runs with --out.")
    if max_flips is not None and not 0 <= max_flips <= 1:
        raise InvalidInput("--max-flips is a share from 0 to 1, such as 0.1.")
    skipped = [name.strip().lower() for given in skip or () for name in given.split(",")]
    session = Session(judge.checked())
    plan = plan_probes(session, rubric, subjects, columns.named(), size=sample, seed=seed, skipped=skipped)
    for remark in plan.notes:
        note(remark)
    if dry_run or out is None:
        print_estimate(estimate_probes(plan, out), as_json)
        return

    probing = Probing(plan, out, tell=note)
    with progress(plan.evaluations, log=note) as show, stopping_gently(probing.stop):
        report = probing.wait(show)
    say_figures(report, as_json, print_probes, report.warnings)
    note(f"Wrote {out}, with a run folder for each probe.")
    _exit_on_a_fault(report, max_flips)


def _exit_on_a_fault(report: ProbeReport, max_flips: float | None) -> None:
    reasons = [] if max_flips is None else breaches(report, max_flips)
    for reason in reasons:
        note(reason)
    if report.failed:
        cause = report.stopped or report.error
        if cause:
            note(f"{cause.code}: {cause.message}")
        note(f"{report.failed:,} failed or were not run. The same command again pays only for the missing calls.")
        raise typer.Exit(EVALUATION_FAILED)
    if reasons:
        raise typer.Exit(QUALITY_GATE_FAILED)
