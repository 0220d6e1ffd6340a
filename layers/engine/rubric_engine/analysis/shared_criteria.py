"""Two runs whose rubrics differ in which criteria they have, scored again on those that both have."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from rubric_engine.errors import InvalidInput
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.run_store import RunStore, standing
from rubric_engine.parsing import parse
from rubric_engine.rubrics.rubric import Criterion, Rubric
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.service.rescore import rescored_evaluation
from rubric_engine.stats.comparison.changes import Comparison
from rubric_engine.stats.facts.comparability import SubjectIndex, listed, subjects_that_vary
from rubric_engine.stats.facts.run import RunFacts
from rubric_engine.stats.outcomes import failed_gates

_Narrowed = dict[tuple[str | None, str], RubricVersion]
"""By a subject's id and the `ContentHash` of its rubric, the version to score it under."""


class SharedCriteria:
    """Each subject may have a rubric of its own, so what is shared is found subject by subject."""

    def __init__(self, base: RunStore, new: RunStore) -> None:
        self._base, self._new = base, new
        self._added: set[str] = set()
        self._dropped: set[str] = set()
        self._added_gate_failures = 0

    def facts(self, by: Sequence[str]) -> tuple[RunFacts, RunFacts]:
        """As the runs were scored, unless that was by different criteria."""
        facts = RunFacts(self._base, by), RunFacts(self._new, by)
        index = SubjectIndex(facts)
        if not len(subjects_that_vary("scoring", facts, index, np.ones(len(index), dtype=bool))):
            return facts
        of_base, of_new = self._narrowed()
        if not of_base:
            return facts
        base, new = _RescoredRun(self._base, of_base), _RescoredRun(self._new, of_new)
        facts = RunFacts(base, by), RunFacts(new, by)
        self._added_gate_failures = len(new.failing_a_removed_gate)
        return facts

    def noted_in(self, comparison: Comparison) -> Comparison:
        warnings = [
            f"Only the rubric of {run.location} has {listed(keys)}. Both runs are scored on the criteria that they "
            "share, with the base's weights, so these figures differ from the runs' own."
            for run, keys in [(self._base, self._dropped), (self._new, self._added)]
            if keys
        ]
        return comparison.replace(
            added_criteria=sorted(self._added),
            dropped_criteria=sorted(self._dropped),
            added_gate_failures=self._added_gate_failures,
            warnings=[*warnings, *comparison.warnings],
        )

    def _narrowed(self) -> tuple[_Narrowed, _Narrowed]:
        rubrics = {
            each.ref.content_hash: each.rubric for run in (self._base, self._new) for each in run.rubric_versions()
        }
        in_base, in_new = (
            {each.subject_id: each.rubric.content_hash for each in standing(run) if each.rubric}
            for run in (self._base, self._new)
        )
        pairs = {subject: (old, in_new[subject]) for subject, old in in_base.items() if subject in in_new}
        versions = {}
        for old, now in set(pairs.values()):
            if old in rubrics and now in rubrics and (shared := _shared_versions(rubrics[old], rubrics[now])):
                versions[old, now] = shared
                self._added |= rubrics[now].leaves.keys() - rubrics[old].leaves.keys()
                self._dropped |= rubrics[old].leaves.keys() - rubrics[now].leaves.keys()
        of_base, of_new = (
            {(subject, pair[side]): versions[pair][side] for subject, pair in pairs.items() if pair in versions}
            for side in (0, 1)
        )
        return of_base, of_new


class _RescoredRun:
    """A `RunStore` that scores some evaluations again as they are read, and is otherwise the run itself."""

    def __init__(self, run: RunStore, narrowed: _Narrowed) -> None:
        self.failing_a_removed_gate: set[str] = set()
        self._run = run
        self._narrowed = narrowed
        self._rubrics = {each.ref.content_hash: each.rubric for each in narrowed.values()}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._run, name)

    def evaluations(self, *, with_evidence: bool = True) -> Iterator[Evaluation]:
        for each in self._run.evaluations():
            version = self._narrowed.get((each.subject_id, each.rubric.content_hash)) if each.rubric else None
            if version is None or each.is_retired:
                yield each
                continue
            rescored = rescored_evaluation(version, each, self._run.rubric(each), set())
            if _failed_gates(each) - _failed_gates(rescored):
                self.failing_a_removed_gate.add(each.evaluation_id)
            yield rescored

    def rubric(self, evaluation: Evaluation) -> Rubric | None:
        narrowed = self._rubrics.get(evaluation.rubric.content_hash) if evaluation.rubric else None
        return narrowed or self._run.rubric(evaluation)


def _failed_gates(evaluation: Evaluation) -> set[str]:
    return {each.key for each in failed_gates(evaluation)}


def _shared_versions(base: Rubric, new: Rubric) -> tuple[RubricVersion, RubricVersion] | None:
    """None if they have the same leaves, or if what they share is no rubric or still scores differently."""
    if base.leaves.keys() == new.leaves.keys():
        return None
    shared = base.leaves.keys() & new.leaves.keys()
    weights = {node.key: node.weight for node, _ in base.walk()}

    def kept(nodes: tuple[Criterion, ...]) -> tuple[Criterion, ...]:
        pruned = (node.replace(criteria=kept(node.criteria)) if node.criteria else node for node in nodes)
        left = (node for node in pruned if node.criteria or node.key in shared)
        return tuple(node.replace(weight=weights.get(node.key, node.weight)) for node in left)

    with suppress(InvalidInput):
        old, now = (
            RubricVersion(rubric=parse(Rubric, each.replace(criteria=kept(each.criteria)).brief(), "rubric"))
            for each in (base, new)
        )
        if old.ref.scoring_hash == now.ref.scoring_hash:
            return old, now
    return None
