"""Collects one subject's images and what is unread from all its fields, and holds it to its limits while it is read."""

import base64
import binascii
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from io import BytesIO
from os import PathLike
from typing import Any
from urllib.parse import unquote

from rubric_engine import limits
from rubric_engine.errors import LimitExceeded
from rubric_engine.subjects.images import Image, Place, dimensions, format_of, length_of
from rubric_engine.subjects.reading.media import encoded_media, end_of_bytes, is_encoded
from rubric_engine.subjects.reading.source import GivenPath, Source
from rubric_engine.subjects.unread import Unread

_WEB_ADDRESS = re.compile(r"\s*([a-z][a-z0-9+.-]+:)?//", re.IGNORECASE)
_LONGEST_PATH = 4096
_LARGEST_TYPED_IMAGE = 16 * limits.KIB
_LONGEST_SIDE = 8_000
_NOT_AN_IMAGE = "media that is not a PNG, JPEG, WebP or GIF image"
_NEVER_FETCHED = "and nothing that a subject names is fetched. Save the image, and give its path or a data URI"


@contextmanager
def at(place: str, joint: str = ": ") -> Iterator[None]:
    """Puts the place before the cause of any fault."""
    try:
        yield
    except ValueError as fault:
        raise ValueError(f"{place}{joint}{fault}") from None


def past_the_limit(count: int, things: str) -> LimitExceeded:
    return LimitExceeded(f"the subject has more than the limit of {count:,} {things}")


class Gathering:
    """Without `takes_written_images`, an image within what a model wrote stays the text that it was."""

    def __init__(self, source: Source, takes_written_images: bool = True) -> None:
        self.source = source
        self._takes_written_images = takes_written_images
        self.images: list[Image] = []
        self.unread: list[Unread] = []
        self._places: list[str] = []
        self._room = limits.SUBJECT_BYTES

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """Names the place of any fault, and of anything that is left unread."""
        self._places.append(place)
        try:
            with at(place):
                yield
        finally:
            self._places.pop()

    def leave_unread(self, reason: str, file: str | None = None) -> None:
        """The reason is stored and printed, so it quotes nothing but names."""
        self.unread.append(Unread(place=": ".join(self._places), reason=reason, file=file))

    def read(self, path: GivenPath) -> bytes:
        """A whole file, if the subject still has room for it."""
        data = self.source.read(path, self._room + 1)
        self._room -= len(data)
        if self._room < 0:
            raise LimitExceeded(f"with {str(path)[:200]!r} the subject is larger than {limits.SUBJECT_BYTES_IN_WORDS}")
        return data

    def image(self, given: object, place: Place) -> int:
        """Takes a path, a data URI, base64, bytes or a Pillow image. Gives its position among the subject's images."""
        if isinstance(given, Image) and given.data is not None:
            return self._add(given)
        if isinstance(given, Image) or (isinstance(given, Mapping) and "Hash" in given):
            return self._add(self._stored(given))
        while isinstance(given, Mapping):
            given = _content_of(given)
        with at(_named(given), " "):
            return self._add(Image.of(self._bytes_of(given), place))

    def without_media(self, text: str, place: Place, is_written: bool) -> tuple[str, list[int]]:
        """The text with a few words in place of each file that it holds as base64, and the images among those.

        `is_written` says that a model may have written it. Then it is never refused, and no word of it is lost.
        """
        pieces: list[str] = []
        found: list[int] = []
        kept = 0
        for start, end in encoded_media(text):
            data = _whole_bytes(text[start:end])
            length = length_of(data)
            if length and is_written:
                cut = end_of_bytes(text, start, end, length)
                if not (self._takes_written_images and cut and _is_a_real_image(data, text[start:cut])):
                    continue
                data, end = data[:length], cut
                if _could_hold_words(data) and (start, end) != (0, len(text)):
                    found.append(self.image(data, place))
                    continue
            if length:
                found.append(self.image(data, place))
                pieces += [text[kept:start], f"[image {found[-1]}]"]
            elif not is_written and place not in ("Messages", "Files"):
                fault = "an image that is damaged or cut short" if format_of(data) else _NOT_AN_IMAGE
                raise ValueError(f"holds {fault}. Remove it, or describe it")
            elif (place == "Files" or not is_written) and _is_a_binary_file(data, text[start:end]):
                pieces += [text[kept:start], f"[binary, {len(data):,} bytes]"]
            else:
                continue
            kept = end
        return "".join([*pieces, text[kept:]]), found

    def _add(self, image: Image) -> int:
        """An image that is repeated within a field is shown once. `Images` itself keeps the user's positions."""
        for position, known in enumerate(self.images):
            if image.place != "Images" and (known.hash, known.place) == (image.hash, image.place):
                return position
        if len(self.images) == limits.SUBJECT_IMAGES:
            raise past_the_limit(limits.SUBJECT_IMAGES, "images")
        self.images.append(image)
        return len(self.images) - 1

    def _stored(self, record: object) -> Image:
        """As a run folder or a request refers to one."""
        known = Image.model_validate(record)
        with at(repr(known.path), " "):
            image = Image.of(self.read(known.path), known.place)
            if image.hash != known.hash:
                raise ValueError("has changed since it was stored")
        return image

    def _bytes_of(self, given: Any) -> bytes:
        if isinstance(given, bytes | bytearray):
            return bytes(given)
        if isinstance(given, PathLike):
            return self.read(given)
        if isinstance(given, str):
            return self._bytes_of_text(given)
        if hasattr(given, "save") and hasattr(given, "convert"):
            saved = BytesIO()
            (given if given.mode in ("RGB", "RGBA", "L", "P") else given.convert("RGB")).save(saved, format="PNG")
            return saved.getvalue()
        raise ValueError(f"should be a path or a data URI, not {type(given).__name__}")

    def _bytes_of_text(self, given: str) -> bytes:
        if is_encoded(given) or len(given) > _LONGEST_PATH:
            return _decoded(given)
        if _WEB_ADDRESS.match(given):
            raise ValueError(f"is a web address, {_NEVER_FETCHED}")
        return self.read(given)


def is_inline(image: object) -> bool:
    """Whether an image's block holds base64, and not a path or an address."""
    with suppress(ValueError):
        while isinstance(image, Mapping):
            image = _content_of(image)
    return isinstance(image, str) and is_encoded(image)


def _is_a_real_image(data: bytes, spelled: str) -> bool:
    """One that a model made up may state a size for which a provider would refuse the call."""
    sides = dimensions(data)
    has_a_likely_size = min(sides) > 0 and (max(sides) <= _LONGEST_SIDE or len(data) > _LARGEST_TYPED_IMAGE)
    return has_a_likely_size and not _has_joined_words(spelled)


def _could_hold_words(data: bytes) -> bool:
    """Only PNG has checksums. In any other image that is short enough to type, words can pass for pixels."""
    return format_of(data) != "png" and len(data) <= _LARGEST_TYPED_IMAGE


def _is_a_binary_file(data: bytes, spelled: str) -> bool:
    """A damaged image is none, and nor is text such as SVG."""
    return (b"\0" in data or data.startswith(b"%PDF")) and not format_of(data) and not _has_joined_words(spelled)


def _has_joined_words(spelled: str) -> bool:
    """The base64 of a data URI has no hyphen or underscore."""
    digits = spelled.rpartition(",")[2]
    return "-" in digits or "_" in digits


def _content_of(block: Mapping[str, Any]) -> object:
    """Each provider nests an image's bytes or address under its own names."""
    stated = str(block.get("media_type") or block.get("mime_type") or block.get("mimeType") or "image/")
    if not stated.startswith("image/"):
        raise ValueError(f"holds {stated[:40]!r}, which is not an image. Put its words in as text")
    nested = ("image_url", "imageUrl", "image", "source", "inline_data", "inlineData", "file_data", "fileData")
    for name in (*nested, "bytes", "data", "base64", "content", "result", "url", "uri", "fileUri", "file_uri", "path"):
        if block.get(name):
            return block[name]
    raise ValueError(f"the image has no bytes, {_NEVER_FETCHED}")


def _decoded(text: str) -> bytes:
    """A data URI or bare base64, as it is or as it stands within JSON or an address."""
    encoded = unquote(text.rpartition(",")[2]).replace("\\/", "/").replace("\\n", "").replace("\\r", "")
    try:
        return base64.b64decode(f"{encoded}==", altchars=b"-_")
    except (binascii.Error, ValueError):
        raise ValueError("is base64 that is damaged or cut short") from None


def _whole_bytes(text: str) -> bytes:
    """What can be decoded. A word that runs on from an image may leave one digit too many."""
    for digits in (text, text[:-1]):
        with suppress(ValueError):
            return _decoded(digits)
    return b""


def _named(given: object) -> str:
    is_a_path = isinstance(given, PathLike) or (isinstance(given, str) and not is_encoded(given))
    return repr(str(given)[:100]) if is_a_path else "the image"
