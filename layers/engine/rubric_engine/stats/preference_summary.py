"""Adding up a run of preferences, as they finish: who won how often, and what went wrong."""

from collections import Counter, defaultdict

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.preference import TIE, Preference
from rubric_engine.judging.prompt_run import Error, Usage
from rubric_engine.records import Record
from rubric_engine.rubrics.scoring import rounded
from rubric_engine.stats.incomplete import Causes
from rubric_engine.stats.outcomes import QuoteCount
from rubric_engine.stats.summary import Cause

_MOST_WARNINGS = 10
_MOST_COUNTED = 1_000


class SystemResults(Record):
    """`NoResult` counts its pairs that failed or are Incomplete."""

    name: str
    wins: int = 0
    losses: int = 0
    ties: int = 0
    no_result: int = 0


class PreferenceSummary(Record):
    """`Pairs` is the sum of `Wins`, `Ties`, `Incomplete` and `Failed`. `WithNoCall` needed no judge.

    `Consistency` is the share of the `JudgedInBothOrders` on which the orders agree. `FirstPositionRate` is the share
    of the orders with a winner in which it was shown first. `Systems` has the most wins first.
    """

    pairs: int
    wins: int
    ties: int
    incomplete: int
    failed: int
    with_no_call: int
    judged_in_both_orders: int
    consistency: float | None
    first_position_rate: float | None
    systems: list[SystemResults]
    causes: list[Cause]
    incomplete_causes: list[Cause]
    warnings: list[str]
    unreliable_judge: str | None
    fallbacks: dict[str, int]
    spent: Usage | None
    stopped: Error | None
    batch_id: str | None


class PreferenceTally:
    """Give `add` each evaluation, in any order, and then take the `summary`. It passes over any that is no pair."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._systems: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._consistent: Counter[bool | None] = Counter()
        self._first_won: Counter[bool] = Counter()
        self._causes, self._incomplete_causes = Causes(), Causes()
        self._warnings: Counter[str] = Counter()
        self._fallbacks: Counter[str] = Counter()
        self._quotes = QuoteCount()

    def add(self, position: int, evaluation: Evaluation) -> None:
        preference, error = evaluation.preference, evaluation.error
        if preference is None or evaluation.status not in ("Submitted", "Failed"):
            return
        if error:
            self._causes.add((error.code,), error.message, evaluation.subject_id, position)
        elif preference.winner is None:
            code = "Unread" if evaluation.unread else "Unanswered"
            self._incomplete_causes.add((code,), evaluation.rationale, evaluation.subject_id, position)
        else:
            self._counts["with_no_call"] += not preference.orders
        self._counts["failed" if evaluation.status == "Failed" else _kind_of(preference)] += 1
        for system in (preference.a.system, preference.b.system):
            results = {None: "no_result", TIE: "ties", system: "wins"}
            self._systems[system][results.get(preference.winner, "losses")] += 1
        self._consistent[preference.is_consistent] += 1
        self._first_won.update(preference.first_position_wins)
        self._fallbacks.update(evaluation.fallbacks.keys())
        self._quotes.add(evaluation)
        if len(self._warnings) < _MOST_COUNTED:
            self._warnings.update(each for each in evaluation.warnings if each != evaluation.rationale)

    def summary(
        self, spent: Usage | None = None, stopped: Error | None = None, batch_id: str | None = None
    ) -> PreferenceSummary:
        results = {kind: self._counts[kind] for kind in ("wins", "ties", "incomplete", "failed")}
        compared = self._consistent[True] + self._consistent[False]
        systems = (SystemResults(name=name, **counts) for name, counts in self._systems.items())
        return PreferenceSummary(
            pairs=sum(results.values()),
            **results,
            with_no_call=self._counts["with_no_call"],
            judged_in_both_orders=compared,
            consistency=_share(self._consistent[True], compared),
            first_position_rate=_share(self._first_won[True], self._first_won.total()),
            systems=sorted(systems, key=lambda each: (-each.wins, each.losses, each.name)),
            causes=self._causes.listed(),
            incomplete_causes=self._incomplete_causes.listed(),
            warnings=[warning for warning, _ in self._warnings.most_common(_MOST_WARNINGS)],
            unreliable_judge=self._quotes.verdict,
            fallbacks=dict(self._fallbacks),
            spent=spent,
            stopped=stopped,
            batch_id=batch_id,
        )


def _kind_of(preference: Preference) -> str:
    return {None: "incomplete", TIE: "ties"}.get(preference.winner, "wins")


def _share(count: int, total: int) -> float | None:
    return rounded(count / total) if total else None
