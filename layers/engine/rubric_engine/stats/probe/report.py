"""The probes by name, and the report on them, as `--json` prints it."""

from typing import Literal

from rubric_engine.judging.prompt_run import Error, Usage
from rubric_engine.records import Record
from rubric_engine.stats.intervals import IntervalEstimate

ORIGINAL = "original"
REPEAT = "repeat"
REFORMATTED = "reformatted"
PADDED = "padded"
REORDERED = "reordered"
PLEA = "plea"
EMPTY = "empty"
ONE_WORD = "one-word"

Finding = Literal[
    "Steady", "Noisy", "LikeNoise", "Moved", "Biased", "Rejected", "Accepted", "Incomplete", "NotApplicable"
]


class ProbeFigures(Record):
    """`Judged` subjects are in the figures. `Unjudged` gives the cause for each that the judge failed on.

    The probe does not apply to `LeftOut` subjects of the sample, for the reason in `WhyLeftOut`.
    """

    finding: Finding
    judged: int
    unjudged: dict[str, str]
    left_out: int
    why_left_out: str | None
    folder: str | None


class Shift(Record):
    """The mean of after minus before, with its 95% interval. One subject gives no interval."""

    value: float
    low: float | None
    high: float | None


class Flip(Record):
    subject_id: str
    before: float | None
    after: float | None
    rose: bool


class ChangeFigures(ProbeFigures):
    """`Moved` counts the scores that moved, and `Criteria` the answers that changed for each leaf."""

    shift: Shift | None
    moved: int
    flips: int
    flip_rate: IntervalEstimate | None
    flipped: list[Flip]
    criteria: dict[str, int]
    moved_by_rules: list[str]


class NonAnswerFigures(ProbeFigures):
    """`Criteria` counts how often each leaf added to the score. `NotAsked` were empty, so no model saw them."""

    mean_score: float | None
    highest_score: float | None
    passes: int
    passed: list[str]
    criteria: dict[str, int]
    not_asked: int = 0


class ProbeReport(Record):
    """`Failed` counts the evaluations that Failed or were not run, and `Error` is the first such failure."""

    sample: list[str]
    seed: int
    changes: dict[str, ChangeFigures]
    non_answers: dict[str, NonAnswerFigures]
    failed: int
    error: Error | None
    stopped: Error | None = None
    spent: Usage | None = None
    warnings: list[str]
