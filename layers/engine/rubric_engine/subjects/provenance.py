"""When a subject was made, and in which span of a trace. The judge is shown none of it."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any

from pydantic import BeforeValidator, TypeAdapter, ValidationError, WithJsonSchema

from rubric_engine.records import is_nan

FIELDS = {"Time": "time", "TraceID": "trace_id", "SpanID": "span_id"}

# A smaller number is a duration or a count, and a later year is a mistake of units.
_YEARS = range(2000, 2200)
_DATETIME = TypeAdapter(datetime)


def _is_absent(given: Any) -> bool:
    return given is None or is_nan(given) or (isinstance(given, str) and not given.strip())


def _as_pydantic_reads_it(given: Any) -> Any:
    """It takes ISO 8601 and Unix seconds or milliseconds. These other spellings can mean only one time."""
    if not isinstance(given, str | int):
        return given
    spelled = str(given).strip()
    if finer := re.fullmatch(r"(\d{13})(\d{3}){1,2}", spelled):
        return finer[1]
    with_dashes = re.sub(r"^(\d{4})/(\d\d)/", r"\1-\2-", spelled)
    return re.sub(r" (?=[+-]\d\d:?\d\d$)| UTC$", "", with_dashes)


def _as_utc(given: Any) -> datetime | None:
    if _is_absent(given):
        return None
    try:
        moment = _DATETIME.validate_python(_as_pydantic_reads_it(given))
    except ValidationError:
        moment = None
    if moment is None or moment.year not in _YEARS:
        raise ValueError("should be a time such as 2026-12-31T18:00:00Z, or a Unix time")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _as_hex(digits: int, given: Any) -> str | None:
    """OpenTelemetry writes zeros where there is no span."""
    if _is_absent(given):
        return None
    spelled = str(given).strip().lower().removeprefix("0x")
    if not re.fullmatch(f"[0-9a-f]{{{digits}}}", spelled):
        raise ValueError(f"should be {digits} hexadecimal digits, as OpenTelemetry writes it")
    return spelled if spelled.strip("0") else None


_READERS: dict[str, Callable[[Any], object]] = {
    "Time": _as_utc,
    "TraceID": partial(_as_hex, 32),
    "SpanID": partial(_as_hex, 16),
}

Time = Annotated[datetime | None, BeforeValidator(_as_utc), WithJsonSchema({"type": ["string", "number", "null"]})]
TraceID = Annotated[str | None, BeforeValidator(_READERS["TraceID"])]
SpanID = Annotated[str | None, BeforeValidator(_READERS["SpanID"])]


def fault_in(field: str, given: Any) -> str | None:
    """What is wrong with this as the value of one of `FIELDS`."""
    try:
        _READERS[field](given)
    except ValueError as error:
        return str(error)
    return None
