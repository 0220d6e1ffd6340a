"""A leaderboard from several scored runs, on the subjects that all of them scored."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from rubric_engine.errors import InvalidInput
from rubric_engine.rubrics.scoring import PLACES
from rubric_engine.stats.facts.columns import Flags, Floats, Integers, group_means
from rubric_engine.stats.facts.comparability import (
    SubjectIndex,
    judge_changes,
    mixed_judges,
    pooled_keys,
    require_comparable,
    subjects_that_vary,
)
from rubric_engine.stats.facts.run import RunFacts
from rubric_engine.stats.intervals import mean_estimate
from rubric_engine.stats.paired_change import are_enough, farthest_total, typical_size
from rubric_engine.stats.ranking.leaderboard import (
    MOST_CRITERIA,
    Bounds,
    CriterionLeader,
    Ranking,
    Ratings,
    best_of,
    critical_value,
    leader_on,
    standings,
    too_many_criteria,
)
from rubric_engine.texts import first_few, plural


def mean_ratings(scores: Floats, groups: Integers) -> Ratings:
    """`scores` has a row for each system and a column for each subject, with no gap."""
    estimates = [mean_estimate(row, groups.tolist()) for row in scores.tolist()]
    bounds: list[Bounds] = [(None, None) if e.low is None or e.high is None else (e.low, e.high) for e in estimates]
    return Ratings(scores.mean(axis=1), bounds, clear_leads(scores, groups))


def clear_leads(scores: Floats, groups: Integers) -> Flags:
    """A paired t-test on whole groups, for each two systems.

    As in `compare`, it allows for one more group that went the other way as far as any has moved. Otherwise three equal
    gains would be a certain gain.
    """
    is_ahead = np.zeros((len(scores), len(scores)), dtype=bool)
    if not are_enough(groups):
        return is_ahead
    _, places, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    totals = np.array([np.bincount(places, row) for row in scores])
    all_sizes = np.append(sizes, typical_size(sizes))
    effective = all_sizes.sum() ** 2 / (all_sizes**2).sum()
    errors = critical_value(effective - 1, len(scores)) * np.sqrt(effective / (effective - 1))
    for ahead, behind in combinations(np.argsort(-totals.sum(axis=1)), 2):
        gains = np.round(totals[ahead] - totals[behind], PLACES)
        gains = np.append(gains, -farthest_total(gains, sizes))
        residuals = gains - all_sizes * gains.sum() / all_sizes.sum()
        is_ahead[ahead, behind] = gains.sum() > errors * np.linalg.norm(residuals)
    return is_ahead


class ScoredRuns:
    """`scores` has a row for each run and a column for each subject of `index`. `shared` marks those with no gap.

    A score may lie below zero, so that a penalty counts in full. A subject that was scored often has its mean.
    """

    def __init__(self, runs: Mapping[str, RunFacts]) -> None:
        self.names, self._runs = list(runs), list(runs.values())
        self.index = SubjectIndex(self._runs)
        require_comparable(self._runs, self.index)
        self.scores = np.array(
            [self._by_subject(run, np.fmin(run.rows["score"], run.rows["unfloored"])) for run in self._runs]
        )
        self.shared: Flags = ~np.isnan(self.scores).any(axis=0)
        if not self.shared.any():
            raise InvalidInput(f"No subject has a score in every run. {' '.join(self._gaps())}")

    def ranking(self) -> Ranking:
        scores, groups = np.round(self.scores[:, self.shared], PLACES), self.index.groups[self.shared]
        wins = np.array([(row > scores).sum(axis=1) for row in scores])
        ties = (scores.shape[1] - wins - wins.T) * (1 - np.eye(len(scores), dtype=int))
        systems, matchups = standings(self.names, mean_ratings(scores, groups), wins, ties)
        unscored = dict(zip(self.names, np.isnan(self.scores).sum(axis=1).tolist(), strict=True))
        gated = dict(zip(self.names, map(self._gate_failures, self._runs), strict=True))
        keys = [key for key, facts in self._runs[0].keys.items() if facts.is_leaf]
        judges = list(dict.fromkeys(self._judge_warnings()))
        return Ranking(
            source="Scores",
            best=None if judges else best_of(systems),
            systems=[each.replace(left_out=unscored[each.name], gate_failures=gated[each.name]) for each in systems],
            pairs=len(matchups) * len(groups),
            subjects=len(groups),
            groups=len(np.unique(groups)),
            left_out=int((~self.shared).sum()),
            matchups=matchups,
            criteria=[self._leader(key) for key in keys[:MOST_CRITERIA]],
            length_not_controlled="Length is controlled for only in preferences and votes.",
            judges_differ=bool(judges),
            warnings=[*judges, *self._subject_warnings(groups), *too_many_criteria(len(keys))],
        )

    def _by_subject(self, run: RunFacts, values: Floats, rows: Integers | slice = slice(None)) -> Floats:
        return group_means(self.index.places(run)[rows], values, len(self.index))

    def _gate_failures(self, run: RunFacts) -> int | None:
        """Among all its subjects, since one that failed a gate may have no score. None if there is no gate."""
        if not any(rules.gates for rules in run.pass_rules.values):
            return None
        failed = np.array([each == "GateFailed" for each in run.outcomes.values])[run.rows["outcome"]]
        return int((self.index.counts(run, failed) > 0).sum())

    def _leader(self, key: str) -> CriterionLeader:
        def of(run: RunFacts) -> Floats:
            answers = run.answers(key)
            answers = answers[~np.isnan(run.rows["score"][answers["row"]])]
            return self._by_subject(run, answers["score"], answers["row"])

        scores = np.array([of(run) for run in self._runs])
        if self._runs[0].keys[key].is_penalty:
            scores = 1 - scores
        known = ~np.isnan(scores).any(axis=0)
        if not known.any():
            return leader_on(key, self.names, None)
        scores = scores[:, known]
        return leader_on(
            key, self.names, Ratings(scores.mean(axis=1), [], clear_leads(scores, self.index.groups[known]))
        )

    def _judge_warnings(self) -> Iterator[str]:
        """With any of these, a lead may come from the judge and not from the system."""
        for run in self._runs:
            yield from (*judge_changes(self._runs[0], run), *mixed_judges(run))
        for column, what in [("wording", "wording"), ("omissions", "what the judge may leave out")]:
            if len(differing := subjects_that_vary(column, self._runs, self.index, self.shared)):
                yield f"The judge changed: the rubrics of {self.index.some(differing)} differ in {what}."
        first = self._runs[0].keys
        keys = {
            key
            for run in self._runs
            for key in first.keys() & run.keys
            if first[key].examples != run.keys[key].examples
        }
        if keys:
            yield f"The judge changed: the rubrics differ in the Examples of {first_few(sorted(keys))}."

    def _subject_warnings(self, groups: Integers) -> Iterator[str]:
        if not self.shared.all():
            left_out = f"{int((~self.shared).sum()):,} of {plural(len(self.index), 'subject')}"
            yield f"Left out for every system, because some run has no score: {left_out}. {' '.join(self._gaps())}"
        if not are_enough(groups):
            count = plural(len(np.unique(groups)), "group")
            yield (
                f"Subjects with one Group or Input count once, and these form {count}. "
                "That is too few, or they are too unequal in size, to show a lead however large it is."
            )
        for column, field in [("input", "Input"), ("reference", "Reference")]:
            if len(differing := subjects_that_vary(column, self._runs, self.index, self.shared)):
                yield f"The {field} differs for {self.index.some(differing)}, so one id may stand for different tasks."
        for name, run in zip(self.names, self._runs, strict=True):
            yield from run.warnings
            if len(repeated := np.flatnonzero(self.index.counts(run) > 1)):
                yield f"{name} has several evaluations of {self.index.some(repeated)}. Each counts once, at their mean."
        yield from pooled_keys(self._runs[0])

    def _gaps(self) -> Iterator[str]:
        """For each run that lacks some score, how many and why."""
        for name, run, scores in zip(self.names, self._runs, self.scores, strict=True):
            if not len(lacking := np.flatnonzero(np.isnan(scores))):
                continue
            outcomes = dict(zip(self.index.places(run).tolist(), run.rows["outcome"].tolist(), strict=True))
            causes = Counter(run.outcomes.values[outcomes[each]] if each in outcomes else "missing" for each in lacking)
            why = ", ".join(f"{count:,} {cause}" for cause, count in causes.most_common())
            yield f"{name} has none for {self.index.some(lacking)}: {why}."
