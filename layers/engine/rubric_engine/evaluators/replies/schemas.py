"""Strict JSON schemas for replies. Fields are generated in schema order, so the level comes after its reasons."""

from collections.abc import Iterable, Sequence
from typing import Any

from rubric_engine.evaluators.replies.reader import choices_for
from rubric_engine.prompts.template_data import spelled
from rubric_engine.records import digest
from rubric_engine.rubrics.rubric import Leaf
from rubric_engine.rubrics.scale import NOT_APPLICABLE

Schema = dict[str, Any]

# Providers cap a schema's properties and enum values, so past this many leaves they share definitions.
_MOST_LEAVES_INLINE = 40
# In a schema that several scales share, each reply has to give a probability for every label of them all.
_MOST_SHARED_PROBABILITIES = 24
_REASONS = {"evidence": {"type": "array", "items": {"type": "string"}}, "rationale": {"type": "string"}}
_LEVEL_FIRST = ("level", "value", "rationale", "evidence")
_NUMBER = {"type": "number"}


def single_pass_schema(leaves: Sequence[Leaf]) -> Schema:
    return _keyed({leaf.key: strict_object(_reasoned(leaf) | {"confidence": _NUMBER}) for leaf in leaves})


def preference_schema(keys: Sequence[str], winners: Sequence[str]) -> Schema:
    return _keyed({key: strict_object(_REASONS | {"winner": one_of(winners)}) for key in keys})


def _keyed(decisions: dict[str, Schema]) -> Schema:
    if len(decisions) <= _MOST_LEAVES_INLINE:
        return strict_object({"decisions": strict_object(decisions)})
    names = {key: f"d{digest(schema)[:8]}" for key, schema in decisions.items()}
    references = {key: {"$ref": f"#/$defs/{name}"} for key, name in names.items()}
    return strict_object({"decisions": strict_object(references)}) | {
        "$defs": {names[key]: decisions[key] for key in names}
    }


def per_criterion_schema(leaf: Leaf, ask_probabilities: bool) -> Schema:
    return strict_object(_reasoned(leaf) | _probabilities(leaf.scale.labels if ask_probabilities else ()))


def decision_schema(choices: Sequence[str], ask_probabilities: bool) -> Schema:
    return strict_object({"level": one_of(choices)} | _probabilities(choices if ask_probabilities else ()))


def any_criterion_schema(leaves: Sequence[Leaf], ask_probabilities: bool) -> Schema:
    """One for all these leaves. It allows a level of another leaf's scale, which the reader then refuses."""
    own = [per_criterion_schema(leaf, ask_probabilities) for leaf in leaves]
    if all(schema == own[0] for schema in own):
        return own[0]
    labels = _all_of(leaf.scale.labels for leaf in leaves)
    words = [*labels, *([NOT_APPLICABLE] if any(leaf.allows_not_applicable for leaf in leaves) else [])]
    kinds = [*([one_of(words)] if words else []), *([_NUMBER] if any(leaf.scale.is_numeric for leaf in leaves) else [])]
    answer = {"level" if labels else "value": {"anyOf": kinds} if kinds[1:] else kinds[0]}
    is_asked = ask_probabilities and len(labels) <= _MOST_SHARED_PROBABILITIES
    return strict_object(_REASONS | answer | _probabilities(labels if is_asked else ()))


def any_decision_schema(choices_of_each: Sequence[Sequence[str]], ask_probabilities: bool) -> Schema:
    choices = _all_of(choices_of_each)
    most = max(_MOST_SHARED_PROBABILITIES, *map(len, choices_of_each))
    return decision_schema(choices, ask_probabilities and len(choices) <= most)


def with_level_first(schema: Schema) -> Schema:
    """The same schema, with each decision's answer ahead of its reasons."""

    def reordered(name: str, part: Any) -> Any:
        if name not in {"properties", "$defs"}:
            return part
        return {key: with_level_first(inner) for key, inner in part.items()}

    fields = schema.get("properties", {})
    if all(fields.get(name) == reason for name, reason in _REASONS.items()):
        return strict_object({name: fields[name] for name in _LEVEL_FIRST if name in fields} | fields)
    return {name: reordered(name, part) for name, part in schema.items()}


def _all_of(lists: Iterable[Sequence[str]]) -> list[str]:
    return list(dict.fromkeys(label for labels in lists for label in labels))


def _reasoned(leaf: Leaf) -> Schema:
    if not leaf.scale.is_numeric:
        return _REASONS | {"level": one_of([spelled(choice) for choice in choices_for(leaf)])}
    steps = [int(step) if step % 1 == 0 else step for step in leaf.scale.steps]
    value: Schema = {**_NUMBER, "enum": steps} if steps else _NUMBER
    return _REASONS | {"value": {"anyOf": [value, one_of([NOT_APPLICABLE])]} if leaf.allows_not_applicable else value}


def _probabilities(labels: Sequence[str]) -> Schema:
    return {"probabilities": strict_object(dict.fromkeys(labels, _NUMBER))} if labels else {}


def one_of(labels: Sequence[str]) -> Schema:
    return {"type": "string", "enum": list(labels)}


def strict_object(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
