"""The words in a part of an Office file, line by line, with superscripts, struck text and equations marked.

The libraries' own objects pass over text boxes, tracked changes, content controls and more, so the XML is walked.
Every text in it is shown unless its element is named here as holding no words.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from rubric_engine.subjects.documents.document import Unreadable

_OFF = ("0", "false", "off", "none", "noStrike")
_SHIFTS = {"superscript": "^", "subscript": "_"}
_ORDINALS = ("st", "nd", "rd", "th")
_SIMPLE = re.compile(r"[-+\u2212]?(\d+([.,]\d+)?|[^\W\d]+)|\W|\([^()]*\)")
_ONE_TERM = re.compile(r"\w+(\.\d+)?|\([^()]*\)")
_LIMITS = (("_", "sub"), ("^", "sup"))

Element = Any

LINE_BREAK = " \n"
"""Within a paragraph or a cell. The space tells it from a paragraph's end."""

_NO_WORDS = {
    *("tabs", "tabLst", "posOffset", "align", "pctWidth", "pctHeight", "pctPosHOffset", "pctPosVOffset"),
    *("tableStyleId", "attrName", "formatCode", "ClientData", "from", "to", "style", "authors", "pPrChange", "fldData"),
    *("creator", "lastModifiedBy", "revision", "created", "modified", "lastPrinted", "language", "version"),
}
# By a word of the namespace: a run's formatting, a control's id, and where a chart's saved figures came from.
_NO_WORDS_WITHIN = {"rPr": "wordprocessingml", "tag": "wordprocessingml", "f": "chart"}
_PARAGRAPHS = {"p", "si", "is", "comment", "threadedComment", "footnote", "endnote", "definedName", "rPh", "rt"}
_ROWS = {"tr", "strCache", "numCache", "strLit", "numLit", "lvl"}
_CELLS = {"tc", "pt"}
_CHANGES = {"ins": "inserted", "moveTo": "inserted", "del": "deleted", "moveFrom": "deleted"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": LINE_BREAK, "cr": LINE_BREAK, "noBreakHyphen": "-"}
_NOTE_MARKS = {"footnote": "", "endnote": "e", "comment": "c"}
_PRINTED_MARGINS = re.compile(r"(odd|even|first)(Header|Footer)")
_MARGIN_CODE = re.compile(r'&(?:"[^"]*"|K[0-9A-Fa-f+-]{6}|\d+|([LCR])|(&)|[A-Z])')
_LAYOUT_FIELD = re.compile(r"\s*(PAGE|NUMPAGES|PAGEREF|TOC|SEQ|REF|NOTEREF|STYLEREF|FORM[A-Z]+|HYPERLINK\s+\\l)\b")

_ALT_TEXT = {"descr", "title", "alt", "altText", "altTextSummary"}
_WORDY_ATTRIBUTES = {"tooltip", "string", "displayText", "prompt", "promptTitle", "error", "errorTitle"}
_WORDY_ATTRIBUTES_OF = {
    **dict.fromkeys(("alias", "listEntry", "tblCaption", "tblDescription", "helpText", "statusText"), ("val",)),
    **dict.fromkeys(("docVar", "tag"), ("val",)),
    **dict.fromkeys(("section", "custShow", "cacheField", "dataField"), ("name",)),
    "scenario": ("name", "comment"),
    "hyperlink": ("display",),
    "inputCells": ("val",),
    "s": ("v",),
}
_ABOUT_THE_MARKUP = {"Ignorable", "nil", "space", "SelectedStyle", "StyleName", "Version"}
_RELATIONSHIP = re.compile(r"\{[^}]*/relationships}|.*}relid$")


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


@dataclass(slots=True)
class _Paragraph:
    """Whatever is attached to its words comes `after` them, so that it splits no word or phrase."""

    words: list[tuple[str, Style]] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    cells: list[str] = field(default_factory=list)
    changes: list[tuple[str | None, list[str]]] = field(default_factory=list)
    field_code: list[str] = field(default_factory=list)
    prefix: str = ""
    ends_in_a_structure: bool = False

    def say(self, text: str, change: str | None, style: Style = PLAIN, is_a_structure: bool = False) -> None:
        if not text:
            return
        if self.words and (is_a_structure or self.ends_in_a_structure):
            text = beside(self.words[-1][0], text) + text
        self.ends_in_a_structure = is_a_structure
        if change != "deleted":
            self.words.append((text, style))
        if self.changes and self.changes[-1][0] == change:
            self.changes[-1][1].append(text)
        elif change or self.changes:
            self.changes.append((change, [text]))

    def end_field(self) -> None:
        code = "".join(self.field_code).strip()
        self.field_code.clear()
        if code and not _LAYOUT_FIELD.match(code):
            self.after.append(f"{{{code}}}")

    def lines(self) -> list[str]:
        self.end_field()
        said = marked(self.words).rstrip()
        changes = [
            f"[{change}: {text}]" for change, pieces in self.changes if change and (text := "".join(pieces)).strip()
        ]
        row = [f"| {' | '.join(self.cells)} |"] if any(self.cells) else []
        lines = [*([said] if said else ()), *changes, *row, *self.after]
        return [self.prefix + lines[0], *lines[1:]] if lines else []


class Markup:
    """`links` are addresses by relationship. `prefixes` go before the paragraphs of a style, such as a heading's.

    In a part of an unknown kind any attribute could hold words, so `with_every_attribute` shows them all.
    """

    def __init__(self, links: Mapping[str, str], prefixes: Mapping[str, str], with_every_attribute: bool) -> None:
        self.references: dict[str, None] = {}
        """The relationships that it met, in order."""
        self._links = links
        self._prefixes = prefixes
        self._with_every_attribute = with_every_attribute
        self._change: str | None = None

    def lines(self, element: Element) -> list[str]:
        paragraph = _Paragraph()
        self._inside(element, local_name(element.tag), paragraph)
        return paragraph.lines()

    def _visit(self, element: Element, paragraph: _Paragraph) -> None:
        name = local_name(element.tag)
        if name in ("t", "delText") and not len(element):
            paragraph.say(element.text or "", self._change, style_of(element.getparent()))
        elif self._with_every_attribute:
            self._inside(element, name, paragraph)
        elif "/math}" in element.tag and (text := self._equation(element, name, paragraph)) is not None:
            paragraph.say(text, self._change, is_a_structure=True)
        elif name in _NO_WORDS or (name in _NO_WORDS_WITHIN and _NO_WORDS_WITHIN[name] in element.tag):
            return
        elif name in _PARAGRAPHS or name in _ROWS:
            paragraph.after += self.lines(element)
        elif name in _CELLS and (name == "tc" or element.get("idx")):
            paragraph.cells.append("\n".join(self.lines(element)))
        elif name in _CHANGES:
            around, self._change = self._change, _CHANGES[name]
            self._inside(element, name, paragraph)
            self._change = around
        elif name == "AlternateContent":
            self._alternatives(element, paragraph)
        elif name in ("instrText", "delInstrText"):
            paragraph.field_code.append(element.text or "")
        elif _PRINTED_MARGINS.fullmatch(name):
            said = _MARGIN_CODE.sub(lambda code: " " if code[1] else code[2] or "", element.text or "")
            paragraph.after.append(said.strip())
        else:
            self._inside(element, name, paragraph)

    def _equation(self, element: Element, name: str, paragraph: _Paragraph) -> str | None:
        done = set()

        def read(part: Element) -> str:
            done.add(part)
            own = _Paragraph(after=paragraph.after)
            around, self._change = self._change, None
            self._inside(part, local_name(part.tag), own)
            self._change = around
            text, own.words, own.after = marked(own.words), [], []
            paragraph.after += own.lines()
            return text

        text = equation(element, name, read)
        if text is not None:
            paragraph.after += [line for child in element if child not in done for line in self.lines(child)]
        return text

    def _inside(self, element: Element, name: str, paragraph: _Paragraph) -> None:
        attributes = {local_name(key): value for key, value in element.items()}
        self._mark(name, attributes, paragraph)
        if attributes:
            self._attributes(element, name, paragraph)
        if element.text and element.text.strip():
            paragraph.after.append(element.text.strip())
        for child in element:
            self._visit(child, paragraph)
            if child.tail and child.tail.strip():
                paragraph.after.append(child.tail.strip())

    def _mark(self, name: str, attributes: Mapping[str, str], paragraph: _Paragraph) -> None:
        """What an element means by being there."""
        if name in _CHARACTERS:
            paragraph.say(_CHARACTERS[name], self._change)
        elif name == "sym" and re.fullmatch("[0-9A-Ca-cEeFf][0-9A-Fa-f]{3}", attributes.get("char", "")):
            paragraph.say(chr(int(attributes["char"], 16)), self._change)
        elif name in ("fldChar", "fldSimple"):
            paragraph.field_code.append(attributes.get("instr", ""))
            paragraph.end_field()
        elif name == "pStyle":
            paragraph.prefix = self._prefixes.get(attributes.get("val", ""), "")
        elif name == "numPr":
            paragraph.prefix = paragraph.prefix or "- "
        elif name == "definedName" or (name in ("comment", "threadedComment") and "ref" in attributes):
            paragraph.prefix = f"{attributes.get('ref') or attributes.get('name')}: "
        elif (kind := name.removesuffix("Reference")) in _NOTE_MARKS and "id" in attributes:
            mark = f"[^{_NOTE_MARKS[kind]}{attributes['id']}]"
            if kind == name:
                paragraph.prefix = f"{mark}: "
            else:
                paragraph.after.append(mark)

    def _attributes(self, element: Element, name: str, paragraph: _Paragraph) -> None:
        for key, value in element.items():
            attribute = local_name(key)
            if not value.strip():
                continue
            if _is_relationship(key):
                self.references[value] = None
                paragraph.after += [f"<{self._links[value]}>"] if value in self._links else []
            elif attribute in _ALT_TEXT:
                paragraph.after.append(f"![{value}]")
            elif attribute in _WORDY_ATTRIBUTES or attribute in _WORDY_ATTRIBUTES_OF.get(name, ()):
                paragraph.after.append(value)
            elif self._with_every_attribute and attribute not in _ABOUT_THE_MARKUP:
                paragraph.after.append(f"{attribute}={value}")

    def _alternatives(self, element: Element, paragraph: _Paragraph) -> None:
        """The same thing for a newer and an older program. What they share is shown once."""
        said: set[str] = set()
        for alternative in element:
            own = _Paragraph()
            self._inside(alternative, "", own)
            words, own.words = marked(own.words), []
            if words and words not in said:
                paragraph.words.append((words, PLAIN))
            lines = own.lines()
            paragraph.after += [line for line in lines if line not in said]
            said |= {words, *lines}


@lru_cache(maxsize=4096)
def local_name(tag: object) -> str:
    """Without its namespace, which differs between the strict and the usual form of each format."""
    if not isinstance(tag, str):
        raise Unreadable("it declares XML entities")
    return tag.rpartition("}")[2]


def attribute(element: Element, name: str) -> str | None:
    return next((value for key, value in element.items() if local_name(key) == name), None)


def relationship_of(element: Element) -> str | None:
    return next((value for key, value in element.items() if _is_relationship(key)), None)


@lru_cache(maxsize=4096)
def _is_relationship(key: str) -> bool:
    return _RELATIONSHIP.match(key) is not None
