"""Each subject's results in one run of a comparison."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from rubric_engine.stats.facts.columns import Flags, Floats, group_means
from rubric_engine.stats.facts.comparability import SubjectIndex
from rubric_engine.stats.facts.rubric import PassRules
from rubric_engine.stats.facts.run import RunFacts
from rubric_engine.stats.outcomes import FAILURES


@dataclass(frozen=True)
class SubjectResults:
    """One run's figures by subject. Each is a mean over the subject's judged evaluations, or NaN.

    `scores` may lie below zero, as may a group's, so that a penalty counts in full.
    `failed_gates` gives, for a subject and a gate, the share of its evaluations that fail it, where any do.
    `open_gates` marks the subjects with a verdict, no failed gate, and a gate that was not decided.
    """

    run: RunFacts
    index: SubjectIndex
    scores: Floats
    passes: Floats
    clears_gates: Floats
    failed_gates: dict[tuple[int, str], float]
    open_gates: Flags

    @classmethod
    def of(cls, run: RunFacts, index: SubjectIndex) -> "SubjectResults":
        places, judged = index.places(run), run.rows["is_judged"]
        failures = _gate_failures(run)
        clear = np.ones(len(run.rows), dtype=bool)
        clear[[row for row, _ in failures]] = False
        is_open = judged & clear & run.rows["has_open_gate"]
        rules, codes = run.pass_rules.values, run.rows["pass_rules"]

        def shares(flags: Flags, applies: Flags) -> Floats:
            return group_means(places, np.where(judged & applies, flags, np.nan), len(index))

        evaluations = index.counts(run, judged)
        times_failed = Counter((int(places[row]), key) for row, key in failures)
        return cls(
            run=run,
            index=index,
            scores=group_means(places, np.fmin(run.rows["score"], run.rows["in_full"]), len(index)),
            passes=shares(run.rows["passed"], np.array([each.give_a_pass_rate for each in rules])[codes]),
            clears_gates=shares(clear, np.array([bool(each.gates) for each in rules])[codes] & ~is_open),
            failed_gates={pair: times / int(evaluations[pair[0]]) for pair, times in times_failed.items()},
            open_gates=index.counts(run, is_open) > 0,
        )

    @property
    def rules(self) -> list[PassRules]:
        return self.run.pass_rules.used(self.run.rows["pass_rules"][self.run.rows["is_judged"]])

    @property
    def verdicts(self) -> Floats:
        """With no pass rate, a subject passes by clearing its gates."""
        return np.where(np.isnan(self.passes), self.clears_gates, self.passes)

    def criterion(self, key: str) -> Floats:
        answers = self.run.answers(key)
        is_scored = ~np.isnan(self.run.rows["score"][answers["row"]])
        answers = answers[is_scored]
        return group_means(self.index.places(self.run)[answers["row"]], answers["in_full"], len(self.index))

    def states(self) -> list[str]:
        """For each subject: `Scored`, `Missing`, or the status or outcome that left it with no score."""
        unscored = np.isnan(self.scores)
        states = ["Missing" if each else "Scored" for each in unscored.tolist()]
        places = self.index.places(self.run)
        for row in np.flatnonzero(unscored[places]):
            if states[places[row]] not in FAILURES:
                states[places[row]] = self.run.outcomes.values[self.run.rows["outcome"][row]]
        return states


def _gate_failures(run: RunFacts) -> list[tuple[int, str]]:
    """Each judged row with each gate that it fails."""
    failures = []
    for key in run.answered_keys:
        answers = run.answers(key)
        rows = answers["row"][answers["gate_failed"] & run.rows["is_judged"][answers["row"]]]
        failures += [(row, key) for row in rows.tolist()]
    return failures
