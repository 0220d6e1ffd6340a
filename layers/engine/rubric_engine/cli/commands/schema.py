"""`rubric schema`"""

from typing import Annotated

import typer

from rubric_engine.cli.terminal import say
from rubric_engine.files.schemas import Kind, schema_text


def run(kind: Annotated[Kind, typer.Argument(help="A rubric file, or the body of a request.")]) -> None:
    """Print a JSON Schema, with which editors complete and check a file."""
    say(schema_text(kind).rstrip())
