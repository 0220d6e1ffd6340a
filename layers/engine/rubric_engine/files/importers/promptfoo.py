"""promptfoo: `llm-rubric` assertions and sets of them, alone or inside a whole config."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from rubric_engine.errors import InvalidRubric
from rubric_engine.files.documents import read_document
from rubric_engine.files.importers.conversion import Conversion, Foreign, Node
from rubric_engine.records import Fraction, Number, Text
from rubric_engine.rubrics.rubric import Rubric


class _Assertion(Foreign):
    type: Text
    value: object = None
    weight: Number = 1
    threshold: Number | None = None
    metric: Text | None = None
    assertions: Annotated[list["_Assertion"], Field(alias="assert")] = []


class _Test(Foreign):
    assertions: Annotated[list[_Assertion], Field(alias="assert")] = []
    threshold: Fraction | None = None


class _Config(_Test):
    description: Text | None = None
    default_test: Annotated[_Test | Text | None, Field(alias="defaultTest", union_mode="left_to_right")] = None
    tests: Annotated[list[_Test | Text] | Text, Field(union_mode="left_to_right")] = []


def convert(conversion: Conversion) -> Rubric:
    data = read_document(conversion.path, InvalidRubric)
    if isinstance(data, list):
        data = {"tests" if all(isinstance(each, dict) and "type" not in each for each in data) else "assert": data}
    config = conversion.read(_Config, data)
    shared = _inline(conversion, [config, config.default_test])
    tests = _inline(conversion, config.tests if isinstance(config.tests, list) else [config.tests])
    assertions = [each for test in shared for each in test.assertions]
    for test in tests:
        assertions += [each for each in test.assertions if each not in assertions]
    if any(test.assertions != tests[0].assertions for test in tests):
        conversion.note(
            "The tests have different assertions, but a rubric puts every criterion to every subject. "
            "Remove the criteria that belong to one test only."
        )
    criteria = _nodes(conversion, assertions)
    default = next((test.threshold for test in shared if test.threshold is not None), None)
    threshold, *others = {default if test.threshold is None else test.threshold for test in tests} or {default}
    if others:
        conversion.note("The tests have different thresholds, so no PassThreshold is set.")
    elif threshold is None and criteria:
        conversion.note("With no threshold, promptfoo wants every assertion to pass. For that, add PassThreshold: 1.")
    return conversion.rubric(criteria, config.description, PassThreshold=None if others else threshold)


def _inline(conversion: Conversion, tests: Sequence[_Test | str | None]) -> list[_Test]:
    for test in tests:
        if isinstance(test, str):
            conversion.note(f"Left out the tests in {test}: other files are not read.")
    return [test for test in tests if isinstance(test, _Test)]


def _nodes(conversion: Conversion, assertions: list[_Assertion]) -> list[Node]:
    nodes = []
    for each in assertions:
        if not (content := _content(conversion, each)):
            continue
        key = conversion.key(each.metric)
        if each.threshold is not None:
            needs = "must be Met" if each.type == "llm-rubric" and each.threshold else "must reach it"
            conversion.note(f"{key}: threshold {each.threshold:g} became a Gate, so it {needs} for a subject to pass.")
        if "{{" in content.get("Description", ""):
            conversion.note(f"{key}: {{{{variables}}}} are not filled in. Reword it, and give their values in Data.")
        nodes.append({"Key": key, "Weight": each.weight, "Gate": each.threshold, **content})
    return nodes


def _content(conversion: Conversion, assertion: _Assertion) -> Node | None:
    if assertion.type == "assert-set":
        if children := _nodes(conversion, assertion.assertions):
            return {"Criteria": children}
        reason = "nothing in it could be carried over"
    elif assertion.type != "llm-rubric":
        reason = "only llm-rubric is carried over. A Rule can do simple checks of text"
    elif isinstance(assertion.value, str) and not assertion.value.startswith("file://"):
        return {"Description": assertion.value}
    else:
        reason = "its value should be the criterion's text"
    named = assertion.metric or assertion.value
    conversion.note(f"Left out the {assertion.type} assertion{f' {str(named)[:60]!r}' if named else ''}: {reason}.")
    return None
