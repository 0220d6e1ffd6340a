"""Which answers stand only with a true quote."""

from collections.abc import Iterable

from rubric_engine.rubrics.results import Evidence
from rubric_engine.rubrics.rubric import Choice, Leaf
from rubric_engine.rubrics.scale import NOT_APPLICABLE
from rubric_engine.rubrics.scoring import below

NO_TRUE_QUOTE = "It gave no quote that is in the subject."


def needs_a_quote(leaf: Leaf, choice: Choice, has_misquoted: bool = False) -> bool:
    """`EvidenceRequired` asks for one. So does a gate, of a judge that has given it a quote which is not there."""
    if choice == NOT_APPLICABLE:
        return False
    is_required = leaf.criterion.evidence_required and not _is_absence(leaf, choice)
    return is_required or (has_misquoted and _helps_to_clear_a_gate(leaf, choice))


def quotes_the_response(evidence: Iterable[Evidence]) -> bool:
    """A retrieved passage does not show what the response says, so it is never the quote that is needed."""
    return any(each.context is None for each in evidence)


def counts_against_a_gate(leaf: Leaf, choice: Choice) -> bool:
    if not leaf.is_gated or choice == NOT_APPLICABLE:
        return False
    return leaf.scale.normalize(choice) > 0 if leaf.criterion.weight < 0 else not _helps_to_clear_a_gate(leaf, choice)


def _is_absence(leaf: Leaf, choice: Choice) -> bool:
    """What is absent cannot be quoted. On a penalty too the lowest level is absence: the fault is not there."""
    scale = leaf.scale
    if scale.is_numeric:
        return choice == scale.min
    return scale.normalize(choice) <= scale.normalize(scale.labels[0])


def _helps_to_clear_a_gate(leaf: Leaf, choice: Choice) -> bool:
    if not leaf.is_gated or leaf.criterion.weight < 0:
        return False
    score = leaf.scale.normalize(choice)
    return not below(score, leaf.criterion.gate) if leaf.criterion.gate else score > 0
