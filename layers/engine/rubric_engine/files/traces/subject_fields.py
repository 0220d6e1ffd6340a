"""A run's steps as the fields of one subject, checked as `rubric evaluate` will check them."""

import base64
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from rubric_engine.files.traces.conversation import conversation_of
from rubric_engine.files.traces.ledger import Entry
from rubric_engine.files.traces.leftovers import Leftover, pieces_beside
from rubric_engine.files.traces.outcomes import Absence, Gap, Imported, Notices, Remark
from rubric_engine.files.traces.pieces import PieceReader
from rubric_engine.files.traces.steps import Step
from rubric_engine.parsing import parse
from rubric_engine.subjects.images import Image
from rubric_engine.subjects.parts import ChatMessage, Part, ToolCallPart, ToolResultPart
from rubric_engine.subjects.subject import Subject

INCOMPLETE = "incomplete-trace"
"""The tag of a subject of which something is `Unread`."""

_REDACTION = r"__REDACTED__|[\[<]redacted[^\]>\n]{0,40}[\]>]"
_REDACTED = re.compile(_REDACTION, re.IGNORECASE)
_ONLY_REDACTED = re.compile(rf"\s*({_REDACTION}|\*{{4}})\s*", re.IGNORECASE)
_MARKED_AS_CUT = re.compile(r"[\[<][\w .,:…]{0,30}truncated[\w .,:…]{0,60}[\]>]|(\.\.\.|…) ?\(?truncated", re.I)


def subject_of_steps(
    name: str,
    where: str,
    steps: list[Step],
    pieces: PieceReader,
    notices: Notices,
    other_fields: dict[str, Any],
    leftovers: list[Leftover],
    is_a_trace: bool = True,
) -> Imported:
    """Raises `ValueError` if none of it can be read, and `InvalidInput` if it is no valid subject, as past a limit."""
    entries = conversation_of(steps, notices, is_a_trace)
    if not _has_content(entries, pieces.images):
        if unread := pieces.unread:
            raise ValueError(f"{unread[0].place.removeprefix('Messages: ')}: {unread[0].reason}")
        return Imported(name, None, {Absence.NO_CONTENT: ""})

    if beside := pieces_beside(entries, other_fields.get("Context", []), leftovers, pieces):
        entries = [*(Entry(piece, -1, "beside", None, []) for piece in beside), *entries]
        notices[Remark.LEFTOVERS] = ""
    messages = list(_messages(entries))
    _notice_marks(messages, notices)
    for notice, place in notices.items():
        if isinstance(notice, Gap):
            pieces.leave_unread(place, notice.cause)

    fields: dict[str, Any] = {"ID": name, **other_fields}
    if unread := pieces.unread:
        fields |= {"Tags": [INCOMPLETE], "Unread": [each.brief() for each in unread]}
    fields["Messages"] = [message.brief() for message in messages]
    if pieces.images:
        fields["Images"] = [_data_uri(image) for image in pieces.images]
    parse(Subject, fields, where)
    return Imported(name, fields, notices)


def _has_content(entries: list[Entry], images: list[Image]) -> bool:
    texts = (entry.piece.text for entry in entries if not entry.has_failed)
    return bool(images) or any(text and not _ONLY_REDACTED.fullmatch(text) for text in texts)


def _messages(entries: list[Entry]) -> Iterator[ChatMessage]:
    """Each result is a message of its own. Agents are named only where there are several."""
    calls = (entry for entry in entries if entry.piece.is_call)
    numbers = {call: number for number, call in enumerate(calls, 1)}
    has_several_agents = len({entry.agent for entry in entries if entry.agent or entry.piece.is_reply}) > 1
    for _, group in groupby(_results_in_call_order(entries), _message_of):
        members = list(group)
        first = members[0]
        is_agents = has_several_agents and (first.piece.role == "assistant" or first.piece.is_instruction)
        name = None if first.piece.is_result else first.piece.speaker or (first.agent if is_agents else None)
        parts = [part for entry in members for part in (_numbered(entry, numbers), *entry.piece.images)]
        may_be_the_answer = any(entry.may_be_the_answer for entry in members)
        yield ChatMessage(role=first.piece.role, name=name, parts=parts, may_be_the_answer=may_be_the_answer)


def _message_of(entry: Entry) -> object:
    return entry if entry.piece.is_result else (entry.message, entry.piece.role)


def _results_in_call_order(entries: list[Entry]) -> Iterator[Entry]:
    """So that the subject does not depend on which of several parallel tools ended first."""
    for (are_results, _), run in groupby(entries, lambda entry: (entry.piece.is_result, (entry.call or entry).agent)):
        yield from sorted(run, key=lambda entry: (entry.call or entry).position if are_results else 0)


def _numbered(entry: Entry, numbers: dict[Entry, int]) -> Part:
    part = entry.piece.part
    if isinstance(part, ToolCallPart):
        return part.replace(call=numbers[entry])
    if not isinstance(part, ToolResultPart):
        return part
    call = entry.call
    if call is None:
        return part.replace(call=None)
    return part.replace(call=numbers[call], name=call.piece.tool, is_error=part.is_error or call.has_failed)


def _notice_marks(messages: list[ChatMessage], notices: Notices) -> None:
    for index, message in enumerate(messages):
        for text in (getattr(part, "text", "") for part in message.parts):
            lowered = text.lower()
            if _ONLY_REDACTED.fullmatch(text) or ("redacted" in lowered and _REDACTED.search(text)):
                notices.setdefault(Gap.REDACTED, f"message {index}")
            if "truncated" in lowered and _MARKED_AS_CUT.search(text):
                notices.setdefault(Gap.MARKED_AS_CUT, f"message {index}")


def _data_uri(image: Image) -> str:
    return f"data:{image.media_type};base64,{base64.b64encode(image.require_data()).decode()}"
