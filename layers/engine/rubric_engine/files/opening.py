"""Opening a user's file, to read it or to replace it."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, TextIO

from rubric_engine.errors import InvalidInput


@contextmanager
def open_text(path: Path, newline: str | None = None) -> Iterator[TextIO]:
    """A user's text file, which must be UTF-8, with or without a byte-order mark."""
    try:
        with path.open(encoding="utf-8-sig", newline=newline) as file:
            yield file
    except UnicodeDecodeError:
        raise InvalidInput(f"{path}: the file is not UTF-8. Save it again as UTF-8 (in Excel, CSV UTF-8).") from None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write. Its content reaches `path` only if the block ends well."""
    with BytesIO() as content:
        yield content
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.getvalue())
