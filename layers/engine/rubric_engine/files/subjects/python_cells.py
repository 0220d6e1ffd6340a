"""A list or a dict in a table's cell: JSON, or as Python prints it, which is how pandas writes one."""

import ast
import io
import re
import tokenize
from contextlib import suppress
from typing import Any

from rubric_engine.errors import InvalidInput
from rubric_engine.files.tables.json_rows import decode

_STARTS_A_STRUCTURE = re.compile(r"""\s*(\[[\s(]*(["'\u2018-\u201d{\]]|Document\()|\{\s*["'\u2018-\u201d}])""")
_ENDS_A_VALUE = {tokenize.STRING, tokenize.RBRACE, tokenize.RPAR}
_STARTS_A_VALUE = {tokenize.STRING, tokenize.LBRACE, tokenize.LPAR, tokenize.NAME}
_MOST_TOKENS = 200_000


def looks_structured(cell: object) -> bool:
    return isinstance(cell, str) and _STARTS_A_STRUCTURE.match(cell) is not None


def structure_in(cell: Any) -> Any:
    """The cell as it is, unless it spells a list or a dict. Nothing in it is run."""
    if not looks_structured(cell):
        return cell
    with suppress(InvalidInput):
        return decode(cell, "")
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError, tokenize.TokenError):
        return _value(ast.parse(_with_commas(cell.strip()), mode="eval").body)
    return cell


def _with_commas(printed: str) -> str:
    """NumPy prints none between the items of an array, and Python would join such texts into one."""
    pieces: list[str] = []
    previous = None
    for token in tokenize.generate_tokens(io.StringIO(printed).readline):
        if token.type == tokenize.COMMENT or len(pieces) > _MOST_TOKENS:
            raise ValueError("not a printed value, or too long a one")
        if token.string.strip():
            is_next_item = previous in _ENDS_A_VALUE and token.exact_type in _STARTS_A_VALUE
            pieces.append(f",{token.string}" if is_next_item else token.string)
            previous = token.exact_type
    return " ".join(pieces)


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value(each) for each in items]
        case ast.Dict(keys=names, values=values):
            fields = {str(_value(name)): _value(value) for name, value in zip(names, values, strict=True)}
            if len(fields) == len(names):
                return fields
        case ast.Call(func=ast.Name(id="Document"), args=[], keywords=keywords):
            return {str(each.arg): _value(each.value) for each in keywords}
        case ast.Call(func=ast.Attribute(value=ast.Name(id="np")), args=[number], keywords=[]):
            return _value(number)
        case ast.Name(id="nan"):
            return None
        case ast.Constant() | ast.UnaryOp() if isinstance(value := ast.literal_eval(node), str | int | float | None):
            return value
    raise ValueError("not a plain value")
