"""Each criterion's figures over a run. Of an evaluation with no score, only its failed gates enter them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from rubric_engine.rendering.report.tallies import SubjectMean
from rubric_engine.rubrics.results import CriterionResult
from rubric_engine.rubrics.rubric import Criterion, Leaf, Rubric
from rubric_engine.rubrics.scale import NOT_APPLICABLE
from rubric_engine.stats.outcomes import answer, label, score_bin

MOST_LISTED = 60
MOST_FOLLOWED = 10_000

_FIFTHS = ("0-20%", "20-40%", "40-60%", "60-80%", "80-100%")


@dataclass(eq=False)
class CriterionTotals:
    """`id` names it in the page's address: its key, with a number if rubrics use that key for different things."""

    id: str
    name: str
    node: Criterion
    leaf: Leaf | None
    depth: int
    gate_failures: int = 0
    shortfalls: int = 0
    loss: float = 0.0
    judged: int = 0
    scores: SubjectMean = field(default_factory=SubjectMean)
    levels: Counter[str] = field(default_factory=Counter)

    def add(self, subject: int, result: CriterionResult) -> None:
        loss = loss_of(result)
        self.judged += 1
        self.gate_failures += result.gate_failed
        self.shortfalls += result.gate_failed or loss > 0
        self.loss += loss
        if result.normalized_score is not None:
            self.scores.add(subject, result.normalized_score)
        level = self.level_of(result)
        if level is not None:
            self.levels[level] += 1

    def add_failed_gate(self) -> None:
        self.judged += 1
        self.gate_failures += 1
        self.shortfalls += 1

    def level_of(self, result: CriterionResult) -> str | None:
        """The answer, or its fifth of a range that is too fine to list."""
        level = answer(result)
        if level is None or level in self.merits or result.normalized_score is None:
            return level
        return _FIFTHS[score_bin(result.normalized_score, len(_FIFTHS))]

    @property
    def used_levels(self) -> list[str]:
        """Worst first."""
        return [level for level in self.merits if level in self.levels]

    @cached_property
    def merits(self) -> dict[str, float | None]:
        """How good each answer is, from 0 to 1, worst first."""
        if self.leaf is None:
            return {}
        scores = listed_scores(self.leaf) or {level: index / (len(_FIFTHS) - 1) for index, level in enumerate(_FIFTHS)}
        merits = {level: 1 - score if self.node.weight < 0 else score for level, score in scores.items()}
        return {level: merits[level] for level in sorted(merits, key=merits.__getitem__)} | {NOT_APPLICABLE: None}


class Criteria:
    """Two rubrics share a criterion only if its key, wording, sign and scale are the same."""

    def __init__(self) -> None:
        self.has_unfollowed = False
        self._followed: dict[object, CriterionTotals] = {}
        self._uses_of_key: Counter[str] = Counter()
        self._latest: tuple[Rubric, dict[str, CriterionTotals]] | None = None
        self._is_mixed = False

    def __len__(self) -> int:
        return len(self._followed)

    def of(self, rubric: Rubric) -> dict[str, CriterionTotals]:
        """The rubric's criteria by key, less any that first appeared after `MOST_FOLLOWED` others."""
        if self._latest is None or self._latest[0] is not rubric:
            self._is_mixed = self._latest is not None
            self._latest = (rubric, self._follow(rubric))
        return self._latest[1]

    def listed(self) -> list[CriterionTotals]:
        """In rubric order. Of several rubrics, only the most used."""
        followed = list(self._followed.values())
        if not self._is_mixed:
            return followed
        most_used = set(sorted(followed, key=lambda each: -each.judged)[:MOST_LISTED])
        return [each for each in followed if each in most_used]

    def weakest(self) -> list[CriterionTotals]:
        """Those that failed most gates, and then those that cost the most score."""
        wanting = [each for each in self._followed.values() if each.shortfalls]
        return sorted(wanting, key=lambda each: (-each.gate_failures, -each.loss))

    def _follow(self, rubric: Rubric) -> dict[str, CriterionTotals]:
        names = names_of(rubric)
        found = {}
        for node, depth in with_depths(rubric.criteria):
            leaf = rubric.leaves.get(node.key)
            identity = (node.key, node.name, node.description, node.weight < 0, leaf and leaf.scale.model_dump_json())
            if identity not in self._followed:
                if self._is_mixed and len(self._followed) >= MOST_FOLLOWED:
                    self.has_unfollowed = True
                    continue
                self._followed[identity] = CriterionTotals(self._new_id(node.key), names[node.key], node, leaf, depth)
            found[node.key] = self._followed[identity]
        return found

    def _new_id(self, key: str) -> str:
        """No key ends with a space, so a numbered id cannot be another criterion's key."""
        self._uses_of_key[key] += 1
        uses = self._uses_of_key[key]
        return key if uses == 1 else f"{key} {uses} "


def loss_of(result: CriterionResult) -> float:
    """What a leaf took off its evaluation's score. A group's loss is its leaves', and is not counted again."""
    return 0.0 if result.choice is None else result.loss


def shortfalls(results: Sequence[CriterionResult]) -> list[CriterionResult]:
    """Failed gates, and then the leaves that lost points, the costliest first."""
    wanting = [each for each in results if each.gate_failed or loss_of(each) > 0]
    return sorted(wanting, key=lambda each: (not each.gate_failed, -loss_of(each)))


def names_of(rubric: Rubric) -> dict[str, str]:
    """The one name under which a report shows each key. A name that two criteria share gains the key."""
    names = {node.key: node.name or node.key for node, _ in rubric.walk()}
    uses = Counter(names.values())
    return {key: name if uses[name] == 1 else f"{name} ({key})" for key, name in names.items()}


def listed_scores(leaf: Leaf) -> dict[str, float]:
    """Each answer's score. Empty for a range that is too fine to list."""
    scale = leaf.scale
    return scale.levels or {label(step): scale.normalize(step) for step in scale.steps}


def with_depths(nodes: Sequence[Criterion], depth: int = 0) -> Iterator[tuple[Criterion, int]]:
    for node in nodes:
        yield node, depth
        yield from with_depths(node.criteria or (), depth + 1)
