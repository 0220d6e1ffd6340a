"""`rubric retry`"""

from typing import Annotated

import typer

from rubric_engine.cli import options
from rubric_engine.cli.summary import print_by_kind
from rubric_engine.cli.terminal import EVALUATION_FAILED, note
from rubric_engine.errors import InvalidInput
from rubric_engine.service.retry import resend_failed, resend_named
from rubric_engine.service.sources import connect


def run(
    stack: options.StackName,
    evaluation_ids: Annotated[list[str] | None, typer.Argument(help="The evaluations to retry.")] = None,
    batch: Annotated[str | None, typer.Option(metavar="ID", help="Every Failed one in this batch.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every Failed one on the stack.")] = False,
    wait: Annotated[bool, typer.Option(help="Wait for the results, and exit 3 if any fails again.")] = True,
) -> None:
    """Send Failed evaluations again. Their good calls are reused, so only the missing ones are paid for."""
    if [bool(evaluation_ids), batch is not None, everything].count(True) != 1:
        raise InvalidInput("Name the evaluations, or give one of --batch and --all.")
    client = connect(stack)
    resent = resend_named(client, evaluation_ids) if evaluation_ids else resend_failed(client, batch)
    for reason in resent.left_alone:
        note(f"Left alone: {reason}")
    note(f"Sent {len(resent.attempts):,} again.")

    failed_again = 0
    if wait and resent.attempts:
        failed_again = print_by_kind(each.evaluation for each in client.wait_for(resent.attempts))
    if failed_again or resent.left_alone:
        raise typer.Exit(EVALUATION_FAILED)
