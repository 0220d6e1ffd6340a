"""An image: known by the hash of its bytes, which are kept out of every record."""

import base64
import hashlib
import struct
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Literal, Self

from pydantic import Field

from rubric_engine.records import Record

FOLDER = "images"
Format = Literal["png", "jpeg", "gif", "webp"]
Place = Literal["Images", "Text", "Messages", "Files", "Input", "Reference"]

_PNG = b"\x89PNG\r\n\x1a\n"
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


class Image(Record):
    """`Place` is the subject's field in which it was given. `data` is None in a record that was read from storage."""

    hash: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
    format: Format
    size: int
    place: Place = "Images"
    data: bytes | None = Field(default=None, exclude=True, repr=False)

    @classmethod
    def of(cls, data: bytes, place: Place) -> Self:
        """Raises `ValueError` unless the bytes are one whole image."""
        format_ = format_of(data)
        if format_ is None:
            raise ValueError("is not a PNG, JPEG, WebP or GIF image")
        if length_of(data) is None:
            raise ValueError(f"is a {format_.upper()} image that is damaged or cut short")
        return cls(hash=hashlib.sha256(data).hexdigest()[:32], format=format_, size=len(data), place=place, data=data)

    @property
    def path(self) -> str:
        """Where its bytes are kept: within a run folder, or under a stack's `subjects/`."""
        return f"{FOLDER}/{self.hash}.{self.format}"

    @property
    def media_type(self) -> str:
        return f"image/{self.format}"

    @property
    def is_judged(self) -> bool:
        return self.place not in ("Input", "Reference")

    def data_uri(self) -> str:
        return f"data:{self.media_type};base64,{base64.b64encode(self.require_data()).decode()}"

    def require_data(self) -> bytes:
        if self.data is None:
            raise FileNotFoundError(f"The bytes of {self.path} were not loaded")
        return self.data


LoadImage = Callable[[Image], bytes | None]


def format_of(start: bytes) -> Format | None:
    """An image's format by its first twelve bytes, because names and stated types are often wrong."""
    if start.startswith(_PNG):
        return "png"
    if start.startswith(b"\xff\xd8\xff"):
        return "jpeg"
    if start.startswith((b"GIF87a", b"GIF89a")):
        return "gif"
    return "webp" if start.startswith(b"RIFF") and start[8:12] == b"WEBP" else None


def length_of(data: bytes) -> int | None:
    """Where the image with which the bytes start ends. None unless it is whole."""
    format_ = format_of(data)
    return _LENGTHS[format_](data) if format_ else None


def _png_length(data: bytes) -> int | None:
    at = len(_PNG)
    has_pixels = False
    while at + 12 <= len(data):
        length, name = struct.unpack_from(">I4s", data, at)
        end = at + 8 + length
        if data[end : end + 4] != zlib.crc32(data[at + 4 : end]).to_bytes(4):
            return None
        at = end + 4
        if name == b"IEND":
            return at if has_pixels else None
        has_pixels |= name == b"IDAT"
    return None


def _jpeg_length(data: bytes) -> int | None:
    """Segments are stepped over, because a thumbnail inside one has an end of its own."""
    at = 2
    while data[at : at + 1] == b"\xff":
        marker = data[at + 1 : at + 2]
        if marker == b"\xda":
            end = data.find(b"\xff\xd9", at)
            return end + 2 if end > 0 else None
        at += 1 if marker == b"\xff" else 2 + int.from_bytes(data[at + 2 : at + 4])
    return None


def _gif_length(data: bytes) -> int | None:
    def colour_bytes(flags: int) -> int:
        return 3 << (flags & 7) + 1 if flags & 0x80 else 0

    has_pixels = False
    with suppress(IndexError):
        at = 13 + colour_bytes(data[10])
        while data[at] in b"!,\0":
            if data[at]:
                is_frame = data[at] == ord(",")
                has_pixels |= is_frame
                at += 11 + colour_bytes(data[at + 9]) if is_frame else 2
            while data[at]:
                at += 1 + data[at]
            at += 1
        return at + 1 if has_pixels and data[at] == ord(";") else None
    return None


def _webp_length(data: bytes) -> int | None:
    length, at = 8 + int.from_bytes(data[4:8], "little"), 12
    while at < length <= len(data):
        size = int.from_bytes(data[at + 4 : at + 8], "little")
        at += 8 + size + size % 2
    return length if data[12:15] == b"VP8" and 20 < length <= len(data) and at - length in (0, 1) else None


_LENGTHS: dict[Format, Callable[[bytes], int | None]] = {
    "png": _png_length,
    "jpeg": _jpeg_length,
    "gif": _gif_length,
    "webp": _webp_length,
}


def dimensions(data: bytes) -> tuple[int, int]:
    """An image's width and height, or zeros. Pillow would add 22 MB to the layer, which holds no imaging library."""
    try:
        match format_of(data):
            case "png":
                return struct.unpack_from(">II", data, 16)
            case "gif":
                return struct.unpack_from("<HH", data, 6)
            case "jpeg":
                return _jpeg_dimensions(data)
            case _:
                return _webp_dimensions(data)
    except (struct.error, IndexError):
        return 0, 0


def _jpeg_dimensions(data: bytes) -> tuple[int, int]:
    at = 2
    while data[at + 1] not in _JPEG_FRAMES:
        at += 1 if data[at + 1] == 0xFF else 2 + int.from_bytes(data[at + 2 : at + 4])
    height, width = struct.unpack_from(">HH", data, at + 5)
    return width, height


def _webp_dimensions(data: bytes) -> tuple[int, int]:
    fourteen_bits = 0x3FFF
    match data[12:16]:
        case b"VP8X":
            return 1 + int.from_bytes(data[24:27], "little"), 1 + int.from_bytes(data[27:30], "little")
        case b"VP8L":
            packed = int.from_bytes(data[21:25], "little")
            return 1 + (packed & fourteen_bits), 1 + (packed >> 14 & fourteen_bits)
        case _:
            width, height = struct.unpack_from("<HH", data, 26)
            return width & fourteen_bits, height & fourteen_bits
