"""A deliverable: a folder, or an object of path to content, as a list of files."""

from collections.abc import Mapping
from contextlib import suppress
from os import PathLike

from rubric_engine import limits
from rubric_engine.subjects.credentials import keys_in_the_environment
from rubric_engine.subjects.folders.secrets import (
    holds_a_login,
    holds_a_whole_key,
    is_named_as_secret,
    may_hold_a_login,
)
from rubric_engine.subjects.images import format_of, length_of
from rubric_engine.subjects.parts import File, LeftOut
from rubric_engine.subjects.reading.gathering import Gathering, at, past_the_limit
from rubric_engine.subjects.reading.media import encoded_media
from rubric_engine.subjects.reading.source import GivenPath, Listed
from rubric_engine.subjects.reading.written import whole_characters

_LOOKED_AT_FIRST = 8 * limits.KIB


def read_deliverable(given: object, gathering: Gathering) -> list[File]:
    """In order of path."""
    if isinstance(given, str | PathLike):
        files = _folder(given, gathering)
    elif isinstance(given, Mapping):
        _check_count(len(given))
        paths, own_keys = sorted(given, key=str), keys_in_the_environment()
        files = [_given_file(whole_characters(str(path)), given[path], gathering, own_keys) for path in paths]
    elif isinstance(given, list) and all(isinstance(each, File | Mapping) for each in given):
        files = [File.model_validate(each) for each in given]
        _check_count(sum(not file.left_out for file in files))
    else:
        raise ValueError('should be the path of a folder, or an object of path to text, such as {"a.py": "print(1)"}')
    if len({file.path for file in files}) < len(files):
        raise ValueError("two files have one path")
    return files


def _check_count(count: int) -> None:
    if count > limits.SUBJECT_FILES:
        raise past_the_limit(limits.SUBJECT_FILES, "files")


def _folder(folder: GivenPath, gathering: Gathering) -> list[File]:
    with at(repr(str(folder)[:200]), " "):
        listing = list(gathering.source.files_in(folder))
    _check_count(sum(not each.left_out for each in listing))
    own_keys = keys_in_the_environment()
    return [_listed_file(each, gathering, own_keys) for each in sorted(listing, key=lambda each: each.name)]


def _listed_file(listed: Listed, gathering: Gathering, own_keys: list[str]) -> File:
    """A binary file is not read, so its size counts toward no limit."""
    if listed.left_out:
        return _only_named(listed.name, listed.left_out)
    with at(repr(listed.name)):
        start = gathering.source.read(listed.path, _LOOKED_AT_FIRST)
        if not format_of(start) and (b"\0" in start or start.startswith(b"%PDF")):
            return File(path=listed.name, size=listed.size)
        data = gathering.read(listed.path)
        if holds_a_whole_key(data, own_keys):
            return _only_named(listed.name, "Secret")
        return _file(listed.name, data, gathering)


def _given_file(path: str, content: object, gathering: Gathering, own_keys: list[str]) -> File:
    with at(repr(path[:200])):
        if not isinstance(content, str | bytes):
            raise ValueError(f"should be the file's text, not {type(content).__name__}")
        data = content if isinstance(content, bytes) else content.encode(errors="replace")
        steps = path.replace("\\", "/").split("/")
        has_a_login = may_hold_a_login(steps) and holds_a_login(steps, data)
        if is_named_as_secret(steps) or has_a_login or holds_a_whole_key(data, own_keys):
            return _only_named(path, "Secret")
        return _file(path, content, gathering) if isinstance(content, bytes) else _text_file(path, content, gathering)


def _only_named(path: str, reason: LeftOut) -> File:
    """With no size, so that nothing in it can change the subject's hash."""
    return File(path=path, size=0, left_out=reason)


def _file(path: str, data: bytes, gathering: Gathering) -> File:
    """A damaged image is a file like any other."""
    if length_of(data):
        return File(path=path, size=len(data), image=gathering.image(data, "Files"))
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return _text_file(path, data.decode("utf-8-sig"), gathering)
    return File(path=path, size=len(data))


def _text_file(path: str, content: str, gathering: Gathering) -> File:
    text, images = gathering.without_media(whole_characters(content), "Files", is_written=True)
    if images and next(encoded_media(content)) == (0, len(content)) and text == f"[image {images[0]}]":
        return File(path=path, size=gathering.images[images[0]].size, image=images[0])
    return File(path=path, size=len(content.encode(errors="replace")), text=text)
