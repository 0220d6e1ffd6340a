"""A transcript as one subject for each of the assistant's turns: all that it does between two user messages."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rubric_engine import limits
from rubric_engine.errors import LimitExceeded
from rubric_engine.records import digest
from rubric_engine.rubrics.rule_values import opened, texts_in
from rubric_engine.subjects.images import Image
from rubric_engine.subjects.parts import (
    RECORDS,
    SUB_AGENT,
    ChatMessage,
    ImagePart,
    Part,
    TextPart,
    ToolCallPart,
    ToolResultPart,
    normal_role,
    pages_of,
)
from rubric_engine.subjects.subject import Subject
from rubric_engine.subjects.unread import Unread

_INSTRUCTING = ("system", "developer")
_OF_THE_LAST_TURN = ("Text", "Images", "Files", "Reference")
_IN_A_MESSAGE = re.compile(r"Messages: message (\d+)\b")
_AN_IMAGE = re.compile(r"\[image (\d+)]")


class _Step(NamedTuple):
    """A message or a piece of one, with that message's index in the transcript."""

    source: int
    message: ChatMessage
    role: str

    @property
    def is_a_note(self) -> bool:
        """An import made it of what its source recorded, and nobody said it."""
        return self.role in RECORDS or (self.message.role, self.message.name) == ("system", "log")

    @property
    def calls(self) -> list[ToolCallPart]:
        return [part for part in self.message.parts if isinstance(part, ToolCallPart)]


def turns_of(subject: Subject) -> Iterator[dict[str, Any]]:
    """The fields of each turn's subject. There is none without a transcript in which the assistant has a turn."""
    steps = list(_steps(subject.messages or ()))
    notes = [each for each in steps if each.role in RECORDS]
    steps = [each for each in steps if each.role not in RECORDS]
    spans = list(_spans(steps))
    _check_size(subject, steps, spans)
    if not spans:
        return
    for number, (start, end) in enumerate(spans[:-1], 1):
        yield _Turn(subject, steps[:start], steps[start:end], is_last=False).fields(number)

    start, end = spans[-1]
    within = {position for span in spans for position in range(*span)}
    strays = (each for at, each in enumerate(steps) if at not in within and (at >= end or each.calls))
    own = sorted(
        [*steps[start:end], *notes, *(each for each in strays if each.is_a_note)], key=lambda each: each.source
    )
    yield _Turn(subject, steps[:start], own, is_last=True).fields(len(spans))


def _steps(messages: Sequence[ChatMessage]) -> Iterator[_Step]:
    """Some providers send tools' results in a user's message. Those are the turn's, and any words after them end it."""
    for index, message in enumerate(messages):
        role, parts = normal_role(message.role), message.parts
        acts = [position for position, part in enumerate(parts) if isinstance(part, ToolCallPart | ToolResultPart)]
        if role != "user" or not acts:
            yield _Step(index, message, "tool" if acts and role in _INSTRUCTING else role)
            continue
        cut = next((at for at in range(acts[-1], len(parts)) if isinstance(parts[at], TextPart)), len(parts))
        yield _Step(index, message.replace(parts=parts[:cut]), "tool")
        if parts[cut:]:
            yield _Step(index, message.replace(parts=parts[cut:]), role)


def _spans(steps: Sequence[_Step]) -> Iterator[tuple[int, int]]:
    """Instructions before a turn are its input, and those after it are the next one's."""
    within: list[int] = []
    prompts = _prompts_of_sub_agents(steps)
    for position, role in enumerate([*(each.role for each in steps), "user"]):
        if role == "user" and not (within and position in prompts):
            if any(_is_the_assistants(steps[each]) for each in within):
                yield within[0], within[-1] + 1
            within = []
        elif role not in _INSTRUCTING:
            within.append(position)


def _prompts_of_sub_agents(steps: Sequence[_Step]) -> set[int]:
    """The users' messages that carry an agent's name, or that stand within a call which another agent carries out."""
    agents = {each.message.name for each in steps if each.role in ("assistant", SUB_AGENT)} - {None}
    ends = {
        part.call: position
        for position, each in enumerate(steps)
        for part in each.message.parts
        if isinstance(part, ToolResultPart)
    }
    replies: dict[int, int] = {}
    for position in reversed(range(len(steps))):
        is_a_reply = steps[position].role in ("assistant", SUB_AGENT)
        replies[position] = position if is_a_reply else replies.get(position + 1, len(steps))

    prompts = set()
    caller, end = None, -1
    asked: set[str] = set()
    for position, step in enumerate(steps):
        if step.calls and position > end:
            caller, asked = step.message.name, set()
        for call in step.calls:
            end = max(end, ends.get(call.call, -1))
            asked.update(texts_in(opened(call.text)))
        if step.role != "user":
            continue
        reply = replies[position]
        is_passed_on = any(isinstance(part, TextPart) and part.text in asked for part in step.message.parts)
        is_for_another = reply < end and (is_passed_on or steps[reply].message.name != caller)
        is_unanswered = position < end and is_passed_on and step.message.name
        if step.message.name in agents or is_for_another or is_unanswered:
            prompts.add(position)
    return prompts


def _is_the_assistants(step: _Step) -> bool:
    return not step.is_a_note and (step.role != "tool" or bool(step.calls))


def _check_size(subject: Subject, steps: Sequence[_Step], spans: Sequence[tuple[int, int]]) -> None:
    """Each turn repeats all that came before it, so the whole grows with the square of the transcript."""
    if len(spans) > limits.SUBJECT_TURNS:
        raise LimitExceeded(f"the transcript has more than the limit of {limits.SUBJECT_TURNS:,} turns to judge")
    sizes = [sum(len(getattr(part, "text", "")) for part in each.message.parts) for each in steps]
    shared = sum(map(len, subject.given_fields.values())) + sum(len(each.text) for each in subject.context_passages)
    if sum(shared + sum(sizes[:end]) for _, end in spans) > limits.UNPACKED_BYTES:
        raise LimitExceeded(f"its turns, each with all that came before, pass {limits.UNPACKED_BYTES_IN_WORDS}")


@dataclass
class _Turn:
    """What a subject has beside its transcript is its end result, or the answer to that, so the last turn gets it."""

    subject: Subject
    before: Sequence[_Step]
    own: Sequence[_Step]
    is_last: bool

    def __post_init__(self) -> None:
        self._own_positions = {each.source: position for position, each in enumerate(self.own)}
        self._images = self._images_by_position()
        self._positions = {old: new for new, old in enumerate(self._images)}
        self._is_renumbered = any(old != new for old, new in self._positions.items())

    def fields(self, number: int) -> dict[str, Any]:
        subject = self.subject
        fields = {name: getattr(subject, name) for name in Subject.model_fields} | {
            "id": _turn_id(subject.id, number),
            "group": subject.group or subject.id,
            "input": self._renumbered(self._input()),
            "messages": [self._message(each.message) for each in self.own],
            "images": list(self._images.values()),
            "unread": [moved for each in subject.unread if (moved := self._unread(each))],
        }
        if not self.is_last:
            return fields | {"text": "", "files": None, "reference": None}
        return fields | {"text": self._renumbered(subject.text), "reference": self._renumbered(subject.reference)}

    def _input(self) -> Any:
        """The subject's own `Input` comes first."""
        given = self.subject.input
        said = [message for each in self.before for message in _as_input(each)]
        if given in (None, "") or not said:
            return said or given
        first = given if "Input" in self.subject.earlier_messages else [{"role": "input", "content": given}]
        return [*first, *said]  # type: ignore[misc]

    def _images_by_position(self) -> dict[int, Image]:
        """Those of earlier messages become context. Files refer to theirs by position, so then none may move."""
        own, before = _images_in(self.own), _images_in(self.before)
        kept = {}
        for position, image in enumerate(self.subject.images):
            is_of_the_last = self.is_last and (image.place != "Messages" or self.subject.files)
            if position in before and position not in own:
                kept[position] = image.replace(place="Input")
            elif position in own or image.place == "Input" or is_of_the_last:
                kept[position] = image
        return kept

    def _message(self, message: ChatMessage) -> ChatMessage:
        return message.replace(parts=list(map(self._part, message.parts))) if self._is_renumbered else message

    def _part(self, part: Part) -> Part:
        if isinstance(part, ImagePart):
            return part.replace(image=self._positions[part.image])
        if pages := pages_of(part):
            moved = [page.replace(images=[self._positions[each] for each in page.images]) for page in pages]
            return part.replace(pages=moved)
        return part.replace(text=self._renumbered(part.text))

    def _renumbered(self, value: Any) -> Any:
        """A text names the images that were taken out of it."""
        if not self._is_renumbered:
            return value
        if isinstance(value, list):
            return list(map(self._renumbered, value))
        if isinstance(value, dict):
            return {name: self._renumbered(item) for name, item in value.items()}
        if not isinstance(value, str):
            return value
        return _AN_IMAGE.sub(lambda found: f"[image {self._positions.get(int(found[1][:9]), found[1])}]", value)

    def _unread(self, unread: Unread) -> Unread | None:
        """It bears on its own turn and on every later one. If its place is not known, it bears on all."""
        found = _IN_A_MESSAGE.match(unread.place)
        if found is None:
            return unread if self.is_last or unread.field not in _OF_THE_LAST_TURN else None
        source, rest = int(found[1][:9]), unread.place[found.end() :]
        if source in self._own_positions:
            return unread.replace(place=f"Messages: message {self._own_positions[source]}{rest}")
        if source < self.own[-1].source:
            return unread.replace(place=f"Input: message {source} of the transcript{rest}")
        messages = self.subject.messages or []
        if source >= len(messages):
            return unread
        may_be_a_reply = self.is_last and normal_role(messages[source].role) != "user"
        return unread.replace(place=f"Messages: message {source} of the transcript{rest}") if may_be_a_reply else None


def _turn_id(subject_id: str, number: int) -> str:
    mark = f"#{number}"
    if len(subject_id) + len(mark) > limits.NAME_CHARACTERS:
        mark = f"~{digest(subject_id)[:12]}{mark}"
    return subject_id[: limits.NAME_CHARACTERS - len(mark)] + mark


def _images_in(steps: Sequence[_Step]) -> set[int]:
    parts = [part for each in steps for part in each.message.parts]
    on_pages = {image for part in parts for page in pages_of(part) for image in page.images}
    return on_pages | {part.image for part in parts if isinstance(part, ImagePart)}


def _as_input(step: _Step) -> list[dict[str, Any]]:
    """Earlier turns as plain chat messages, with each tool's result as a message of its own."""
    messages: list[dict[str, Any]] = []
    speaker = {"role": normal_role(step.message.role)} | ({"name": step.message.name} if step.message.name else {})
    for part in step.message.parts:
        if isinstance(part, ToolResultPart):
            about = {"name": part.name, "call": part.call, "is_error": part.is_error}
            messages.append({"role": "tool", "content": part.text} | {name: it for name, it in about.items() if it})
            continue
        if not messages or (messages[-1]["role"] != speaker["role"] and not isinstance(part, ImagePart)):
            messages.append(speaker | {"content": ""})
        _add(messages[-1], part)
    return messages or [speaker | {"content": ""}]


def _add(message: dict[str, Any], part: Part) -> None:
    if isinstance(part, ToolCallPart):
        message.setdefault("tool_calls", []).append({"call": part.call, "name": part.name, "arguments": part.text})
        return
    field = {"Reasoning": "reasoning", "OtherFields": "other_fields"}.get(part.type, "content")
    text = f"[image {part.image}]" if isinstance(part, ImagePart) else part.text
    if not isinstance(part, ImagePart) or text not in message[field]:
        message[field] = "\n".join(filter(None, [message.get(field), text]))
