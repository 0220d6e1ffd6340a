"""`rubric supersede`"""

from typing import Annotated

import typer

from rubric_engine.cli import options
from rubric_engine.cli.terminal import say
from rubric_engine.local.run_writer import retire
from rubric_engine.service.sources import require_stack


def run(
    old: Annotated[str, typer.Argument(help="The evaluation to take out of analysis.")],
    new: Annotated[str, typer.Argument(help="The evaluation of the same subject that replaces it.")],
    reason: options.Reason = None,
    stack: options.DefaultStack = None,
    folder: options.RunIn = None,
) -> None:
    """Mark an evaluation as replaced by another. Both stay on record."""
    retired = retire(folder, old, reason, new) if folder else require_stack(stack).retire(old, reason, new)
    say(f"{retired.evaluation_id} is {retired.status} by {retired.superseded_by}.")
