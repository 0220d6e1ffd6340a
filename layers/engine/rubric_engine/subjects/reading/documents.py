"""A document as a subject holds it: one text, its pages, and as many of its pictures as there is room for."""

from contextlib import suppress
from typing import NamedTuple

from rubric_engine import limits
from rubric_engine.errors import LimitExceeded
from rubric_engine.subjects.documents.document import MOST_LAYOUT_IMAGES, Document, Stretch
from rubric_engine.subjects.images import Place
from rubric_engine.subjects.parts import Page
from rubric_engine.subjects.reading.gathering import Gathering
from rubric_engine.subjects.reading.written import whole_characters

_MOST_REASONS = 10


class Paged(NamedTuple):
    """`text` is None if none of it could be read. `unread` are reasons."""

    text: str | None
    pages: list[Page]
    unread: list[str]


def opened(data: bytes, gathering: Gathering) -> Document:
    if len(data) > limits.DOCUMENT_BYTES:
        return Document(unread=[f"it is larger than the limit of {limits.DOCUMENT_BYTES // limits.MIB} MiB"])
    if gathering.document_bytes > limits.SUBJECT_BYTES:
        return _with_no_room()
    document = gathering.source.read_document(data)
    for stretch in document.stretches:
        stretch.text = whole_characters(stretch.text)
    gathering.document_bytes += sum(len(stretch.text.encode()) + 1 for stretch in document.stretches)
    return document if gathering.document_bytes <= limits.SUBJECT_BYTES else _with_no_room()


def text_of(document: Document) -> str:
    return "\n".join(stretch.text for stretch in document.stretches)


def paged(document: Document, place: Place, gathering: Gathering) -> Paged:
    pages: list[Page] = []
    not_shown: list[Stretch] = []
    start = 0
    placed = [
        [_position(document.pictures[key], place, gathering) for key in stretch.pictures]
        for stretch in document.stretches
    ]
    for stretch, positions in zip(document.stretches, placed, strict=True):
        not_shown += [stretch] * positions.count(None)
        if stretch.layout and len(gathering.images) < MOST_LAYOUT_IMAGES:
            positions.append(_position(stretch.layout, place, gathering))
        images = list(dict.fromkeys(each for each in positions if each is not None))
        pages.append(
            Page(start=start, number=stretch.number, label=stretch.label, images=images, is_scan=stretch.is_scan)
        )
        start += len(stretch.text) + 1

    reasons = list(dict.fromkeys(map(whole_characters, document.unread)))
    if len(reasons) > _MOST_REASONS:
        reasons[_MOST_REASONS:] = [f"and {len(reasons) - _MOST_REASONS:,} more of its parts"]
    if not_shown:
        where = f", from page {not_shown[0].number}" if not_shown[0].number else ""
        limit = f"the limit of {limits.SUBJECT_IMAGES} images for a subject"
        reasons.append(f"{limit} leaves out {len(not_shown):,} of its pictures and scanned pages{where}")
    return Paged(text_of(document) if pages else None, pages, reasons)


def _position(picture: bytes | None, place: Place, gathering: Gathering) -> int | None:
    """None if there is no room. A subject whose own images ran out of it is read again, and they then have it all."""
    if picture is not None and gathering.takes_written_images:
        with suppress(LimitExceeded):
            return gathering.image(picture, place)
    return None


def _with_no_room() -> Document:
    return Document(unread=[f"with it, the text of the subject's documents is past {limits.SUBJECT_BYTES_IN_WORDS}"])
