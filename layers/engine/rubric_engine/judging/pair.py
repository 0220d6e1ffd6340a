"""The pair: two systems' answers to one subject, and what they have to share to be compared."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import AfterValidator

from rubric_engine.errors import InvalidSubject
from rubric_engine.judging.preference import TIE, ComparedAnswer, Preference
from rubric_engine.records import Name, Record, digest
from rubric_engine.subjects.labels import question_hash
from rubric_engine.subjects.subject import Subject


def _not_tie(name: str) -> str:
    if name.strip().casefold() == TIE.casefold():
        raise ValueError(f"a system cannot be named {name!r}, which is the result of a pair that neither wins")
    return name


SystemName = Annotated[Name, AfterValidator(_not_tie)]


class Pair(Record):
    """What makes a job a comparison. The job's own subject is the first system's answer, and `Other` the second's."""

    systems: tuple[SystemName, SystemName]
    other: Subject

    @property
    def marks(self) -> list[object]:
        """For the evaluation's id."""
        other = self.other
        return [self.systems, other.content_hash, *other.provenance_marks, *other.message_marks, *other.unread_files]

    def check(self, subject: Subject) -> None:
        if subject.id != self.other.id:
            raise InvalidSubject(f"The two answers should have one ID, and have {subject.id!r} and {self.other.id!r}.")
        require_one_task(subject.id, self.systems, task_of(subject), task_of(self.other))

    def undecided(self, subject: Subject) -> Preference:
        """Who is compared, with no result."""
        a, b = map(_compared, self.systems, (subject, self.other))
        return Preference(a=a, b=b, question=question_hash(subject))


def _compared(system: str, subject: Subject) -> ComparedAnswer:
    length = sum(len(passage.text) for passage in subject.passages if passage.role in (None, "assistant"))
    return ComparedAnswer(system=system, subject_hash=subject.content_hash, length=length)


def task_of(subject: Subject) -> dict[str, str | None]:
    """A hash of each thing that says what was asked. `Context` and `Data` may be a system's own."""

    def hash_of(field: str) -> str | None:
        images = [image.hash for image in subject.images if image.place == field]
        given = (subject.given_fields.get(field), subject.earlier_messages.get(field), images)
        return digest(*given) if any(given) else None

    task = {field: hash_of(field) for field in ("Input", "Reference")}
    return task | {
        "Rubric": digest(subject.rubric.brief()) if subject.rubric else None,
        "first user message": None if task["Input"] else question_hash(subject),
    }


def require_one_task(
    subject_id: str, systems: Sequence[str], one: Mapping[str, str | None], other: Mapping[str, str | None]
) -> None:
    """Answers to different questions cannot be compared, and are usually a sign of IDs that do not line up."""
    part = next((part for part in one if one[part] != other[part]), None)
    if part is not None:
        cure = "give both one Input that states the task" if part.islower() else f"give both the same {part}"
        raise InvalidSubject(
            f"The ID {subject_id!r} has a different {part} in {systems[0]!r} and {systems[1]!r}, so the two answers "
            f"cannot be compared. Check that the IDs line up, or {cure}."
        )
