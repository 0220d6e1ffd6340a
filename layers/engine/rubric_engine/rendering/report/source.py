"""What a report reads. A run may be far larger than memory, so it is streamed and looked up, never held."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Protocol

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.prompt_run import Error, Message, PromptRun, Usage
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.subjects.images import Image
from rubric_engine.subjects.subject import Subject


class Heading(Protocol):
    """What `run.json` says."""

    finished_at: datetime | None
    evaluations: int
    spent: Usage
    stopped: Error | None
    min_pass_rate: float | None


class ReportedRun(Protocol):
    """`evaluations` gives those that stand, as often as it is asked. `retired` then counts the others."""

    name: str
    retired: int

    @property
    def heading(self) -> Heading: ...

    def evaluations(self) -> Iterator[Evaluation]: ...

    def rubric(self, evaluation: Evaluation) -> Rubric | None: ...

    def tags(self, evaluation: Evaluation) -> tuple[str, ...]: ...

    def subject(self, evaluation: Evaluation) -> Subject | None: ...

    def subject_characters(self, evaluation: Evaluation) -> int: ...

    def image_data(self, image: Image) -> bytes | None: ...

    def prompt_runs(self, groups: Collection[list[str]]) -> Iterator[list[PromptRun]]: ...

    def content(self, message: Message) -> str: ...


def threshold_of(evaluation: Evaluation, rubric: Rubric | None) -> float | None:
    if evaluation.settings and evaluation.settings.pass_threshold is not None:
        return evaluation.settings.pass_threshold
    return rubric.pass_threshold if rubric else None


def subject_name(evaluation: Evaluation) -> str:
    """A request that was too broken to name its subject stands under its own id."""
    return evaluation.subject_id or evaluation.evaluation_id
