"""A deliverable: a folder, one file, or an object of path to content, as a list of files."""

import base64
import re
from collections.abc import Mapping
from contextlib import suppress
from os import PathLike

from rubric_engine import limits
from rubric_engine.subjects.credentials import keys_in_the_environment
from rubric_engine.subjects.documents import formats
from rubric_engine.subjects.documents.document import Document
from rubric_engine.subjects.folders.secrets import (
    holds_a_login,
    holds_a_whole_key,
    is_named_as_secret,
    may_hold_a_login,
)
from rubric_engine.subjects.images import format_of, length_of
from rubric_engine.subjects.parts import File, LeftOut
from rubric_engine.subjects.reading.documents import opened, paged, text_of
from rubric_engine.subjects.reading.embedded import without_media
from rubric_engine.subjects.reading.gathering import Gathering, at, past_the_limit
from rubric_engine.subjects.reading.media import encoded_media
from rubric_engine.subjects.reading.source import GivenPath, Listed
from rubric_engine.subjects.reading.written import whole_characters

# Without a data URI, it has to start as a PDF, a zip file or an encrypted Office file does.
_BASE64 = re.compile(r"\s*+(?:data:[^,]{0,200};base64,|(?=JVBERi0|UEsDB|0M8R4K))([A-Za-z0-9+/=\r\n]++)\s*+")


def read_deliverable(given: object, gathering: Gathering) -> list[File]:
    """In order of path."""
    if isinstance(given, str | PathLike):
        files = _Reader(gathering).at_path(given)
    elif isinstance(given, Mapping):
        files = _Reader(gathering).of_contents(given)
    elif isinstance(given, list) and all(isinstance(each, File | Mapping) for each in given):
        files = [File.model_validate(each) for each in given]
        _check_count(sum(not file.left_out for file in files))
    else:
        raise ValueError(
            'should be the path of a folder or a file, or an object of path to text, such as {"a.py": "print(1)"}'
        )
    if len({file.path for file in files}) < len(files):
        raise ValueError("two files have one path")
    return files


class _Reader:
    """Documents are finished last, so that their pictures take only the room that the image files leave."""

    def __init__(self, gathering: Gathering) -> None:
        self._gathering = gathering
        self._own_keys = keys_in_the_environment()
        self._documents: dict[str, Document] = {}

    def at_path(self, path: GivenPath) -> list[File]:
        with at(repr(str(path)[:200]), " "):
            listing = sorted(self._gathering.source.files_in(path), key=lambda each: each.name)
        _check_count(sum(not each.left_out for each in listing))
        return self._finished([self._listed(each) for each in listing])

    def of_contents(self, contents: Mapping[object, object]) -> list[File]:
        _check_count(len(contents))
        paths = sorted(contents, key=str)
        return self._finished([self._given(whole_characters(str(path)), contents[path]) for path in paths])

    def _listed(self, listed: Listed) -> File:
        """A binary file that is no document is not read, so its size counts toward no limit."""
        if listed.left_out:
            return _only_named(listed.name, listed.left_out)
        source = self._gathering.source
        with at(repr(listed.name)):
            start = source.read(listed.path, formats.LOOKED_AT)
            if formats.could_be_a_document(start):
                data = source.read(listed.path, limits.DOCUMENT_BYTES + 1)
            elif b"\0" in start and not format_of(start):
                return self._binary(listed.name, start, listed.size)
            else:
                data = self._gathering.read(listed.path)
            if holds_a_whole_key(data, self._own_keys):
                return _only_named(listed.name, "Secret")
            return self._of_bytes(listed.name, data, listed.size)

    def _given(self, path: str, content: object) -> File:
        with at(repr(path[:200])):
            if not isinstance(content, str | bytes):
                raise ValueError(f"should be the file's text, not {type(content).__name__}")
            if isinstance(content, str) and _holds_a_document(path, decoded := _decoded(content)):
                content = decoded
            data = content if isinstance(content, bytes) else content.encode(errors="replace")
            steps = path.replace("\\", "/").split("/")
            has_a_login = may_hold_a_login(steps) and holds_a_login(steps, data)
            if is_named_as_secret(steps) or has_a_login or holds_a_whole_key(data, self._own_keys):
                return _only_named(path, "Secret")
            return self._of_bytes(path, data, len(data)) if isinstance(content, bytes) else self._text(path, content)

    def _of_bytes(self, path: str, data: bytes, size: int) -> File:
        if length_of(data):
            return File(path=path, size=size, image=self._gathering.image(data, "Files"))
        if formats.is_document(data):
            document = opened(data, self._gathering)
            if holds_a_whole_key(text_of(document).encode(), self._own_keys):
                return _only_named(path, "Secret")
            self._documents[path] = document
            return File(path=path, size=size)
        text = formats.as_utf8_text(data)
        return self._binary(path, data, size) if text is None else self._text(path, text)

    def _binary(self, path: str, start: bytes, size: int) -> File:
        if formats.is_wordless(start):
            return File(path=path, size=size, is_wordless=not formats.is_named_as_wordless(path))
        self._leave_unread(path, formats.why_unreadable(start, path))
        return File(path=path, size=size)

    def _text(self, path: str, content: str) -> File:
        gathering, before = self._gathering, len(self._gathering.unread)
        text, images = without_media(whole_characters(content), gathering, "Files", is_written=True)
        within, gathering.unread[before:] = gathering.unread[before:], []
        if images and next(encoded_media(content)) == (0, len(content)) and text == f"[image {images[0]}]":
            return File(path=path, size=gathering.images[images[0]].size, image=images[0])
        if text != content and holds_a_whole_key(text.encode(), self._own_keys):
            return _only_named(path, "Secret")
        for each in within:
            self._leave_unread(path, each.reason)
        return File(path=path, size=len(content.encode(errors="replace")), text=text)

    def _finished(self, files: list[File]) -> list[File]:
        return [self._document(file) if file.path in self._documents else file for file in files]

    def _document(self, file: File) -> File:
        text, pages, unread = paged(self._documents[file.path], "Files", self._gathering)
        for reason in unread:
            self._leave_unread(file.path, reason)
        return file.replace(text=text, pages=pages)

    def _leave_unread(self, path: str, reason: str) -> None:
        with self._gathering.at(repr(path[:200])):
            self._gathering.leave_unread(reason, file=path)


def _check_count(count: int) -> None:
    if count > limits.SUBJECT_FILES:
        raise past_the_limit(limits.SUBJECT_FILES, "files")


def _only_named(path: str, reason: LeftOut) -> File:
    """With no size, so that nothing in it can change the subject's hash."""
    return File(path=path, size=0, left_out=reason)


def _decoded(text: str) -> bytes:
    """Empty unless the text is all base64."""
    if found := _BASE64.fullmatch(text):
        with suppress(ValueError):
            return base64.b64decode(f"{found[1]}==")
    return b""


def _holds_a_document(path: str, decoded: bytes) -> bool:
    return formats.could_be_a_document(decoded) or (bool(decoded) and formats.is_named_as_document(path))
