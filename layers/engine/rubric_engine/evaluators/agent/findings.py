"""What the windows' answers for one leaf add up to.

A window can show a fault, but cannot show that something required is missing: that may be in another window. Both
give a low level. The answer to an empty window tells them apart, since it is the level that showing nothing earns.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from rubric_engine.rubrics.results import Candidate
from rubric_engine.rubrics.rubric import Choice, Leaf
from rubric_engine.rubrics.scoring import leaf_score


def is_guarded(leaf: Leaf) -> bool:
    """Whether its answer needs the whole subject: it is a gate, lies below one, or is a penalty."""
    return leaf.is_gated or (leaf.criterion.weight < 0 and not leaf.advisory)


def merit(leaf: Leaf, candidate: Candidate) -> float:
    return merit_of_choice(leaf, leaf.accept(candidate.answers[0]))


def merit_of_choice(leaf: Leaf, choice: Choice) -> float:
    """From 0, the worst for the subject, to 1. An N/A that is dropped from the score holds nothing against it."""
    score = leaf_score(leaf, choice)
    if score is None:
        return 1.0
    return 1 - score if leaf.criterion.weight < 0 else score


@dataclass(frozen=True)
class Findings:
    """`own` is the agent's answer. `together` are the answers to all the windows' quotes, shown side by side.

    `is_everything` says that the windows which answered make up the whole subject.
    """

    leaf: Leaf
    own: Candidate
    windows: Sequence[Candidate]
    together: Sequence[Candidate]
    empty: Candidate | None
    is_everything: bool

    @property
    def worse(self) -> list[Candidate]:
        return [each for each in self._applicable if self._merit(each) < self._merit(self.own)]

    @property
    def answer(self) -> Candidate:
        """Never better than the agent's own."""
        found = [each for each in self.worse if self._is_a_fault(each)]
        if self.is_everything and self.worse:
            found.append(max(self._applicable, key=self._merit))
        return min([self.own, *sorted(found, key=lambda each: not each.evidence)], key=self._merit)

    def _is_a_fault(self, candidate: Candidate) -> bool:
        """A quote may show half of what is required. So it is a fault only if it still is beside the other quotes."""
        level = self._merit(candidate)
        if self.empty and (self.empty.not_applicable or level < self._merit(self.empty)):
            return True
        return bool(candidate.evidence) and any(self._merit(each) <= level for each in self.together)

    @property
    def _applicable(self) -> list[Candidate]:
        return [each for each in (*self.windows, *self.together) if not each.not_applicable]

    def _merit(self, candidate: Candidate) -> float:
        return merit(self.leaf, candidate)
