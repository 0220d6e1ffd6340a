"""The run: what `evaluate_many` gives back."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, overload

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.job import Job
from rubric_engine.judging.prompt_run import Message, PromptRun
from rubric_engine.judging.run_store import RunHeading, characters_of
from rubric_engine.local.run_folder import folder_of_run
from rubric_engine.rendering.report.table import Columns, report_rows
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.stats.aggregator import aggregate
from rubric_engine.stats.summary import Slice, Summary
from rubric_engine.subjects.images import Image
from rubric_engine.subjects.subject import Subject


@dataclass(frozen=True, slots=True)
class Judged:
    """An evaluation as JSON, which takes a fraction of the memory of its objects."""

    text: str
    version: RubricVersion
    tags: tuple[str, ...]

    @classmethod
    def of(cls, job: Job, evaluation: Evaluation) -> Self:
        return cls(evaluation.model_dump_json(), job.version, job.subject.tags)

    def evaluation(self) -> Evaluation:
        return Evaluation.model_validate_json(self.text).knowing(self.version.rubric)


class Run(Sequence[Evaluation]):
    """The evaluations in input order, Failed ones too. `path` is the run folder, if there is one."""

    def __init__(
        self,
        judged: Sequence[Judged],
        subjects: Sequence[Subject],
        heading: RunHeading,
        summary: Summary,
        notes: list[str],
        path: Path | None,
    ) -> None:
        """It needs `subjects` only if no folder has them."""
        self.summary = summary
        self.notes = notes
        self.path = path
        self._judged = judged
        self._subjects = subjects
        self._heading = heading

    def __len__(self) -> int:
        return len(self._judged)

    def __iter__(self) -> Iterator[Evaluation]:
        return (each.evaluation() for each in self._judged)

    @overload
    def __getitem__(self, index: int) -> Evaluation: ...

    @overload
    def __getitem__(self, index: slice) -> list[Evaluation]: ...

    def __getitem__(self, index: int | slice) -> Evaluation | list[Evaluation]:
        if isinstance(index, slice):
            return [each.evaluation() for each in self._judged[index]]
        return self._judged[index].evaluation()

    def __repr__(self) -> str:
        summary = self.summary
        figures = f"mean {summary.mean_score}, {summary.scored:,} scored, {summary.failed:,} failed"
        doubt = f"{summary.unreliable_judge} " if summary.unreliable_judge else ""
        return f"<{doubt}Run of {len(self):,}: {figures}>"

    def to_records(self) -> list[dict[str, Any]]:
        """The CSV report's rows, ready for a data frame. A failure's score is None."""
        rubrics = {each.version.ref.content_hash: each.version.rubric for each in self._judged}
        columns = Columns.of(
            (each for each in self if not each.is_retired),
            lambda each: rubrics.get(each.rubric.content_hash) if each.rubric else None,
        )
        entries = ((each.evaluation(), each.version.rubric, each.tags) for each in self._judged)
        standing = (entry for entry in entries if not entry[0].is_retired)
        return list(report_rows(standing, columns))

    def by(self, name: str) -> list[Slice]:
        """The figures for each value of a name in `Meta`, as in `run.by("model")`, the lowest mean first.

        Raises `UnknownName` if no subject has the name.
        """
        return aggregate(MemoryStore(self), [name]).summary().slices


class MemoryStore:
    """A `Run` as a `RunStore`. Only a run folder keeps prompt runs, so a run without one has none.

    Subjects too come from the folder, if there is one.
    """

    def __init__(self, run: Run) -> None:
        self.heading = run._heading
        self._run = run
        self._versions = {each.version.ref.content_hash: each.version for each in run._judged}
        self._subjects = {each.content_hash: each for each in run._subjects}
        self._images = {image.hash: image.data for each in run._subjects for image in each.images}
        self._folder = folder_of_run(run.path, self.heading.started_at) if run.path else None
        self.name = self._folder.name if self._folder else f"Run of {self.heading.started_at:%Y-%m-%d %H:%M:%S.%f}"
        self.location = self._folder.location if self._folder else self.name

    def evaluations(self, *, with_evidence: bool = True) -> Iterator[Evaluation]:
        return iter(self._run)

    def evaluations_at(self, positions: Collection[int]) -> Iterator[tuple[int, Evaluation]]:
        return ((position, self._run[position]) for position in sorted(positions))

    def subjects(self, *, with_image_data: bool = True) -> Iterator[Subject]:
        return self._folder.subjects(with_image_data=with_image_data) if self._folder else iter(self._subjects.values())

    def rubric_versions(self) -> Iterator[RubricVersion]:
        return iter(self._versions.values())

    def rubric(self, evaluation: Evaluation) -> Rubric | None:
        version = self._versions.get(evaluation.rubric.content_hash) if evaluation.rubric else None
        return version.rubric if version else None

    def subject(self, evaluation: Evaluation) -> Subject | None:
        return self._folder.subject(evaluation) if self._folder else self._subjects.get(evaluation.subject_hash or "")

    def tags(self, evaluation: Evaluation) -> tuple[str, ...]:
        if self._folder:
            return self._folder.tags(evaluation)
        subject = self.subject(evaluation)
        return subject.tags if subject else ()

    def subject_characters(self, evaluation: Evaluation) -> int:
        subject = self.subject(evaluation)
        return characters_of(subject) if subject else 0

    def image_data(self, image: Image) -> bytes | None:
        return self._folder.image_data(image) if self._folder else self._images.get(image.hash)

    def prompt_runs_of(self, groups: Collection[list[str]]) -> Iterator[list[PromptRun]]:
        return self._folder.prompt_runs_of(groups) if self._folder else ([] for _ in groups)

    def content(self, message: Message) -> str:
        return self._folder.content(message) if self._folder else message.content or ""

    def require_unchanged(self) -> None:
        if self._folder:
            self._folder.require_unchanged()


def versions_of(run: Run) -> list[RubricVersion]:
    """The rubric that judged each subject, which may be the subject's own or a link's."""
    return [each.version for each in run._judged]
