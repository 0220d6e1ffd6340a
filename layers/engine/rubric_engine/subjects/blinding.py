"""How a rating page names a subject. An ID such as `baseline-17` would tell a rater which system wrote it."""

import base64
import hashlib
import json

from rubric_engine.records import digest
from rubric_engine.subjects.subject import Subject
from rubric_engine.subjects.unread import Unread, all_unread

_PADDED_TO = 48


def text_hash(subject: Subject) -> str:
    """A hash of all that a rater is shown. Unlike `content_hash`, it leaves out the ID and the tags."""
    return digest(subject.fingerprint)


def answer_mark(system: str, subject: Subject) -> str:
    """Stands for one system's answer on a page of pairs. Only whoever has the answers can tell whose it is."""
    return digest(system, subject.id, text_hash(subject), *subject.message_marks)


def masked_id(subject: Subject) -> str:
    """The ID in a form that cannot be read or searched for. It is no encryption: `unmasked_id` needs no secret.

    It also holds what is unread, so that the file which the page saves says so.
    """
    unread = [[each.place, each.reason] for each in all_unread(subject)]
    spelled = json.dumps([subject.id, unread] if unread else subject.id).encode()
    padding = b" " * (-len(spelled) % _PADDED_TO)
    return base64.b64encode(_toggled(spelled + padding, subject.content_hash)).decode()


def unmasked_id(masked: str, content_hash: str) -> str:
    """Raises `ValueError` unless the two belong together."""
    return _unmasked(masked, content_hash)[0]


def unmasked_unread(masked: str, content_hash: str) -> tuple[Unread, ...]:
    """What the page could not show of that subject. Raises `ValueError` unless the two belong together."""
    return tuple(Unread(place=place, reason=reason) for place, reason in _unmasked(masked, content_hash)[1])


def _unmasked(masked: str, content_hash: str) -> tuple[str, list[list[str]]]:
    match json.loads(_toggled(base64.b64decode(masked, validate=True), content_hash).decode("ascii")):
        case str() as subject_id:
            return subject_id, []
        case [str() as subject_id, list() as unread] if all(isinstance(each, list) for each in unread):
            return subject_id, unread
    raise ValueError("not a masked ID")


def _toggled(data: bytes, content_hash: str) -> bytes:
    mask = hashlib.shake_256(content_hash.encode()).digest(len(data))
    return bytes(one ^ other for one, other in zip(data, mask, strict=True))
