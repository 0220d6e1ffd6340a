"""The values in a file of traces or exchanges, or in a folder of them: JSON or protobuf, compressed or not."""

import gzip
import io
import json
import zlib
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from rubric_engine import limits
from rubric_engine.errors import InvalidInput, LimitExceeded
from rubric_engine.files.log_formats import format_of_file
from rubric_engine.files.opening import NOT_UTF8, too_long, unpacking_zstd
from rubric_engine.files.traces import protobuf
from rubric_engine.files.traces.values import Unreadable, Value, values_in_text

_GZIP = b"\x1f\x8b"
_ZSTD = b"\x28\xb5\x2f\xfd"
_NEVER_TEXT = (".pb", ".binpb", ".otlp", ".gz", ".zst")
_HEAD_BYTES = 512
_LENGTH_BYTES = 4
_NOT_READABLE = f"this is neither JSON nor OTLP protobuf. If it is JSON, {NOT_UTF8}"
_UNPACKS_TO_TOO_MUCH = (
    f"it unpacks to more than {limits.UNPACKED_BYTES_IN_WORDS}. Unpack it yourself, or split it into a folder of files."
)


class UnreadableFile(Unreadable):
    """A file of a folder that could not be read to its end. `place` is its name."""


def values_under(path: Path, source: str) -> Iterator[Value | Unreadable]:
    """A folder's files in this format, in the order of their names. One that fails does not stop the others."""
    if not path.is_dir():
        yield from _File(path).values()
        return
    for name in sorted(each.relative_to(path) for each in path.rglob("*") if _is_in(path, each)):
        try:
            found = format_of_file(path / name)
            is_wanted = found == source or (found is None and source == "otel" and name.suffix in _NEVER_TEXT)
            for value in _File(path / name).values() if is_wanted else ():
                yield value._replace(place=f"{name}, {value.place}", file=str(name))
        except (InvalidInput, OSError) as error:
            yield UnreadableFile(str(name), str(error), "", str(name))


def _is_in(folder: Path, path: Path) -> bool:
    """Hidden files are not, and nor is a link that leads out of it."""
    is_hidden = path.name.startswith(".") or ".git" in path.relative_to(folder).parts
    return not is_hidden and path.is_file() and path.resolve().is_relative_to(folder.resolve())


class _File:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._room = limits.UNPACKED_BYTES

    def values(self) -> Iterator[Value | Unreadable]:
        with self._path.open("rb") as file:
            if not file.peek(_HEAD_BYTES).startswith((_GZIP, _ZSTD)):
                yield from self._values_in(file)
                return
            with TemporaryFile() as unpacked:
                self._unpack(file, unpacked)
                yield from self._values_in(unpacked)

    def _unpack(self, packed: Any, unpacked: IO[bytes]) -> None:
        """All of it before any is read, so that one past the limit is refused at once."""
        is_gzip = packed.peek(_HEAD_BYTES).startswith(_GZIP)
        try:
            with gzip.GzipFile(fileobj=packed) if is_gzip else unpacking_zstd(packed) as reader:
                while chunk := reader.read(limits.MIB):
                    self._room -= unpacked.write(chunk)
                    if self._room < 0:
                        raise LimitExceeded(f"{self._path}: {_UNPACKS_TO_TOO_MUCH}")
        except (ValueError, EOFError, gzip.BadGzipFile, zlib.error):
            raise InvalidInput(f"{self._path}: it is damaged or cut short, and cannot be unpacked.") from None
        unpacked.seek(0)

    def _values_in(self, file: Any) -> Iterator[Value | Unreadable]:
        head = file.peek(_HEAD_BYTES)[:_HEAD_BYTES]
        if _is_protobuf(head):
            yield from self._request(file.read(limits.ROW_BYTES + 1), "the request")
        elif head[:1] < b"\t" and head[_LENGTH_BYTES:].startswith((b"\n", b"{", _ZSTD)):
            yield from self._requests(file)
        else:
            yield from self._json(file)

    def _requests(self, file: IO[bytes]) -> Iterator[Value | Unreadable]:
        """The collector's file exporter puts its length before each, and compresses each by itself."""
        for number in count(1):
            prefix = file.read(_LENGTH_BYTES)
            if not prefix:
                return
            place, length = f"request {number}", int.from_bytes(prefix)
            if length > limits.ROW_BYTES:
                raise too_long(f"{self._path}, {place}")
            data = file.read(length)
            if len(prefix) + len(data) < _LENGTH_BYTES + length:
                yield self._unreadable(data, place, "it is cut short")
            elif not data:
                raise InvalidInput(f"{self._path}, {place}: its length is 0, so the file is damaged from there on.")
            elif data.startswith(_ZSTD):
                unpacked = io.BytesIO()
                self._unpack(io.BufferedReader(io.BytesIO(data)), unpacked)
                yield from self._request(unpacked.getvalue(), place)
            else:
                yield from self._request(data, place)

    def _request(self, data: bytes, place: str) -> Iterator[Value | Unreadable]:
        if len(data) > limits.ROW_BYTES:
            raise too_long(f"{self._path}, {place}")
        if data.startswith(b"{"):
            yield from (value._replace(place=place) for value in self._json(io.BytesIO(data)))
            return
        try:
            records = protobuf.records_in_request(data)
        except ValueError as fault:
            yield self._unreadable(data, place, str(fault))
        else:
            yield from (Value(f"{place}, item {number}", record) for number, record in enumerate(records, 1))

    def _unreadable(self, data: bytes, place: str, fault: str) -> Unreadable:
        named = json.dumps([{"traceId": trace} for trace in protobuf.traces_named_in(data)])
        return Unreadable(place, f"{self._path}, {place}: {fault}.", named)

    def _json(self, file: IO[bytes]) -> Iterator[Value | Unreadable]:
        try:
            with io.TextIOWrapper(file, encoding="utf-8-sig") as text:
                yield from values_in_text(text, self._path)
        except UnicodeDecodeError:
            raise InvalidInput(f"{self._path}: {_NOT_READABLE}") from None


def _is_protobuf(head: bytes) -> bool:
    """Its first tag is a line feed, as JSON may begin. JSON never holds the tag of a second field."""
    return head.startswith(b"\n") and b"\x12" in head
