"""What every file, message and stored record shares: its spelling, its field types and its error messages."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, ValidationError
from pydantic_core import ErrorDetails

from rubric_engine import limits
from rubric_engine.errors import InvalidInput, LimitExceeded, near_matches

FORMAT_VERSION = 1

_ACRONYMS = {"id": "ID", "ids": "IDs", "url": "URL", "usd": "USD"}
_JSON_SCALAR = re.compile(r"true|false|-?(0|[1-9]\d{0,99})(\.\d+)?([eE][-+]?\d{1,2})?")


def pascal_case(name: str) -> str:
    return "".join(_ACRONYMS.get(word, word.capitalize()) for word in name.split("_"))


class Unquoted(str):
    """A YAML scalar as it was typed. The field that receives it decides whether it is text or a number."""


class LinedDict(dict[str, Any]):
    """A mapping from a file that knows the line of each of its keys."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: dict[str, int] = {}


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


def _as_text(value: Any) -> Any:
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
Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_not_boolean)]
Fraction = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False), BeforeValidator(_not_boolean)]
Count = Annotated[int, BeforeValidator(_not_boolean)]
Json = Annotated[JsonValue, BeforeValidator(_resolve_scalars)]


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
    )

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed. Unlike `model_copy`, it carries over nothing that was cached."""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return type(self).model_construct(self.model_fields_set | changes.keys(), **fields | changes)

    def brief(self) -> dict[str, Any]:
        """The fields that differ from their defaults, so a field added later changes no hash."""
        return self.model_dump(mode="json", exclude_defaults=True)


R = TypeVar("R", bound=Record)


def parse(kind: type[R], data: object, where: str, error: type[InvalidInput] = InvalidInput) -> R:
    """Validate outside data, or raise one message that names the place and the cause."""
    try:
        return kind.model_validate(data)
    except LimitExceeded as exceeded:
        raise LimitExceeded(f"{where}: {exceeded}") from None
    except ValidationError as invalid:
        faults = sorted(invalid.errors(include_url=False), key=lambda fault: fault["type"] != "extra_forbidden")
        more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
        raise error(well_formed(f"{where}{_describe(faults[0], data)}{more}")) from None


class _Label(Record):
    value: Name


def parse_name(value: object, where: str) -> str:
    return parse(_Label, {"Value": value}, where).value


def _describe(fault: ErrorDetails, data: object) -> str:
    path, line, node, parent = "", None, data, data
    for step in fault["loc"]:
        parent = node
        if isinstance(node, Mapping) and step in node:
            line = node.lines.get(str(step), line) if isinstance(node, LinedDict) else line
            path, node = f"{path}.{str(step)[:80]}", node[step]
        elif isinstance(node, list) and isinstance(step, int):
            node = node[step]
            key = node.get("Key", node.get("key")) if isinstance(node, Mapping) else None
            line = min(node.lines.values(), default=line) if isinstance(node, LinedDict) else line
            path += f"[{str(key)[:80] if isinstance(key, str) else step}]"
    field = str(fault["loc"][-1]) if fault["loc"] else ""
    match fault["type"]:
        case "extra_forbidden" if isinstance(parent, Mapping) and field != pascal_case(field) in parent:
            cause = f"repeats {pascal_case(field)}"
        case "extra_forbidden":
            near = near_matches(field, _field_names(Record) - {field})
            cause = f"unknown field. Did you mean {near[0]}?" if near else "unknown field"
        case "missing":
            cause = f"{field} is required"
        case "model_type" | "dict_type":
            cause = "should be a mapping of fields"
        case "tuple_type":
            cause = "should be a list"
        case _:
            cause = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f"{f', line {line}' if line else ''}: {f'{path.lstrip(chr(46))}: ' if path else ''}{cause}"


def _field_names(kind: type[Record]) -> set[str]:
    names = {pascal_case(name) for name in kind.model_fields}
    return names.union(*map(_field_names, kind.__subclasses__()))


def parse_json(text: str, where: str, error: type[InvalidInput] = InvalidInput) -> Any:
    """Decode JSON, refusing a repeated field instead of keeping the last."""

    def unique(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for key, value in pairs:
            if key in fields:
                raise error(f"{where}: the field {key[:80]!r} is repeated")
            fields[key] = value
        return fields

    try:
        return json.loads(text, object_pairs_hook=unique)
    except json.JSONDecodeError as broken:
        place = f"line {broken.lineno}, column {broken.colno}" if "\n" in text.strip() else f"column {broken.colno}"
        raise error(f"{where}: not valid JSON at {place}: {broken.msg.removesuffix(' at')}") from None
    except (RecursionError, ValueError):
        raise error(f"{where}: the JSON is nested too deeply or holds an endless number") from None


def well_formed(text: str) -> str:
    """The text with any lone surrogate replaced, so that it can be stored and sent."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def digest(*parts: object) -> str:
    """A stable 128-bit hash of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, separators=(",", ":")).encode()).hexdigest()[:32]


def now() -> datetime:
    return datetime.now(UTC)
