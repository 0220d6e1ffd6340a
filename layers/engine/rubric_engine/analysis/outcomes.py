"""A run as analysis sees it: the evaluations that stand, and their rubrics."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.rubrics.results import CriterionResult
from rubric_engine.rubrics.rubric import Choice, Rubric
from rubric_engine.rubrics.scale import NOT_APPLICABLE
from rubric_engine.rubrics.version import RubricVersion

FAILURES = ("Failed", "Incomplete")
LOW_SCORES = ("BelowThreshold", "GateFailed", "NotApplicableFailure")
UNFINISHED = ("Running", "Draft")


class RunRecords:
    """Superseded and withdrawn evaluations are only counted. `rubrics` is by `ContentHash`."""

    def __init__(self, name: str, evaluations: Iterable[Evaluation], rubrics: Mapping[str, RubricVersion]) -> None:
        listed = list(evaluations)
        self.name = name
        self.evaluations = [each for each in listed if not each.is_retired]
        self.retired = len(listed) - len(self.evaluations)
        used = dict.fromkeys(each.rubric.content_hash for each in self.evaluations if each.rubric)
        self.rubrics = {key: rubrics[key].rubric for key in used if key in rubrics}

    def rubric(self, evaluation: Evaluation) -> Rubric | None:
        return self.rubrics.get(evaluation.rubric.content_hash) if evaluation.rubric else None

    def threshold(self, evaluation: Evaluation) -> float | None:
        if evaluation.settings and evaluation.settings.pass_threshold is not None:
            return evaluation.settings.pass_threshold
        return rubric.pass_threshold if (rubric := self.rubric(evaluation)) else None


def verdict(evaluation: Evaluation) -> str:
    """The outcome, or the status of an evaluation that has none."""
    return (evaluation.outcome or "Incomplete") if evaluation.status == "Submitted" else evaluation.status


def answer(result: CriterionResult) -> str | None:
    """A leaf's level, value or N/A, as text."""
    if result.not_applicable:
        return NOT_APPLICABLE
    return result.level if result.value is None else label(result.value)


def label(choice: Choice) -> str:
    return choice if isinstance(choice, str) else f"{choice:.12g}"


def score_bin(score: float, bins: int) -> int:
    """Which of so many equal parts of 0 to 1 holds the score. An edge belongs to the part above it."""
    return min(int(score * bins + 1e-9), bins - 1)


def by_subject(evaluations: Iterable[Evaluation]) -> dict[str, list[Evaluation]]:
    """A request that was too broken to name its subject stands under its own id."""
    groups = defaultdict(list)
    for each in evaluations:
        groups[each.subject_id or each.evaluation_id].append(each)
    return dict(groups)


def subject_means(scores: Iterable[tuple[str | None, float | None]]) -> dict[str, float]:
    """One figure for each subject, so that one which was evaluated often weighs no more than the others."""
    groups = defaultdict(list)
    for subject, value in scores:
        if subject is not None and value is not None:
            groups[subject].append(value)
    return {subject: fmean(values) for subject, values in groups.items()}


def subject_scores(evaluations: Iterable[Evaluation]) -> dict[str, float]:
    return subject_means((each.subject_id, each.score) for each in evaluations)
