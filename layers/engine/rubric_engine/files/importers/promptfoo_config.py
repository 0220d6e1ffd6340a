"""Reading a promptfoo config, or just its list of assertions, with each `$ref` resolved."""

from typing import Annotated, Any
from urllib.parse import unquote

from pydantic import Field

from rubric_engine import limits
from rubric_engine.errors import InvalidRubric, LimitExceeded, suggestion
from rubric_engine.files.documents import read_document
from rubric_engine.files.importers.conversion import Conversion, Foreign
from rubric_engine.records import Fraction, Json, Number, Text

# The fields that lead to an assertion. Elsewhere a `$ref` may belong to a JSON schema, and stays as it is.
_RESOLVED = {"tests", "defaultTest", "assert", "vars", "options", "prompts"}


class Assertion(Foreign):
    type: Text
    value: object = None
    weight: Number = 1
    threshold: Number | None = None
    metric: Text | None = None
    assertions: Annotated[list["Assertion"], Field(alias="assert")] = []


class _Options(Foreign):
    own_assertions_only: Annotated[bool, Field(alias="disableDefaultAsserts")] = False


class Case(Foreign):
    """One of promptfoo's tests."""

    description: Text | None = None
    assertions: Annotated[list[Assertion], Field(alias="assert")] = []
    threshold: Fraction | None = None
    vars: Json = None
    metadata: Json = None
    output: Annotated[Json, Field(alias="providerOutput")] = None
    options: _Options | None = None


class Config(Case):
    prompts: object = None
    default_test: Annotated[Case | Text | None, Field(alias="defaultTest", union_mode="left_to_right")] = None
    tests: Annotated[list[Case | Text] | Text, Field(union_mode="left_to_right")] = []


def read_config(conversion: Conversion) -> Config:
    document = read_document(conversion.path, InvalidRubric)
    data = _Resolver(document, str(conversion.path)).resolved(document)
    if isinstance(data, list):
        data = {"tests" if all(isinstance(each, dict) and "type" not in each for each in data) else "assert": data}
    if isinstance(data, dict):
        data = {name: value for name, value in data.items() if name != "assertionTemplates"}
    return conversion.read(Config, data)


class _Resolver:
    def __init__(self, document: Any, where: str) -> None:
        self._document = document
        self._where = where
        self._parts = 0

    def resolved(self, node: Any, depth: int = 0) -> Any:
        self._parts += 1
        if depth > limits.NESTING:
            raise InvalidRubric(f"{self._where}: a $ref leads back to itself, or is nested too deeply")
        if self._parts > limits.IMPORTED_PARTS:
            raise LimitExceeded(
                f"{self._where}: with each $ref expanded, there are more than the limit of "
                f"{limits.IMPORTED_PARTS:,} tests and assertions"
            )
        if isinstance(node, list):
            items = [self.resolved(item, depth + 1) for item in node]
            return [each for item in items for each in (item if isinstance(item, list) else [item])]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            target = self._target(str(node["$ref"]))
            beside = {name: value for name, value in node.items() if name != "$ref"}
            return self.resolved(target | beside if isinstance(target, dict) else target, depth + 1)
        followed = _RESOLVED | {"value"} if node.get("type") == "llm-rubric" else _RESOLVED
        return {name: self.resolved(value, depth + 1) if name in followed else value for name, value in node.items()}

    def _target(self, pointer: str) -> Any:
        if not pointer.startswith("#/"):
            raise InvalidRubric(
                f"{self._where}: $ref {pointer[:80]!r} is in another file. Copy that part into this one."
            )
        node = self._document
        for escaped in unquote(pointer).split("/")[1:]:
            step = escaped.replace("~1", "/").replace("~0", "~")
            if isinstance(node, list) and step.isdecimal() and len(step) < 10 and int(step) < len(node):
                node = node[int(step)]
            elif isinstance(node, dict) and step in node:
                node = node[step]
            else:
                known = f" {suggestion(step, node)}" if isinstance(node, dict) else ""
                raise InvalidRubric(f"{self._where}: $ref {pointer[:80]!r} names nothing in the file.{known}")
        return node
