"""Work on a long text a piece at a time. With one emoji in it, each whole copy takes four bytes a character."""

from collections.abc import Iterator
from json import JSONEncoder

from rubric_engine import limits

PIECE_CHARACTERS = 256 * limits.KIB


def pieces_of(text: str) -> Iterator[str]:
    return (text[start : start + PIECE_CHARACTERS] for start in range(0, len(text), PIECE_CHARACTERS))


def utf8_size(text: str) -> int:
    return len(text) if text.isascii() else sum(len(piece.encode()) for piece in pieces_of(text))


def json_pieces(value: object, encoder: JSONEncoder) -> Iterator[str]:
    """Joined, they are `encoder.encode(value)`, for an encoder that does not indent."""
    if not _has_long_text(value):
        yield encoder.encode(value)
    elif isinstance(value, str):
        yield '"'
        yield from (encoder.encode(piece)[1:-1] for piece in pieces_of(value))
        yield '"'
    elif isinstance(value, dict):
        for position, name in enumerate(sorted(value) if encoder.sort_keys else value):
            yield (encoder.item_separator if position else "{") + encoder.encode({name: 0})[1:-2]
            yield from json_pieces(value[name], encoder)
        yield "}"
    elif isinstance(value, list | tuple):
        for position, item in enumerate(value):
            yield encoder.item_separator if position else "["
            yield from json_pieces(item, encoder)
        yield "]"


def _has_long_text(value: object) -> bool:
    waiting = [value]
    for each in waiting:
        if isinstance(each, str):
            if len(each) > PIECE_CHARACTERS:
                return True
        elif isinstance(each, dict):
            waiting += each.values()
        elif isinstance(each, (list, tuple)):
            waiting += each
    return False
