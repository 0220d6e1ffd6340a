"""A rule's `Path`: its steps, and the kind of value that it leads to, which is known before any subject is."""

import json
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

Kind = Literal["Json", "Prose", "Name", "Number", "Flag", "Messages", "Message", "Calls", "Call", "Files", "File"]

WHOLE = "(whole)"
"""The field that holds all the text of a message or a file. No path can spell it."""

_ROOTS: dict[str, Kind] = {
    "ID": "Json",
    "Text": "Prose",
    "Input": "Json",
    "Reference": "Json",
    "Data": "Json",
    "Context": "Json",
    "Tags": "Json",
    "Output": "Prose",
    "Messages": "Messages",
    "ToolCalls": "Calls",
    "Files": "Files",
}
_ITEMS: dict[Kind, Kind] = {"Messages": "Message", "Calls": "Call", "Files": "File"}
_FIELDS: dict[Kind, dict[str, Kind]] = {
    "Message": {"Role": "Name", "Name": "Name", "Text": "Prose", "ToolCalls": "Calls"},
    "Call": {"Name": "Name", "Arguments": "Json", "Result": "Prose", "IsError": "Flag"},
    "File": {"Path": "Name", "Text": "Prose", "Size": "Number"},
}
_SYNONYMS = {"content": "text", "args": "arguments"}
_ROOT = re.compile(r"[^.\[\]]*")
_STEP = re.compile(
    r"""\.(?P<key>[^.\[\]]+)
    | \[(?P<index>\d{1,9}|-[1-9]\d{0,8})\]
    | \[(?P<every>\*)\]
    | \[(?P<quote>["'])(?P<quoted>.*?)(?P=quote)\]
    | \[(?P<field>\w+(\.\w+)*)\ *(?P<sign>!=|==?)\ *+
        ((?P<mark>["'])(?P<marked>.*?)(?P=mark) | (?P<bare>[^\[\]"']+))\]""",
    re.VERBOSE,
)
_A_LITERAL = re.compile(r"true|false|-?(0|[1-9][0-9]{0,29})(\.[0-9]{1,30})?")


@dataclass(frozen=True)
class Key:
    """A field, or a position in a list, counted from its end if it is negative."""

    name: str
    is_position: bool = False


@dataclass(frozen=True)
class Every:
    """`[*]`"""


@dataclass(frozen=True)
class Where:
    """`[Name=cancel_*]`: the items whose field is, or is not, this. `typed` is `wanted` as JSON would read it."""

    field: tuple[str, ...]
    wanted: str
    typed: object
    is_negated: bool
    is_on_json: bool
    is_on_the_role: bool


@dataclass(frozen=True)
class FileNamed:
    """`Files["src/app.py"]`"""

    path: str


Step = Key | Every | Where | FileNamed


@dataclass(frozen=True)
class RulePath:
    """`fault` says why it leads nowhere in any subject. It `is_abridged` if it leaves out a last `.Name` or `.Path`."""

    root: str
    kind: Kind
    steps: tuple[Step, ...] = ()
    fault: str | None = None
    is_abridged: bool = False

    @cached_property
    def is_plural(self) -> bool:
        return any(isinstance(step, Every | Where) for step in self.steps)

    @cached_property
    def lists_names(self) -> bool:
        return self.is_plural and (self.kind == "Name" or self.root == "Tags")

    @cached_property
    def is_whole_messages(self) -> bool:
        return self.root == "Messages" and self.is_plural and self.steps[-1] == Key(WHOLE)

    @cached_property
    def is_role(self) -> bool:
        return self.kind == "Name" and self.steps[-1] == Key("Role")

    def is_just(self, *roots: str) -> bool:
        return self.root in roots and not self.steps

    def then(self, step: Step, kind: Kind) -> "RulePath":
        return replace(self, steps=(*self.steps, step), kind=kind)

    def failing(self, fault: str) -> "RulePath":
        return replace(self, kind="Json", fault=self.fault or fault)


def parse_path(text: str) -> RulePath:
    """Raises `ValueError` if it is not a path at all."""
    position = len(_ROOT.findall(text)[0])
    root = _spelled_as(text[:position], _ROOTS)
    if root is None:
        raise _not_a_path()
    if root == "Files" and text.startswith(".", position):
        raise ValueError("""Path should name one file as in 'Files["src/app.py"]', or all as in 'Files[*].Path'""")

    path = RulePath(root, _ROOTS[root])
    while position < len(text):
        token = _STEP.match(text, position)
        if token is None:
            raise _not_a_path()
        path = _followed(path, token)
        position = token.end()
    return _completed(path)


def _not_a_path() -> ValueError:
    return ValueError(
        f"Path should look like Data.items[0].price and start with one of {', '.join(_ROOTS)}. "
        'Brackets hold a position, *, a filter as in [Name=cancel_order], or a quoted name as in ["src/app.py"]'
    )


def _spelled_as(given: str, names: dict[str, Kind]) -> str | None:
    """`toolcalls` and `tool_calls` are both `ToolCalls`."""
    letters = given.replace("_", "").lower()
    meant = letters if names is _ROOTS else _SYNONYMS.get(letters, letters)
    return next((name for name in names if name.lower() == meant), None)


def _followed(path: RulePath, token: re.Match[str]) -> RulePath:
    if path.kind in ("Name", "Number", "Flag"):
        return path.failing(f"nothing lies inside a {'name' if path.kind == 'Name' else 'plain value'}")
    if token["field"]:
        return _filtered(path, token)
    if path.kind == "Files" and token["quote"]:
        return path.then(FileNamed(token["quoted"]), "File")

    name = token["key"] or token["index"] or token["quoted"] or ""
    step = Every() if token["every"] else Key(name, is_position=bool(token["index"]) or name.isdecimal())
    is_an_item = isinstance(step, Every) or step.is_position
    if path.kind in _ITEMS:
        if not is_an_item:
            return path.failing(f"a list has no field {name!r}. Put [*] or a position before it")
        return path.then(step, _ITEMS[path.kind])
    if path.kind not in _FIELDS:
        return path.then(step, "Json")

    field = _spelled_as(name, _FIELDS[path.kind])
    if field:
        return path.then(Key(field), _FIELDS[path.kind][field])
    if isinstance(path.steps[-1], FileNamed):
        return path.then(Key("Text"), "Prose").then(step, "Json")
    return path.failing(f"{token[0]} needs a list before it" if is_an_item else _no_such_field(path.kind, name))


def _filtered(path: RulePath, token: re.Match[str]) -> RulePath:
    if path.steps and isinstance(path.steps[-1], FileNamed):
        path = path.then(Key("Text"), "Prose")
    kind = _ITEMS.get(path.kind, path.kind if path.kind in _FIELDS else "Json")
    first, *rest = token["field"].split(".")
    wanted = token["marked"] if token["mark"] else token["bare"].strip()
    field_kind: Kind = "Json"
    if kind in _FIELDS:
        field = _spelled_as(first, _FIELDS[kind])
        if field is None:
            return path.failing(_no_such_field(kind, first))
        first, field_kind = field, _FIELDS[kind][field]
        if field_kind == "Calls" and len(rest) < 2:
            return path.failing("a filter cannot compare calls. Filter them as in ToolCalls[Name=cancel_order]")
        wanted = wanted.lower() if field in ("Role", "IsError") else wanted
    where = Where(
        (first, *rest),
        wanted,
        typed=json.loads(wanted.lower()) if not token["mark"] and _A_LITERAL.fullmatch(wanted.lower()) else wanted,
        is_negated=token["sign"] == "!=",
        is_on_json=field_kind == "Json" or bool(rest),
        is_on_the_role=kind == "Message" and first == "Role",
    )
    return path.then(where, kind)


def _no_such_field(kind: Kind, name: str) -> str:
    return f"a {kind.lower()} has no field {name!r}. It has {', '.join(_FIELDS[kind])}"


def _completed(path: RulePath) -> RulePath:
    """A call stands for its name, a listed file for its path, and a message or a named file for its text."""
    if path.kind in _ITEMS:
        path = path.then(Every(), _ITEMS[path.kind])
    if path.kind not in _FIELDS:
        return path
    if path.kind == "Message" or isinstance(path.steps[-1], FileNamed):
        return path.then(Key(WHOLE), "Prose")
    return replace(path.then(Key("Name" if path.kind == "Call" else "Path"), "Name"), is_abridged=True)
