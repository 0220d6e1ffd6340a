"""Each criterion as the page shows it: its figures, and the rubric's words for it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlencode

from rubric_engine.rendering.agreement_words import VERDICTS
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.stats.agreement.figures import Figures
from rubric_engine.stats.agreement.measure import Agreement
from rubric_engine.stats.criteria import names_of
from rubric_engine.stats.facts.rubric import Axis


class _Wording(NamedTuple):
    name: str
    description: str | None = None
    anchors: Mapping[str, str] = {}


@dataclass(frozen=True)
class ShownCriterion:
    """The overall score has no `key`. Only a leaf has a count of `disagreements`."""

    key: str | None
    name: str
    figures: Figures
    description: str | None = None
    anchors: Mapping[str, str] = field(default_factory=dict)
    disagreements: int | None = None

    @property
    def is_leaf(self) -> bool:
        return self.disagreements is not None

    @property
    def has_levels(self) -> bool:
        return self.figures.confusion is not None and self.figures.confusion.labels != Axis().labels

    def address(self, **answers: str) -> str:
        """Of its disagreements, or of those with these answers from the `judge` and `people`. `list.js` reads it."""
        return "#" + urlencode({"criterion": self.key, **answers})

    def for_scripts(self) -> dict[str, object]:
        return {
            "key": self.key,
            "name": self.name,
            "description": self.description,
            "anchors": list(self.anchors.items()),
            "count": self.disagreements,
            "matrix": self.figures.confusion.model_dump() if self.figures.confusion and self.has_levels else None,
        }


def criteria_worst_first(agreement: Agreement, rubrics: Iterable[Rubric]) -> list[ShownCriterion]:
    wordings = _wordings(rubrics)
    criteria = []
    for key, figures in agreement.criteria.items():
        name, description, anchors = wordings.get(key, _Wording(key))
        count = agreement.disagreement_counts.get(key)
        criteria.append(ShownCriterion(key, name, figures, description, anchors, count))

    def standing(criterion: ShownCriterion) -> tuple[int, float]:
        figure = criterion.figures.kappa_quadratic if agreement.judge else criterion.figures.alpha_ordinal
        return list(VERDICTS).index(criterion.figures.verdict), figure or 0

    return sorted(criteria, key=standing)


def _names(rubric: Rubric) -> dict[str, str]:
    """Leaves that share a name are told apart by their groups, as raters saw them, or failing that by their keys."""
    names = names_of(rubric)
    paths = {
        key: " \u203a ".join(node.name or node.key for node in (*leaf.groups, leaf.criterion))
        for key, leaf in rubric.leaves.items()
        if leaf.groups and names[key] != (leaf.criterion.name or key)
    }
    uses = Counter(paths.values())
    return names | {key: path for key, path in paths.items() if uses[path] == 1}


def _wordings(rubrics: Iterable[Rubric]) -> dict[str, _Wording]:
    """A key that the rubrics word differently stands alone, since any one wording would be wrong for some subject."""
    wordings: dict[str, _Wording] = {}
    for rubric in rubrics:
        names = _names(rubric)
        for node, _ in rubric.walk():
            wording = _Wording(names[node.key], node.description, node.anchors)
            if wordings.setdefault(node.key, wording) != wording:
                wordings[node.key] = _Wording(node.key)
    return wordings
