"""What the importers share: reading another tool's fields, choosing keys and scales, and adding the texts to judge."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ConfigDict

from rubric_engine import limits
from rubric_engine.errors import InvalidInput, InvalidRubric, LimitExceeded
from rubric_engine.parsing import parse
from rubric_engine.records import Record, digest
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.spelling import spell
from rubric_engine.subjects.parts import ChatMessage
from rubric_engine.subjects.reading.written import as_text
from rubric_engine.subjects.subject import Subject

Node = dict[str, Any]
"""A criterion's fields, not yet validated."""

Response = str | list[ChatMessage]
Responses = Mapping[str, Response]
"""By the ID of the example that each answers."""


class Foreign(Record):
    """Part of another tool's file. Fields keep that tool's spelling, and unknown ones are kept to be reported."""

    model_config = ConfigDict(alias_generator=None, extra="allow")


F = TypeVar("F", bound=Foreign)


@dataclass(frozen=True)
class SourceExample:
    """A subject's fields, not yet validated. They are None for one that is left out."""

    id: str
    place: str
    fields: dict[str, Any] | None


@dataclass
class Conversion:
    """One import. `name` is the name that the user chose for the rubric, if any."""

    path: Path
    name: str | None = None
    worst_first: bool = False
    levels: Sequence[str] = ()
    _notes: dict[str, None] = field(default_factory=dict)
    _unused: Counter[str] = field(default_factory=Counter)
    _keys: set[str] = field(default_factory=set)
    _repeats: Counter[str] = field(default_factory=Counter)
    _scales: dict[tuple[tuple[str, float], ...], str] = field(default_factory=dict)

    @property
    def notes(self) -> list[str]:
        unused = ", ".join(f"{name[:40]} ({count:,})" if count > 1 else name for name, count in self._unused.items())
        return [*self._notes, *([f"Fields not carried over: {unused}."] if unused else [])]

    def note(self, text: str) -> None:
        self._notes[text] = None

    def read(self, kind: type[F], data: object, place: str = "") -> F:
        """Validate one part of the file, and count the fields in it, at any depth, that have no use here."""
        part = parse(kind, data, f"{self.path}, {place}" if place else str(self.path), InvalidRubric)
        self._count_unused(part)
        return part

    def _count_unused(self, part: object) -> None:
        if isinstance(part, Foreign):
            self._unused.update(name for name, value in (part.model_extra or {}).items() if value not in (None, "", []))
            part = [getattr(part, name) for name in type(part).model_fields]
        if isinstance(part, list):
            for each in part:
                self._count_unused(each)

    def key(self, given: str | None) -> str:
        """The source's own id, numbered if it is taken. With none, `c1`, `c2` and so on."""
        wanted = (given or "").strip()
        key = stem = wanted[: limits.NAME_CHARACTERS].rstrip() or f"c{len(self._keys) + 1}"
        if len(self._keys) > limits.RUBRIC_LEAVES * limits.RUBRIC_DEPTH:
            raise LimitExceeded(f"{self.path}: the rubric has more than the limit of {limits.RUBRIC_LEAVES:,} leaves")
        while key in self._keys:
            self._repeats[stem] += 1
            key = f"{stem[: limits.NAME_CHARACTERS - 6]}-{self._repeats[stem] + 1}"
        if wanted and key != wanted:
            self.note(f"{wanted[:80]!r} is repeated or too long for a key, so it became {key!r}.")
        self._keys.add(key)
        return key

    def forget_keys(self) -> None:
        """Start on another rubric."""
        self._keys.clear()
        self._repeats.clear()

    def needs_subjects(self, cause: str) -> InvalidRubric:
        return InvalidRubric(
            f"{self.path}: {cause}, so one rubric cannot stand for them all. End ",
            spell("out"),
            " with .jsonl to get subjects, each with its own rubric.",
        )

    def scale(self, levels: list[tuple[str, float]], place: str) -> str:
        """The name of a scale with these labels and scores. Criteria with the same levels share one."""
        repeated = [label for label, count in Counter(label for label, _ in levels).items() if count > 1]
        if repeated:
            raise InvalidRubric(f"{self.path}, {place}: two levels are called {repeated[0]!r}. Rename one.")
        return self._scales.setdefault(tuple(levels), f"Scale{len(self._scales) + 1}")

    def rubric(self, criteria: list[Node], name: str | None = None, **fields: object) -> Rubric:
        if not criteria:
            raise InvalidRubric(" ".join([f"{self.path}: there are no criteria to import.", *self.notes]))
        scales = {scale: {"Levels": dict(levels)} for levels, scale in self._scales.items()}
        data = {"Name": self.name or name or self.path.stem, "Scales": scales, "Criteria": criteria, **fields}
        return parse(Rubric, data, f"{self.path}, once converted", InvalidRubric)


def short_name(name: str) -> str:
    name = as_text(name)
    return name if len(name) <= limits.NAME_CHARACTERS else f"{name[: limits.NAME_CHARACTERS - 13]}-{digest(name)[:12]}"


def meta_that_fits(given: Mapping[str, object]) -> dict[str, object]:
    """As many of the first names and values as a subject's `Meta` has room for."""
    meta: dict[str, object] = {}
    room = limits.META_BYTES
    for name, value in given.items():
        kept = {short_name(name): value if isinstance(value, int | float) else short_name(as_text(value))}
        size = len(as_text(kept).encode())
        if name.strip() and value not in (None, "") and len(meta) < limits.META_NAMES and size <= room:
            meta, room = meta | kept, room - size
    return meta


def response_in(subject: Subject, where: Path) -> Response:
    """What a row of the user's table gives to be judged. No part of that is left behind."""
    if subject.files is not None or any(image.is_judged for image in subject.images):
        raise InvalidInput(
            f"{where}: the response {subject.id!r} has files or images, and only a text or a transcript is imported. "
            "Import without ",
            spell("responses"),
            ", and add them to the subjects that it writes.",
        )
    if subject.messages and subject.text:
        raise InvalidInput(f"{where}: the response {subject.id!r} has both Text and Messages. Give one.")
    return subject.messages or subject.text


def with_responses(
    conversion: Conversion, examples: Iterable[SourceExample], responses: Responses | None, id_name: str
) -> Iterator[Subject]:
    """The examples that have a response. With no `responses`, all of them, with the text that they came with.

    `id_name` is what the source calls an example's ID.
    """
    places: dict[str, str] = {}
    empty = 0
    for example in examples:
        where = f"{conversion.path}, {example.place}"
        first = places.setdefault(example.id, example.place)
        if first != example.place:
            raise InvalidRubric(f"{where}: the {id_name} {example.id!r} is already used at {first}")
        if example.fields is None or (responses is not None and example.id not in responses):
            continue
        text = example.fields.get("Text") if responses is None else responses[example.id]
        empty += text in (None, "")
        fields = example.fields | {"ID": example.id, "Text": "" if text is None else text}
        if responses is not None and isinstance(text, list):
            fields |= {"Text": "", "Messages": text}
        yield parse(Subject, fields, f"{where}, once converted", InvalidRubric)

    if responses is not None:
        _report_unmatched(conversion, places, responses, id_name)
    elif empty:
        which = "every Text is empty" if empty == len(places) else f"Text is empty in {empty:,} of {len(places):,}"
        conversion.note(
            f"Responses are missing, so {which}. Before evaluating, fill them in, "
            f"or import again with {spell('responses', 'FILE')}: a table of ID (the {id_name}) and Text."
        )


def _report_unmatched(conversion: Conversion, examples: Mapping[str, str], responses: Responses, id_name: str) -> None:
    if not examples.keys() & responses.keys():
        raise InvalidInput(f"{conversion.path}: no {id_name} is the ID of a response. Check ", spell("id_column"), ".")
    for ids, what in (
        ([each for each in examples if each not in responses], "examples that have no response"),
        ([each for each in responses if each not in examples], "responses that match no example"),
    ):
        if ids:
            conversion.note(f"Left out the {what}: {len(ids):,}, the first {ids[0]!r}.")
