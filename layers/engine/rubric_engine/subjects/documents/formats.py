"""What a file is, by its content. A name counts only where the content says nothing."""

import re
from pathlib import PurePosixPath

from rubric_engine import limits

LOOKED_AT = 8 * limits.KIB

_ZIP = b"PK\x03\x04"
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_PDF = re.compile(rb"(\xef\xbb\xbf)?\s{0,1000}%PDF-")
_OFFICE_PART = re.compile(rb"(word|ppt|xl)/(_rels/|document\.xml|presentation\.xml|workbook\.xml)")
_ENCRYPTED_PACKAGE = "EncryptedPackage".encode("utf-16-le")
_DOCUMENT_ENDINGS = {".pdf", ".docx", ".docm", ".pptx", ".pptm", ".xlsx", ".xlsm"}

_WORDLESS = re.compile(
    rb"""wOF[F2] | OTTO\0 | ttcf\0 | (\0\x01\0\0|true)\0 | .{34}LP.{30}\0{16}  # Fonts.
    | \0\0[\x01\x02]\0[\x01-\xff]\0 | icns\0  # Icons and cursors.
    | \x7fELF | [\xce\xcf]\xfa\xed\xfe | \xca\xfe\xba\xbe | MZ.{62,510}PE\0\0 | \0asm | !<arch>\n(?!debian)  # Code.
    | .[\x0c-\x0f]\r\n[\0-\x03]\0\0\0  # Python's bytecode.""",
    re.VERBOSE | re.DOTALL,
)
_WORDLESS_ENDINGS = {
    *(".ttf", ".ttc", ".otf", ".woff", ".woff2", ".eot", ".ico", ".icns", ".cur"),
    *(".o", ".a", ".so", ".dylib", ".dll", ".exe", ".class", ".wasm", ".pyc", ".pyd"),
}
_CAUSES = {
    rb"\xff\xfe|\xfe\xff": "it is text in UTF-16, not UTF-8",
    rb"\xd0\xcf\x11\xe0": "it is in an old Office format, or is another program's object",
    rb"PK[\x03\x05]|\x1f\x8b|BZh\d|\xfd7zXZ|7z\xbc\xaf|Rar!|\x28\xb5\x2f\xfd|.{257}ustar": "it is an archive",
    rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF....WEBP": "it is an image that is damaged or cut short",
    rb"BM....\0{4}|II\*\0|MM\0\*|....ftyp(hei|avi|mif)|\x01\0\0\0.{36} EMF|\xd7\xcd\xc6\x9a": (
        "it is an image that is not a PNG, JPEG, WebP or GIF"
    ),
    rb"ID3|\xff[\xf1-\xfb]|OggS|fLaC|RIFF....(WAVE|AVI )|....ftyp|\x1a\x45\xdf\xa3": "it is sound or video",
    rb"[^\0]*\Z": "it is text that is not UTF-8",
}

LOCK_BYTES = 256

_SIZES_OF_A_LOCK = (162, 165)
_LONGEST_OWNER = 54


def is_pdf(start: bytes) -> bool:
    return _PDF.match(start) is not None


def is_office_package(data: bytes) -> bool:
    """A zip file spells out the names of its parts, so this holds for one that is cut short too."""
    return data.startswith(_ZIP) and _OFFICE_PART.search(data) is not None


def is_document(data: bytes) -> bool:
    return is_pdf(data) or is_office_package(data)


def has_pages_or_slides(data: bytes) -> bool:
    """Whether it is a document other than a workbook."""
    return is_pdf(data) or (data.startswith(_ZIP) and (b"word/document.xml" in data or b"ppt/presentation.xml" in data))


def could_be_a_document(start: bytes) -> bool:
    """Whether the rest of the file is needed to tell."""
    return is_pdf(start) or start.startswith((_ZIP, _COMPOUND_FILE))


def is_named_as_document(path: str) -> bool:
    return _ending(path) in _DOCUMENT_ENDINGS


def is_wordless(start: bytes) -> bool:
    """Fonts, icons and compiled code. Ask only of a file that is not text."""
    return _WORDLESS.match(start) is not None


def is_named_as_wordless(path: str) -> bool:
    return _ending(path) in _WORDLESS_ENDINGS


def as_utf8_text(data: bytes) -> str | None:
    try:
        return None if b"\0" in data else data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None


def why_unreadable(data: bytes, path: str) -> str:
    """Why a file that is neither UTF-8 text, a whole image nor a document cannot be read."""
    if data.startswith(_COMPOUND_FILE) and _ENCRYPTED_PACKAGE in data:
        return "it is encrypted"
    if is_named_as_document(path) and not data.startswith(_COMPOUND_FILE):
        return "it is damaged"
    causes = (cause for start, cause in _CAUSES.items() if re.match(start, data[:LOOKED_AT], re.DOTALL))
    return next(causes, "it is a binary file of a kind that is not read")


def _ending(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


# Office and macOS write files beside a document. Each is known by its content as well as its name.


def is_named_as_lock(name: str) -> bool:
    return name.startswith("~$")


def is_lock(start: bytes) -> bool:
    """Whether it is Office's lock file, which holds only the name of who has the document open."""
    return len(start) in _SIZES_OF_A_LOCK and start[0] <= _LONGEST_OWNER and 0 in start[_LONGEST_OWNER:][:4]


def is_finder_data(path: str, start: bytes) -> bool:
    name = path.rpartition("/")[2]
    if name.startswith("._"):
        return start.startswith(b"\0\x05\x16\x07")
    return name == ".DS_Store" and start.startswith(b"\0\0\0\x01Bud1")
