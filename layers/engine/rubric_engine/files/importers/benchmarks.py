"""The rubrics of public benchmarks.

PaperBench has a tree of tasks, each weighted against its siblings. Each example of HealthBench has its own rubric, so
it becomes a subject. Prometheus has a question and a description of each score, and BiGGen gives each record one.
"""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AliasChoices, Field

from rubric_engine.errors import InvalidRubric
from rubric_engine.files.documents import read_document
from rubric_engine.files.importers.conversion import (
    Conversion,
    Foreign,
    Node,
    Responses,
    SourceExample,
    meta_that_fits,
    with_responses,
)
from rubric_engine.files.tables.reading import JSON_LINES, open_table
from rubric_engine.files.tables.rows import INDEX
from rubric_engine.records import Json, Name, Number, Text
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.subjects.subject import Subject


class _Task(Foreign):
    id: Text
    requirements: Text
    weight: Annotated[Number, Field(ge=0)] = 1
    sub_tasks: list["_Task"] | None = None


def convert_paperbench(conversion: Conversion) -> Rubric:
    root = conversion.read(_Task, read_document(conversion.path, InvalidRubric))
    return conversion.rubric([_task_node(conversion, root)])


def _task_node(conversion: Conversion, task: _Task) -> Node:
    key, below = conversion.key(task.id), task.sub_tasks or []
    if below and not any(each.weight for each in below):
        conversion.note(f"{key}: its sub-tasks all weigh 0, so they share its weight equally.")
    children = [_task_node(conversion, each) for each in below]
    return {"Key": key, "Description": task.requirements, "Weight": task.weight, "Criteria": children or None}


class _Item(Foreign):
    criterion: Text
    points: Number
    tags: list[Text] = []


class _Ideal(Foreign):
    ideal_completion: Text | None = None


class _HealthBenchExample(Foreign):
    prompt_id: Name
    prompt: Json
    rubrics: list[_Item]
    example_tags: list[Text] = []
    ideal_completions_data: _Ideal | None = None


def convert_healthbench(conversion: Conversion, responses: Responses | None) -> Iterator[Subject]:
    return with_responses(conversion, _healthbench_examples(conversion), responses, "prompt_id")


def _healthbench_examples(conversion: Conversion) -> Iterator[SourceExample]:
    with open_table(conversion.path, ()) as table:
        for place, fields in table.rows:
            example = conversion.read(_HealthBenchExample, fields, place)
            if any(item.points > 0 for item in example.rubrics):
                yield SourceExample(example.prompt_id, place, _healthbench_fields(conversion, example))
            else:
                conversion.note(f"Left out {example.prompt_id!r}: with no positive points it has no score.")
                yield SourceExample(example.prompt_id, place, None)


def _healthbench_fields(conversion: Conversion, example: _HealthBenchExample) -> dict[str, object]:
    criteria = [
        {"Key": f"c{number}", "Description": item.criterion, "Weight": item.points, "Tags": item.tags}
        for number, item in enumerate(example.rubrics, 1)
    ]
    # The benchmark has no N/A: an item that is not met still counts among the points possible.
    rubric = {"Name": conversion.name or "HealthBench", "NotApplicablePolicy": "CountAsZero", "Criteria": criteria}
    ideal = (example.ideal_completions_data or _Ideal()).ideal_completion or None
    if ideal:
        conversion.note(
            "Ideal completions became Reference, which the judge sees. The benchmark's own grader does not, "
            "so remove that field to compare with published scores."
        )
    return {"Input": example.prompt, "Reference": ideal, "Tags": example.example_tags, "Rubric": rubric}


class _ScoreRubric(Foreign):
    criteria: Text
    score1_description: Text
    score2_description: Text
    score3_description: Text
    score4_description: Text
    score5_description: Text


class _BiggenRecord(Foreign):
    id: Name
    input: Annotated[Json, Field(validation_alias=AliasChoices("input", "instruction"))]
    score_rubric: _ScoreRubric
    system_prompt: Text | None = None
    response: Json = None
    reference_answer: Json = None
    capability: Text | None = None
    task: Text | None = None


def convert_prometheus(conversion: Conversion) -> Rubric:
    """Several score rubrics, in a list or as JSON Lines, become one criterion each."""
    if conversion.path.suffix.lower() in JSON_LINES:
        with open_table(conversion.path, ()) as table:
            return conversion.rubric([_leaf(conversion, row.fields, row.place) for row in table.rows])
    data = read_document(conversion.path, InvalidRubric)
    if isinstance(data, list):
        return conversion.rubric([_leaf(conversion, each, f"item {number}") for number, each in enumerate(data, 1)])
    return conversion.rubric([_leaf(conversion, data, "")])


def convert_biggen(conversion: Conversion, responses: Responses | None) -> Iterator[Subject]:
    return with_responses(conversion, _biggen_examples(conversion), responses, "id")


def _leaf(conversion: Conversion, data: object, place: str) -> Node:
    records = [data, *data.values()] if isinstance(data, dict) else []
    if any(isinstance(each, dict) and "score_rubric" in each for each in records):
        raise conversion.needs_subjects("each record has its own score_rubric")
    return _criterion(conversion.key(None), conversion.read(_ScoreRubric, data, place))


def _criterion(key: str, source: _ScoreRubric) -> Node:
    anchors = {score: getattr(source, f"score{score}_description") for score in "12345"}
    return {"Key": key, "Description": source.criteria, "Scale": "Likert5", "Anchors": anchors}


def _biggen_examples(conversion: Conversion) -> Iterator[SourceExample]:
    """A record's ID is its key in the file, or else its `id`, or else its number."""
    with open_table(conversion.path, ()) as table:
        for number, (place, fields) in enumerate(table.rows, 1):
            given = {"id": str(number)} | fields
            if INDEX in given:
                key = given.pop(INDEX)
                given["id"] = fields.get("id", key) if str(key).isdecimal() else key
            record = conversion.read(_BiggenRecord, given, place)
            yield SourceExample(record.id, place, _biggen_fields(conversion, record))


def _biggen_fields(conversion: Conversion, record: _BiggenRecord) -> dict[str, Any]:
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
