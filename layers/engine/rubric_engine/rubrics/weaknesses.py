"""Weak spots: what makes a valid rubric unlikely to do what its author meant."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rubric_engine.rubrics.results import Candidate, Scores, answer_fields
from rubric_engine.rubrics.rubric import Choice, Criterion, Leaf, Rubric
from rubric_engine.rubrics.rule_weaknesses import rule_weaknesses
from rubric_engine.rubrics.scale import NOT_APPLICABLE, visible
from rubric_engine.rubrics.scoring import PLACES, RubricScoring, leaf_score
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.texts import one_line


def weaknesses(rubric: Rubric) -> list[str]:
    """One sentence for each. Score ranges are those of a subject to which every criterion applies."""
    return [*_ranges(rubric), *_weights(rubric.criteria), *_wording(rubric), *_scales(rubric), *rule_weaknesses(rubric)]


def _answers(leaf: Leaf) -> list[Choice]:
    """The lowest and highest scoring answers that the leaf can be given."""
    worst, best = leaf.scale.extremes
    if rule := leaf.criterion.rule:
        worst = worst if rule.else_ is None else leaf.accept(rule.else_)
        best = best if rule.then is None else leaf.accept(rule.then)
    if NOT_APPLICABLE in (worst, best) and leaf.policy != "CountAsZero":
        worst = best = best if worst == NOT_APPLICABLE else worst
    return sorted([worst, best], key=lambda choice: leaf_score(leaf, choice) or 0.0)


def _extreme(rubric: Rubric, best: bool) -> Scores:
    candidates = []
    for key, leaf in rubric.leaves.items():
        lowest, highest = _answers(leaf)
        is_penalty = leaf.criterion.weight < 0
        choice = lowest if best == is_penalty else highest
        candidates.append(Candidate(key=key, **answer_fields(choice)))
    return RubricScoring.score(RubricVersion(rubric=rubric), candidates)


def _ranges(rubric: Rubric) -> Iterator[str]:
    worst, best = _extreme(rubric, best=False), _extreme(rubric, best=True)
    low, high = worst.normalized_score, best.normalized_score
    if low is None or high is None:
        yield "No criterion counts toward the score, so every evaluation will be Incomplete."
        return
    if low == high:
        yield f"Every subject scores {low:g}, whatever the answers."
    if rubric.pass_threshold is not None:
        yield from _cutoff("PassThreshold", rubric.pass_threshold, low, high)
    for (node, advisory), least, most in zip(rubric.walk(), worst.criteria, best.criteria, strict=True):
        if node.gate is None:
            continue
        if advisory:
            yield f"{node.key}: its Gate has no effect, because the criterion is advisory."
        elif least.normalized_score is None or most.normalized_score is None:
            yield f"{node.key}: its Gate has no effect, because nothing in it counts."
        else:
            yield from _cutoff(f"{node.key}: Gate", node.gate, least.normalized_score, most.normalized_score)
    yield from _bands(rubric, low, high)


def _bands(rubric: Rubric, low: float, high: float) -> Iterator[str]:
    for label, lowest in rubric.bands.items():
        others = {other: start for other, start in rubric.bands.items() if other != label}
        twin = next((other for other, start in others.items() if start == lowest and other > label), None)
        if round(lowest, PLACES) > high:
            yield f"The band {label!r} cannot be reached: it starts at {lowest:g}, and the best score is {high:g}."
        elif any(lowest < start <= low for start in others.values()):
            yield f"The band {label!r} is never given: the worst score, {low:g}, is already in a higher band."
        elif twin:
            yield f"The bands {label!r} and {twin!r} both start at {lowest:g}, so only one is ever given."


def _cutoff(what: str, minimum: float, low: float, high: float) -> Iterator[str]:
    if round(minimum, PLACES) > high:
        yield f"{what} {minimum:g} cannot be reached: the best score is {high:g}."
    elif round(minimum, PLACES) <= low:
        yield f"{what} {minimum:g} cannot be missed: the worst score is {low:g}."


def _weights(nodes: Sequence[Criterion], weighted: bool = True) -> Iterator[str]:
    counted = [node for node in nodes if not node.advisory]
    if not weighted and len({node.weight for node in counted}) > 1:
        yield f"{counted[0].key} and its siblings have different weights, which a Minimum or Maximum ignores."
    for node in counted:
        if weighted and node.weight == 0 and node.gate is None and any(other.weight for other in counted):
            yield f"{node.key}: with Weight 0 and no Gate it changes no score. Mark it Advisory if that is meant."
        yield from _weights(node.criteria or (), node.rollup == "WeightedMean")


def _wording(rubric: Rubric) -> Iterator[str]:
    keys_by_wording = defaultdict(list)
    for key in rubric.judged_keys:
        node = rubric.leaves[key].criterion
        if not (visible(node.description or "") or node.guidance or node.anchors):
            yield f"{key}: there is no Description, so the judge has only its name to go by."
        elif node.description:
            groups = (group.key for group in rubric.leaves[key].groups)
            said = (*groups, node.name or "", node.description, node.guidance or "", *node.anchors.values())
            keys_by_wording[tuple(one_line(visible(text)) for text in said)].append(key)
    for first, *others in keys_by_wording.values():
        if others:
            yield f"{first}: its Description is also that of {', '.join(others)}, so the judge cannot tell them apart."


def _scales(rubric: Rubric) -> Iterator[str]:
    used = {leaf.criterion.scale or "Binary" for leaf in rubric.leaves.values()}
    for name, scale in rubric.scales.items():
        if name not in used:
            yield f"The scale {name!r} is not used. A leaf that names no Scale is Binary."
        elif scale.levels and len(set(scale.levels.values())) == 1:
            yield f"Every level of the scale {name!r} has the same score."
