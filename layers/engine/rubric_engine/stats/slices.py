"""A run's figures for each value of a name in its subjects' `Meta`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rubric_engine.errors import unknown_name
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.records import Record
from rubric_engine.rubrics.scoring import rounded
from rubric_engine.subjects.labels import meta_text

NO_VALUE = "(none)"


class Slice(Record):
    """Counted as a whole run is. `Value` is null for the evaluations that lack the name."""

    name: str
    value: str | None
    evaluations: int
    scored: int
    mean_score: float | None
    passed: int
    pass_rate: float | None


@dataclass(slots=True)
class _Count:
    evaluations: int = 0
    scored: int = 0
    total_score: float = 0.0
    passed: int = 0


def value_of(evaluation: Evaluation, name: str) -> str | None:
    return meta_text(evaluation.meta[name]) if name in evaluation.meta else None


def require_names(wanted: Iterable[str], known: Iterable[str]) -> None:
    names = list(known)
    for name in wanted:
        if name not in names:
            raise unknown_name("name in Meta", name, names)


class Slices:
    """Give `add` each evaluation."""

    def __init__(self, names: Sequence[str]) -> None:
        self._counts: dict[str, defaultdict[str | None, _Count]] = {name: defaultdict(_Count) for name in names}
        self._has_verdicts = False

    def add(self, evaluation: Evaluation) -> None:
        if evaluation.is_retired:
            return
        self._has_verdicts |= evaluation.passed is not None
        for name, counts in self._counts.items():
            count = counts[value_of(evaluation, name)]
            count.evaluations += 1
            count.scored += evaluation.score is not None
            count.total_score += evaluation.score or 0.0
            count.passed += evaluation.status == "Submitted" and evaluation.passed is True

    def listed(self) -> list[Slice]:
        """For each name, the lowest mean first. A value with no score at all comes last."""
        return [
            each
            for name, counts in self._counts.items()
            for each in sorted((self._slice(name, value, count) for value, count in counts.items()), key=_place)
        ]

    def _slice(self, name: str, value: str | None, count: _Count) -> Slice:
        return Slice(
            name=name,
            value=value,
            evaluations=count.evaluations,
            scored=count.scored,
            mean_score=rounded(count.total_score / count.scored) if count.scored else None,
            passed=count.passed,
            pass_rate=rounded(count.passed / count.evaluations) if self._has_verdicts else None,
        )


def _place(each: Slice) -> tuple[bool, float, str]:
    return each.mean_score is None, each.mean_score or 0.0, each.value or ""
