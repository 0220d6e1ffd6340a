"""Takes the media out of a value that is shown as text or JSON. An image leaves its number, a document its words."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from rubric_engine import limits
from rubric_engine.subjects.images import Place, length_of
from rubric_engine.subjects.parts import ImagePart
from rubric_engine.subjects.reading.accounting import COMMON, read_whole, says_nothing, without_bookkeeping
from rubric_engine.subjects.reading.attachments import as_words, read_media, without_media
from rubric_engine.subjects.reading.collector import MediaCollector
from rubric_engine.subjects.reading.media import (
    PART_LISTS,
    is_attachment,
    is_media,
    is_only_media,
    may_hold_media,
    stands_as_part,
)
from rubric_engine.subjects.reading.written import as_text, whole_characters

_MEDIA_FIELDS = {
    **dict.fromkeys(("image", "images", "Images", "image_url", "imageUrl"), "image"),
    "experimental_attachments": "file",
    **{name: name for name in ("audio", "video", "inline_data", "inlineData", "file_data", "fileData")},
}
_BOOKKEEPING = COMMON | {"kind", "source_type", "force_download"}
_NOT_READ = "[not read]"
_SAYING_NOTHING = {"type", "detail", "format", "media_type", "mime_type", "mimeType"}


class MediaTaker:
    """`taken` holds the positions of the images that it has found."""

    def __init__(self, collector: MediaCollector, place: Place) -> None:
        self.taken: list[int] = []
        self._collector = collector
        self._place = place

    def without_media(self, value: Any, as_part: bool, depth: int = 0) -> Any:
        """`as_part` says that the value stands where a message or a part of one would, and is not plain data."""
        if depth > limits.NESTING:
            if self._place == "Messages":
                return value
            raise ValueError(f"is nested deeper than the limit of {limits.NESTING}")
        if isinstance(value, str):
            return self._text(value, is_written=False)
        if isinstance(value, bytes):
            return self._shown({"bytes": value}) if value else ""
        if isinstance(value, list | tuple):
            return [self.without_media(item, as_part, depth + 1) for item in value]
        return self._without_in_fields(value, as_part, depth) if isinstance(value, Mapping) else value

    def written(self, value: Any, depth: int = 0) -> Any:
        """As `without_media`, for what a model wrote. Whatever is not surely an image stays as it is."""
        if isinstance(value, str):
            return self._text(value, is_written=True)
        if isinstance(value, bytes) and length_of(value):
            return self._take(value)
        is_too_deep = depth >= limits.NESTING and isinstance(value, Mapping | list | tuple)
        if is_too_deep or (isinstance(value, float) and math.isinf(value)):
            # Context is stored as JSON, which can hold neither.
            return as_text(value) if self._place in ("Input", "Reference") else value
        if isinstance(value, list | tuple):
            return [self.written(item, depth + 1) for item in value]
        if not isinstance(value, Mapping):
            return value
        if self._place == "Text" and is_only_media(value, as_part=False) and _holds_one_value(value):
            # A list of content parts, as a program gives an answer that has a picture.
            with suppress(ValueError):
                return self._take(value)
        return {_whole_name(name): self.written(item, depth + 1) for name, item in value.items()}

    def _text(self, given: str, is_written: bool) -> str:
        whole = whole_characters(given) if is_written else given
        if not may_hold_media(whole):
            return whole if whole != given else given
        text, found = without_media(whole, self._collector, self._place, is_written)
        self.taken += found
        return text if text != given else given

    def _without_in_fields(self, fields: Mapping[str, Any], as_part: bool, depth: int) -> Any:
        as_part = stands_as_part(fields, as_part)
        if is_only_media(fields, as_part) or is_attachment(fields, by_address=False):
            return self._shown(fields)
        has_media = is_media(fields, as_part)
        kept: dict[str, Any] = {}
        for name, item in fields.items():
            if has_media and name in _MEDIA_FIELDS and not says_nothing(item):
                items = item if isinstance(item, list) else [item]
                shown = [self._shown({_MEDIA_FIELDS[name]: each}) for each in items]
                kept[f"{name} shown"] = shown if isinstance(item, list) else shown[0]
            else:
                kept[name] = self.without_media(item, as_part and name in PART_LISTS, depth + 1)
        return kept

    def _shown(self, block: Mapping[str, Any]) -> str:
        """What it holds, and then its other fields."""
        self._collector.count_parts(1)
        with self._collector.placing(self._place):
            parts, rest = read_whole(block, lambda fields: read_media(fields, self._collector), _BOOKKEEPING)
        self.taken += [part.image for part in parts if isinstance(part, ImagePart)]
        words = as_words(parts) or _NOT_READ
        rest = without_bookkeeping(rest, _BOOKKEEPING)
        return f"{words} {self._text(as_text(rest), is_written=False)}" if rest else words

    def _take(self, given: object) -> str:
        self.taken.append(self._collector.image(given, self._place))
        return f"[image {self.taken[-1]}]"


def _whole_name(name: object) -> object:
    return whole_characters(name) if isinstance(name, str) else name


def _holds_one_value(block: object) -> bool:
    """Whether a block has only one value. Any other would be lost if it were shown as an image."""
    while isinstance(block, Mapping):
        values = [value for name, value in block.items() if name not in _SAYING_NOTHING]
        if len(values) != 1:
            return False
        [block] = values
    return True
