"""Giving imported subjects the texts to judge, from a table of the user's."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from rubric_engine.errors import InvalidInput, InvalidRubric
from rubric_engine.files.importers.conversion import Conversion, SourceExample
from rubric_engine.parsing import parse
from rubric_engine.spelling import spell
from rubric_engine.subjects.parts import ChatMessage
from rubric_engine.subjects.subject import Subject

Response = str | list[ChatMessage]
Responses = Mapping[str, Response]
"""By the ID of the example that each answers."""


def response_in(subject: Subject, where: Path) -> Response:
    """What a row of the user's table gives to be judged. No part of that is left behind."""
    if subject.files is not None or any(image.is_judged for image in subject.images):
        raise InvalidInput(
            f"{where}: the response {subject.id!r} has files or images, and only a text or a transcript is imported. "
            "Import without ",
            spell("responses"),
            ", and add them to the subjects that it writes.",
        )
    if subject.messages and subject.text:
        raise InvalidInput(f"{where}: the response {subject.id!r} has both Text and Messages. Give one.")
    return subject.messages or subject.text


def with_responses(
    conversion: Conversion, examples: Iterable[SourceExample], responses: Responses | None, id_name: str
) -> Iterator[Subject]:
    """The examples that have a response. With no `responses`, all of them, with the text that they came with.

    `id_name` is what the source calls an example's ID.
    """
    places: dict[str, str] = {}
    empty = 0
    for example in examples:
        where = f"{conversion.path}, {example.place}"
        first = places.setdefault(example.id, example.place)
        if first != example.place:
            raise InvalidRubric(f"{where}: the {id_name} {example.id!r} is already used at {first}")
        if example.fields is None or (responses is not None and example.id not in responses):
            continue
        text = example.fields.get("Text") if responses is None else responses[example.id]
        empty += text in (None, "")
        fields = example.fields | {"ID": example.id, "Text": "" if text is None else text}
        if responses is not None and isinstance(text, list):
            fields |= {"Text": "", "Messages": text}
        yield parse(Subject, fields, f"{where}, once converted", InvalidRubric)

    if responses is not None:
        _report_unmatched(conversion, places, responses, id_name)
    elif empty:
        which = "every Text is empty" if empty == len(places) else f"Text is empty in {empty:,} of {len(places):,}"
        conversion.note(
            f"Responses are missing, so {which}. Before evaluating, fill them in, "
            f"or import again with {spell('responses', 'FILE')}: a table of ID (the {id_name}) and Text."
        )


def _report_unmatched(conversion: Conversion, examples: Mapping[str, str], responses: Responses, id_name: str) -> None:
    if not examples.keys() & responses.keys():
        raise InvalidInput(f"{conversion.path}: no {id_name} is the ID of a response. Check ", spell("id_column"), ".")
    for ids, what in (
        ([each for each in examples if each not in responses], "examples that have no response"),
        ([each for each in responses if each not in examples], "responses that match no example"),
    ):
        if ids:
            conversion.note(f"Left out the {what}: {len(ids):,}, the first {ids[0]!r}.")
