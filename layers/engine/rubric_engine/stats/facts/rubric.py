"""What `compare` and `agreement` keep of a run's rubrics, of which there may be one for each subject."""

from dataclasses import dataclass
from typing import NamedTuple

from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.stats.facts.axis import Axis


class PassRules(NamedTuple):
    """What turns scores into a verdict. `ScoringHash` covers none of it."""

    threshold: float | None = None
    gates: frozenset[tuple[str, float]] = frozenset()

    def filled_from(self, other: "PassRules") -> "PassRules":
        """These rules, with the other's threshold and gates where these have none."""
        threshold = other.threshold if self.threshold is None else self.threshold
        gates = dict(other.gates) | dict(self.gates)
        return PassRules(threshold, frozenset(gates.items()))


class RubricFacts(NamedTuple):
    """`wording` and `omissions` are hashes: of what the judge is asked, and of what it may leave out."""

    gates: frozenset[tuple[str, float]]
    wording: int
    omissions: int

    @classmethod
    def of(cls, rubric: Rubric) -> "RubricFacts":
        gates = {node.key: node.gate for node, advisory in rubric.walk() if node.gate is not None and not advisory}
        questions = frozenset(
            (node.key, node.name, node.description, node.guidance, frozenset(node.anchors.items()))
            for node, _ in rubric.walk()
        )
        policies = frozenset(
            (key, leaf.policy, leaf.criterion.evidence_required) for key, leaf in rubric.leaves.items()
        )
        return cls(
            gates=frozenset(gates.items()),
            wording=hash((rubric.instructions, questions)),
            omissions=hash((rubric.minimum_completeness, policies)),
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
