"""A rubric's own words and units for its criteria, which pages show in place of keys and scores from 0 to 1."""

from collections import Counter
from collections.abc import Collection, Iterable
from math import isclose

from rubric_engine.judging.run_store import RunStore
from rubric_engine.records import Record
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.rubrics.scale import Scale, as_number
from rubric_engine.stats.criteria import names_of


class Units(Record):
    """The numbers on a scale that score 0 and 1."""

    at_zero: float
    at_one: float


class CriterionLabel(Record):
    """With no `Units`, its figures are scores from 0 to 1. `Anchors` pairs levels with their meanings."""

    name: str
    description: str | None = None
    anchors: list[tuple[str, str]] = []
    units: Units | None = None
    has_levels: bool = False


def criterion_labels(rubrics: Iterable[Rubric], keys: Collection[str]) -> dict[str, CriterionLabel]:
    """One for each key. What the rubrics differ on is left out, since any one's would be wrong for some subject."""
    labels: dict[str, CriterionLabel] = {}
    for rubric in rubrics:
        names = _names(rubric)
        for node in (node for node, _ in rubric.walk() if node.key in keys):
            leaf = rubric.leaves.get(node.key)
            label = CriterionLabel(
                name=names[node.key],
                description=node.description,
                anchors=list(node.anchors.items()),
                units=_units(leaf.scale) if leaf else None,
                has_levels=bool(leaf and (leaf.scale.labels or leaf.scale.steps)),
            )
            earlier = dict(labels.get(node.key, label))
            shared = {field: value for field, value in label if value == earlier[field]}
            labels[node.key] = CriterionLabel(name=node.key).replace(**shared)
    return {key: labels.get(key) or CriterionLabel(name=key) for key in keys}


def labels_in(runs: Iterable[RunStore], keys: Collection[str]) -> dict[str, CriterionLabel]:
    return criterion_labels((each.rubric for run in runs for each in run.rubric_versions()), keys)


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


def _units(scale: Scale) -> Units | None:
    """A range has them. So do numbered levels, but only if a mean of their scores is also a mean of their numbers."""
    if scale.levels is None:
        at_zero, at_one = scale.bounds if scale.higher_is_better else reversed(scale.bounds)
        return Units(at_zero=at_zero, at_one=at_one)
    scores = {number: score for level, score in scale.levels.items() if (number := as_number(level)) is not None}
    if len(scores) < len(scale.levels):
        return None
    at_zero, at_one = min(scores, key=scores.__getitem__), max(scores, key=scores.__getitem__)
    is_even = all(
        isclose(number, at_zero + score * (at_one - at_zero), abs_tol=0.005 * abs(at_one - at_zero))
        for number, score in scores.items()
    )
    return Units(at_zero=at_zero, at_one=at_one) if is_even else None
