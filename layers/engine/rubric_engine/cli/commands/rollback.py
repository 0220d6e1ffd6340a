"""`rubric rollback`"""

from typing import Annotated

import typer

from rubric_engine.cli import options
from rubric_engine.cli.terminal import say
from rubric_engine.judging.catalog import version_of
from rubric_engine.prompts.trial import check_prompt
from rubric_engine.service.sources import connect


def run(
    prompt: Annotated[str, typer.Argument(help="The prompt's name.")],
    revision: Annotated[int, typer.Argument(min=1, help="See `rubric list prompt NAME`.")],
    stack: options.StackName,
) -> None:
    """Publish an earlier revision of a prompt again, as its newest. No revision is lost."""
    catalog = connect(stack).catalog
    earlier = catalog.prompt(f"{prompt}@{revision}")
    check_prompt(earlier)
    published = catalog.publish(earlier)
    if published:
        say(f"{prompt!r} is now revision {version_of(published)}, a copy of revision {revision}.")
    else:
        say(f"{prompt!r} is already as in revision {revision}.")
