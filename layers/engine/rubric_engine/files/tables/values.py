"""A cell's value, free of the ways in which a library or a locale writes it."""

import re
from collections.abc import Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from rubric_engine import limits
from rubric_engine.records import Record, is_nan

_PANDAS_MISSING = {"NAType", "NaTType"}


def plain_value(value: Any, depth: int = 0) -> Any:
    """A cell as JSON would hold it. Every library's missing value is None, so that "nan" is never judged."""
    if isinstance(value, str) or depth > limits.NESTING:
        return value
    if hasattr(value, "tolist"):
        value = value.tolist()
    elif hasattr(value, "model_dump") and not isinstance(value, Record):
        value = value.model_dump(exclude_none=True)  # A message as a provider's SDK gives it.
    if isinstance(value, Mapping):
        return {key: plain_value(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_value(item, depth + 1) for item in value]
    if is_nan(value) or type(value).__name__ in _PANDAS_MISSING:
        return None
    return str(value) if isinstance(value, date | time | timedelta | Decimal | UUID) else value


def without_nulls(value: Any, depth: int = 0) -> Any:
    """Arrow gives every row each field that any row has, as a null where it has none."""
    if depth > limits.NESTING:
        return value
    if isinstance(value, dict):
        return {key: without_nulls(item, depth + 1) for key, item in value.items() if item is not None}
    return [without_nulls(item, depth + 1) for item in value] if isinstance(value, list) else value


def with_decimal_point(cell: str) -> str:
    """`7,5` as `7.5`. A comma before exactly three digits may separate thousands, so it stays, to be refused."""
    return re.sub(r"^(-?\d+),(\d{1,2}|\d{4,})(?=\s*$)", r"\1.\2", cell)
