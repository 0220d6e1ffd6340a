"""Files that a text holds as base64. Each is shown as what it is, stays as it was written, or is unread."""

import struct
from contextlib import suppress

from rubric_engine import limits
from rubric_engine.subjects.documents.formats import is_document, is_wordless, why_unreadable
from rubric_engine.subjects.images import Place, dimensions, format_of, length_of
from rubric_engine.subjects.parts import ImagePart, Part, pages_of
from rubric_engine.subjects.reading.attachments import read_attachment
from rubric_engine.subjects.reading.gathering import Gathering, decoded
from rubric_engine.subjects.reading.media import encoded_media, end_of_bytes

_LARGEST_TYPED_FILE = 16 * limits.KIB
_LONGEST_SIDE = 8_000
_END_OF_A_ZIP = b"PK\x05\x06"


def without_media(text: str, gathering: Gathering, place: Place, is_written: bool) -> tuple[str, list[int]]:
    """The text with words in place of each file that it holds as base64, and the images among those.

    `is_written` says that a model may have written it. Then no word of it is lost.
    """
    pieces: list[str] = []
    found: list[int] = []
    kept = 0
    for start, end in encoded_media(text):
        data = _whole_bytes(text[start:end])
        if length := length_of(data):
            cut = end_of_bytes(text, start, end, length)
            if cut is None or (is_written and not _is_a_real_image(data, text[start:cut], gathering)):
                continue
            if is_written or len(data) - length <= _LARGEST_TYPED_FILE or _has_joined_words(text[cut:end]):
                # What follows its last byte could be words. A camera puts far more there.
                data, end = data[:length], cut
            found.append(gathering.image(data, place))
            if is_written and _could_hold_words(data) and (start, end) != (0, len(text)):
                continue
            words: str | None = f"[image {found[-1]}]"
        elif is_written and place != "Files":
            continue
        else:
            with gathering.placing(place):
                words, images = _instead_of(data, text[start:end], gathering, place)
            found += images
        if words is not None:
            pieces += [text[kept:start], words]
            kept = end
    return "".join([*pieces, text[kept:]]) if kept else text, found


def _instead_of(data: bytes, spelled: str, gathering: Gathering, place: Place) -> tuple[str | None, list[int]]:
    """None if it stays: text such as SVG, and whatever could be words."""
    could_be_words = _has_joined_words(spelled)
    if is_document(data) and _ends_as_a_document(data):
        gathering.count_attachment()
        parts = read_attachment(data, None, gathering)
        if parts:
            if place in ("Messages", "Files") and any(page.is_scan for part in parts for page in pages_of(part)):
                gathering.leave_unread("a document in base64 has scanned pages")
            return as_words(parts), [part.image for part in parts if isinstance(part, ImagePart)]
    elif could_be_words and not is_document(data):
        return None, []
    elif is_wordless(data) and not _runs_on(data):
        return f"[binary, {len(data):,} bytes]", []
    elif _is_a_file(data, spelled, place):
        gathering.leave_unread(f"a file in base64 is not read, as {why_unreadable(data, '')}")
    else:
        return None, []
    stays = could_be_words or (place == "Files" and len(data) <= _LARGEST_TYPED_FILE)
    return None if stays else f"[binary, {len(data):,} bytes]", []


def as_words(parts: list[Part]) -> str:
    """For a field that is shown as text."""
    return "\n".join(f"[image {part.image}]" if isinstance(part, ImagePart) else part.text for part in parts)


def _is_a_file(data: bytes, spelled: str, place: Place) -> bool:
    """A damaged image that a model wrote, or that a tool repeats, is judged as the text that it is."""
    if format_of(data):
        return place not in ("Messages", "Files") or len(data) > _LARGEST_TYPED_FILE
    return b"\0" in data or is_document(data) or spelled.lstrip().startswith(("data:audio", "data:video"))


def _ends_as_a_document(data: bytes) -> bool:
    """Words that run on from its base64 would be lost with it."""
    return data.rstrip(b"\0 \r\n").endswith(b"%%EOF") or data[-22:].startswith(_END_OF_A_ZIP)


def _runs_on(font: bytes) -> bool:
    """A web font states its length."""
    return font.startswith(b"wOF") and (len(font) < 12 or struct.unpack_from(">I", font, 8)[0] < len(font))


def _is_a_real_image(data: bytes, spelled: str, gathering: Gathering) -> bool:
    """One that a model made up may state a size for which a provider would refuse the call."""
    sides = dimensions(data)
    has_a_likely_size = min(sides) > 0 and (max(sides) <= _LONGEST_SIDE or len(data) > _LARGEST_TYPED_FILE)
    return gathering.takes_written_images and has_a_likely_size and not _has_joined_words(spelled)


def _could_hold_words(data: bytes) -> bool:
    """Only PNG has checksums. In any other image that is short enough to type, words can pass for pixels."""
    return format_of(data) != "png" and len(data) <= _LARGEST_TYPED_FILE


def _has_joined_words(spelled: str) -> bool:
    """The base64 of a data URI has no hyphen or underscore."""
    digits = spelled.rpartition(",")[2]
    return "-" in digits or "_" in digits


def _whole_bytes(text: str) -> bytes:
    """What can be decoded. A word that runs on from an image may leave one digit too many."""
    for digits in (text, text[:-1]):
        with suppress(ValueError):
            return decoded(digits)
    return b""
