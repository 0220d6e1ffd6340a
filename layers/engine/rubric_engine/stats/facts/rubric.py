"""What `compare` and `agreement` keep of a run's rubrics, of which there may be one for each subject."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rubric_engine.rubrics.rubric import Choice, Rubric
from rubric_engine.rubrics.scale import Scale
from rubric_engine.stats.facts.columns import Floats, Integers
from rubric_engine.stats.outcomes import label

_BANDS = ("0-0.2", "0.2-0.4", "0.4-0.6", "0.6-0.8", "0.8-1")


@dataclass(frozen=True)
class Axis:
    """A criterion's levels, lowest first, and their scores. With none, ratings are plain scores from 0 to 1."""

    levels: tuple[Choice, ...] = ()
    scores: tuple[float, ...] = field(default=(), compare=False)

    @classmethod
    def of(cls, scale: Scale) -> "Axis":
        choices: Sequence[Choice] = scale.labels or scale.steps
        levels = tuple(sorted(choices, key=scale.normalize))
        return cls(levels, tuple(map(scale.normalize, levels)))

    @property
    def labels(self) -> list[str]:
        return [label(each) for each in self.levels or _BANDS]

    def steps(self, scores: Floats, label_codes: Integers, labels: Sequence[str | None]) -> Integers:
        """Each rating's place among the levels, or its score in hundredths."""
        if not self.levels:
            return np.rint(scores * 100).astype(int)
        if isinstance(self.levels[0], str):
            # Two labels may share a score, so the label decides.
            used, places = np.unique(label_codes, return_inverse=True)
            return np.array([self.levels.index(labels[code]) for code in used], dtype=int)[places]
        halfway = (np.array(self.scores[1:]) + np.array(self.scores[:-1])) / 2
        return np.searchsorted(halfway, scores)

    def ranks(self, scores: Floats, steps: Integers) -> Floats:
        return steps.astype(float) if self.levels else scores

    def cells(self, scores: Floats, steps: Integers) -> Integers:
        """Each rating's place among the labels. The edge of a band belongs to the band above it."""
        if self.levels:
            return steps
        bands: Integers = np.minimum((scores * len(_BANDS) + 1e-9).astype(int), len(_BANDS) - 1)
        return bands


class PassRules(NamedTuple):
    """What turns scores into a verdict. `ScoringHash` covers none of it."""

    threshold: float | None = None
    gates: frozenset[tuple[str, float]] = frozenset()
    can_fail_on_not_applicable: bool = False

    @property
    def give_a_pass_rate(self) -> bool:
        """Whether a subject can be found wanting other than by a gate."""
        return self.threshold is not None or self.can_fail_on_not_applicable


class RubricFacts(NamedTuple):
    """`wording` and `omissions` are hashes: of what the judge is asked, and of what it may leave out."""

    gates: frozenset[tuple[str, float]]
    wording: int
    omissions: int
    can_fail_on_not_applicable: bool = False
    has_penalty_in_a_group: bool = False

    @classmethod
    def of(cls, rubric: Rubric) -> "RubricFacts":
        gates = {node.key: node.gate for node, advisory in rubric.walk() if node.gate is not None and not advisory}
        questions = frozenset(
            (node.key, node.name, node.description, node.guidance, frozenset(node.anchors.items()))
            for node, _ in rubric.walk()
        )
        policies = frozenset(
            (key, leaf.policy, leaf.has_written_policy, leaf.criterion.evidence_required)
            for key, leaf in rubric.leaves.items()
        )
        leaves = rubric.leaves.values()
        return cls(
            gates=frozenset(gates.items()),
            wording=hash((rubric.instructions, questions)),
            omissions=hash((rubric.minimum_completeness, policies)),
            can_fail_on_not_applicable=any(each.policy == "FailEvaluation" and not each.advisory for each in leaves),
            has_penalty_in_a_group=any(each.groups and each.criterion.weight < 0 for each in leaves),
        )


@dataclass(slots=True)
class KeyFacts:
    """One key over all of a run's rubrics. A group has no levels, and neither has a key whose levels differ.

    `examples` has a hash of each list of examples that it is shown with.
    """

    axis: Axis
    description: int
    is_leaf: bool
    is_advisory: bool
    is_penalty: bool
    examples: set[int]
    is_pooled: bool = False

    def merge(self, other: "KeyFacts") -> None:
        if other.axis != self.axis:
            self.axis = Axis()
        self.is_pooled |= other.description != self.description or other.is_penalty != self.is_penalty
        self.is_leaf |= other.is_leaf
        self.is_advisory &= other.is_advisory
        self.is_penalty |= other.is_penalty
        self.examples |= other.examples


def key_facts(rubric: Rubric) -> dict[str, KeyFacts]:
    return {
        node.key: KeyFacts(
            axis=Axis() if node.criteria else Axis.of(rubric.leaves[node.key].scale),
            description=hash(node.description),
            is_leaf=not node.criteria,
            is_advisory=advisory,
            is_penalty=node.weight < 0,
            examples={hash(node.examples)} if node.examples else set(),
        )
        for node, advisory in rubric.walk()
    }
