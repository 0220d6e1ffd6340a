"""The preference: which of two systems' answers to one subject is better, and why.

Every `Winner` here is a system's name, `Tie`, or null where there is no result. A failure is never a tie.
"""

from typing import Literal

from pydantic import Field

from rubric_engine.records import Record, is_empty, is_none
from rubric_engine.rubrics.results import Evidence

TIE = "Tie"

DecidedBy = Literal["Judge", "Rule", "Gate", "Empty", "Identical"]
"""`Gate`: an answer failed one. `Empty`: an answer is empty. `Identical`: the judge would see the same answer twice."""


class ComparedAnswer(Record):
    """`SubjectHash` finds it among the run's subjects. `Length` counts the characters that the system wrote."""

    system: str
    subject_hash: str
    length: int
    failed_gates: list[str] = Field(default=[], exclude_if=is_empty)


class AnswerEvidence(Evidence):
    """A span of the answer of `System`. One from a `Context` that both answers share has no `System`."""

    system: str | None = Field(default=None, exclude_if=is_none)


class OrderChoice(Record):
    """What the judge chose on one criterion, when the answer of `First` was shown first.

    The rationale calls that answer A, and the other B. `SampleWinners` has each choice of several samples.
    """

    first: str
    winner: str | None
    rationale: str | None = None
    evidence: list[AnswerEvidence] = []
    sample_winners: list[str | None] = Field(default=[], exclude_if=is_empty)


class CriterionPreference(Record):
    """One leaf. `Winner` did better on it, which on a penalty means less of the fault.

    `Weight` is its share of the margin: never negative, and 0 for an advisory leaf. `Orders` is empty unless the judge
    was asked, and `Rationale` explains any result that is not simply theirs.
    """

    key: str
    weight: float
    winner: str | None
    decided_by: DecidedBy
    rationale: str | None = Field(default=None, exclude_if=is_none)
    orders: list[OrderChoice] = []


class OrderResult(Record):
    """The overall result by the judge's choices in one order. Leaves with a rule play no part."""

    first: str
    winner: str | None
    margin: float | None


class Preference(Record):
    """`Margin` runs from 1, where `A` won every criterion, to -1, where `B` did, or where `A` lost outright.

    `A` and `B` say nothing of the order in which they were shown.
    `Orders` has both orders if the judge was asked, and is otherwise empty. `Question` hashes what was asked: with
    the evaluation's `SubjectID` and `Group`, `subjects.labels.keys_from` makes the pair's group of it.
    `WinnerWithoutRules` is the result by the judge's or the rater's choices alone.
    """

    a: ComparedAnswer
    b: ComparedAnswer
    question: str | None = None
    winner: str | None = None
    margin: float | None = None
    decided_by: DecidedBy | None = None
    winner_without_rules: str | None = None
    orders: list[OrderResult] = []
    criteria: list[CriterionPreference] = []

    @property
    def own_choice(self) -> str | None:
        """What the judge or the rater decided. `Winner` can stand for it only if no rule had a part in it."""
        has_rules = self.decided_by != "Judge" or any(each.decided_by == "Rule" for each in self.criteria)
        return self.winner_without_rules or (None if has_rules else self.winner)

    @property
    def is_consistent(self) -> bool | None:
        """Whether both orders had one result. None unless the judge gave a result in both."""
        winners = [order.winner for order in self.orders]
        return len(set(winners)) == 1 if winners and None not in winners else None

    @property
    def first_position_wins(self) -> list[bool]:
        """For each order that chose a system, whether it chose the one that was shown first."""
        return [order.winner == order.first for order in self.orders if order.winner not in (None, TIE)]
