"""Values as users' files spell them: JSON within a text, a list as Python prints it, and the cells of data frames."""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from rubric_engine import limits
from rubric_engine.errors import InvalidInput
from rubric_engine.parsing import check_value_count, parse_json
from rubric_engine.records import Record, is_nan
from rubric_engine.subjects.reading.written import as_text, json_or_none

_PANDAS_MISSING = {"NAType", "NaTType"}

_STARTS_A_STRUCTURE = re.compile(r"""\s*(\[[\s(]*(["'\u2018-\u201d{\]]|Document\()|\{\s*["'\u2018-\u201d}])""")
_ENDS_A_VALUE = {tokenize.STRING, tokenize.RBRACE, tokenize.RPAR, tokenize.NUMBER, tokenize.NAME}
_STARTS_A_VALUE = {tokenize.STRING, tokenize.LBRACE, tokenize.LPAR, tokenize.NUMBER, tokenize.NAME, tokenize.MINUS}
_MOST_TOKENS = 200_000
_LONGEST_IN_A_TRACE = 200_000


def plain_value(value: Any, depth: int = 0) -> Any:
    """A cell as JSON would hold it. Every library's missing value is None, so that "nan" is never judged."""
    if isinstance(value, str) or depth > limits.NESTING:
        return value
    if hasattr(value, "tolist"):
        value = value.tolist()
    elif hasattr(value, "model_dump") and not isinstance(value, Record):
        value = value.model_dump(exclude_none=True)  # A message as a provider's SDK gives it.
    if isinstance(value, Mapping):
        return {key: plain_value(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_value(item, depth + 1) for item in value]
    if is_nan(value) or type(value).__name__ in _PANDAS_MISSING:
        return None
    return str(value) if isinstance(value, date | time | timedelta | Decimal | UUID) else value


def without_nulls(value: Any, depth: int = 0) -> Any:
    """Arrow gives every row each field that any row has, as a null where it has none."""
    if depth > limits.NESTING:
        return value
    if isinstance(value, dict):
        return {key: without_nulls(item, depth + 1) for key, item in value.items() if item is not None}
    return [without_nulls(item, depth + 1) for item in value] if isinstance(value, list) else value


def with_decimal_point(cell: str) -> str:
    """`7,5` as `7.5`. A comma before exactly three digits may separate thousands, so it stays, to be refused."""
    return re.sub(r"^(-?\d+),(\d{1,2}|\d{4,})(?=\s*$)", r"\1.\2", cell)


def decode(text: str, where: str) -> Any:
    """JSON of one row. Millions of tiny values would take thirty times their size in memory."""
    check_value_count(text, where)
    return parse_json(text, where)


def looks_structured(cell: object) -> bool:
    return isinstance(cell, str) and _STARTS_A_STRUCTURE.match(cell) is not None


def structure_in(cell: Any) -> Any:
    """The cell as it is, unless it spells a list or a dict."""
    if not looks_structured(cell):
        return cell
    with suppress(InvalidInput):
        return decode(cell, "")
    return printed_or_text(cell)


def json_or_text(value: Any) -> Any:
    """The list or object that a text spells in JSON, or else the value as it is."""
    parsed = json_or_none(value) if isinstance(value, str) and value.lstrip().startswith(("[", "{")) else None
    return value if parsed is None else parsed


def value_in(text: str) -> Any:
    """As `json_or_text`, but also a list or a dict as Python prints it."""
    value = json_or_text(text)
    may_be_printed = isinstance(value, str) and len(text) <= _LONGEST_IN_A_TRACE and text.startswith(("[", "{"))
    return printed_or_text(text) if may_be_printed else value


def printed_or_text(text: str) -> Any:
    """The value that Python or NumPy prints as this text, or else the text. Nothing in it is run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _value(ast.parse(_with_commas(text.strip()), mode="eval").body)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError, tokenize.TokenError):
        return text


def _with_commas(printed: str) -> str:
    """NumPy prints none between the items of an array, and Python would join such texts into one."""
    pieces: list[str] = []
    previous, end = None, (0, 0)
    for token in tokenize.generate_tokens(io.StringIO(printed).readline):
        if token.type == tokenize.COMMENT or len(pieces) > _MOST_TOKENS:
            raise ValueError("not a printed value, or too long a one")
        if token.string.strip():
            is_next_item = previous in _ENDS_A_VALUE and token.exact_type in _STARTS_A_VALUE and token.start != end
            pieces.append(f",{token.string}" if is_next_item else token.string)
            previous, end = token.exact_type, token.end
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


def texts_in(value: Any) -> Iterator[str]:
    """Each text and number in it, and in any JSON that it holds as text. A block's `type` is not what it says."""
    waiting = [value]
    while waiting:
        item = json_or_text(waiting.pop())
        if isinstance(item, dict):
            waiting += [inner for name, inner in item.items() if (name, inner) != ("type", "text")]
        elif isinstance(item, list):
            waiting += item
        elif item is not None and not isinstance(item, bool):
            yield as_text(item)


def first_of(fields: Mapping[str, Any], *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)
