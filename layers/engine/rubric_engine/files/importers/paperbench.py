"""PaperBench: a tree of tasks, each weighted against its siblings."""

from typing import Annotated

from pydantic import Field

from rubric_engine.errors import InvalidRubric
from rubric_engine.files.documents import read_document
from rubric_engine.files.importers.conversion import Conversion, Foreign, Node
from rubric_engine.records import Number, Text
from rubric_engine.rubrics.rubric import Rubric


class _Task(Foreign):
    id: Text
    requirements: Text
    weight: Annotated[Number, Field(ge=0)] = 1
    sub_tasks: list["_Task"] | None = None


def convert(conversion: Conversion) -> Rubric:
    root = conversion.read(_Task, read_document(conversion.path, InvalidRubric))
    return conversion.rubric([_node(conversion, root)])


def _node(conversion: Conversion, task: _Task) -> Node:
    key, below = conversion.key(task.id), task.sub_tasks or []
    if below and not any(each.weight for each in below):
        conversion.note(f"{key}: its sub-tasks all weigh 0, so they share its weight equally.")
    children = [_node(conversion, each) for each in below]
    return {"Key": key, "Description": task.requirements, "Weight": task.weight, "Criteria": children or None}
