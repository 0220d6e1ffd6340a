"""A subject's fields as a user gives them, turned into the fields that a `Subject` holds."""

from collections.abc import Mapping
from typing import Any

from rubric_engine import limits
from rubric_engine.errors import LimitExceeded
from rubric_engine.subjects.images import Place
from rubric_engine.subjects.reading.context import MediaTaker
from rubric_engine.subjects.reading.deliverable import read_deliverable
from rubric_engine.subjects.reading.gathering import Gathering
from rubric_engine.subjects.reading.media import holds_media, is_media, may_hold_media
from rubric_engine.subjects.reading.source import Source
from rubric_engine.subjects.reading.transcript import is_data_with_roles, is_transcript, read_transcript
from rubric_engine.subjects.reading.written import as_text, whole_characters
from rubric_engine.subjects.roles import normal_role
from rubric_engine.subjects.unread import Unread

BEYOND_TEXT = ("Messages", "Images", "Files")
_WITH_IMAGES: tuple[Place, ...] = ("Input", "Reference")
_WORDS = {"Text", *_WITH_IMAGES}
_NOT_READ = {"ID", "Tags", "Meta", "Group", "Time", "TraceID", "SpanID"}
_SPELLINGS = {name.lower(): name for name in (*BEYOND_TEXT, "Text", *_WITH_IMAGES, "Data", "Unread")}


def typed_fields(given: Mapping[str, Any], source: Source) -> dict[str, Any]:
    """Raises `ValueError` with the field and the part at fault."""
    if _is_only_words(given):
        return dict(given)
    gathering = Gathering(source)
    try:
        return _typed_fields(given, gathering)
    except LimitExceeded:
        if len(gathering.images) < limits.SUBJECT_IMAGES:
            raise
    return _typed_fields(given, Gathering(source, takes_written_images=False))


def _is_only_words(given: Mapping[str, Any]) -> bool:
    """Most subjects are, and have nothing to read."""
    for name, value in given.items():
        if name in _NOT_READ:
            continue
        if (
            name not in _WORDS
            or not isinstance(value, str)
            or may_hold_media(value)
            or whole_characters(value) != value
        ):
            return False
    return True


def _typed_fields(given: Mapping[str, Any], gathering: Gathering) -> dict[str, Any]:
    fields = {name if _SPELLINGS.get(name) in given else _SPELLINGS.get(name, name): given[name] for name in given}
    if is_transcript(fields.get("Text")) and not is_data_with_roles(fields["Text"]):
        if fields.get("Messages"):
            raise ValueError("Text and Messages both hold a transcript. Give one")
        fields["Messages"] = fields.pop("Text")

    _gather_images(fields.pop("Images", None), gathering)
    if fields.get("Messages") is not None:
        with gathering.at("Messages"):
            fields["Messages"] = read_transcript(fields["Messages"], gathering)
    if fields.get("Files") is not None:
        with gathering.at("Files"):
            fields["Files"] = read_deliverable(fields["Files"], gathering)
    if "Text" in fields:
        fields["Text"] = MediaTaker(gathering, "Text").written(fields["Text"])
    for place in _WITH_IMAGES:
        _take_media_from(fields, place, gathering)
    if holds_media(fields.get("Data"), as_part=False):
        raise ValueError("Data: holds an image or other media. Give an image in Images, Input or Reference")

    has_more_than_text = fields.get("Messages") or fields.get("Files") is not None or fields.get("Unread")
    if gathering.unread:
        fields["Unread"] = _with_found(fields.get("Unread"), gathering.unread)
    if fields.get("Text") is None and (has_more_than_text or any(each.is_judged for each in gathering.images)):
        fields["Text"] = ""
    return fields | {"Images": gathering.images} if gathering.images else fields


def _with_found(given: Any, found: list[Unread]) -> list[Any]:
    """A subject that is read again, as on a stack, lists nothing twice."""
    listed = list(given) if isinstance(given, list | tuple) else [given] if given else []
    known = {as_text(each.brief() if isinstance(each, Unread) else each) for each in listed}
    return [*listed, *(each for each in dict.fromkeys(found) if as_text(each.brief()) not in known)]


def _gather_images(given: object, gathering: Gathering) -> None:
    listed = given if isinstance(given, list | tuple) else [] if given is None else [given]
    for position, image in enumerate(listed):
        with gathering.at(f"Images[{position}]"):
            gathering.image(image, "Images")


def _take_media_from(fields: dict[str, Any], place: Place, gathering: Gathering) -> None:
    """A field with no media is left exactly as it is, so that its calls keep their ids."""
    value = fields.get(place)
    taker = MediaTaker(gathering, place)
    with gathering.at(place):
        if isinstance(value, list) and any(map(_is_the_assistants, value)):
            fields[place] = [_earlier_turn(message, taker) for message in value]
        elif holds_media(value, as_part=True):
            fields[place] = _only_media_taken(value, taker)


def _earlier_turn(message: Any, taker: MediaTaker) -> Any:
    """A model wrote the assistant's words and calls in a prompt of several turns."""
    if not _is_the_assistants(message):
        return _only_media_taken(message, taker)
    written = {name: taker.written(item, depth=2) for name, item in message.items() if _is_written(name, item)}
    rest = _only_media_taken({name: item for name, item in message.items() if name not in written}, taker)
    return {name: item for name, item in message.items() if name in written or name in rest} | written | rest


def _is_the_assistants(message: object) -> bool:
    role = message.get("role") if isinstance(message, Mapping) else None
    return isinstance(role, str) and normal_role(role) == "assistant"


def _is_written(name: str, item: object) -> bool:
    if isinstance(item, list) and name == "content":
        return not any(isinstance(part, Mapping) and is_media(part, as_part=True) for part in item)
    return name == "tool_calls" or (name == "content" and isinstance(item, str))


def _only_media_taken(value: Any, taker: MediaTaker) -> Any:
    return taker.without_media(value, as_part=True) if holds_media(value, as_part=True) else value
