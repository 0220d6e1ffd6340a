"""Another tool's names and metadata, made to fit a subject's `ID`, `Group` and `Meta`."""

from collections.abc import Mapping

from rubric_engine import limits
from rubric_engine.records import digest
from rubric_engine.subjects.reading.written import as_text


def short_name(name: str) -> str:
    name = as_text(name)
    return name if len(name) <= limits.NAME_CHARACTERS else f"{name[: limits.NAME_CHARACTERS - 13]}-{digest(name)[:12]}"


def meta_that_fits(given: Mapping[str, object]) -> dict[str, object]:
    """As many of the first as a subject has room for."""
    meta: dict[str, object] = {}
    room = limits.META_BYTES
    for name, value in given.items():
        kept = {short_name(name): value if isinstance(value, int | float) else short_name(as_text(value))}
        size = len(as_text(kept).encode())
        if name.strip() and value not in (None, "") and len(meta) < limits.META_NAMES and size <= room:
            meta, room = meta | kept, room - size
    return meta
