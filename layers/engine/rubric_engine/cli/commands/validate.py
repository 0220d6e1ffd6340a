"""`rubric validate`"""

from pathlib import Path
from typing import Annotated

import typer

from rubric_engine.cli.terminal import note, say
from rubric_engine.files.documents import load_rubric
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.rubrics.weaknesses import weaknesses


def run(file: Annotated[Path, typer.Argument(help="A rubric file, or a catalog folder.")]) -> None:
    """Check a rubric or a catalog folder. Weak spots are warnings, and leave the exit code 0."""
    if not file.is_dir():
        return _describe(file, load_rubric(file))
    # Imported here, so that checking one rubric does not wait for the evaluators to load.
    from rubric_engine.files.folder_catalog import check_references, read_entries
    from rubric_engine.judging.catalog import MemoryCatalog

    entries = read_entries(file)
    check_references(entries, MemoryCatalog(entries.values()))
    for path, entry in entries.items():
        if isinstance(entry, RubricVersion):
            _describe(path, entry)
        else:
            say(f"{path}: valid")
    return None


def _describe(path: Path, version: RubricVersion) -> None:
    count = len(version.rubric.leaves)
    say(f"{path}: valid. {version.rubric.name!r} has {count:,} {'leaf' if count == 1 else 'leaves'}.")
    for weakness in weaknesses(version.rubric):
        note(f"Warning: {path}: {weakness}")
