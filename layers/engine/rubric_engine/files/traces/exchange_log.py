"""The conversations in a log of requests to models and their responses."""

import re
from collections.abc import Iterator
from pathlib import Path

from rubric_engine.errors import InvalidInput
from rubric_engine.files.traces import bodies
from rubric_engine.files.traces.exchange import CONVERSATION_IDS, Exchange
from rubric_engine.files.traces.labels import Labels
from rubric_engine.files.traces.outcomes import Broken, Gap, Imported, Notices, Remark
from rubric_engine.files.traces.pieces import PieceReader
from rubric_engine.files.traces.spool import new_spool
from rubric_engine.files.traces.steps import ModelCall
from rubric_engine.files.traces.subject_fields import subject_of_steps
from rubric_engine.files.traces.threads import Threads
from rubric_engine.files.traces.trace_files import values_under
from rubric_engine.files.traces.values import Unreadable, Value, first_of
from rubric_engine.subjects.reading.collector import at

_CONVERSATION_ID = re.compile(rf'"(?:{"|".join(CONVERSATION_IDS)})"\s*:\s*"?([^",}}\\]{{1,256}})')
_FAULTS = (ValueError, RecursionError, InvalidInput)


def read_exchanges(path: Path) -> Iterator[Imported | Broken]:
    with new_spool() as spool:
        threads = Threads()
        for record in _records(path):
            if isinstance(record, Unreadable):
                yield Broken(record.error)
                if stated := _CONVERSATION_ID.search(record.text):
                    spool.add(stated[1], Broken(f"{record.place} is part of it, and cannot be read"))
                continue
            name = _stated_conversation(record.value)
            try:
                exchange = Exchange(record.place, record.value)
                if not threads.is_duplicate(exchange):
                    spool.add(name or threads.conversation_of(exchange), exchange)
            except _FAULTS as fault:
                if name:
                    spool.add(name, Broken(f"{record.place}: {fault}"))
                else:
                    yield Broken(f"{path}, {record.place}: {fault}")

        for name, exchanges in spool.conversations():
            where = f"{path}, conversation {name[:80]}"
            try:
                yield _conversation(name, where, exchanges, was_inferred=name in threads.names)
            except _FAULTS as fault:
                yield Broken(f"{where}: {str(fault).removeprefix(f'{where}: ')}")


def _records(path: Path) -> Iterator[Value | Unreadable]:
    for each in values_under(path, "exchanges"):
        if isinstance(each, Value) and isinstance(each.value, list):
            yield from (Value(f"{each.place}, item {number}", item) for number, item in enumerate(each.value, 1))
        else:
            yield each


def _stated_conversation(record: object) -> str:
    name = first_of(record, *CONVERSATION_IDS) if isinstance(record, dict) else None
    return "" if name is None else str(name)


def _conversation(name: str, where: str, records: list[Exchange | Broken], was_inferred: bool) -> Imported:
    pieces = PieceReader()
    exchanges: list[Exchange] = []
    calls: list[ModelCall] = []
    for exchange in records:
        if isinstance(exchange, Broken):
            raise ValueError(exchange.error)
        exchanges.append(exchange)
        calls.append(_model_call(exchange, pieces, is_retry=bool(calls) and calls[-1].has_failed))

    notices = _notices(exchanges)
    if was_inferred and any(piece.is_reply for message in calls[0].sent for piece in message):
        notices[Remark.STARTS_MIDWAY] = calls[0].place
    labels = Labels()
    leftovers = [leftover for exchange in exchanges for leftover in exchange.leftovers(labels)]
    fields = labels.fields(notices)
    if fields.get("Group") == name:  # A group of one would keep it from those that have the same question.
        del fields["Group"]
    return subject_of_steps(name, where, [*calls], pieces, notices, fields, leftovers, is_a_trace=False)


def _model_call(exchange: Exchange, pieces: PieceReader, is_retry: bool) -> ModelCall:
    with at(exchange.place):
        return ModelCall(
            place=exchange.place,
            sent=exchange.sent(pieces),
            received=exchange.received(pieces),
            is_all_new=bool(exchange.previous or exchange.stored_conversation) and not is_retry,
            has_failed=bodies.has_failed(exchange.response),
            settings=bodies.settings_of(exchange.request),
        )


def _notices(exchanges: list[Exchange]) -> Notices:
    notices: Notices = {}
    responses: set[str] = set()
    continued: set[str] = set()
    for exchange in exchanges:
        if exchange.previous and exchange.previous not in responses:
            notices.setdefault(Gap.NO_START, exchange.place)
        if exchange.previous and exchange.previous in continued:
            notices.setdefault(Remark.BRANCHES, exchange.place)
        if len(bodies.choices_of(exchange.response)) > 1:
            notices.setdefault(Remark.MORE_CHOICES, exchange.place)
        if not bodies.has_failed(exchange.response):
            responses.add(exchange.response_id)
            continued.add(exchange.previous)
    return notices
