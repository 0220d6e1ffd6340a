"""Prometheus: a question, and a description of each score from 1 to 5. BiGGen gives each of its records one."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AliasChoices, Field

from rubric_engine.errors import InvalidRubric
from rubric_engine.files.documents import read_document
from rubric_engine.files.importers.conversion import Conversion, Foreign, Node, SourceExample
from rubric_engine.files.importers.labels import meta_that_fits
from rubric_engine.files.importers.responses import Responses, with_responses
from rubric_engine.files.tables.reading import JSON_LINES, open_table
from rubric_engine.files.tables.rows import INDEX
from rubric_engine.records import Json, Name, Text
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.subjects.subject import Subject


class _ScoreRubric(Foreign):
    criteria: Text
    score1_description: Text
    score2_description: Text
    score3_description: Text
    score4_description: Text
    score5_description: Text


class _Record(Foreign):
    id: Name
    input: Annotated[Json, Field(validation_alias=AliasChoices("input", "instruction"))]
    score_rubric: _ScoreRubric
    system_prompt: Text | None = None
    response: Json = None
    reference_answer: Json = None
    capability: Text | None = None
    task: Text | None = None


def convert(conversion: Conversion) -> Rubric:
    """Several score rubrics, in a list or as JSON Lines, become one criterion each."""
    if conversion.path.suffix.lower() in JSON_LINES:
        with open_table(conversion.path, ()) as table:
            return conversion.rubric([_leaf(conversion, row.fields, row.place) for row in table.rows])
    data = read_document(conversion.path, InvalidRubric)
    if isinstance(data, list):
        return conversion.rubric([_leaf(conversion, each, f"item {number}") for number, each in enumerate(data, 1)])
    return conversion.rubric([_leaf(conversion, data, "")])


def convert_records(conversion: Conversion, responses: Responses | None) -> Iterator[Subject]:
    return with_responses(conversion, _examples(conversion), responses, "id")


def _leaf(conversion: Conversion, data: object, place: str) -> Node:
    records = [data, *data.values()] if isinstance(data, dict) else []
    if any(isinstance(each, dict) and "score_rubric" in each for each in records):
        raise conversion.needs_subjects("each record has its own score_rubric")
    return _criterion(conversion.key(None), conversion.read(_ScoreRubric, data, place))


def _criterion(key: str, source: _ScoreRubric) -> Node:
    anchors = {score: getattr(source, f"score{score}_description") for score in "12345"}
    return {"Key": key, "Description": source.criteria, "Scale": "Likert5", "Anchors": anchors}


def _examples(conversion: Conversion) -> Iterator[SourceExample]:
    """A record's ID is its key in the file, or else its `id`, or else its number."""
    with open_table(conversion.path, ()) as table:
        for number, (place, fields) in enumerate(table.rows, 1):
            given = {"id": str(number)} | fields
            if INDEX in given:
                key = given.pop(INDEX)
                given["id"] = fields.get("id", key) if str(key).isdecimal() else key
            record = conversion.read(_Record, given, place)
            yield SourceExample(record.id, place, _fields(conversion, record))


def _fields(conversion: Conversion, record: _Record) -> dict[str, Any]:
    asked: Any = record.input
    if record.system_prompt:
        turns = asked if isinstance(asked, list) else [{"role": "user", "content": asked}]
        asked = [{"role": "system", "content": record.system_prompt}, *turns]
    return {
        "Text": record.response,
        "Input": asked,
        "Reference": record.reference_answer,
        "Tags": [tag for tag in (record.capability, record.task) if tag],
        "Meta": meta_that_fits({"capability": record.capability, "task": record.task}),
        "Rubric": {"Name": conversion.name or "BiGGen", "Criteria": [_criterion("c1", record.score_rubric)]},
    }
