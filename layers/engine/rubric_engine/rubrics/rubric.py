"""The rubric: a weighted tree of criteria."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Final, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from rubric_engine import limits
from rubric_engine.errors import LimitExceeded, NotApplicableNotAllowed, UnusableReply, suggestion
from rubric_engine.records import Fraction, Name, Number, Record, Tags, Text, is_empty, pascal_case
from rubric_engine.rubrics.rule import Rule
from rubric_engine.rubrics.scale import BUILT_IN_SCALES, NOT_APPLICABLE, Scale, says_not_applicable

NotApplicablePolicy = Literal["ExcludeAndRedistribute", "CountAsZero", "FailEvaluation", "NotAllowed"]
Rollup = Literal["WeightedMean", "Minimum", "Maximum"]
Choice = str | float
"""A leaf's answer: a label, a value or `N/A`."""

_DEFAULT_POLICY: Final = "ExcludeAndRedistribute"


def _in_any_spelling(names: Any) -> BeforeValidator:
    """`NOTALLOWED`, `not_allowed` and `Not allowed` are all `NotAllowed`."""
    by_letters = {name.casefold(): name for name in get_args(names)}

    def own_spelling(given: Any) -> Any:
        return by_letters.get(re.sub(r"[\s_-]", "", given).casefold(), given) if isinstance(given, str) else given

    return BeforeValidator(own_spelling)


_Policy = Annotated[NotApplicablePolicy, _in_any_spelling(NotApplicablePolicy)]
_Rollup = Annotated[Rollup, _in_any_spelling(Rollup)]


class Example(Record):
    """A text that people rated, to show the judge. `Level` is a label, a value or N/A."""

    text: Text
    level: Text
    input: Text | None = None
    comment: Text | None = None


class Criterion(Record):
    """A leaf that is judged, or a group of further criteria."""

    key: Name
    name: Text | None = None
    description: Text | None = None
    guidance: Text | None = None
    tags: Tags = ()
    weight: Annotated[Number, Field(ge=-1e12, le=1e12)] = 1.0
    gate: Fraction | None = None
    advisory: bool = False
    scale: Text | None = None
    anchors: dict[Text, Text] = {}
    examples: tuple[Example, ...] = Field(default=(), exclude_if=is_empty)
    evidence_required: bool = False
    not_applicable_policy: _Policy | None = None
    rule: Rule | None = None
    rollup: _Rollup = "WeightedMean"
    criteria: tuple["Criterion", ...] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.key != self.key.strip():
            raise ValueError("the key starts or ends with a space")
        if self.weight < 0 and (self.criteria is not None or self.gate is not None):
            raise ValueError("a negative weight is a penalty, allowed only on a leaf that is no gate")
        if self.criteria is None:
            if self.rollup != "WeightedMean":
                raise ValueError("Rollup belongs on a group, and this criterion has no Criteria")
            return self
        if not self.criteria:
            raise ValueError("a group needs at least one criterion")
        for field in ("scale", "anchors", "examples", "evidence_required", "not_applicable_policy", "rule"):
            if getattr(self, field):
                raise ValueError(f"{pascal_case(field)} belongs on a leaf, not on a group")
        penalty = next((child for child in self.criteria if child.weight < 0), None)
        if penalty and self.rollup != "WeightedMean":
            raise ValueError(f"the penalty {penalty.key!r} needs a WeightedMean above it, not {self.rollup}")
        return self


@dataclass(frozen=True, eq=False)
class Leaf:
    """A leaf criterion with its scale and its N/A policy looked up. `groups` enclose it, outermost first."""

    criterion: Criterion
    scale: Scale
    policy: NotApplicablePolicy
    groups: tuple[Criterion, ...]

    @property
    def key(self) -> str:
        return self.criterion.key

    @cached_property
    def advisory(self) -> bool:
        return any(node.advisory for node in (*self.groups, self.criterion))

    @cached_property
    def is_gated(self) -> bool:
        """Whether it is a gate, or lies below one."""
        return not self.advisory and any(node.gate for node in (*self.groups, self.criterion))

    @property
    def is_pass_or_fail(self) -> bool:
        """Whether it is a gate with two levels, of which only the better clears it."""
        gate, scale = self.criterion.gate or 0.0, self.scale
        if self.advisory or len(scale.labels) != 2:
            return False
        return scale.normalize(scale.extremes[0]) < gate <= scale.normalize(scale.extremes[1])

    @property
    def has_written_policy(self) -> bool:
        """Whether the rubric's author provided for N/A here. A rule gives N/A only where its author wrote that."""
        criterion = self.criterion
        return self.policy != _DEFAULT_POLICY or bool(criterion.not_applicable_policy or criterion.rule)

    @property
    def allows_not_applicable(self) -> bool:
        """Whether a judge or a rater is offered N/A."""
        is_a_gate = self.is_gated and bool(self.criterion.gate)
        return self.policy != "NotAllowed" and (self.has_written_policy or not is_a_gate)

    def accept(self, answer: object) -> Choice:
        """The leaf's own spelling of an answer, or a typed error.

        N/A for a gate is taken even if it was not offered, since stored ratings hold it. The scorer gives it no pass.
        """
        if type(answer) is str and answer in self.scale.labels:
            return answer
        if says_not_applicable(answer):
            if self.policy == "NotAllowed":
                raise NotApplicableNotAllowed(f"{self.key}: N/A is not allowed")
            return NOT_APPLICABLE
        try:
            return self.scale.match(answer)
        except UnusableReply as error:
            raise type(error)(f"{self.key}: {error}") from None


class Rubric(Record):
    """A rubric file."""

    name: Name
    instructions: Text | None = None
    pass_threshold: Fraction | None = None
    minimum_completeness: Fraction = 1.0
    not_applicable_policy: _Policy = _DEFAULT_POLICY
    scales: dict[Name, Scale] = {}
    bands: dict[Name, Fraction] = {}
    criteria: tuple[Criterion, ...]

    @model_validator(mode="before")
    @classmethod
    def _check_shape(cls, data: Any) -> Any:
        """Runs first, so that an oversized tree is refused before any of it is built."""
        level, depth, leaves = _children(data), 0, 0
        while level:
            depth += 1
            leaves += sum(not _children(node) for node in level)
            if depth > limits.RUBRIC_DEPTH:
                raise LimitExceeded(f"the rubric is deeper than the limit of {limits.RUBRIC_DEPTH} levels")
            if max(leaves, len(level)) > limits.RUBRIC_LEAVES:
                raise LimitExceeded(f"the rubric has more than the limit of {limits.RUBRIC_LEAVES:,} leaves")
            level = [child for node in level for child in _children(node)]
        return data

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.criteria:
            raise ValueError("Criteria needs at least one criterion")
        scales, seen = BUILT_IN_SCALES | self.scales, set()
        for node, _ in self.walk():
            if node.key in seen:
                raise ValueError(f"the key {node.key!r} is used twice")
            seen.add(node.key)
            if node.scale is not None and node.scale not in scales:
                raise ValueError(f"{node.key}: there is no scale {node.scale!r}. {suggestion(node.scale, scales)}")
        self._copy_written_policy_to_gates()
        for leaf in self.leaves.values():
            _check_named_answers(leaf)
        if len(self.model_dump_json(exclude_defaults=True).encode()) > limits.RUBRIC_BYTES:
            raise LimitExceeded(f"the rubric is larger than {limits.RUBRIC_BYTES_IN_WORDS}")
        return self

    def _copy_written_policy_to_gates(self) -> None:
        """Writing the default policy lets a gate be N/A, but a default is lost when a rubric is stored or hashed.

        A leaf whose own policy is null is left alone: that is how a dump of every field spells a policy nobody wrote.
        """
        if "not_applicable_policy" not in self.model_fields_set or self.not_applicable_policy != _DEFAULT_POLICY:
            return
        changed = {
            key: leaf.criterion.replace(not_applicable_policy=_DEFAULT_POLICY)
            for key, leaf in self.leaves.items()
            if leaf.is_gated and "not_applicable_policy" not in leaf.criterion.model_fields_set
        }
        copy = self.with_leaves(changed)
        self.__dict__.update(criteria=copy.criteria, leaves=copy.leaves)

    def walk(self) -> Iterator[tuple[Criterion, bool]]:
        """Every node in rubric order, and whether it is advisory or lies below a node that is."""
        stack = [(node, node.advisory) for node in reversed(self.criteria)]
        while stack:
            node, advisory = stack.pop()
            yield node, advisory
            stack += [(child, advisory or child.advisory) for child in reversed(node.criteria or ())]

    @cached_property
    def leaves(self) -> dict[str, Leaf]:
        """By key, in rubric order."""
        scales, policy = BUILT_IN_SCALES | self.scales, self.not_applicable_policy
        return {
            node.key: Leaf(node, scales[node.scale or "Binary"], node.not_applicable_policy or policy, groups)
            for node, groups in _with_groups(self.criteria)
        }

    @cached_property
    def judged_keys(self) -> tuple[str, ...]:
        """The leaves that no rule answers."""
        return tuple(key for key, leaf in self.leaves.items() if leaf.criterion.rule is None)

    @cached_property
    def has_examples(self) -> bool:
        return any(leaf.criterion.examples for leaf in self.leaves.values())

    def with_leaves(self, changed: Mapping[str, Criterion]) -> Self:
        """A copy in which these stand in place of the leaves with their keys."""

        def renewed(node: Criterion) -> Criterion:
            if node.criteria is None:
                return changed.get(node.key, node)
            return node.replace(criteria=tuple(map(renewed, node.criteria)))

        return self.replace(criteria=tuple(map(renewed, self.criteria)))


def _with_groups(
    nodes: Sequence[Criterion], groups: tuple[Criterion, ...] = ()
) -> Iterator[tuple[Criterion, tuple[Criterion, ...]]]:
    for node in nodes:
        yield from _with_groups(node.criteria, (*groups, node)) if node.criteria else [(node, groups)]


def _children(node: object) -> Sequence[object]:
    found = node.get("Criteria", node.get("criteria")) if isinstance(node, Mapping) else getattr(node, "criteria", None)
    return found if isinstance(found, list | tuple) else ()


def _check_named_answers(leaf: Leaf) -> None:
    rule, anchored = leaf.criterion.rule, set()
    named = [("Anchors", label) for label in leaf.criterion.anchors]
    named += [("Examples", example.level) for example in leaf.criterion.examples]
    if rule:
        named += [("Rule", answer) for answer in (rule.then, rule.else_) if answer is not None]
    for field, answer in named:
        try:
            choice = leaf.scale.match(answer) if field == "Anchors" else leaf.accept(answer)
        except UnusableReply as error:
            raise ValueError(f"{leaf.key}: {field} names {answer!r}, but {error}") from None
        if field == "Anchors" and choice in anchored:
            raise ValueError(f"{leaf.key}: Anchors names {answer!r} twice")
        anchored.add(choice)


def effective_threshold(rubric: Rubric | None, override: float | None) -> float | None:
    """The pass threshold that holds: the one in the settings, or else the rubric's own."""
    return rubric.pass_threshold if override is None and rubric else override
