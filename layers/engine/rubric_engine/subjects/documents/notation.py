"""Superscripts, subscripts, struck text and equations, marked so that two numbers do not read as one."""

import re
from collections.abc import Callable, Iterable
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

_OFF = ("0", "false", "off", "none", "noStrike")
_SHIFTS = {"superscript": "^", "subscript": "_"}
_ORDINALS = ("st", "nd", "rd", "th")
_SIMPLE = re.compile(r"[-+\u2212]?(\d+([.,]\d+)?|[^\W\d]+)|\W|\([^()]*\)")
_ONE_TERM = re.compile(r"\w+(\.\d+)?|\([^()]*\)")
_LIMITS = (("_", "sub"), ("^", "sup"))


class Style(NamedTuple):
    """`shift` is `^`, `_` or empty."""

    shift: str = ""
    is_struck: bool = False


PLAIN = Style()


def style_of(run: Any) -> Style:
    """Slides keep it in attributes, and Word and Excel in elements."""
    properties = next((each for each in run if str(each.tag).endswith("}rPr")), None)
    if properties is None:
        return PLAIN
    baseline = properties.get("baseline", "0")
    shift = "" if not baseline.strip("-0.%") else "_" if baseline.startswith("-") else "^"
    is_struck = properties.get("strike", "0") not in _OFF
    for each in properties.iterchildren("{*}vertAlign", "{*}strike", "{*}dstrike"):
        if each.tag.endswith("vertAlign"):
            shift = _SHIFTS.get(_value(each, ""), "")
        else:
            is_struck |= _value(each, "1") not in _OFF
    return Style(shift, is_struck)


def marked(runs: Iterable[tuple[str, Style]]) -> str:
    joined = [(style, "".join(map(itemgetter(0), same))) for style, same in groupby(runs, itemgetter(1))]
    pieces: list[str] = []
    for position, (style, text) in enumerate(joined):
        if style != PLAIN and (words := text.strip()):
            before = joined[position - 1][1][-1:] if position else ""
            after = joined[position + 1][1][:1] if position + 1 < len(joined) else ""
            shifted = _shifted(style.shift, words, before, after)
            text = text.replace(words, f"~~{shifted}~~" if style.is_struck else shifted, 1)
        pieces.append(text)
    return "".join(pieces)


def _shifted(shift: str, words: str, before: str, after: str) -> str:
    """H2O, 1st and a raised sign such as ® cannot be misread, so they stay as they are searched for."""
    runs_on = words[-1].isdigit() and after.isdigit()
    is_clear = {
        "^": words in _ORDINALS or not any(map(str.isalnum, words)),
        "_": not before.isdigit() and not runs_on,
    }
    if is_clear.get(shift, True):
        return words
    is_a_sum = not _SIMPLE.fullmatch(words) and re.search(r"[-+\u2212/\d]", words)
    return f"{shift}({words})" if runs_on or is_a_sum else shift + words


def equation(element: Any, name: str, read: Callable[[Any], str]) -> str | None:
    """One structure of an equation, on a line. None for any other element. `read` gives the text within an element."""

    def parts(tag: str) -> list[str]:
        return [read(each) for each in element.iterchildren(f"{{*}}{tag}")]

    def part(tag: str) -> str:
        return "".join(parts(tag))

    def setting(tag: str, default: str) -> str:
        found = element.find(f"{{*}}{name}Pr/{{*}}{tag}")
        return default if found is None else _value(found, default)

    def limits() -> str:
        return "".join(mark + _term(text) for mark, tag in _LIMITS if (text := part(tag)))

    match name:
        case "sSup" | "sSub" | "sSubSup":
            return part("e") + limits()
        case "sPre":
            return f"{limits()} {part('e')}"
        case "f":
            over = " atop " if setting("type", "bar") == "noBar" else "/"
            return _term(part("num")) + over + _term(part("den"))
        case "rad":
            return f"root({degree}, {part('e')})" if (degree := part("deg")) else f"\u221a({part('e')})"
        case "d":
            return setting("begChr", "(") + setting("sepChr", "|").join(parts("e")) + setting("endChr", ")")
        case "nary":
            return setting("chr", "\u222b") + f"{limits()} {part('e')}"
        case "limLow" | "limUpp":
            return part("e") + ("_" if name == "limLow" else "^") + _term(part("lim"))
        case "func":
            return f"{part('fName')} {part('e')}"
        case "acc":
            return part("e") + setting("chr", "\u0302")
        case "bar":
            return f"bar({part('e')})"
        case "m":
            return f"[{'; '.join(parts('mr'))}]"
        case "mr" | "eqArr":
            return (", " if name == "mr" else "; ").join(parts("e"))
    return None


def beside(before: str, after: str) -> str:
    """What has to part a structure from its neighbour, so that 1 and a half is not 11/2."""
    return " " if before[-1:].isalnum() and after[:1].isalnum() else ""


def _term(text: str) -> str:
    return text if _ONE_TERM.fullmatch(text) else f"({text})"


def _value(element: Any, default: str) -> str:
    return next((value for key, value in element.items() if key.rpartition("}")[2] == "val"), default)
