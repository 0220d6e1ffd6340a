"""A rule: a test on what a path finds in the subject, which picks a leaf's level with no model call."""

import re
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import (
    AliasChoices,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import SchemaError, SchemaValidator

from rubric_engine import limits
from rubric_engine.errors import LimitExceeded
from rubric_engine.records import Count, Json, Number, Record, Text, is_incoming, is_none, well_formed
from rubric_engine.rubrics.pattern_width import compiled, pattern_width
from rubric_engine.rubrics.rule_path import RulePath, parse_path
from rubric_engine.rubrics.rule_values import composed, same, spelled, texts_in
from rubric_engine.rubrics.scale import as_number

_TESTS = ("equals", "one_of", "contains", "range", "exists", "pattern", "in_order")
_AN_ANCHOR = re.compile(r"\\[Az]|(?<!\[)[$^]")
_ESCAPED_SIGN = re.compile(r"\\[^Az]")

_Match = Annotated[Literal["Any", "All"], BeforeValidator(lambda given: str(given).capitalize())]


class Range(Record):
    """Both ends count as inside."""

    min: Number | None = None
    max: Number | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("a range needs Min, Max or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("Max should not be below Min")
        return self

    def holds(self, value: float) -> bool:
        return (self.min is None or value >= self.min) and (self.max is None or value <= self.max)


class CountRange(Range):
    """How many. Both ends count as inside."""

    min: Count | None = None
    max: Count | None = None

    @field_validator("min", "max")
    @classmethod
    def _check_sign(cls, count: int | None) -> int | None:
        if count is not None and count < 0:
            raise ValueError("should be 0 or more")
        return count


class Rule(Record):
    """One test on the value at `Path`. It gives `Then` (the best level) if it holds, else `Else` (the worst).

    Where the path finds several values, one has to pass, or all with `Match: All`, or as many as `Count` allows.
    """

    path: Text = "Text"
    equals: Json = None
    one_of: list[Json] | None = None
    contains: Text | None = None
    range: Range | None = None
    exists: bool | None = None
    pattern: Text | None = None
    in_order: Annotated[list[Json], Field(min_length=1)] | None = Field(default=None, exclude_if=is_none)
    count: CountRange | None = Field(default=None, exclude_if=is_none)
    match: _Match | None = Field(default=None, exclude_if=is_none)
    then: Text | None = None
    else_: Text | None = Field(default=None, validation_alias=AliasChoices("Else", "else"))

    @field_validator("pattern")
    @classmethod
    def _check_width(cls, pattern: str | None, info: ValidationInfo) -> str | None:
        if pattern is not None and is_incoming(info) and _is_too_wide(pattern):
            raise LimitExceeded(
                f"the Pattern {pattern[:60]!r} could take minutes on a long text: with its repeats written out, it is "
                f"wider than the limit of {limits.PATTERN_WIDTH}. Lower its counts, use * or +, or start it with ^."
            )
        return pattern

    @model_validator(mode="after")
    def _check(self) -> Self:
        tests = sum(getattr(self, test) is not None for test in _TESTS)
        if tests > 1 or (tests == 0 and self.count is None):
            raise ValueError(
                "a rule takes exactly one of Equals, OneOf, Contains, Range, Exists and Pattern, or InOrder, or Count"
            )
        if sum(each is not None for each in (self.in_order, self.count, self.match)) > 1:
            raise ValueError("a rule takes at most one of InOrder, Count and Match")
        parse_path(self.path)
        if self.pattern is not None:
            try:
                self._pattern.isinstance_python("")
            except SchemaError as error:
                raise ValueError(f"Pattern: {str(error).splitlines()[-1].removeprefix('error: ').strip()}") from None
        return self

    @cached_property
    def route(self) -> RulePath:
        return parse_path(self.path)

    @cached_property
    def _pattern(self) -> SchemaValidator:
        return compiled(self.pattern or "")

    @cached_property
    def test_name(self) -> str:
        return next((test for test in _TESTS if getattr(self, test) is not None), "count").replace("_", " ")

    @property
    def takes_a_list(self) -> bool:
        return bool(self.in_order or self.count or self.match)

    @cached_property
    def finds_anywhere(self) -> bool:
        """Whether it holds for any text that has within it a text for which it holds."""
        if self.pattern is None:
            return self.contains is not None
        return not _AN_ANCHOR.search(_ESCAPED_SIGN.sub("x", self.pattern))

    @property
    def wanted(self) -> list[Json]:
        """The values of `Equals`, `OneOf` or `InOrder`."""
        return [self.equals] if self.equals is not None else self.one_of or self.in_order or []

    def holds(self, value: object) -> bool:
        """Whether one value passes. With only `Count` or `InOrder`, any value that is there does."""
        if self.exists is not None:
            return (value is not None) == self.exists
        if value is None:
            return False
        if self.range is not None:
            number = as_number(value)
            return number is not None and self.range.holds(number)
        if self.pattern is not None:
            inside = [] if isinstance(value, str) else texts_in(value)
            return any(self._pattern.isinstance_python(well_formed(text)) for text in (spelled(value), *inside))
        if self.contains is not None:
            return self._contains(value, composed(self.contains))
        if self.equals is not None or self.one_of is not None:
            return any(same(value, wanted) for wanted in self.wanted)
        return True

    def _contains(self, value: object, wanted: str) -> bool:
        """A list of plain values, such as tags or names, has to have the whole item. Anything else is searched."""
        if isinstance(value, str):
            return wanted == composed(value) if self.route.lists_names else wanted in composed(value)
        if not isinstance(value, list):
            return any(wanted in composed(text) for text in (spelled(value), *texts_in(value)))
        if any(wanted == composed(spelled(item)) for item in value):
            return True
        is_context = self.route.is_just("Input", "Reference")
        searched = [item for item in value if is_context or isinstance(item, dict | list)]
        return any(wanted in composed(text) for text in texts_in(searched))


def _is_too_wide(pattern: str) -> bool:
    """A pattern that does not compile has a fault of its own to report."""
    try:
        compiled(pattern)
    except SchemaError:
        return False
    return pattern_width(pattern) > limits.PATTERN_WIDTH
