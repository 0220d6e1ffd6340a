"""What the importers share: reading another tool's fields, choosing keys and scales, and keeping the notes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ConfigDict

from rubric_engine import limits
from rubric_engine.errors import InvalidRubric, LimitExceeded
from rubric_engine.parsing import parse
from rubric_engine.records import Record
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.spelling import spell

Node = dict[str, Any]
"""A criterion's fields, not yet validated."""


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
