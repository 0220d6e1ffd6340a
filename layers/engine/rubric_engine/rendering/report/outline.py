"""A rubric as the page describes it."""

from rubric_engine.rendering.report.criteria import listed_scores, names_of, with_depths
from rubric_engine.rubrics.rubric import Criterion, Leaf, Rubric
from rubric_engine.rubrics.scoring import below


def outline_of(rubric: Rubric) -> list[dict[str, object]]:
    names = names_of(rubric)
    return [
        {
            "Key": node.key,
            "Name": names[node.key],
            "Description": node.description,
            "Depth": depth,
            "IsGroup": node.criteria is not None,
            "IsPenalty": node.weight < 0,
            "Notes": notes_on(node, rubric.leaves.get(node.key)),
        }
        for node, depth in with_depths(rubric.criteria)
    ]


def notes_on(node: Criterion, leaf: Leaf | None) -> list[str]:
    """How the criterion counts, where that is not simply as much as any other."""
    notes = []
    if node.gate is not None:
        notes.append(f"Gate: must {_gate_demand(node.gate, leaf)}")
    if node.weight < 0:
        notes.append(f"Penalty of weight {-node.weight:g}: lower is better")
    elif node.weight != 1:
        notes.append(f"Weight {node.weight:g}")
    if node.advisory:
        notes.append("Advisory: not in the score")
    return notes


def _gate_demand(gate: float, leaf: Leaf | None) -> str:
    scores = listed_scores(leaf) if leaf else {}
    enough = [level for level in sorted(scores, key=scores.__getitem__) if not below(scores[level], gate)]
    if enough:
        return f"be {enough[0]}" if len(enough) == 1 else f"be {enough[0]} or better"
    return "have full marks" if gate == 1 else f"score at least {gate:g}"
