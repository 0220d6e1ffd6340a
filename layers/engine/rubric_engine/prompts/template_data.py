"""What templates can see of a rubric. Weights and thresholds stay out, so changing them costs no call."""

import json
from typing import Any

from rubric_engine.rubrics.rubric import Choice, Criterion, Leaf, Rubric
from rubric_engine.rubrics.scale import fold, says_not_applicable

CriterionData = dict[str, Any]


def spelled(choice: Choice) -> str:
    return choice if isinstance(choice, str) else fold(choice)


def rubric_data(rubric: Rubric) -> dict[str, str]:
    return {"Name": rubric.name, "Instructions": rubric.instructions or ""}


def examples_data(leaf: Leaf) -> list[dict[str, str]]:
    """Each text is a JSON string, so that no example can end itself and speak as the prompt."""

    def quoted(text: str | None) -> str:
        return "" if text is None else json.dumps(text, ensure_ascii=False)

    return [
        {
            "Input": quoted(example.input),
            "Text": quoted(example.text),
            "Level": spelled(leaf.accept(example.level)),
            "Comment": quoted(example.comment),
        }
        for example in leaf.criterion.examples
        if leaf.allows_not_applicable or not says_not_applicable(example.level)
    ]


def criterion_data(leaf: Leaf, groups_shown: int = 0) -> CriterionData:
    """Absent text is an empty string. The `Levels` of a numeric scale are the values that have an anchor.

    `groups_shown` counts the leaf's outer groups that the same prompt has already described.
    """
    criterion, scale = leaf.criterion, leaf.scale
    anchors = {scale.match(label): anchor for label, anchor in criterion.anchors.items()}
    levels: list[Choice] = list(scale.labels) or sorted(anchors, key=scale.normalize)
    numbers = {"Min": scale.min, "Max": scale.max, "Step": scale.step}
    return {
        **_wording(criterion),
        "Groups": [_wording(group) | {"IsRepeated": depth < groups_shown} for depth, group in enumerate(leaf.groups)],
        "EvidenceRequired": criterion.evidence_required,
        "NotApplicablePolicy": leaf.policy if leaf.allows_not_applicable else "NotAllowed",
        "Scale": {
            "Name": criterion.scale or "Binary",
            "IsNumeric": scale.is_numeric,
            "HigherIsBetter": scale.higher_is_better,
            **{name: int(value) if value is not None and value % 1 == 0 else value for name, value in numbers.items()},
        },
        "Levels": [
            {"Label": spelled(level), "NormalizedValue": scale.normalize(level), "Anchor": anchors.get(level, "")}
            for level in levels
        ],
        "Text": "",
    }


def _wording(node: Criterion) -> dict[str, Any]:
    return {
        "Key": node.key,
        "Name": node.name or "",
        "Description": node.description or "",
        "Guidance": node.guidance or "",
    }
