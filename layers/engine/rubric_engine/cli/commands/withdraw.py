"""`rubric withdraw`"""

from typing import Annotated

import typer

from rubric_engine.cli import options
from rubric_engine.cli.terminal import say
from rubric_engine.local.run_writer import retire
from rubric_engine.service.sources import require_stack


def run(
    evaluation_id: Annotated[str, typer.Argument(help="A Submitted evaluation.")],
    reason: options.Reason = None,
    stack: options.DefaultStack = None,
    folder: options.RunIn = None,
) -> None:
    """Take an evaluation out of analysis. It stays on record, with its scores as they were."""
    retired = retire(folder, evaluation_id, reason) if folder else require_stack(stack).retire(evaluation_id, reason)
    say(f"{retired.evaluation_id} is {retired.status}.")
