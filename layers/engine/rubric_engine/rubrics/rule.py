"""A rule: a test on one value of the subject that picks a leaf's level with no model call."""

import json
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Self

from pydantic import AliasChoices, Field, model_validator
from pydantic_core import SchemaError, SchemaValidator, core_schema

from rubric_engine.records import Json, Number, Record, Text
from rubric_engine.rubrics.scale import as_number

_TESTS = ("equals", "one_of", "contains", "range", "exists", "pattern")
_ROOTS = ("ID", "Text", "Input", "Reference", "Data", "Tags")
_PATH = re.compile(r"[^.\[\]]+(\.[^.\[\]]+|\[\d{1,9}\])*")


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


class Rule(Record):
    """One test on the value at `Path`. It gives `Then` (the best level) if it holds, else `Else` (the worst)."""

    path: Text = "Text"
    equals: Json = None
    one_of: list[Json] | None = None
    contains: Text | None = None
    range: Range | None = None
    exists: bool | None = None
    pattern: Text | None = None
    then: Text | None = None
    else_: Text | None = Field(default=None, validation_alias=AliasChoices("Else", "else"))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(getattr(self, test) is not None for test in _TESTS) != 1:
            raise ValueError("a rule takes exactly one of Equals, OneOf, Contains, Range, Exists and Pattern")
        if not _PATH.fullmatch(self.path) or self._steps[0] not in _ROOTS:
            raise ValueError(f"Path should look like Data.items[0].price and start with one of {', '.join(_ROOTS)}")
        if self.pattern is not None:
            try:
                self._pattern.isinstance_python("")
            except SchemaError as error:
                raise ValueError(f"Pattern: {str(error).splitlines()[-1].removeprefix('error: ').strip()}") from None
        return self

    @cached_property
    def _steps(self) -> list[str]:
        root, *rest = re.findall(r"[^.\[\]]+", self.path)
        return [next((name for name in _ROOTS if name.lower() == root), root), *rest]

    @cached_property
    def _pattern(self) -> SchemaValidator:
        # Rust's engine never backtracks, so matching takes time linear in the text.
        return SchemaValidator(core_schema.str_schema(pattern=self.pattern, regex_engine="rust-regex"))

    @property
    def test_name(self) -> str:
        return next(test for test in _TESTS if getattr(self, test) is not None).replace("_", " ")

    @property
    def reads_text(self) -> bool:
        return self._steps == ["Text"]

    def find(self, subject: Mapping[str, object]) -> object:
        """The value at the path, or None."""
        value: object = subject
        for step in self._steps:
            if isinstance(value, Mapping):
                value = value.get(step)
            elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
                value = value[int(step)]
            else:
                return None
        return value

    def holds(self, value: object) -> bool:
        if self.exists is not None:
            return (value is not None) == self.exists
        if value is None:
            return False
        if self.range is not None:
            return (number := as_number(value)) is not None and self.range.holds(number)
        if self.pattern is not None:
            return bool(self._pattern.isinstance_python(_spelled(value)))
        if self.contains is not None:
            return self.contains in ([_spelled(item) for item in value] if isinstance(value, list) else _spelled(value))
        return any(_same(value, wanted) for wanted in (self.one_of if self.one_of is not None else [self.equals]))


def _spelled(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)


def _same(value: object, wanted: object) -> bool:
    """A table's cells are all text, so `"42"` equals 42 and `"TRUE"` equals true."""
    if isinstance(wanted, bool):
        return _spelled(value).lower() == _spelled(wanted)
    if isinstance(wanted, int) and isinstance(value, int | str) and re.fullmatch(r"-?\d{1,99}", str(value)):
        return int(value) == wanted
    if isinstance(wanted, int | float):
        return as_number(value) == wanted
    return _spelled(value) == _spelled(wanted)
