"""What every file, message and stored record shares: its spelling, its field types and its hash."""

import hashlib
import json
import math
import operator
import re
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, ValidationInfo

from rubric_engine import limits
from rubric_engine.texts import json_pieces

FORMAT_VERSION = 1
STORED = "stored"
"""The validation context of a record that a release stored."""

_ACRONYMS = {"id": "ID", "ids": "IDs", "url": "URL", "usd": "USD"}
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))
_JSON_SCALAR = re.compile(r"true|false|-?(0|[1-9]\d{0,99})(\.\d+)?([eE][-+]?\d{1,2})?")


def pascal_case(name: str) -> str:
    return "".join(_ACRONYMS.get(word, word.capitalize()) for word in name.split("_"))


class Unquoted(str):
    """A YAML scalar as it was typed. The field that receives it decides whether it is text or a number."""


def _resolve_scalars(value: Any, depth: int = 0) -> Any:
    if depth > limits.NESTING:
        raise ValueError(f"is nested deeper than the limit of {limits.NESTING}")
    if isinstance(value, Unquoted):
        spelled = value.lower() if value in {"True", "False"} else str(value)
        return json.loads(spelled) if _JSON_SCALAR.fullmatch(spelled) else spelled
    if isinstance(value, dict):
        return {_whole(key): _resolve_scalars(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_resolve_scalars(item, depth + 1) for item in value]
    return _whole(value)


def _whole(value: Any) -> Any:
    if isinstance(value, str) and not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError as error:
            raise ValueError(f"has half of a character (a lone surrogate) at offset {error.start}") from None
    return value


def is_nan(value: object) -> bool:
    """A data frame's missing value, which must never become the text "nan"."""
    return isinstance(value, float) and math.isnan(value)


def is_incoming(info: ValidationInfo) -> bool:
    """False for a stored record, which has to open even if a new one like it would be refused.

    Those are validated straight from JSON, or under `STORED`.
    """
    return info.mode == "python" and info.context is not STORED


def _as_text(value: Any) -> Any:
    if is_nan(value):
        raise ValueError("is a missing value (NaN)")
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else _whole(value)


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    return value


def _named(value: str) -> str:
    if not value.strip():
        raise ValueError("should not be blank")
    if len(value) > limits.NAME_CHARACTERS:
        raise ValueError(f"is longer than the limit of {limits.NAME_CHARACTERS} characters")
    return value


Text = Annotated[str, BeforeValidator(_as_text)]
Name = Annotated[Text, AfterValidator(_named)]
Tags = Annotated[tuple[Text, ...], Field(fail_fast=True)]
Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_not_boolean)]
Fraction = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False), BeforeValidator(_not_boolean)]
Count = Annotated[int, BeforeValidator(_not_boolean)]
Json = Annotated[JsonValue, BeforeValidator(_resolve_scalars)]


is_none = partial(operator.is_, None)
is_empty = operator.not_
"""For `exclude_if`. Leaving out a field that most records lack keeps the many of a run small and quick to read.

A subject's and a rubric's hashes, and a request's fingerprint, also depend on what is left out.
"""


def omitted_if_empty(kind: type[list[Any]] | type[dict[Any, Any]]) -> Any:
    """As `Field(default=[], exclude_if=is_empty)`, whose default is deep-copied for every record."""
    return Field(default_factory=kind, exclude_if=is_empty, json_schema_extra={"default": kind()})


def omitted_at(default: Any) -> Any:
    """For a setting that a request's stored fingerprint leaves out at this default, even where it was given."""
    return Field(default=default, exclude_if=partial(operator.eq, default))


class Record(BaseModel):
    """PascalCase outside, snake_case in Python; input takes either, and nothing unknown."""

    model_config = ConfigDict(
        alias_generator=pascal_case,
        validate_by_name=True,
        serialize_by_alias=True,
        extra="forbid",
        frozen=True,
        defer_build=True,
        hide_input_in_errors=True,
        json_schema_serialization_defaults_required=True,
    )

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed. Unlike `model_copy`, it carries over nothing that was cached."""
        copy = self.model_copy(update=changes)
        for cached in vars(copy).keys() - self.__pydantic_fields__.keys():
            del vars(copy)[cached]
        return copy

    def brief(self) -> dict[str, Any]:
        """The fields that differ from their defaults, so a field added later changes no hash."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def brief_json(self) -> bytes:
        """As UTF-8. One emoji would make a `str` of a large record four times the size."""
        return self.__pydantic_serializer__.to_json(self, exclude_defaults=True)


def well_formed(text: str) -> str:
    """The text with any lone surrogate replaced, so that it can be stored and sent."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def digest(*parts: object) -> str:
    """A stable 128-bit hash of JSON values."""
    hashed = hashlib.sha256()
    for piece in json_pieces(parts, _CANONICAL):
        hashed.update(piece.encode())
    return hashed.hexdigest()[:32]


def now() -> datetime:
    return datetime.now(UTC)
