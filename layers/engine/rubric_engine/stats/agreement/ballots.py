"""Who chose what on each pair of answers, in a form that is the same whichever answer was A."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from rubric_engine.errors import InvalidInput
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.preference import TIE, Preference
from rubric_engine.judging.raters import RaterNames
from rubric_engine.judging.run_store import RunStore
from rubric_engine.stats.outcomes import QuoteCount, subject_name

Key = str | None
"""A leaf's, or None for the pair's overall result."""


class PairID(NamedTuple):
    """The systems are in order of name."""

    subject_id: str
    first: str
    second: str

    @classmethod
    def of(cls, subject_id: str, systems: Iterable[str]) -> Self:
        return cls(subject_id, *sorted(systems))

    @property
    def results(self) -> tuple[str, str, str]:
        return self.first, TIE, self.second


class Ballot(NamedTuple):
    """One rater's or judge's say on one pair. A winner is None where there is no result, which is never a tie.

    One from a run has its evaluation's `position`, and each system's subject hash. One from a table has a `reason`.
    """

    rater: str | None
    winners: Mapping[Key, str | None]
    position: int | None = None
    hashes: Mapping[str, str] | None = None
    reason: str | None = None


@dataclass
class Ballots:
    """All those of a run, or of a table of votes.

    `labels` has each subject's `Group` and question. `not_asked` are the pairs that were settled with no choice.
    """

    name: str
    is_human: bool
    run: RunStore | None = None
    pairs: dict[PairID, list[Ballot]] = field(default_factory=lambda: defaultdict(list))
    labels: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)
    scoring_hashes: dict[str, str] = field(default_factory=dict)
    not_asked: set[PairID] = field(default_factory=set)
    quotes: QuoteCount = field(default_factory=QuoteCount)
    retired: int = 0
    repeats: int = 0
    warnings: list[str] = field(default_factory=list)
    _raters: RaterNames = field(default_factory=RaterNames)

    @classmethod
    def of_run(cls, run: RunStore) -> Self:
        """Raises `InvalidInput` unless it holds preferences alone, all by people or all by a judge."""
        ballots, kinds = cls(run.location, is_human=False, run=run), set()
        for position, evaluation in enumerate(run.evaluations(with_evidence=False)):
            if evaluation.is_retired:
                ballots.retired += 1
            elif evaluation.preference:
                kinds.add(evaluation.evaluator_type == "Human")
                ballots._add_evaluation(evaluation, evaluation.preference, position)
            elif evaluation.outcome:
                raise InvalidInput(
                    f"{run.location}: holds scores, which cannot be set against choices between answers."
                )
        if len(kinds) > 1:
            raise InvalidInput(f"{run.location}: holds both a judge's preferences and people's. Give them apart.")
        run.require_unchanged()
        ballots.is_human = True in kinds
        return ballots

    def add(self, pair: PairID, ballot: Ballot) -> None:
        """Of a judge's or a named rater's ballots on one pair, the last that has a result counts."""
        cast = self.pairs[pair]
        if ballot.rater is not None:
            ballot = ballot._replace(rater=self._raters.spelling(ballot.rater))
            earlier = next((each for each in cast if each.rater == ballot.rater), None)
            if earlier:
                self.repeats += 1
                if ballot.winners[None] is None and earlier.winners[None] is not None:
                    return
                cast.remove(earlier)
        cast.append(ballot)

    def votes(self, pair: PairID, key: Key) -> Counter[str]:
        return Counter(winner for each in self.pairs.get(pair, ()) if (winner := each.winners.get(key)))

    def majority(self, pair: PairID, key: Key) -> str | None:
        """The result that has more than half of the votes, if one has."""
        votes = self.votes(pair, key)
        return next((winner for winner, count in votes.items() if 2 * count > votes.total()), None)

    def _add_evaluation(self, evaluation: Evaluation, preference: Preference, position: int) -> None:
        """A rule gives a judge and a person the same result, so its leaves say nothing of their agreement."""
        hashes = {each.system: each.subject_hash for each in (preference.a, preference.b)}
        pair, is_human = PairID.of(subject_name(evaluation), hashes), evaluation.evaluator_type == "Human"
        self.labels.setdefault(pair.subject_id, (evaluation.group, preference.question))
        self.quotes.add(evaluation)
        if evaluation.rubric:
            self.scoring_hashes[pair.subject_id] = evaluation.rubric.scoring_hash
        if not is_human and not preference.orders and preference.decided_by not in ("Judge", None):
            self.not_asked.add(pair)
            return
        winners: dict[Key, str | None] = {None: preference.own_choice if evaluation.status == "Submitted" else None}
        winners |= {each.key: each.winner for each in preference.criteria if each.decided_by != "Rule"}
        self.add(pair, Ballot(evaluation.rater if is_human else "The judge", winners, position, hashes))
