"""A file that is attached to a message, as parts of that message."""

from rubric_engine.subjects.documents import formats
from rubric_engine.subjects.documents.document import quoted
from rubric_engine.subjects.images import length_of
from rubric_engine.subjects.parts import ImagePart, Part, TextPart
from rubric_engine.subjects.reading.documents import opened, paged
from rubric_engine.subjects.reading.gathering import Gathering


def read_attachment(data: bytes, name: str | None, gathering: Gathering) -> list[Part]:
    """Whatever it does not show, it lists as unread. A document is one text with its `pages`, and then its images."""
    if length_of(data):
        return [ImagePart(type="Image", image=gathering.image(data, "Messages"))]
    if formats.is_document(data):
        return _document(data, name, gathering)
    if (text := formats.as_utf8_text(data)) is not None:
        return [TextPart(type="Text", text=text)]
    if formats.is_wordless(data):
        return [TextPart(type="Text", text=f"[binary, {len(data):,} bytes]")]
    _leave_unread(formats.why_unreadable(data, name or ""), name, gathering)
    return []


def _document(data: bytes, name: str | None, gathering: Gathering) -> list[Part]:
    text, pages, unread = paged(opened(data, gathering), "Messages", gathering)
    for reason in unread:
        _leave_unread(reason, name, gathering)
    if text is None:
        return []
    words = TextPart(type="Text", text=text, pages=[page.replace(images=[]) for page in pages])
    return [words, *(ImagePart(type="Image", image=each, page=page.number) for page in pages for each in page.images)]


def _leave_unread(reason: str, name: str | None, gathering: Gathering) -> None:
    gathering.leave_unread(f"{f'the attachment {quoted(name)}' if name else 'an attachment'}: {reason}")
