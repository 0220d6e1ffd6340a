"""The tools that a script of Codex's code mode calls, as in `await tools.shell({cmd: "ls"})`. Nothing is run."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from rubric_engine import limits
from rubric_engine.subjects.reading.written import as_text

_LONGEST_SCRIPT = limits.MIB
_LONGEST_QUOTED = 2_000
_MOST_SLASHES = 1_000
_TOKEN = re.compile(
    r"""(?P<blank>\s+|//[^\n\r\u2028\u2029]*|/\*.*?\*/)
    | (?P<text>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')
    | (?P<number>\d+(?:\.\d+)?(?![\w$]))
    | (?P<word>[\w$]+)
    | (?P<lost>["'\\]|/\*)
    | (?P<sign>\.\.\.|\+\+|--|.)""",
    re.VERBOSE | re.DOTALL,
)
_TEMPLATE = re.compile(r"[`}](?:[^`\\$]|\\.|\$(?!\{))*+(?:`|\$\{)", re.DOTALL)
_REGEX = re.compile(r"/(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*+\])++/")
_ESCAPE = re.compile(r"\\(u\{[0-9a-fA-F]+\}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|\r\n|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "\n": "", "\r\n": ""}
_BEFORE_A_VALUE = {"return", "typeof", "case", "in", "of", "await", "yield", "void", "throw", "else", "do", "delete"}
_WAYS_TO_TOOLS = {"tools", "globalThis", "this", "eval", "Function", "import"}
_BRANCHES_AND_LOOPS = {"if", "else", "for", "while", "do", "switch", "try", "function", "class", "?", "&", "|"}
_WAYS_OUT = {"return", "throw", "exit"}
_STARTS_OF_A_STATEMENT = {"const", "let", "var", "await", "text"}
_CONSTANTS = {"true": True, "false": False, "null": None}


class ScriptCall(NamedTuple):
    """With no `name`, it is another use of `tools`. Computed arguments are broken JSON, which rules cannot read.

    One that `is_conditional` may be made any number of times, or never.
    """

    name: str
    arguments: object
    is_computed: bool = False
    is_conditional: bool = False


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


def calls_in(source: str) -> list[ScriptCall]:
    if len(source) > _LONGEST_SCRIPT:
        return [ScriptCall("", "a script that is too long to search for calls")]
    return list(_Script(source).calls())


class _Script:
    def __init__(self, source: str) -> None:
        self._source = source
        self._tokens = [*_tokens(source), *[_Token("end", "", len(source))] * 5]
        self._uses = Counter(each.text for each in self._tokens if each.kind == "word")
        self._ends: dict[int, int] = {}
        self._declared: dict[str, int] = {}
        opened = []
        for at, token in enumerate(self._tokens):
            if token.text == "(":
                opened.append(at)
            elif token.text == ")" and opened:
                self._ends[opened.pop()] = token.start
            elif token.text in ("const", "let") and self._text(at + 2) == "=":
                self._declared[self._text(at + 1)] = at + 3

    def calls(self) -> Iterator[ScriptCall]:
        unread = None
        for (at, token), is_conditional in zip(enumerate(self._tokens), self._conditional(), strict=True):
            if token.kind != "lost" and not (token.text in _WAYS_TO_TOOLS and self._is_a_variable(at)):
                continue
            if token.text == "tools" and (self._text(at + 1), self._text(at + 3)) == (".", "("):
                yield self._call(self._text(at + 2), at + 3)._replace(is_conditional=is_conditional)
            else:
                unread = unread or token
        if unread:
            yield ScriptCall("", self._source[unread.start : unread.start + _LONGEST_QUOTED])

    def _conditional(self) -> Iterator[bool]:
        """For each token, whether it follows a branch, a loop or a function in its statement, or any way out."""
        depth, in_statement, may_have_ended = 0, False, False
        for at, (_, text, _) in enumerate(self._tokens):
            before = self._text(at - 1)
            if depth == 0 and (before == ";" or (before == "}" and text in _STARTS_OF_A_STATEMENT)):
                in_statement = False
            in_statement |= text in _BRANCHES_AND_LOOPS or (before, text) in (("=", ">"), (")", "{"))
            may_have_ended |= text in _WAYS_OUT and before != "."
            depth += (text in ("(", "[", "{")) - (text in (")", "]", "}"))
            yield in_statement or may_have_ended

    def _text(self, at: int) -> str:
        return self._tokens[at].text

    def _is_a_variable(self, at: int) -> bool:
        before = self._text(at - 1)
        return before != "." and not (before in ("{", ",") and self._text(at + 1) == ":")

    def _call(self, name: str, opening: int) -> ScriptCall:
        with suppress(ValueError, OverflowError, RecursionError):
            value, end = ({}, opening + 1) if self._text(opening + 1) == ")" else self._literal(opening + 1)
            if self._text(end + (self._text(end) == ",")) == ")":
                return ScriptCall(name, value)
        start = self._tokens[opening].start + 1
        end = min(self._ends.get(opening, len(self._source)), start + _LONGEST_QUOTED)
        return ScriptCall(name, f"{{...{self._source[start:end]}}}", is_computed=True)

    def _literal(self, at: int) -> tuple[object, int]:
        """The value that starts here, and the position after it. Raises `ValueError` if it is computed."""
        kind, text, _ = self._tokens[at]
        if kind == "text":
            return as_text(_ESCAPE.sub(_unescaped, text[1:-1])), at + 1
        if kind == "number":
            return json.loads(text), at + 1
        if text == "-" and self._tokens[at + 1].kind == "number":
            return -json.loads(self._text(at + 1)), at + 2
        if text in _CONSTANTS:
            return _CONSTANTS[text], at + 1
        if text in ("{", "["):
            return self._collection(at)
        # Nothing can have changed a variable that is named only where it is set and here.
        if self._uses[text] == 2 and self._declared.get(text, at) < at:
            value, end = self._literal(self._declared[text])
            if self._text(end) == ";":
                return value, at + 1
        raise ValueError

    def _collection(self, at: int) -> tuple[object, int]:
        closing = "}" if self._text(at) == "{" else "]"
        items: dict[object, object] = {}
        at += 1
        while self._text(at) != closing:
            key: object = len(items)
            if closing == "}":
                key = self._text(at) if self._tokens[at].kind == "word" else str(self._literal(at)[0])
                if self._text(at) == "[":
                    raise ValueError
                at += 2 * (self._text(at + 1) == ":")
            items[key], at = self._literal(at)
            if self._text(at) not in (",", closing):
                raise ValueError
            at += self._text(at) == ","
        return items if closing == "}" else list(items.values()), at + 1


def _tokens(source: str) -> Iterator[_Token]:
    """A script's tokens. They end with one of the kind `lost` where code can no longer be told from text."""
    at, slashes, last = 0, 0, _Token("sign", ";", 0)
    braces: list[str] = []
    while at < len(source) and last.kind != "lost":
        found = _TOKEN.match(source, at)
        assert found
        kind, text = found.lastgroup or "", found[0]
        if text == "`" or (text == "}" and braces and braces.pop() == "${"):
            text = piece[0] if (piece := _TEMPLATE.match(source, at)) else ""
            kind = "lost" if not text else "text" if text[0] == text[-1] == "`" else "template"
        elif text == "/":
            slashes += 1
            kind, text = _after_a_slash(source, at, last) if slashes <= _MOST_SLASHES else ("lost", text)
        if text == "{" or (kind == "template" and text.endswith("${")):
            braces.append(text[-2:])
        if kind != "blank":
            yield (last := _Token(kind, text, at))
        at += len(text)


def _after_a_slash(source: str, at: int, last: _Token) -> tuple[str, str]:
    """The token that a slash starts: a division after a value, else a regular expression. A bracket allows either."""
    is_after_a_value = last.kind != "sign" and last.text not in _BEFORE_A_VALUE and not last.text.endswith("${")
    if is_after_a_value or last.text in ("]", "++", "--"):
        return "sign", "/"
    found = _REGEX.match(source, at, at + _LONGEST_QUOTED)
    if last.text in (")", "}"):
        return "lost" if found and re.search("[\"'`]", found[0]) else "sign", "/"
    return ("regex", found[0]) if found else ("lost", "/")


def _unescaped(found: re.Match[str]) -> str:
    escape = found[1]
    if escape[0] in "ux" or escape.isdigit():
        return chr(int(escape[1:].strip("{}"), 16))
    return _ESCAPED.get(escape, escape)
