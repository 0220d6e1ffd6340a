"""Prometheus: a question, and a description of each score from 1 to 5."""

from rubric_engine.errors import InvalidRubric
from rubric_engine.files.documents import read_document
from rubric_engine.files.importers.conversion import Conversion, Foreign, Node
from rubric_engine.files.tables import JSON_LINES, open_table
from rubric_engine.records import Text
from rubric_engine.rubrics.rubric import Rubric


class _ScoreRubric(Foreign):
    criteria: Text
    score1_description: Text
    score2_description: Text
    score3_description: Text
    score4_description: Text
    score5_description: Text


def convert(conversion: Conversion) -> Rubric:
    """Several score rubrics, in a list or as JSON Lines, become one criterion each."""
    if conversion.path.suffix.lower() in JSON_LINES:
        with open_table(conversion.path, ()) as table:
            return conversion.rubric([_leaf(conversion, row.fields, row.place) for row in table.rows])
    data = read_document(conversion.path, InvalidRubric)
    if isinstance(data, list):
        return conversion.rubric([_leaf(conversion, each, f"item {number}") for number, each in enumerate(data, 1)])
    return conversion.rubric([_leaf(conversion, data, "")])


def _leaf(conversion: Conversion, data: object, place: str) -> Node:
    source = conversion.read(_ScoreRubric, data, place)
    anchors = {score: getattr(source, f"score{score}_description") for score in "12345"}
    return {"Key": conversion.key(None), "Description": source.criteria, "Scale": "Likert5", "Anchors": anchors}
