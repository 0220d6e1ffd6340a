"""`rubric init`"""

import shlex
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from rubric_engine.cli.terminal import note
from rubric_engine.errors import InvalidInput
from rubric_engine.files.schemas import schema_text
from rubric_engine.whole_files import replacing_bytes


def run(folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to write them.")] = Path()) -> None:
    """Write a small working rubric, subjects to try it on, and the schema for editors. Nothing is overwritten."""
    rubric, subjects = folder / "rubric.yaml", folder / "subjects.jsonl"
    contents = {path: (files("rubric_engine.cli") / "starter" / path.name).read_bytes() for path in (rubric, subjects)}
    taken = next((path for path in contents if path.exists()), None)
    if taken:
        raise InvalidInput(f"{taken}: the file already exists, so nothing was written. Name another folder.")
    schema = folder / "rubric.schema.json"
    if not schema.exists():
        contents[schema] = schema_text("rubric").encode()
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as written:  # If one cannot be written, none is left behind to block the next try.
        for path, content in contents.items():
            file = written.enter_context(replacing_bytes(path))
            file.write(content)
            file.flush()
    note(f"Wrote {', '.join(map(str, contents))}. Next:")
    note(f"  rubric evaluate {shlex.join([str(rubric), str(subjects)])} --out runs/first --model NAME")
