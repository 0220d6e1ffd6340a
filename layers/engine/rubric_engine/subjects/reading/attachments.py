"""A file that is attached to a message, as parts of that message."""

from rubric_engine.subjects.images import length_of
from rubric_engine.subjects.parts import ImagePart, Part, TextPart
from rubric_engine.subjects.reading.gathering import Gathering


def read_attachment(data: bytes, name: str | None, gathering: Gathering) -> list[Part]:
    """Whatever it does not show, it lists as unread."""
    if length_of(data):
        return [ImagePart(type="Image", image=gathering.image(data, "Messages"))]
    try:
        return [TextPart(type="Text", text=data.decode("utf-8-sig"))]
    except UnicodeDecodeError:
        gathering.leave_unread(f"the attachment {name!r} is not text" if name else "an attachment is not text")
        return []
