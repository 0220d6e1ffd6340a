"""Langfuse's exports and API pages: traces, with their observations inside them, beside them or in other files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pydantic.alias_generators import to_camel

from rubric_engine.errors import InvalidInput
from rubric_engine.files.logs.folder import LogFolder
from rubric_engine.files.logs.langfuse_trace import Trace
from rubric_engine.files.logs.records import Record, object_in, objects_in, text_in
from rubric_engine.files.traces.outcomes import Broken, Imported
from rubric_engine.files.traces.spool import Spool, new_spool
from rubric_engine.files.traces.trace_files import values_under
from rubric_engine.files.traces.values import Unreadable

_TRACE_ID = re.compile(r'"(?:traceId|trace_id)"\s*:\s*"([^"\\]{1,256})"')


class _Found(NamedTuple):
    """`kind` is trace, observation, score or damage."""

    kind: str
    record: Record
    path: Path


@dataclass
class _Losses:
    """What may have held any trace's observations."""

    damage: str = ""
    pages: set[int] = field(default_factory=set)
    last_page: int = 0
    has_cursor: bool = False
    has_last_cursor: bool = False

    def add_page(self, meta: Record) -> None:
        page, last = meta.get("page"), meta.get("totalPages", meta.get("total_pages"))
        if isinstance(page, int) and isinstance(last, int):
            self.pages.add(page)
            self.last_page = max(self.last_page, last)
        else:
            self.has_cursor |= bool(meta.get("cursor"))
            self.has_last_cursor |= not meta.get("cursor")

    @property
    def reason(self) -> str:
        lacks_pages = len(self.pages) < self.last_page or (self.has_cursor and not self.has_last_cursor)
        return self.damage or ("some pages of observations are not among the files" if lacks_pages else "")


def read(files: list[Path], folder: LogFolder) -> Iterator[Imported | Broken]:
    with new_spool() as spool:
        losses = _Losses()
        for broken in folder.each(files, partial(_gather, spool, losses)):
            assert isinstance(broken, Broken)
            yield broken
        for trace_id, found in spool.conversations():
            where = f"{found[0].path}, trace {trace_id[:80]}"
            try:
                yield _trace(trace_id, found, losses).imported(where)
            except (ValueError, RecursionError, InvalidInput) as fault:
                yield Broken(f"{where}: {str(fault).removeprefix(f'{where}: ')}")


def _gather(spool: Spool, losses: _Losses, path: Path) -> Iterator[Broken]:
    earlier, losses.damage = losses.damage, f"{path.name!r} cannot be read to its end, and may hold observations"
    for value in values_under(path, "langfuse"):
        if isinstance(value, Unreadable):
            yield Broken(value.error)
            named = dict.fromkeys(_TRACE_ID.findall(value.text))
            for trace_id in named:
                spool.add(trace_id, _Found("damage", {"place": value.place}, path))
            if len(named) != 1 or '"data"' in value.text[:100]:
                earlier = f"{value.place} of {path.name!r} is damaged, and may hold observations"
            continue
        for trace_id, found in _records(value.value, path, losses):
            if trace_id:
                spool.add(trace_id, found)
            else:
                yield Broken(
                    f"{path}, {value.place}: this is not a Langfuse trace or observation, because it has no id"
                )
                earlier = f"{value.place} of {path.name!r} is of no known trace"
    losses.damage = earlier


def _records(value: object, path: Path, losses: _Losses) -> Iterator[tuple[str, _Found]]:
    if isinstance(value, list):
        for item in value:
            yield from _records(item, path, losses)
        return
    record = _in_camel_case(value)
    if isinstance(record.get("data"), list):
        if any("traceId" in _in_camel_case(each) for each in record["data"]):
            losses.add_page(object_in(record, "meta"))
        yield from _records(record["data"], path, losses)
    elif isinstance(record.get("traces"), list):
        yield from _records(record["traces"], path, losses)
    elif "traceId" in record:
        kind = "score" if "value" in record and "startTime" not in record else "observation"
        yield text_in(record["traceId"]), _Found(kind, record, path)
    else:
        trace = _in_camel_case(record.pop("trace")) if object_in(record, "trace") else {}
        # A download lists the observations twice, and only those beside the trace have their content.
        listed = [*objects_in(trace.get("observations")), *objects_in(record.get("observations"))]
        trace |= record
        trace_id = text_in(trace.get("id")) or next(
            (text_in(_in_camel_case(each).get("traceId")) for each in listed), ""
        )
        yield trace_id, _Found("trace", trace | {"observations": _ids_of(trace.get("observations"))}, path)
        yield from ((trace_id, _Found("observation", _in_camel_case(each), path)) for each in listed)


def _ids_of(observations: object) -> list[str] | None:
    if not isinstance(observations, list):
        return None
    return [text_in(each) or text_in(object_in(each).get("id")) or str(each)[:80] for each in observations]


def _in_camel_case(value: object) -> Record:
    return {to_camel(name) if "_" in name else name: item for name, item in object_in(value).items()}


def _trace(trace_id: str, found: list[Any], losses: _Losses) -> Trace:
    """Of two copies of a record, the later has the last word on each field that it fills."""
    record: Record = {}
    observations: dict[object, Record] = {}
    for number, each in enumerate(found):
        filled = {name: value for name, value in each.record.items() if value not in (None, "{}")}
        if each.kind == "trace":
            record |= filled
        elif each.kind == "observation":
            observations.setdefault(text_in(filled.get("id")) or number, {}).update(filled)
    scores = [
        *map(_in_camel_case, objects_in(record.get("scores"))),
        *(each.record for each in found if each.kind == "score"),
    ]

    listed = record.get("observations")
    reasons = [f"{each.record['place']} of {each.path.name!r} is damaged" for each in found if each.kind == "damage"]
    if not (observations or listed == []) or any(each not in observations for each in listed or ()):
        reasons.append("some or all of the trace's observations are not in the export")
    elif listed is None and any(_lacks_its_parent(each, observations) for each in observations.values()):
        reasons.append("an observation's parent is not in the export, so the trace is not whole")
    elif listed is None and losses.reason:
        reasons.append(losses.reason)
    return Trace(trace_id, record, list(observations.values()), scores, reasons)


def _lacks_its_parent(observation: Record, observations: dict[object, Record]) -> bool:
    parent = text_in(observation.get("parentObservationId"))
    is_a_root = observation.get("isRootObservation") or parent in ("", f"t-{observation.get('traceId')}")
    return not is_a_root and parent not in observations
