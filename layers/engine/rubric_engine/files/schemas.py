"""JSON Schemas for editors, generated from the models."""

import json
from typing import Literal

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from rubric_engine.judging.request import Request
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.rubrics.scale import BUILT_IN_SCALES

Kind = Literal["rubric", "request"]


class _AsTyped(GenerateJsonSchema):
    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        """An editor reads `Key: 1` as a number, and the engine takes it as text."""
        return super().str_schema(schema) | {"type": ["string", "number"]}

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """Pydantic leaves its own names on bounds that follow a validator."""
        bounds = {"ge": "minimum", "le": "maximum"}
        return {bounds.get(name, name): value for name, value in super().default_schema(schema).items()}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def schema_text(kind: Kind) -> str:
    schema = (Rubric if kind == "rubric" else Request).model_json_schema(schema_generator=_AsTyped)
    schema["$defs"]["Criterion"]["properties"]["Scale"]["examples"] = list(BUILT_IN_SCALES)
    if kind == "rubric":
        schema["properties"]["$schema"] = {"type": "string"}
    return json.dumps({"$schema": _AsTyped.schema_dialect} | schema, indent=2) + "\n"
