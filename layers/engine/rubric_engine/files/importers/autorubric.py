"""The `autorubric` and `rubric` packages: a list of weighted requirements, or sections of them."""

from collections.abc import Iterator

from rubric_engine.errors import InvalidRubric
from rubric_engine.files.documents import read_document
from rubric_engine.files.importers.conversion import Conversion, Foreign, Node
from rubric_engine.records import Fraction, Number, Text
from rubric_engine.rubrics.rubric import Rubric

_WRAPPERS = ("rubric", "sections", "criteria")


class _Option(Foreign):
    label: Text
    value: Fraction | None = None
    na: bool = False


class _Item(Foreign):
    requirement: Text
    weight: Number = 10
    name: Text | None = None
    options: list[_Option] | None = None


class _Section(Foreign):
    name: Text | None = None
    rubric: object = None
    sections: object = None
    criteria: object = None


def convert(conversion: Conversion) -> Rubric:
    data = read_document(conversion.path, InvalidRubric)
    name = data.get("name") if isinstance(data, dict) else None
    return conversion.rubric(list(_leaves(conversion, data, "", [])), name)


def _leaves(conversion: Conversion, data: object, place: str, tags: list[str]) -> Iterator[Node]:
    """Sections have no weight of their own, so they become tags: as groups they would change the score."""
    if isinstance(data, list):
        for number, each in enumerate(data, 1):
            yield from _leaves(conversion, each, f"{place}.{number}" if place else f"item {number}", tags)
    elif isinstance(data, dict) and data.keys() & _WRAPPERS and "requirement" not in data:
        section = conversion.read(_Section, data, place)
        for inner in filter(None, (section.rubric, section.sections, section.criteria)):
            yield from _leaves(conversion, inner, place, [*tags, section.name] if place and section.name else tags)
    else:
        item = conversion.read(_Item, data, place)
        leaf = {"Key": conversion.key(item.name), "Description": item.requirement, "Weight": item.weight, "Tags": tags}
        yield leaf | {"Scale": _scale(conversion, item.options, place) if item.options else None}


def _scale(conversion: Conversion, options: list[_Option], place: str) -> str:
    levels = []
    for option in options:
        if option.na:
            conversion.note(f"The option {option.label!r} is answered as N/A, which leaves its criterion out.")
        elif option.value is None:
            raise InvalidRubric(f"{conversion.path}, {place}: the option {option.label!r} needs a value from 0 to 1")
        else:
            levels.append((option.label, option.value))
    return conversion.scale(levels, place)
