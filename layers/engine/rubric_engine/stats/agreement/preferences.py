"""Agreement on which of two answers is better: a judge against people's majority, and people among themselves."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from rubric_engine.errors import InvalidInput
from rubric_engine.judging.preference import TIE
from rubric_engine.records import Record
from rubric_engine.rubrics.scoring import rounded
from rubric_engine.stats.agreement.ballots import Ballots, Key, PairID
from rubric_engine.stats.agreement.figures import (
    FEWEST_GROUPS,
    KappaInterval,
    Mean,
    Verdict,
    bootstrapped_kappa,
    verdict_on_judge,
    verdict_on_raters,
)
from rubric_engine.stats.facts.columns import Floats, Integers
from rubric_engine.stats.intervals import IntervalEstimate, grouped_rate_estimate
from rubric_engine.subjects.labels import keys_from
from rubric_engine.texts import first_few, plural

MOST_DISAGREEMENTS = 500

_MOST_RATERS_PAIRED = 10
_MANY_SPLIT = 0.2
_NOISE = 1e-9
_A_TIE = 1
_ONE_HOT = np.eye(3)


class Kappa(Record):
    """Unweighted, on three results: one system, a tie, or the other. Chance never depends on their names."""

    value: float
    low: float | None = None
    high: float | None = None


class JudgeAccuracy(Record):
    """On the `Pairs` that have both the judge's result and a majority of people. They form `Groups` of related ones.

    `WithoutTies` leaves out those on which either side gave a tie. A judge that reads nothing, and always gives
    people's commonest result, has `ConstantAccuracy` and a kappa of 0. The results are the system that people rank
    higher, a tie, and the other system.
    """

    pairs: int
    groups: int
    accuracy: IntervalEstimate
    pairs_without_ties: int
    accuracy_without_ties: IntervalEstimate | None
    kappa: Kappa | None
    constant_accuracy: IntervalEstimate
    judge_ties: int
    people_ties: int


class RaterPair(Record):
    raters: tuple[str, str]
    pairs: int
    kappa: float | None


class AmongPeople(Record):
    """On the `Pairs` that have two votes or more: how often one person's choice is another's, and Fleiss's kappa."""

    pairs: int
    groups: int
    agreement: IntervalEstimate
    kappa: Kappa | None
    rater_pairs: list[RaterPair]


class ChoiceFigures(Record):
    """Of the pairs that people were asked, `JudgeFailed` have no result from the judge and `NoMajority` split them.

    `Blank` counts the votes with no result. None of these is taken for a tie.
    """

    verdict: Verdict
    judge: JudgeAccuracy | None
    people: AmongPeople | None
    judge_failed: int
    no_majority: int
    blank: int


class ChoiceDifference(Record):
    """The overall result has no `Key`. `People` is their majority, and `Votes` counts each of their choices."""

    key: str | None
    judge: str | None
    people: str | None
    votes: dict[str, int]


class PairDisagreement(Record):
    subject_id: str
    systems: tuple[str, str]
    differences: list[ChoiceDifference]


class PreferenceAgreement(Record):
    """`Judge` and `People` name the sources. `Pairs` counts those that are measured, and `Disagreements` has the worst.

    Of people's other pairs, `NotJudged` are not in the judge's run, `NotAsked` were settled with no call, and
    `OtherAnswers` have other texts there.
    """

    unreliable_judge: str | None
    judge: str | None
    people: str
    raters: list[str]
    pairs: int
    overall: ChoiceFigures
    criteria: dict[str, ChoiceFigures]
    disagreements: list[PairDisagreement]
    disagreement_count: int
    not_judged: int
    not_asked: int
    other_answers: int
    retired: int
    warnings: list[str]


def preference_agreement(people: Ballots, judge: Ballots | None = None) -> PreferenceAgreement:
    """Raises `InvalidInput` if the two share no pair, or their rubrics score differently."""
    if not people.pairs:
        raise InvalidInput(f"{people.name}: holds no choice between two answers.")
    causes = {pair: _why_left_out(pair, people, judge) if judge else None for pair in sorted(people.pairs)}
    pairs, left_out = [pair for pair in causes if not causes[pair]], Counter(causes.values())
    if judge and not pairs:
        raise _nothing_shared(people, judge, left_out)
    groups = _groups(pairs, people, judge)
    keys = dict.fromkeys(key for pair in pairs for each in people.pairs[pair] for key in each.winners if key)
    overall = _figures(None, groups, people, judge)
    disagreements = sorted(_disagreements(pairs, [None, *keys], people, judge), key=_seriousness, reverse=True)
    found = PreferenceAgreement(
        unreliable_judge=(judge or people).quotes.verdict or people.quotes.verdict,
        judge=judge.name if judge else None,
        people=people.name,
        raters=sorted({each.rater for pair in pairs for each in people.pairs[pair] if each.rater}),
        pairs=len(pairs),
        overall=overall,
        criteria={key: _figures(key, groups, people, judge) for key in keys},
        disagreements=disagreements[:MOST_DISAGREEMENTS],
        disagreement_count=len(disagreements),
        not_judged=left_out["not_judged"],
        not_asked=left_out["not_asked"],
        other_answers=left_out["other_answers"],
        retired=people.retired + (judge.retired if judge else 0),
        warnings=[],
    )
    return found.replace(warnings=list(_warnings(found, people, judge)))


def _why_left_out(pair: PairID, people: Ballots, judge: Ballots) -> str | None:
    if pair not in judge.pairs:
        return "not_asked" if pair in judge.not_asked else "not_judged"
    if len({each.scoring_hashes.get(pair.subject_id) for each in (people, judge)} - {None}) > 1:
        raise InvalidInput(
            f"{judge.name} and {people.name} have rubrics that score differently, so a win does not mean the same in "
            "both. Score people's choices again with the judge's rubric."
        )
    hashes = [each.hashes for side in (people, judge) for each in side.pairs[pair] if each.hashes]
    return "other_answers" if any(each != hashes[0] for each in hashes) else None


def _nothing_shared(people: Ballots, judge: Ballots, left_out: Counter[str | None]) -> InvalidInput:
    def example(side: Ballots) -> str:
        pair = next(iter([*side.pairs, *side.not_asked]), None)
        return f"{pair.first!r} and {pair.second!r} on {pair.subject_id!r}" if pair else "none"

    cause = f"The first pairs are {example(judge)}, and {example(people)}. Check that the IDs and names line up."
    if left_out["other_answers"]:
        cause = "People saw other texts, or other tags, than the judge. Give both the same files and column options."
    elif left_out["not_asked"]:
        cause = "Those that both have were settled with no call to the judge."
    return InvalidInput(f"{judge.name} and {people.name} have no pair to measure. {cause}")


def _groups(pairs: Sequence[PairID], people: Ballots, judge: Ballots | None) -> dict[PairID, int]:
    """Either side may be the one that knows a subject's `Group` or question."""
    labels = {}
    for subject_id in dict.fromkeys(pair.subject_id for pair in pairs):
        known = (side.labels.get(subject_id, (None, None)) for side in (judge or people, people))
        group, question = (own or other for own, other in zip(*known, strict=True))
        labels[subject_id] = (subject_id, group, question)
    numbers = dict(zip(labels, np.unique(keys_from(labels.values()), return_inverse=True)[1].tolist(), strict=True))
    return {pair: numbers[pair.subject_id] for pair in pairs}


def _figures(key: Key, groups: Mapping[PairID, int], people: Ballots, judge: Ballots | None) -> ChoiceFigures:
    asked = [pair for pair in groups if any(key in each.winners for each in people.pairs[pair])]
    voted = {pair: people.majority(pair, key) for pair in asked if people.votes(pair, key)}
    judged = {pair: judge.majority(pair, key) for pair in asked} if judge else {}
    leads = _leads({pair: winner for pair, winner in voted.items() if winner})
    rows = []
    for pair, lead in leads.items():
        if by_judge := judged.get(pair):
            results = pair.results[:: lead or 1]
            rows.append((results.index(by_judge), results.index(voted[pair]), lead, groups[pair]))
    among = _among_people(key, {pair: groups[pair] for pair in voted}, people)
    accuracy, verdict = _accuracy(*np.array(rows).T) if rows else (None, None)
    if among and not judge:
        verdict = verdict_on_raters(among.groups, among.kappa.value if among.kappa else None)
    return ChoiceFigures(
        verdict=verdict or "TooFew",
        judge=accuracy,
        people=among,
        judge_failed=list(judged.values()).count(None),
        no_majority=list(voted.values()).count(None),
        blank=sum(each.winners.get(key, TIE) is None for pair in asked for each in people.pairs[pair]),
    )


def _leads(winners: Mapping[PairID, str]) -> dict[PairID, int]:
    """1 where these results rank the pair's first system higher, -1 for its second, and 0 if they are level.

    The ratings are a least-squares fit, which allows for who met whom and exists even if a system never lost.
    """
    if not winners:
        return {}
    systems, places = np.unique([pair[1:] for pair in winners], return_inverse=True)
    first, second = places.reshape(-1, 2).T
    margins = [1 - pair.results.index(winner) for pair, winner in winners.items()]
    met = np.zeros((len(systems), len(systems)))
    np.add.at(met, (first, second), 1)
    met += met.T
    totals = np.bincount(first, margins, len(systems)) - np.bincount(second, margins, len(systems))
    ratings = np.linalg.lstsq(np.diag(met.sum(axis=1)) - met, totals, rcond=_NOISE)[0]
    gaps = ratings[first] - ratings[second]
    return dict(zip(winners, (np.sign(gaps) * (abs(gaps) > _NOISE)).astype(int).tolist(), strict=True))


def _either_way(shares: Floats, is_unordered: NDArray[np.bool_] | bool) -> Floats:
    """Where only their names put two systems in order, a win counts half for each."""
    return np.where(np.reshape(is_unordered, (-1, 1)), (shares + shares[:, ::-1]) / 2, shares)


def _accuracy(judge: Integers, people: Integers, leads: Integers, groups: Integers) -> tuple[JudgeAccuracy, Verdict]:
    is_right, is_decisive, is_level = judge == people, (judge != _A_TIE) & (people != _A_TIE), leads == 0
    shares = _either_way(_ONE_HOT[people], is_level)
    kappa = _kappa(_ONE_HOT[judge], _ONE_HOT[people], groups, is_level)
    found = JudgeAccuracy(
        pairs=len(judge),
        groups=len(np.unique(groups)),
        accuracy=_rate(is_right * 1.0, groups),
        pairs_without_ties=int(is_decisive.sum()),
        accuracy_without_ties=_rate(is_right[is_decisive] * 1.0, groups[is_decisive]) if is_decisive.any() else None,
        kappa=kappa,
        constant_accuracy=_rate(shares[:, shares.sum(axis=0).argmax()], groups),
        judge_ties=int((judge == _A_TIE).sum()),
        people_ties=int((people == _A_TIE).sum()),
    )
    interval = None
    if kappa and kappa.low is not None and kappa.high is not None:
        interval = KappaInterval(low=kappa.low, high=kappa.high)
    errors = 1 - found.accuracy.value, 1 - found.constant_accuracy.value
    given = np.flatnonzero(_either_way(_ONE_HOT[judge], is_level).any(axis=0))
    return found, verdict_on_judge(found.groups, kappa.value if kappa else None, interval, given, *errors)


def _among_people(key: Key, groups: Mapping[PairID, int], people: Ballots) -> AmongPeople | None:
    """Each vote is set against the other votes on its pair."""
    counted = {pair: votes for pair in groups if (votes := people.votes(pair, key)).total() > 1}
    if not counted:
        return None
    counts = np.array([[votes[result] for result in pair.results] for pair, votes in counted.items()])
    units = np.repeat(np.arange(len(counts)), counts.sum(axis=1))
    own = _ONE_HOT[np.repeat(np.tile(np.arange(3), len(counts)), counts.ravel())]
    others = (counts[units] - own) / (counts.sum(axis=1)[units, None] - 1)
    of_votes = np.array([groups[pair] for pair in counted])[units]
    return AmongPeople(
        pairs=len(counts),
        groups=len(np.unique(of_votes)),
        agreement=_rate((own * others).sum(axis=1), of_votes, len(counts)),
        kappa=_kappa(own, others, of_votes),
        rater_pairs=list(_rater_pairs(key, list(counted), people)),
    )


def _rater_pairs(key: Key, pairs: Sequence[PairID], people: Ballots) -> Iterator[RaterPair]:
    """Cohen's kappa for each two of the busiest raters."""
    chosen: dict[str, dict[PairID, int]] = defaultdict(dict)
    for pair in pairs:
        for each in people.pairs[pair]:
            if each.rater and (winner := each.winners.get(key)):
                chosen[each.rater][pair] = pair.results.index(winner)
    busiest = sorted(chosen, key=lambda rater: (-len(chosen[rater]), rater))[:_MOST_RATERS_PAIRED]
    for one, other in combinations(sorted(busiest), 2):
        if shared := [pair for pair in chosen[one] if pair in chosen[other]]:
            first, second = (_ONE_HOT[[chosen[rater][pair] for pair in shared]] for rater in (one, other))
            kappa = _kappa(first, second)
            yield RaterPair(raters=(one, other), pairs=len(shared), kappa=kappa.value if kappa else None)


def _rate(hits: Floats, groups: Integers, pairs: int | None = None) -> IntervalEstimate:
    return grouped_rate_estimate(hits.tolist(), groups.tolist(), pairs or len(hits))


def _kappa(
    first: Floats, second: Floats, groups: Integers | None = None, is_unordered: NDArray[np.bool_] | bool = True
) -> Kappa | None:
    """Each row holds the shares of the three results. There is no kappa if chance alone would always agree."""
    gaps = 1 - (first * second).sum(axis=1)
    first, second = (_either_way(each, is_unordered) for each in (first, second))
    by_chance = 1 - first.mean(axis=0) @ second.mean(axis=0)
    if not rounded(float(by_chance)):
        return None
    kappa = Kappa(value=rounded(float(1 - gaps.mean() / by_chance)))
    if groups is None or len(np.unique(groups)) < FEWEST_GROUPS:
        return kappa

    def in_each_draw(mean: Mean) -> Floats:
        alike: Floats = np.sum([mean(one) * mean(other) for one, other in zip(first.T, second.T, strict=True)], axis=0)
        return 1 - alike

    return kappa.replace(**dict(bootstrapped_kappa(gaps, in_each_draw, groups)))


def _disagreements(
    pairs: Sequence[PairID], keys: Sequence[Key], people: Ballots, judge: Ballots | None
) -> Iterator[PairDisagreement]:
    """Where the judge differs from people's majority or, with no judge, where people differ."""
    for pair in pairs:
        differences = []
        for key in keys:
            votes, majority = people.votes(pair, key), people.majority(pair, key)
            by_judge = judge.majority(pair, key) if judge else None
            if (by_judge and majority and by_judge != majority) if judge else len(votes) > 1:
                ordered = dict(votes.most_common())
                differences.append(ChoiceDifference(key=key, judge=by_judge, people=majority, votes=ordered))
        if differences:
            yield PairDisagreement(subject_id=pair.subject_id, systems=pair[1:], differences=differences)


def _seriousness(disagreement: PairDisagreement) -> tuple[bool, bool, int, int]:
    """The overall result matters most, then opposite winners, then how few votes took the judge's side."""
    first = disagreement.differences[0]
    is_opposite = TIE not in ((first.judge, first.people) if first.judge else first.votes)
    lead = first.votes.get(first.people or "", 0) - first.votes.get(first.judge or "", 0)
    return first.key is None, is_opposite, lead if first.judge else -lead, len(disagreement.differences)


def _warnings(found: PreferenceAgreement, people: Ballots, judge: Ballots | None) -> Iterator[str]:
    for side in filter(None, (judge, people)):
        yield from side.warnings
        if side.repeats:
            yield f"{side.name} has {plural(side.repeats, 'repeat')} of a rater's choice on a pair. The last counts."
    if judge is None:
        if found.overall.people is None:
            yield "No pair has two votes. To check a judge, name its run and people's choices."
        return
    if judge.is_human == people.is_human:
        yield f"The two are of one kind, so {people.name} takes the place of people."
    if failed := found.overall.judge_failed:
        yield f"The judge gave no result on {failed:,} of {plural(found.pairs, 'pair')}. The figures leave them out."
    elif keys := [key for key, each in found.criteria.items() if each.judge_failed]:
        yield f"On some pairs the judge gave no result for {first_few(keys, repr)}. The figures leave those out."
    if found.not_judged:
        yield f"The judge's run lacks {plural(found.not_judged, 'pair')} on which people chose."
    if found.other_answers:
        yield f"Left out {plural(found.other_answers, 'pair')} on which people saw other answers than the judge."
    if (split := found.overall.no_majority) > found.pairs * _MANY_SPLIT:
        yield f"People have no majority on {split:,} of {plural(found.pairs, 'pair')}, so only the clearer ones count."
