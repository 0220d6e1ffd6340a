"""`Meta` and `Group`, by which results are sliced and counted. No judge or rater sees them, and no id hashes them."""

import json
import math
from collections.abc import Mapping
from typing import Annotated, Any, Protocol

from pydantic import BeforeValidator, WithJsonSchema

from rubric_engine import limits
from rubric_engine.records import Name, is_nan

MetaValue = str | bool | int | float


class Labelled(Protocol):
    @property
    def meta(self) -> dict[str, MetaValue]: ...

    @property
    def group(self) -> str | None: ...


def _as_meta(given: Any) -> dict[str, MetaValue]:
    """A missing value is a name left out, and a list or an object is kept as its JSON."""
    if given is None or is_nan(given):
        return {}
    if not isinstance(given, Mapping):
        raise ValueError('should be names with their values, such as {"model": "small"}')
    present = ((name, value) for name, value in given.items() if value is not None and not is_nan(value))
    meta = {str(name): kept for name, value in present if (kept := _as_value(value)) != ""}
    if len(meta) > limits.META_NAMES:
        raise ValueError(f"has more than the limit of {limits.META_NAMES} names")
    if len(json.dumps(meta, ensure_ascii=False).encode()) > limits.META_BYTES:
        raise ValueError(f"is larger than the limit of {limits.META_BYTES // limits.KIB} KiB as JSON")
    return meta


def _as_value(given: Any) -> MetaValue:
    value = given.tolist() if hasattr(given, "tolist") else given
    if isinstance(value, Mapping | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=str)
    is_a_number = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_a_number else str(value)


def _as_group(given: Any) -> Any:
    """A data frame turns a column of whole numbers into floats if one is missing."""
    if given is None or is_nan(given):
        return None
    if isinstance(given, str):
        return given.strip() or None
    return meta_text(given) if isinstance(given, int | float) else given


Meta = Annotated[dict[Name, MetaValue], BeforeValidator(_as_meta), WithJsonSchema({"type": ["object", "null"]})]
Group = Annotated[Name | None, BeforeValidator(_as_group), WithJsonSchema({"type": ["string", "number", "null"]})]


def meta_text(value: MetaValue) -> str:
    """A number is the same slice whether it came from JSON, a data frame or a table's cell."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value if isinstance(value, str) else json.dumps(value)
