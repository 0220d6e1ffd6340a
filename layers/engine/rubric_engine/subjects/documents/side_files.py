"""The files that Office and macOS write beside a document. Each is known by its content as well as its name."""

LOOKED_AT = 256

_SIZES_OF_A_LOCK = (162, 165)
_LONGEST_OWNER = 54


def is_named_as_lock(name: str) -> bool:
    return name.startswith("~$")


def is_lock(start: bytes) -> bool:
    """It holds only who has the document open: a name after its length, and that again in UTF-16."""
    return len(start) in _SIZES_OF_A_LOCK and start[0] <= _LONGEST_OWNER and 0 in start[_LONGEST_OWNER:][:4]


def is_finder_data(path: str, start: bytes) -> bool:
    name = path.rpartition("/")[2]
    if name.startswith("._"):
        return start.startswith(b"\0\x05\x16\x07")
    return name == ".DS_Store" and start.startswith(b"\0\0\0\x01Bud1")
