"""A batch: a rubric and subjects that have been checked, ready to be judged."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from rubric_engine.evaluators.job_factory import JobFactory
from rubric_engine.files.subjects.checked import Subjects
from rubric_engine.judging.job import Job
from rubric_engine.subjects.subject import Subject


@dataclass(frozen=True)
class Batch:
    """`notes` are what the user should be told, and `by` the names of `Meta` to slice its summary by.

    Whoever judges or estimates it closes it.
    """

    factory: JobFactory
    subjects: Subjects | Collection[Subject]
    id: str | None
    notes: list[str]
    held: ExitStack = field(default_factory=ExitStack)
    min_pass_rate: float | None = None
    by: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.subjects)

    def jobs(self) -> Iterator[Job]:
        return (self.factory.job(subject, batch_id=self.id) for subject in self.subjects)

    def close(self) -> None:
        self.held.close()
