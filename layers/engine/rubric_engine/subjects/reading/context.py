"""Takes the images out of a field that is shown as text or JSON, and leaves their numbers in their places."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from rubric_engine import limits
from rubric_engine.subjects.images import Place, length_of
from rubric_engine.subjects.reading.gathering import Gathering
from rubric_engine.subjects.reading.media import PART_LISTS, is_media, is_only_media, stands_as_part
from rubric_engine.subjects.reading.written import as_text, whole_characters

_IMAGE_FIELDS = {"image", "images", "Images", "image_url", "imageUrl"}
_SAYING_NOTHING = {"type", "detail", "format", "media_type", "mime_type", "mimeType"}


class ImageTaker:
    """`taken` holds the positions of the images that it has found."""

    def __init__(self, gathering: Gathering, place: Place) -> None:
        self.taken: list[int] = []
        self._gathering = gathering
        self._place = place

    def without_images(self, value: Any, as_part: bool, depth: int = 0) -> Any:
        """`as_part` says that the value stands where a message or a part of one would, and is not plain data."""
        if depth > limits.NESTING:
            if self._place == "Messages":
                return value
            raise ValueError(f"is nested deeper than the limit of {limits.NESTING}")
        if isinstance(value, str):
            return self._text(value, is_written=False)
        if isinstance(value, bytes):
            return self._take(value)
        if isinstance(value, list | tuple):
            return [self.without_images(item, as_part, depth + 1) for item in value]
        return self._without_in_fields(value, as_part, depth) if isinstance(value, Mapping) else value

    def written(self, value: Any, depth: int = 0) -> Any:
        """As `without_images`, for what a model wrote. Whatever is not surely an image stays as it is."""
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
        text, found = self._gathering.without_media(whole, self._place, is_written)
        self.taken += found
        return text if text != given else given

    def _without_in_fields(self, fields: Mapping[str, Any], as_part: bool, depth: int) -> Any:
        as_part = stands_as_part(fields, as_part)
        if is_only_media(fields, as_part):
            return self._take(fields)
        has_images = is_media(fields, as_part)
        kept: dict[str, Any] = {}
        for name, item in fields.items():
            if has_images and item and name in _IMAGE_FIELDS:
                kept[f"{name} shown"] = self._take_all(item)
            else:
                kept[name] = self.without_images(item, as_part and name in PART_LISTS, depth + 1)
        return kept

    def _take_all(self, given: object) -> str | list[str]:
        return [self._take(each) for each in given] if isinstance(given, list) else self._take(given)

    def _take(self, given: object) -> str:
        self.taken.append(self._gathering.image(given, self._place))
        return f"[image {self.taken[-1]}]"


def _whole_name(name: object) -> object:
    return whole_characters(name) if isinstance(name, str) else name


def _holds_one_value(block: object) -> bool:
    """Any other would be lost if the block were shown as an image."""
    while isinstance(block, Mapping):
        values = [value for name, value in block.items() if name not in _SAYING_NOTHING]
        if len(values) != 1:
            return False
        [block] = values
    return True
