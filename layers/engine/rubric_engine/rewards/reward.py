"""`RubricReward`: from a step's evaluations to its rewards."""

import logging
import math
import os
import re
import threading
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from numbers import Real
from statistics import mean
from typing import Any, Literal

from rubric_engine.errors import CostLimitReached, FatalError, Interrupted, InvalidInput, RubricError
from rubric_engine.judging.event_loop import PerProcess
from rubric_engine.rewards.earnings import Earning, earnings
from rubric_engine.rewards.rollouts import Rollout, subjects_of, trl_rollouts, verl_rollout
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.service.engine import RubricEngine
from rubric_engine.service.row_rubrics import RowRubrics
from rubric_engine.service.run import versions_of
from rubric_engine.service.sources import GivenRubric
from rubric_engine.subjects.subject import Subject

# Both must be reached, because TRL's step is many completions and verl's is one.
UNSCORED_STEPS = 3
UNSCORED_COMPLETIONS = 200

_ENDS_TRAINING = (FatalError, CostLimitReached, Interrupted, InvalidInput)

# Kept outside the object, which has to pickle.
_counting = PerProcess(threading.Lock)
_logger = logging.getLogger("rubric_engine")

OnFailure = Literal["raise"] | float | None

# The trainer stands idle until a step's last reward is in.
CALLS_IN_FLIGHT = 256

_Group = tuple[str | None, ...]


class FailureWatch:
    """`by_code` counts the completions that the judge failed on."""

    def __init__(self) -> None:
        self.by_code: Counter[str] = Counter()
        self._unscored_steps = 0
        self._unscored_completions = 0

    def saw_step(self, failures: Sequence[RubricError], completions: int) -> None:
        """Raises if later steps would fail too. A stand-in for their rewards would then train on a constant."""
        with _counting.get():
            self.by_code.update(failure.code for failure in failures)
            if len(failures) == completions:
                self._unscored_steps += 1
                self._unscored_completions += completions
            else:
                self._unscored_steps = self._unscored_completions = 0
            steps, in_a_row = self._unscored_steps, self._unscored_completions
        if not failures:
            return

        first = failures[0]
        _logger.warning(
            "The judge failed on %d of %d completions. %s: %s", len(failures), completions, first.code, first
        )
        for failure in failures:
            if isinstance(failure, _ENDS_TRAINING):
                raise failure
        if steps >= UNSCORED_STEPS and in_a_row >= UNSCORED_COMPLETIONS:
            raise type(first)(f"The judge has scored none of the last {in_a_row:,} completions. {first}")


class RubricReward:
    """A reward from 0 to 1. Give it to TRL as a reward function, or its `compute_score` to verl. It pickles.

    A failed gate gives 0, whatever else failed. N/A on a criterion that applied to another completion of the prompt
    counts as its worst level. A completion that the judge failed on gets the mean reward of the same prompt's others,
    so that it teaches nothing, but never more than it could still have scored. With none to average, the failure is
    raised, unless `on_failure` is a number or None.
    A failure that would strike every later step, such as a bad key or a spent budget, is always raised.
    """

    def __init__(
        self,
        rubric: GivenRubric,
        engine: RubricEngine | None = None,
        on_failure: OnFailure = "raise",
        *,
        context_column: str | None = None,
    ) -> None:
        """`context_column` is the data set's column of retrieved passages, unless that is called `Context`."""
        self._context_column = context_column
        self.engine = engine or RubricEngine(concurrency=CALLS_IN_FLIGHT)
        self.on_failure = _checked(on_failure)
        self._rubrics = RowRubrics(self.engine, rubric)
        self._watch = FailureWatch()
        self.__name__ = _name_for(self._rubrics.named)

    @property
    def failures(self) -> int:
        """How many completions the judge has failed on."""
        return self._watch.by_code.total()

    @property
    def failures_by_code(self) -> dict[str, int]:
        return dict(self._watch.by_code)

    def __call__(self, /, prompts: Sequence[Any], completions: Sequence[Any], **keywords: Any) -> list[float | None]:
        """As TRL calls it. Of the data set's columns, `reference`, `rubric` and the passages are used."""
        rollouts = trl_rollouts(prompts, completions, keywords, self._context_column)
        if not rollouts:
            return []
        groups, results = self._judge(rollouts, are_whole_groups=not _is_one_of_several_processes())

        log_metric = keywords.get("log_metric")
        if callable(log_metric):
            failed = sum(result.failure is not None for result in results)
            log_metric(f"rewards/{self.__name__}/judge_failures", failed / len(results))

        means = _group_means(groups, results)
        return [self._reward(result, means.get(group)) for group, result in zip(groups, results, strict=True)]

    def compute_score(
        self,
        data_source: object,
        solution_str: str,
        ground_truth: object = None,
        extra_info: Mapping[str, Any] | None = None,
        **_: Any,
    ) -> float:
        """As verl calls it: one completion at a time, so with none to average. verl cannot take None."""
        rollout = verl_rollout(solution_str, ground_truth, extra_info, self._context_column)
        [result] = self._judge([rollout], are_whole_groups=False)[1]
        reward = result.given(self._stand_in(None))
        if reward is not None:
            return reward
        assert result.failure, "only a failure leaves a reward unknown"
        raise result.failure

    def _judge(self, rollouts: Sequence[Rollout], are_whole_groups: bool) -> tuple[list[_Group], list[Earning]]:
        """Each completion's group, and what it earned."""
        subjects = subjects_of(rollouts, self._rubrics)
        run = self.engine.evaluate_many(self._rubrics.named, subjects, quiet=True)
        versions = versions_of(run)
        groups = list(map(_group_of, subjects, versions))
        members = defaultdict(list)
        for position, group in enumerate(groups):
            members[group].append(position)

        earned: dict[int, Earning] = {}
        for positions in members.values():
            evaluations, judged = [run[each] for each in positions], [subjects[each] for each in positions]
            found = earnings(evaluations, judged, versions[positions[0]], are_whole_groups)
            earned.update(zip(positions, found, strict=True))
        results = [earned[position] for position in range(len(groups))]
        self._watch.saw_step([each.failure for each in results if each.failure], len(results))
        return groups, results

    def _stand_in(self, group_mean: float | None) -> float | None:
        return self.on_failure if group_mean is None and isinstance(self.on_failure, float) else group_mean

    def _reward(self, result: Earning, group_mean: float | None) -> float | None:
        reward = result.given(self._stand_in(group_mean))
        if reward is not None or self.on_failure is None:
            return reward
        assert result.failure, "only a failure leaves a reward unknown"
        result.failure.add_note("The judge scored no completion of this prompt. To go on regardless, set on_failure.")
        raise result.failure


def _is_one_of_several_processes() -> bool:
    """PyTorch's launchers set this. TRL may then share out one prompt's completions among the processes."""
    return os.environ.get("WORLD_SIZE", "1") not in {"", "1"}


def _group_of(subject: Subject, version: RubricVersion) -> _Group:
    """Two rows may share a prompt, and yet be judged on different terms."""
    images = [image.hash for image in subject.images if not image.is_judged]
    return (
        subject.given_fields.get("Input"),
        subject.given_fields.get("Reference"),
        subject.context_fields.get("Context"),
        version.ref.content_hash,
        *images,
    )


def _group_means(groups: Sequence[_Group], results: Sequence[Earning]) -> dict[_Group, float]:
    """Each group's mean of the known rewards, or else of what its partial scores are sure to have earned."""
    rewards: defaultdict[_Group, list[float]] = defaultdict(list)
    partial: defaultdict[_Group, list[float]] = defaultdict(list)
    for group, result in zip(groups, results, strict=True):
        if result.reward is not None:
            rewards[group].append(result.reward)
        elif result.least is not None:
            partial[group].append(result.least)
    return {group: mean(earned) for group, earned in (partial | rewards).items()}


def _checked(on_failure: object) -> OnFailure:
    if on_failure is None:
        return None
    if on_failure == "raise":
        return "raise"
    if isinstance(on_failure, Real) and not isinstance(on_failure, bool) and math.isfinite(on_failure):
        return float(on_failure)
    raise InvalidInput(f'on_failure: should be "raise", a finite number or None, not {on_failure!r}')


def _name_for(version: RubricVersion | None) -> str:
    """TRL logs each reward under its name, so two rubrics need two names."""
    words = re.findall(r"\w+", version.rubric.name.lower()) if version else []
    return "_".join(["rubric", *words])
