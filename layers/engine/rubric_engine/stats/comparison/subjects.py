"""Each subject's results in two runs, with both held to one pass threshold and one set of gates."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from rubric_engine.rubrics.scoring import below
from rubric_engine.stats.facts.columns import Codes, Flags, Floats, Integers, group_means
from rubric_engine.stats.facts.comparability import SubjectIndex
from rubric_engine.stats.facts.rubric import PassRules
from rubric_engine.stats.facts.run import RunFacts
from rubric_engine.stats.outcomes import FAILURES


class SharedPassRules:
    """Each subject's pass rules: the base's, and the new run's where the base has no threshold or no such gate.

    Otherwise a change could pass by lowering the threshold or removing a gate, and fail by raising them.
    """

    def __init__(self, base: RunFacts, new: RunFacts, index: SubjectIndex) -> None:
        self.rules: Codes[PassRules] = Codes()
        sides = np.column_stack([_first_rules(run, index) for run in (base, new)])
        combinations, places = np.unique(sides, axis=0, return_inverse=True)
        codes = [self.rules.code(_rules(base, old).filled_from(_rules(new, now))) for old, now in combinations]
        self.codes: Integers = np.array(codes)[places.ravel()]
        self.has_threshold: Flags = np.array([each.threshold is not None for each in self.rules.values])[self.codes]
        self.has_gates: Flags = np.array([bool(each.gates) for each in self.rules.values])[self.codes]

    @property
    def gate_keys(self) -> set[str]:
        return {key for rules in self.rules.values for key, _ in rules.gates}


def _first_rules(run: RunFacts, index: SubjectIndex) -> Integers:
    """For each subject, the code of the rules of its first judged evaluation, or -1."""
    judged = run.rows["is_judged"]
    subjects, first = np.unique(index.places(run)[judged], return_index=True)
    codes = np.full(len(index), -1)
    codes[subjects] = run.rows["pass_rules"][judged][first]
    return codes


def _rules(run: RunFacts, code: int) -> PassRules:
    return PassRules() if code < 0 else run.pass_rules.values[code]


@dataclass(frozen=True)
class SubjectResults:
    """One run's figures by subject. Each is a mean over the subject's judged evaluations, or NaN.

    `scores` may lie below zero, so that a penalty counts in full.
    `failed_gates` gives, for a subject and a gate, the share of its evaluations that fail it, where any do.
    `open_gates` marks the subjects with a verdict, no failed gate, and a gate that was not decided.
    `rejudged` marks the subjects whose own pass rules were not the shared ones.
    """

    run: RunFacts
    index: SubjectIndex
    scores: Floats
    passes: Floats
    clears_gates: Floats
    failed_gates: dict[tuple[int, str], float]
    open_gates: Flags
    rejudged: Flags

    @classmethod
    def of(cls, run: RunFacts, index: SubjectIndex, shared: SharedPassRules) -> "SubjectResults":
        places, judged = index.places(run), run.rows["is_judged"]
        own_codes = np.array([shared.rules.code(each) for each in run.pass_rules.values])
        differs = judged & (own_codes[run.rows["pass_rules"]] != shared.codes[places])
        other_rules = {int(row): shared.rules.values[shared.codes[places[row]]] for row in np.flatnonzero(differs)}

        failures = _gate_failures(run, other_rules)
        clear = np.ones(len(run.rows), dtype=bool)
        clear[[row for row, _ in failures]] = False
        passed = run.rows["passed"].copy()
        for row, rules in other_rules.items():
            passed[row] = clear[row] and _reaches(run, row, rules.threshold)

        is_open = judged & clear & run.rows["has_open_gate"]

        def shares(flags: Flags, applies: Flags) -> Floats:
            return group_means(places, np.where(judged & applies, flags, np.nan), len(index))

        evaluations = index.counts(run, judged)
        times_failed = Counter((int(places[row]), key) for row, key in failures)
        return cls(
            run=run,
            index=index,
            scores=group_means(places, np.fmin(run.rows["score"], run.rows["unfloored"]), len(index)),
            passes=shares(passed, shared.has_threshold[places]),
            clears_gates=shares(clear, shared.has_gates[places] & ~is_open),
            failed_gates={pair: times / int(evaluations[pair[0]]) for pair, times in times_failed.items()},
            open_gates=index.counts(run, is_open) > 0,
            rejudged=index.counts(run, differs) > 0,
        )

    @property
    def verdicts(self) -> Floats:
        """With no threshold, a subject passes by clearing its gates."""
        return np.where(np.isnan(self.passes), self.clears_gates, self.passes)

    def criterion(self, key: str) -> Floats:
        answers = self.run.answers(key)
        is_scored = ~np.isnan(self.run.rows["score"][answers["row"]])
        answers = answers[is_scored]
        return group_means(self.index.places(self.run)[answers["row"]], answers["score"], len(self.index))

    def states(self) -> list[str]:
        """For each subject: `Scored`, `Missing`, or the status or outcome that left it with no score."""
        unscored = np.isnan(self.scores)
        states = ["Missing" if each else "Scored" for each in unscored.tolist()]
        places = self.index.places(self.run)
        for row in np.flatnonzero(unscored[places]):
            if states[places[row]] not in FAILURES:
                states[places[row]] = self.run.outcomes.values[self.run.rows["outcome"][row]]
        return states


def _gate_failures(run: RunFacts, other_rules: dict[int, PassRules]) -> list[tuple[int, str]]:
    """Each judged row with each gate that it fails: as recorded, unless the row is held to other rules."""
    gates = {rules: dict(rules.gates) for rules in other_rules.values()}
    gated_keys = {key for each in gates.values() for key in each}
    failures = []
    for key in run.answered_keys:
        answers = run.answers(key)
        answers = answers[run.rows["is_judged"][answers["row"]]]
        failures += [(row, key) for row in answers["row"][answers["gate_failed"]].tolist() if row not in other_rules]
        if key not in gated_keys:
            continue
        is_leaf = key in run.keys and run.keys[key].is_leaf
        for row, score, not_applicable, failed in answers[["row", "score", "not_applicable", "gate_failed"]].tolist():
            gate = gates[other_rules[row]].get(key) if row in other_rules else None
            if gate is None:
                continue
            is_unanswered = failed or (is_leaf and not not_applicable)
            fails = is_unanswered if np.isnan(score) else below(score, gate)
            if fails:
                failures.append((row, key))
    return failures


def _reaches(run: RunFacts, row: int, threshold: float | None) -> bool:
    if threshold is None or run.outcomes.values[run.rows["outcome"][row]] == "NotApplicableFailure":
        return False
    score = float(run.rows["score"][row])
    return not (np.isnan(score) or run.rows["has_open_gate"][row] or below(score, threshold))
