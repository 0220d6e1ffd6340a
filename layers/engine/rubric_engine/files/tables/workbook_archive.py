"""A workbook's zip file, which refuses to unpack more at a time than a row may hold."""

import re
from io import BytesIO, RawIOBase
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from rubric_engine import limits
from rubric_engine.errors import LimitExceeded
from rubric_engine.files.opening import too_long

# A sheet's rows and the table of shared strings are parsed an item at a time. Other parts are parsed whole.
_ITEM = re.compile(rb"<(?:\w{1,20}:)?(row|si)[\s>/]")


class BoundedArchive(ZipFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path if path.is_file() else BytesIO(_piped(path)))
        self._path = path

    def open(self, name: Any, *arguments: Any, **options: Any) -> Any:
        return _BoundedPart(super().open(name, *arguments, **options), str(self._path))


def _piped(path: Path) -> bytes:
    """A zip file is read from its end, so a pipe has to be held whole."""
    with path.open("rb") as file:
        content = file.read(limits.UNPACKED_BYTES + 1)
    if len(content) > limits.UNPACKED_BYTES:
        raise LimitExceeded(f"{path}: a workbook in a pipe is larger than {limits.UNPACKED_BYTES_IN_WORDS}")
    return content


class _BoundedPart(RawIOBase):
    """Counts what the XML parser is given, and so has to hold, since the last row or string began."""

    def __init__(self, part: IO[bytes], where: str) -> None:
        self._part = part
        self._where = where
        self._total_bytes = 0
        self._items = 0
        self._held_bytes = 0
        self._held_tags = 0

    def read(self, size: int = -1) -> bytes:
        chunk = self._part.read(limits.ROW_BYTES + 1 if size < 0 else size)
        if not self._total_bytes and b"<!DOCTYPE" in chunk:
            raise BadZipFile("no spreadsheet program declares entities")
        items = _ITEM.findall(chunk) if size >= 0 else []
        if items:
            self._held_bytes = self._held_tags = 0
        self._items += len(items)
        self._total_bytes += len(chunk)
        self._held_bytes += len(chunk)
        self._held_tags += chunk.count(b"<")

        if self._held_bytes > limits.ROW_BYTES:
            raise too_long(self._where)
        if self._held_tags > limits.WORKBOOK_TAGS:
            raise LimitExceeded(
                f"{self._where}: a row or the styles have more than the limit of {limits.WORKBOOK_TAGS:,} XML tags"
            )
        if self._items > limits.ROW_VALUES:
            raise LimitExceeded(f"{self._where}: it has more than the limit of {limits.ROW_VALUES:,} rows or texts")
        if b"si" in items and self._total_bytes > limits.UNPACKED_BYTES:
            raise LimitExceeded(
                f"{self._where}: its texts unpack to more than {limits.UNPACKED_BYTES_IN_WORDS}. Save it as CSV UTF-8."
            )
        return chunk

    def close(self) -> None:
        self._part.close()
        super().close()
