"""`rubric results`"""

from datetime import UTC, date, datetime, time
from typing import Annotated

import typer

from rubric_engine.cli import options
from rubric_engine.cli.summary import print_by_kind, print_summary
from rubric_engine.cli.terminal import EVALUATION_FAILED, note
from rubric_engine.errors import InvalidInput
from rubric_engine.local.run_folder import RunFolder
from rubric_engine.service.export import Selection, export
from rubric_engine.service.sources import connect
from rubric_engine.stats.aggregator import aggregate


def run(
    out: options.RunOut,
    stack: options.StackName,
    batch: Annotated[str | None, typer.Option(metavar="ID", help="A batch.")] = None,
    subject: Annotated[str | None, typer.Option(metavar="ID", help="A subject's history.")] = None,
    rubric: Annotated[str | None, typer.Option(metavar="NAME", help="A rubric's NAME or NAME@1.2.0.")] = None,
    link: Annotated[str | None, typer.Option(metavar="NAME", help="A link's live traffic.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="From this UTC date or ISO time.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Up to and including this one.")] = None,
) -> None:
    """Export a batch, a subject's history, a rubric's evaluations or live traffic to a run folder, oldest first."""
    start = _moment(since, "--since", time.min)
    end = _moment(until, "--until", time.max)
    selection = Selection(subject, batch, rubric, start, end, link)
    export(connect(stack), selection, out)
    folder = RunFolder(out)
    if folder.heading.preferences:
        failed = print_by_kind(folder.evaluations())
    else:
        tally = aggregate(folder)
        print_summary(tally)
        failed = tally.failed
    note(f"Wrote {out}.")
    if failed:
        raise typer.Exit(EVALUATION_FAILED)


def _moment(given: str | None, flag: str, time_of_day: time) -> datetime | None:
    if given is None:
        return None
    try:
        moment = (
            datetime.fromisoformat(given) if ":" in given else datetime.combine(date.fromisoformat(given), time_of_day)
        )
    except ValueError:
        raise InvalidInput(f"{flag} {given}: write a date as 2026-12-31, or a time as 2026-12-31T18:00") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
