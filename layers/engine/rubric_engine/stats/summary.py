"""The summary of a run: the one record that the terminal, `--json`, Markdown, the page and Python all show."""

from typing import Literal

from rubric_engine.judging.prompt_run import Error, Usage
from rubric_engine.records import Record
from rubric_engine.stats.intervals import IntervalEstimate

NO_VALUE = "(none)"
"""How a `Slice` with no value is shown."""

Flag = Literal["split", "warning", "dropped", "unread", "unread-material"]
"""A reason to doubt a result: samples that disagree, a warning, a quote not found, low coverage, unread material."""


class Figures(Record):
    """Of a run, or of a part of one. Failed and Incomplete evaluations enter no mean, and never pass.

    `MeanScore` is over subjects: one that several raters scored counts once, at their mean. `PassRate` is over
    evaluations, and is null if there is no threshold or no verdict. The 95% intervals count `Groups`.
    `Failing` were judged and found wanting. `Unjudged` have no verdict.
    """

    evaluations: int
    scored: int
    mean_score: float | None
    passed: int
    pass_rate: float | None
    outcomes: dict[str, int]
    failing: int = 0
    unjudged: int = 0
    groups: int = 0
    mean_score_interval: IntervalEstimate | None = None
    pass_rate_interval: IntervalEstimate | None = None


class Slice(Figures):
    """The evaluations with one tag, or one value of a name in `Meta`. `Value` is null for those that lack the name."""

    name: str
    value: str | None


class Cause(Record):
    """Why some evaluations have no score, with the first that it struck. A Failed one's code is its `Error.Code`."""

    code: str
    count: int
    subject_id: str | None
    message: str


class LevelCount(Record):
    """`Merit` is how good the answer is, from 0 to 1, so a penalty that is met has 0. N/A has none."""

    level: str
    count: int
    merit: float | None


class CriterionSummary(Record):
    """Of an evaluation with no score, only its failed gates enter these figures. `Levels` are worst first.

    `ID` is its key, with a number if rubrics use that key for different things. `Shortfalls` counts those of the
    `Judged` in which it lost points or failed its gate, and `Loss` is all that it took off their scores.
    """

    id: str
    key: str
    name: str
    description: str | None
    depth: int
    gate: float | None
    judged: int
    shortfalls: int
    gate_failures: int
    loss: float
    mean: IntervalEstimate | None
    levels: list[LevelCount]


class LowScore(Record):
    """An evaluation that did not pass, with the criterion on which it lost most. `Place` is where the evidence is."""

    evaluation_id: str
    subject_id: str
    outcome: str
    score: float | None
    criterion: str | None
    reason: str | None
    place: str | None


class Spending(Record):
    """What the evaluations took, whichever run paid. `KnownUSD` leaves out the `Unpriced` evaluations."""

    calls: int = 0
    tokens: int = 0
    known_usd: float = 0.0
    unpriced: int = 0


class Coverage(Record):
    """The share of a subject that an agent saw, over the evaluations that have one."""

    evaluations: int
    median: float
    lowest: float


class UnreadExample(Record):
    subject_id: str
    place: str
    reason: str


class _Opening(Record):
    """A base of its own puts this first in the JSON, ahead of the figures that it voids."""

    unreliable_judge: str | None = None


class Summary(Figures, _Opening):
    """A run's figures. `Evaluations` and `Outcomes` count the `Retired` too, which enter nothing else.

    `Failed` counts every evaluation with an error, of which the run's stop left `CutShort` unjudged. In `Outcomes`,
    one that had also failed a gate is `GateFailed`. `Missing` were written by the run, and are gone from its folder.
    `MeanUnflooredScore` is below `MeanScore` if penalties took a score below zero.
    `Spent` is what this run paid for, not what it reused.
    `UnreliableJudge` is null unless most of the judge's `Quotes` were dropped as invented, and then says so.
    `Fallbacks`, `Flags` and `Unread` count evaluations. `Distribution` counts the scores in each tenth of 0 to 1.
    `Slices` are by the names of `Meta` asked for, and `OtherSlices` by the first other names that have few values.
    A list with a count beside it, as `Tags` has `TagCount`, may hold only its first part.
    """

    failed: int
    incomplete: int
    cut_short: int = 0
    retired: int = 0
    missing: int = 0
    mean_unfloored_score: float | None
    mean_unfloored_score_interval: IntervalEstimate | None = None
    thresholds: list[float] = []
    min_pass_rate: float | None = None
    distribution: list[int] = []
    causes: list[Cause]
    incomplete_causes: list[Cause]
    spent: Usage | None
    spending: Spending = Spending()
    stopped: Error | None
    batch_id: str | None
    warnings: list[str]
    first_warning: str | None = None
    flags: dict[Flag, int] = {}
    fallbacks: dict[str, int] = {}
    quotes: int = 0
    dropped_quotes: int = 0
    unread: int = 0
    first_unread: list[UnreadExample] = []
    coverage: Coverage | None = None
    rubrics: list[str] = []
    rubric_count: int = 0
    evaluators: list[str] = []
    models: list[str] = []
    criteria: list[CriterionSummary] = []
    criterion_count: int = 0
    has_uncounted_criteria: bool = False
    weakest_criteria: list[CriterionSummary] = []
    weak_criterion_count: int = 0
    lowest_scores: list[LowScore] = []
    tags: list[Slice] = []
    tag_count: int = 0
    meta_names: list[str] = []
    slices: list[Slice] = []
    other_slices: list[Slice] = []

    @property
    def standing(self) -> int:
        """How many evaluations the figures are of: all but the superseded and withdrawn."""
        return self.evaluations - self.retired

    @property
    def failures_with_a_verdict(self) -> int:
        """How many count as `GateFailed` though they have an error."""
        return self.failed - self.outcomes.get("Failed", 0)
