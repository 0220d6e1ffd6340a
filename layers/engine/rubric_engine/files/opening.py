"""Opening a user's text file, and reading no more of it at a time than a row may hold."""

import gzip
import mimetypes
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, RawIOBase
from itertools import chain, count, repeat
from pathlib import Path
from typing import IO, Any, BinaryIO, TextIO, cast

from rubric_engine import limits
from rubric_engine.errors import InvalidInput, LimitExceeded
from rubric_engine.extras import naming_the_extra
from rubric_engine.whole_files import replacing_bytes

NOT_UTF8 = "the file is not UTF-8. Save it again as UTF-8 (in Excel, CSV UTF-8)."
NOT_A_TABLE = "this is not a table. A table is JSON Lines, JSON, CSV, TSV, .xlsx or .parquet, and is not compressed."

_BINARY_TYPES = ("image/", "audio/", "video/", "application/pdf", "application/zip")
GZIP = b"\x1f\x8b"
ZSTD = b"\x28\xb5\x2f\xfd"
_ZSTD_STEP = 512  # This many packed bytes unpack to 16 MiB at most.
_BADLY_PACKED = "the compressed data is damaged or cut short"


@contextmanager
def open_text(path: Path, if_binary: str = "this is not a text file.") -> Iterator[TextIO]:
    """A user's text file, which must be UTF-8, with or without a byte-order mark."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        is_binary = is_named_as_binary(path) or b"\0\0\0\0" in error.object or error.object.startswith(b"\x89PNG")
        raise InvalidInput(f"{path}: {if_binary if is_binary else NOT_UTF8}") from None


@contextmanager
def open_unpacked(path: Path) -> Iterator[BinaryIO]:
    """A file's bytes, unpacked as they are read if it is gzip or zstd. Damage to the packing is a `ValueError`."""
    with path.open("rb") as file:
        start = file.peek(4)
        if start.startswith(ZSTD):
            with unpacking_zstd(file) as unpacked:
                yield unpacked
            return
        try:
            yield cast(BinaryIO, gzip.GzipFile(fileobj=file)) if start.startswith(GZIP) else file
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise ValueError(_BADLY_PACKED) from None


@contextmanager
def unpacking_zstd(packed: IO[bytes]) -> Iterator[BinaryIO]:
    with naming_the_extra():
        import zstandard

    try:
        yield BufferedReader(_ZstdFrames(packed, zstandard.ZstdDecompressor()))
    except zstandard.ZstdError:
        raise ValueError(_BADLY_PACKED) from None


class _ZstdFrames(RawIOBase):
    """The library's own reader ends without an error where a frame is cut short."""

    def __init__(self, packed: IO[bytes], decompressor: Any) -> None:
        self._packed = packed
        self._decompressor = decompressor
        self._frame = decompressor.decompressobj()
        self._ready = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._ready:
            data = self._frame.unused_data or self._packed.read(_ZSTD_STEP)
            if not data and not self._frame.eof:
                raise ValueError(_BADLY_PACKED)
            if not data:
                return 0
            if self._frame.eof:
                self._frame = self._decompressor.decompressobj()
            self._ready = memoryview(self._frame.decompress(data))
        size = min(len(buffer), len(self._ready))
        buffer[:size], self._ready = self._ready[:size], self._ready[size:]
        return size


def is_named_as_binary(path: Path) -> bool:
    kind, compression = mimetypes.guess_type(path.name)
    return bool(compression) or (kind or "").startswith(_BINARY_TYPES)


def too_long(where: str) -> LimitExceeded:
    subject = f"A subject may have {limits.SUBJECT_BYTES // limits.MIB} MiB."
    return LimitExceeded(f"{where}: larger than {limits.ROW_BYTES_IN_WORDS}. {subject}")


class TextSource:
    """A text file whose first line that is not blank has been looked at. It is read once, so it may be a pipe.

    Go on with `lines`, or with `start` and then `read`.
    """

    def __init__(self, file: TextIO, where: str) -> None:
        self.where = where
        self.read = file.read
        self._file = file
        self._blank_lines = 0
        self.first_line = self._next_line()
        while self.first_line.isspace() and len(self.first_line) <= limits.ROW_BYTES:
            self._blank_lines += 1
            self.first_line = self._next_line()

    def lines(self) -> Iterator[str]:
        """The file's lines. None stays in memory once given, not even `first_line`: one line can take 300 MB."""
        checked = map(self._within_limit, iter(self._take_line, ""), count(self._blank_lines + 1))
        return chain(repeat("\n", self._blank_lines), checked)

    def start(self, least: int) -> str:
        """The text from its beginning, with `least` characters or more unless the file is shorter."""
        text = "\n" * min(self._blank_lines, least // 2) + self.first_line
        return text + self.read(max(0, least - len(text)))

    def _take_line(self) -> str:
        line, self.first_line = self.first_line or self._next_line(), ""
        return line

    def _within_limit(self, line: str, number: int) -> str:
        if len(line) > limits.ROW_BYTES:
            raise too_long(f"{self.where}, line {number}")
        return line

    def _next_line(self) -> str:
        return self._file.readline(limits.ROW_BYTES + 1)


@contextmanager
def new_file(path: Path) -> Iterator[BinaryIO]:
    """A file to write, in a folder that is made if need be. It reaches `path` whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing_bytes(path) as file:
        yield file
