"""HealthBench: each example has its own rubric, so it becomes a subject."""

from collections.abc import Iterator

from rubric_engine.files.importers.conversion import Conversion, Foreign, SourceExample
from rubric_engine.files.importers.responses import Responses, with_responses
from rubric_engine.files.tables.reading import open_table
from rubric_engine.records import Json, Name, Number, Text
from rubric_engine.subjects.subject import Subject


class _Item(Foreign):
    criterion: Text
    points: Number
    tags: list[Text] = []


class _Ideal(Foreign):
    ideal_completion: Text | None = None


class _Example(Foreign):
    prompt_id: Name
    prompt: Json
    rubrics: list[_Item]
    example_tags: list[Text] = []
    ideal_completions_data: _Ideal | None = None


def convert(conversion: Conversion, responses: Responses | None) -> Iterator[Subject]:
    return with_responses(conversion, _examples(conversion), responses, "prompt_id")


def _examples(conversion: Conversion) -> Iterator[SourceExample]:
    with open_table(conversion.path, ()) as table:
        for place, fields in table.rows:
            example = conversion.read(_Example, fields, place)
            if any(item.points > 0 for item in example.rubrics):
                yield SourceExample(example.prompt_id, place, _fields(conversion, example))
            else:
                conversion.note(f"Left out {example.prompt_id!r}: with no positive points it has no score.")
                yield SourceExample(example.prompt_id, place, None)


def _fields(conversion: Conversion, example: _Example) -> dict[str, object]:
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
