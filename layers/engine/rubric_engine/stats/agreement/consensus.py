"""What the raters agreed on for each subject, held as arrays. As dicts, a large run's would take tens of megabytes."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from rubric_engine.rubrics.rubric import Choice
from rubric_engine.stats.agreement.sides import Marks
from rubric_engine.stats.facts.axis import Axis


class Consensus(Mapping[str, Choice]):
    """By subject id: the median level, or the mean score if there are no levels."""

    def __init__(self, axis: Axis, marks: Marks, ids: Sequence[str]) -> None:
        scores, steps = marks.consensus(axis)
        self._answers = steps if axis.levels else scores
        self._levels = axis.levels
        self._subjects = marks.rated
        self._ids = ids

    def __len__(self) -> int:
        return len(self._subjects)

    def __iter__(self) -> Iterator[str]:
        return (self._ids[subject] for subject in self._subjects.tolist())

    def __getitem__(self, subject_id: str) -> Choice:
        return self._by_id[subject_id]

    def as_dict(self) -> dict[str, Choice]:
        """Made anew each time, so that only one criterion's is in memory while JSON is written."""
        answers = self._answers.tolist()
        choices = [self._levels[int(step)] for step in answers] if self._levels else answers
        return dict(zip(self, choices, strict=True))

    @cached_property
    def _by_id(self) -> dict[str, Choice]:
        return self.as_dict()
