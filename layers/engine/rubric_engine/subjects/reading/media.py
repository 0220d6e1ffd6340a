"""Recognising images and other media in a subject's fields, so that their bytes never reach a judge as text."""

import re
from collections.abc import Iterator, Mapping

from rubric_engine import limits

_DATA_URI = r"data:(?!text\\?/)\w{1,20}\\?/[\w.+-]{1,80}(;[\w=.-]{1,80}){0,3};base64,"
_BASE64 = r"[\w+/=%\\\r\n-]"
# How PNG, JPEG, GIF, WebP, PDF and zip files begin, in base64 and as they are.
_ENCODED_START = r"(iVBORw0KGgo|/9j/[24]|R0lGOD[dl]h|UklGR|JVBERi0|UEsDB)"
_QUICK_SIGNS = (";base64,", "iVBORw0KGgo", "/9j/", "R0lGOD", "UklGR", "JVBERi0", "UEsDB")
_RAW_STARTS = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF", b"%PDF", b"PK\x03\x04")

_WHOLE = re.compile(rf"\s*+({_DATA_URI}|{_ENCODED_START}{_BASE64}{{32}}){_BASE64}*+\s*+", re.ASCII)
_STARTS = re.compile(rf"\s*+(data:|{_ENCODED_START}{_BASE64}{{16}})", re.ASCII)
# Within a text, base64 goes on over a line's end only if that line was a full one.
_DIGIT = r"(?:[\w+/-]|\\/|%2[BF])"
_BREAK = r"(?<=[\w+/]{60})(?:\r?\n|(?:\\r)?\\n)"
_RUN = re.compile(
    rf"(?:{_DATA_URI}|(?<![\w+/])(?={_ENCODED_START}))(?:{_DIGIT}++|{_BREAK})++(?:=|%3D){{0,2}}", re.ASCII
)

# Only providers' messages use these names. The common words below them count only where a message's part stands.
_PROVIDER_TYPES = {"image_url", "input_image", "image_file", "input_audio", "computer_screenshot"}
_PROVIDER_KEYS = {"inline_data", "inlineData", "file_data", "fileData"}
_PART_TYPES = {"image", "audio", "video", "blob", "uri", "input_file", "file"}
_ATTACHMENT_TYPES = _PART_TYPES | {
    *("document", "resource", "media", "text-plain", "output_audio", "audio_url", "video_url", "container_upload"),
    *("binary", "image-url", "audio-url", "video-url", "document-url", "uploaded-file"),
    *("image-data", "file-data", "file-url", "file-id", "image-file-id"),
}
_PART_KEYS = {"image", "images", "Images", "image_url", "imageUrl", "audio", "video", "experimental_attachments"}
PART_LISTS = {"content", "contents", "parts", "messages"}

WRAPPERS = (
    *("image_url", "imageUrl", "image", "image_file", "input_audio", "audio", "audio_url", "video", "video_url"),
    *("document", "file", "resource", "source", "inline_data", "inlineData", "file_data", "fileData", "s3Location"),
)
BYTES = ("bytes", "data", "base64", "blob")
ADDRESSES = ("url", "uri", "fileUri", "file_uri", "file_url")
MEDIA_TYPES = ("media_type", "mediaType", "mime_type", "mimeType", "contentType")
_ELSEWHERE = {*ADDRESSES, "file_id", "fileId", "s3Location"}
_ABOUT_AN_ATTACHMENT = {
    *("type", "kind", "id", "filename", "title", "context", "citations", "cache_control", "detail", "modality"),
    *("source_type", "identifier", "force_download", "vendor_metadata", "provider_name", "extras", "index"),
    *MEDIA_TYPES,
}
_QUICKLY_PASSED = 16


def is_encoded(text: str) -> bool:
    """Whether it starts as a data URI or an image in base64 does."""
    return _STARTS.match(text) is not None


def may_hold_media(text: str) -> bool:
    if len(text) >= _QUICKLY_PASSED:
        for sign in _QUICK_SIGNS:
            if sign in text:
                return True
    return False


def encoded_media(text: str) -> Iterator[tuple[int, int]]:
    """The span of each file that a text holds as base64. A short one counts only if it is the whole text."""
    if not may_hold_media(text):
        return
    if _WHOLE.fullmatch(text):
        yield 0, len(text)
        return
    for found in _RUN.finditer(text):
        if found.end() - found.start() >= limits.EMBEDDED_BASE64_CHARACTERS:
            yield found.span()


def end_of_bytes(text: str, start: int, end: int, count: int) -> int | None:
    """Where the base64 in this span has given `count` bytes. Words that follow an image can look like more of it."""
    first = max(start, text.rfind(",", start, end) + 1)
    digits = -(-count * 4 // 3)
    if end - first <= digits + -digits % 4:
        return end
    counted = re.compile(rf"\s*+(?:(?:\r?\n|(?:\\r)?\\n)?+{_DIGIT}){{{digits}}}+(?:=|%3D){{0,2}}", re.ASCII)
    found = counted.match(text, first, end)
    if found is None:
        return None
    return found.end() if text[found.end() : end].strip() else end


def holds_media(value: object, as_part: bool, depth: int = 0) -> bool:
    """`as_part` says that the value stands where a message or a part of one would, and is not plain data."""
    if isinstance(value, str):
        return any(encoded_media(value))
    if isinstance(value, bytes):
        return value.startswith(_RAW_STARTS)
    if depth > limits.NESTING:
        return False
    if isinstance(value, list | tuple):
        return any(holds_media(item, as_part, depth + 1) for item in value)
    if not isinstance(value, Mapping):
        return False

    as_part = stands_as_part(value, as_part)
    if is_media(value, as_part):
        return True
    return any(holds_media(item, as_part and key in PART_LISTS, depth + 1) for key, item in value.items())


def stands_as_part(fields: Mapping[str, object], as_part: bool) -> bool:
    return as_part or ("role" in fields and not PART_LISTS.isdisjoint(fields))


def is_media(fields: Mapping[str, object], as_part: bool) -> bool:
    kind = fields.get("type")
    kind = kind if isinstance(kind, str) else None
    filled = {key for key, item in fields.items() if isinstance(item, str | bytes | list | Mapping) and item}
    nested = {key for key in filled if isinstance(fields[key], Mapping)}
    if kind in _PROVIDER_TYPES or nested & _PROVIDER_KEYS:
        return True
    if kind == "image" and "source" in nested:
        return True
    if kind == "base64" and "media_type" in filled:
        return True
    return as_part and (kind in _PART_TYPES or bool(filled & _PART_KEYS) or is_attachment(fields, by_address=True))


def is_attachment(fields: Mapping[str, object], by_address: bool) -> bool:
    """Surely a provider's block, even among a tool's data, where a record may well have the type `file` and a `url`."""
    filled = {name: value for name, value in fields.items() if value is not None}
    kind = filled.get("type", filled.get("kind"))
    if kind is None and len(filled) == 1 and filled.keys() <= {"image", "document", "audio", "video"}:
        [inner] = filled.values()
        source = inner.get("source") if isinstance(inner, Mapping) else None
        return isinstance(source, Mapping) and (by_address or "bytes" in source) and _is_not_words(source)
    if not isinstance(kind, str) or kind not in _ATTACHMENT_TYPES:
        return False
    nested = (value for name, value in filled.items() if name in WRAPPERS and isinstance(value, Mapping))
    holder = next(nested, filled)
    has_bytes = "file_data" in holder or any(isinstance(holder.get(name), bytes) for name in BYTES)
    carriers = (*BYTES, "content") if kind in ("blob", "binary") else (*BYTES, "document")
    has_digits = any(isinstance(holder.get(name), str) for name in carriers)
    if has_bytes or (has_digits and (kind == "image" or any(map(holder.get, MEDIA_TYPES)))):
        return _is_not_words(holder)
    names_a_place = any(map(holder.get, _ELSEWHERE)) and "text" not in holder
    return by_address and names_a_place and filled.keys() <= {*_ABOUT_AN_ATTACHMENT, *_ELSEWHERE, *WRAPPERS}


def _is_not_words(source: Mapping[str, object]) -> bool:
    has_words = source.get("text") is not None or isinstance(source.get("content"), list)
    return not has_words and source.get("type") not in ("text", "content")


def is_only_media(fields: Mapping[str, object], as_part: bool) -> bool:
    """A block that is one image or file, and not a record that has an image among its other fields."""
    if not is_media(fields, as_part):
        return False
    filled = [name for name, value in fields.items() if value is not None]
    is_typed = "type" in filled or ("kind" in filled and is_attachment(fields, by_address=True))
    return (is_typed and "role" not in filled and PART_LISTS.isdisjoint(_lists(fields))) or (
        len(filled) == 1 and not listed_images(fields)
    )


def _lists(fields: Mapping[str, object]) -> list[str]:
    return [name for name, value in fields.items() if isinstance(value, list)]


def listed_images(fields: Mapping[str, object]) -> str | None:
    """The field in which a message or a record lists its images, as Ollama's do."""
    return next((name for name in ("images", "Images") if isinstance(fields.get(name), list) and fields[name]), None)
