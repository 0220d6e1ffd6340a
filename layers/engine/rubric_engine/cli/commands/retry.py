"""`rubric retry`"""

from typing import Annotated

import typer

from rubric_engine.aws.client import chunks
from rubric_engine.cli import options
from rubric_engine.cli.sources import connect
from rubric_engine.cli.tally import Tally
from rubric_engine.cli.terminal import EVALUATION_FAILED, note
from rubric_engine.errors import InvalidInput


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
    for each in evaluation_ids or ():
        client.request_again(client.require(each))
    listed = client.evaluations.ids("BatchID", batch) if batch else client.evaluations.ids("Unsettled", "Failed")
    awaited: dict[str, int] = {}
    hopeless = 0
    for ids in chunks(evaluation_ids or list(listed), 100):
        bodies = []
        for stored in client.evaluations.get_many(ids).values():
            try:
                if stored.status == "Failed":
                    bodies.append(client.request_again(stored))
                    awaited[stored.id] = stored.attempt + 1
            except InvalidInput as error:
                hopeless += 1
                note(f"Left alone: {error}")
        client.send(bodies)
    note(f"Sent {len(awaited):,} again.")
    tally = Tally()
    if wait and awaited:
        for position, stored in enumerate(client.wait_for(awaited)):
            tally.add(position, stored.evaluation)
        tally.print()
    if tally.failed or hopeless:
        raise typer.Exit(EVALUATION_FAILED)
