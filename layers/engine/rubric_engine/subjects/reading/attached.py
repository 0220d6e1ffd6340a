"""A block that holds an image, a document, sound or video, however a provider nests it. What is not shown is unread."""

import re
from os import PathLike
from typing import Any
from urllib.parse import unquote_to_bytes

from rubric_engine.subjects.images import Image, format_of, length_of
from rubric_engine.subjects.parts import ImagePart, Part, TextPart
from rubric_engine.subjects.reading.accounting import Fields, says_nothing
from rubric_engine.subjects.reading.attachments import read_attachment
from rubric_engine.subjects.reading.gathering import Gathering, decoded, is_an_address, is_base64
from rubric_engine.subjects.reading.media import ADDRESSES, BYTES, MEDIA_TYPES, WRAPPERS
from rubric_engine.subjects.reading.source import Source
from rubric_engine.subjects.reading.written import as_text

_CARRIERS = (*WRAPPERS, *BYTES, "content", "result", *ADDRESSES, "path")
_ALWAYS_BASE64 = (*BYTES, "content", "file_data")
_DIGITS = re.compile(r"(?:data:[^,]{0,200},)?(?:[\w+/\s-]|\\[/nr]|%2[BF])*+(?:[=\s]|%3D|\\[nr])*+", re.ASCII)
_NOT_WORDS = re.compile("image|screenshot|audio|video|pdf")
_DEEPEST = 4


def read_media(block: Fields, gathering: Gathering) -> list[Part]:
    """A name, a title and an address are left untaken, so that they are shown."""
    labels: list[str] = []
    words: list[Part] = []
    name = None
    for _ in range(_DEEPEST):
        labels += [str(each) for key in ("type", "kind", "modality", *MEDIA_TYPES) if (each := block.peek(key))]
        name = name or block.peek("filename", "name", "title", "display_name", "displayName")
        words += _words(block.take("transcript"))
        if block.has("Hash"):
            return _image(block.take_whole(), gathering)
        key = next((each for each in _CARRIERS if not says_nothing(block.peek(each))), None)
        if block.has("text") and key in (None, *ADDRESSES) and not _NOT_WORDS.search(" ".join(labels)):
            return words + _words(block.take("text"))
        if block.peek("type") == "text" and key == "data":
            return words + _words(block.take("data"))
        labels += [key or "", _stated_type(block.peek(key) if key else None)]
        inner = block.open(key) if key else None
        if inner is None:
            break
        block = inner
    else:
        key = None
    return words + _Media(" ".join(labels).lower(), as_text(name) if name else None, gathering).read(block, key)


def _stated_type(given: object) -> str:
    return given[:80].partition(",")[0] if isinstance(given, str) and given.startswith("data:") else ""


def _words(given: object) -> list[Part]:
    return [] if says_nothing(given) else [TextPart(type="Text", text=as_text(given))]


def _image(given: object, gathering: Gathering) -> list[Part]:
    return [ImagePart(type="Image", image=gathering.image(given, "Messages"))]


class _Media:
    """`labels` are all the types and field names under which it stands."""

    def __init__(self, labels: str, name: str | None, gathering: Gathering) -> None:
        self._is_an_image = ("image" in labels or "screenshot" in labels) and "svg" not in labels
        self._plays = "video" if "video" in labels else "sound" if "audio" in labels else None
        self._name = name
        self._gathering = gathering

    def read(self, block: Fields, key: str | None) -> list[Part]:
        given: Any = block.peek(key) if key else None
        is_elsewhere = key is None or (isinstance(given, str) and is_an_address(given))
        if key and not is_elsewhere and (self._is_an_image or not _is_a_path(given, key)):
            block.take(key)
        if self._plays:
            return self._unread(f"{self._plays} is not read")
        thing = "an image" if self._is_an_image else "an attachment"
        if key is None:
            return self._unread(f"{thing} is given only by an id, or without its bytes")
        if is_elsewhere:
            return self._unread(f"{thing} is given by its address, and nothing is fetched")
        if not _is_a_path(given, key):
            return self._content(given)
        if not self._is_an_image or type(self._gathering.source) is Source:
            return self._unread(f"{thing} is given by a path, which is not followed here")
        data = self._gathering.bytes_of(given)
        return _image(data, self._gathering) if length_of(data) else self._no_image(data)

    def _content(self, given: Any) -> list[Part]:
        if isinstance(given, Image) or hasattr(given, "convert"):
            return _image(given, self._gathering)
        data = _bytes_of(given)
        if not data:
            return self._unread("an image or attachment is neither bytes nor whole base64")
        if length_of(data):
            return _image(data, self._gathering)
        if format_of(data) or (self._is_an_image and not data.lstrip().startswith((b"%PDF", b"<"))):
            return self._no_image(data)
        self._gathering.count_attachment()
        return read_attachment(data, self._name, self._gathering)

    def _no_image(self, data: bytes) -> list[Part]:
        fault = "is damaged or cut short" if format_of(data) else "is not a PNG, JPEG, WebP or GIF"
        return self._unread(f"an image {fault}")

    def _unread(self, reason: str) -> list[Part]:
        self._gathering.leave_unread(reason)
        return []


def _is_a_path(given: object, key: str) -> bool:
    return isinstance(given, PathLike) or (
        isinstance(given, str) and key not in _ALWAYS_BASE64 and not is_base64(given)
    )


def _bytes_of(given: object) -> bytes | None:
    if not isinstance(given, str):
        return bytes(given) if isinstance(given, bytes | bytearray) else None
    text = given.strip()
    start, _, content = text.partition(",")
    try:
        if start.startswith("data:") and not start.endswith(";base64"):
            return unquote_to_bytes(content)
        return decoded(text) if _DIGITS.fullmatch(text) else None
    except ValueError:
        return None
