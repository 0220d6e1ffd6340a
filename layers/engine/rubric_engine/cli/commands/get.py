"""`rubric get`"""

from typing import Annotated

import typer

from rubric_engine.cli import options
from rubric_engine.cli.terminal import say_json
from rubric_engine.errors import InvalidInput
from rubric_engine.service.sources import connect


def run(
    evaluation_id: Annotated[str, typer.Argument(help="The RequestID, or else the message's id.")],
    stack: options.StackName,
    job: Annotated[bool, typer.Option("--job", help="Print its job: the exact rubric, prompts and model.")] = False,
    prompt_runs: Annotated[bool, typer.Option("--prompt-runs", help="Print its prompt runs.")] = False,
) -> None:
    """Print a stored evaluation as JSON. Exit 2 if there is none."""
    client = connect(stack)
    stored = client.require(evaluation_id)
    if job:
        frozen = client.job_of(stored).job
        if frozen is None:
            raise InvalidInput(f"{evaluation_id} has no job: it was refused, rated, or is past the retention period.")
        say_json(frozen.model_dump(mode="json"))
    elif prompt_runs:
        [fetched] = client.fetch([stored])
        say_json([each.model_dump(mode="json") for each in fetched.prompt_runs])
    else:
        say_json(stored.evaluation.model_dump(mode="json"))
