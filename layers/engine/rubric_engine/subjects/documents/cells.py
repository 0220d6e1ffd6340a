"""A workbook's cell as text, with what it shows under its number format where that says more than its value."""

import re
from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from operator import eq, ge, gt, le, lt, ne
from typing import NamedTuple

from openpyxl.styles.numbers import BUILTIN_FORMATS

_TOKEN = re.compile(
    r"""
    "(?P<quoted>[^"]*)" | \\(?P<escaped>.) | \[\$(?P<currency>[^]-]*)[^]]*] | (?P<padding>[_*].)
    | \[(?P<sign><>|[<>]=?|=)(?P<bound>-?\d+(?:\.\d+)?)]
    | (?P<colour>\[(?:black|blue|cyan|green|magenta|red|white|yellow|color\s?\d+)])
    | (?P<code>general|am/pm|\[[^]]*]|y+|m+|d+|h+|s+|e[-+]|[0\#?.,%@/;]) | (?P<plain>.)
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_COMPARISONS = {"<": lt, "<=": le, ">": gt, ">=": ge, "=": eq, "<>": ne}
_DIGITS = ("0", "#", "?")
_LONGEST_FORMAT = 255
_EXACT = Context(prec=1_000, rounding=ROUND_HALF_UP)
_PLAIN_NUMBER = re.compile(r"(-?\d*\.?(\d*))(%?)")
# A program shows these as the reader's own country writes dates.
_BY_COUNTRY = (BUILTIN_FORMATS[14], BUILTIN_FORMATS[22])
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def cell_text(value: object, number_format: str) -> str:
    """What the cell means to someone looking at it: 7 formatted as `000` is `007`, and 0.8 as a percentage `80%`."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float() if "%" in re.sub(r'"[^"]*"|\\.', "", number_format):
            return f"{value * 100:.15g}%"
        case int() | float():
            digits = str(value) if isinstance(value, int) else f"{value:.15g}"
            return digits.zfill(len(number_format)) if set(number_format) == {"0"} else digits
        case datetime():
            return str(value).removesuffix(" 00:00:00")
        case _:
            return re.sub(r"(_x000D_|\r)\n?", "\n", str(value))


class _Unsupported(Exception):
    """Such as a fraction, an exponent or another calendar."""


class _Token(NamedTuple):
    """It has a `code`, or else is a `text` that is shown as it is."""

    code: str = ""
    text: str = ""


class _Section(NamedTuple):
    tokens: list[_Token]
    condition: list[tuple[str, float]]


def with_shown_form(text: str, value: object, number_format: str) -> str:
    """`text` is the value's own. It gives `$1,200 {1200}`, or `0.5 {# ?/?}` for a format that is not worked out."""
    if not text or isinstance(value, bool) or number_format in ("General", "@", "", *_BY_COUNTRY):
        return text
    try:
        shown = _shown(value, text, _sections(number_format[:_LONGEST_FORMAT])).strip()
    except (_Unsupported, ArithmeticError):
        return f"{text} {{{number_format}}}"
    is_cut_short = isinstance(value, datetime | time) and text.startswith(shown)
    if shown in ("", text.strip()) or is_cut_short or _is_only_rounded(shown, text):
        return text
    return f"{shown} {{{text}}}"


def _is_only_rounded(shown: str, text: str) -> bool:
    rounded, exact = _PLAIN_NUMBER.fullmatch(shown), _PLAIN_NUMBER.fullmatch(text)
    if not (rounded and exact and rounded[1].strip("-.") and exact[1].strip("-.")) or re.match(r"-?0\d", shown):
        return False
    return rounded[3] == exact[3] and 2 * abs(Decimal(rounded[1]) - Decimal(exact[1])) <= Decimal(10) ** -len(
        rounded[2]
    )


@lru_cache(maxsize=1024)
def _sections(number_format: str) -> list[_Section]:
    sections = [_Section([], [])]
    for found in _TOKEN.finditer(number_format):
        if found["code"] == ";":
            sections.append(_Section([], []))
        elif found["sign"]:
            sections[-1].condition.append((found["sign"], float(found["bound"])))
        elif found["code"]:
            sections[-1].tokens.append(_Token(code=found["code"].lower()))
        elif text := found["quoted"] or found["escaped"] or found["currency"] or found["plain"]:
            sections[-1].tokens.append(_Token(text=text))
    return sections


def _shown(value: object, text: str, sections: list[_Section]) -> str:
    is_for_text = len(sections) > 3 or _Token("@") in sections[-1].tokens
    if isinstance(value, datetime | time | timedelta):
        return _moment(value, sections[0].tokens)
    if not isinstance(value, int | float):
        tokens = sections[-1].tokens if is_for_text else [_Token("@")]
        if tokens.count(_Token("@")) > 1:
            raise _Unsupported
        return "".join(text if each.code == "@" else each.text or each.code for each in tokens)
    sections = sections[:-1] if is_for_text else sections
    if not sections:
        return text
    tokens, has_its_own_sign = _section_for(value, sections)
    shown = _number(Decimal(f"{abs(value):.15g}"), tokens)
    return f"-{shown}" if value < 0 and not has_its_own_sign and re.search("[1-9]", shown) else shown


def _section_for(value: float, sections: list[_Section]) -> tuple[list[_Token], bool]:
    if not any(each.condition for each in sections):
        position = 1 if value < 0 else 2 if value == 0 else 0
        return (sections[position].tokens, True) if position < len(sections) else (sections[0].tokens, False)
    fitting = [each for each in sections if all(_COMPARISONS[sign](value, bound) for sign, bound in each.condition)]
    has_digits = any(token.code for each in fitting[:1] for token in each.tokens)
    if not fitting or not sections[0].condition or (value < 0 and has_digits):
        raise _Unsupported
    return fitting[0].tokens, True


def _number(value: Decimal, tokens: list[_Token]) -> str:
    codes = [each.code for each in tokens]
    places = [at for at, code in enumerate(codes) if code in _DIGITS]
    if not set(codes) <= {*_DIGITS, "", ".", ",", "%", "general"} or (places and "general" in codes):
        raise _Unsupported
    if not places:
        return "".join(str(value) if each.code == "general" else each.text or each.code for each in tokens)

    point = codes.index(".") if "." in codes else len(codes)
    whole, fraction = [at for at in places if at < point], [at for at in places if at > point]
    commas = [at for at, code in enumerate(codes) if code == "," and at > places[0]]
    grouping = [at for at in commas if whole and at < whole[-1]]
    value = value.scaleb(2 * codes.count("%") - 3 * (len(commas) - len(grouping)))
    before, _, after = f"{_EXACT.quantize(value, Decimal(1).scaleb(-len(fraction))):f}".partition(".")
    before, after = before.lstrip("0"), after.rstrip("0")

    pieces = ["" if at in commas else each.text or each.code for at, each in enumerate(tokens)]
    for position, at in enumerate(fraction):
        pieces[at] = after[position : position + 1] or "0" * (codes[at] == "0")
    for at in reversed(whole):
        pieces[at], before = before[-1:] or "0" * (codes[at] == "0"), before[:-1]
    first = whole[0] if whole else point
    pieces[first] = before + pieces[first]
    if grouping:
        span = slice(first, whole[-1] + 1)
        pieces[span] = [re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", "".join(pieces[span]))]
    return "".join(pieces)


def _moment(value: datetime | time | timedelta, tokens: list[_Token]) -> str:
    units = [(at, each.code.strip("[")[0]) for at, each in enumerate(tokens) if re.match(r"\[?[ymdhs]", each.code)]
    minutes = {
        at
        for position, (at, _) in enumerate(units)
        if any(unit == "h" for _, unit in units[:position][-1:])
        or any(unit == "s" for _, unit in units[position + 1 :][:1])
    }
    fields = _fields(value, has_half_days=_Token("am/pm") in tokens)
    pieces = []
    for at, (code, text) in enumerate(tokens):
        key = code.replace("m", "n") if at in minutes and code in ("m", "mm") else code
        if key not in fields and code not in ("", ".", ",", "/"):
            raise _Unsupported
        pieces.append(fields.get(key, text or code))
    return "".join(pieces)


def _fields(value: datetime | time | timedelta, has_half_days: bool) -> dict[str, str]:
    """By code, with `n` for minutes."""
    if isinstance(value, timedelta):
        seconds = round(value.total_seconds())
    else:
        seconds = value.hour * 3600 + value.minute * 60 + value.second
    if seconds < 0:
        raise _Unsupported
    hour = seconds // 3600 % 24
    numbers = {"h": (hour % 12 or 12) if has_half_days else hour, "n": seconds // 60 % 60, "s": seconds % 60}
    fields = {"am/pm": "AM" if hour < 12 else "PM"}
    for unit, length in (("h", 3600), ("m", 60), ("s", 1)):
        fields |= {f"[{unit}]": str(seconds // length), f"[{unit * 2}]": f"{seconds // length:02}"}
    if isinstance(value, datetime):
        month, day = _MONTHS[value.month - 1], _DAYS[value.weekday()]
        numbers |= {"m": value.month, "d": value.day}
        fields |= {"yyyy": str(value.year), "yy": f"{value.year % 100:02}"}
        fields |= {"mmm": month[:3], "mmmm": month, "ddd": day[:3], "dddd": day}
    return fields | {code * width: f"{number:0{width}}" for code, number in numbers.items() for width in (1, 2)}
