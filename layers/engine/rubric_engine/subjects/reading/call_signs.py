"""Tool calls that no format's reader took: written out in a model's text, or in a field that is not known."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rubric_engine.subjects.reading.accounting import Remainder, says_nothing

_OPENING, _CLOSING = "<tool_call>", "</tool_call>"
_OTHER_MARKUP = re.compile(
    r"<(?:\w{1,20}:)?(?:function=|function_?calls?>|tool_?(?:calls?|use|code)[> ]|(?:function|invoke) name=)"
    r"|<[|\uff5c](?:python_tag|tool[_\u2581]call)|\[TOOL_CALLS]|```tool|\nAction Input:|to=functions\."
)
_QUICK_SIGNS = ("<", "[TOOL", "```tool", "Action Input:", "to=functions")
_FIELD = re.compile(
    r"(?:tool|function|func|fn|mcp|api)s?(?:call|use|invo|request|exec|run|name|input|arg)|calls?$|^invo(?:ke|cation)"
    r"|^(?:tool|function|actions?|commands?|arguments|args|recipient)$"
)
_ONLY_ABOUT_CALLS = re.compile(r"(?:ids?|count|signatures)$")
_KIND = re.compile(r"tool|function|invo(?:ke|cation)|(?<![a-z])(?:call|action|command)|Call")
_NOT_A_CALL = re.compile(r"result|response|output|return|list|reference|additional", re.IGNORECASE)
_NAMES = frozenset({"name", "tool", "toolname", "function", "functionname", "method"})
_ARGUMENTS = frozenset({"arguments", "args", "input", "parameters", "params", "toolinput", "kwargs"})
_SPELLED_NAME, _SPELLED_ARGUMENTS = (
    re.compile(rf"""["'](?:{names})\\?["']\s*:""")
    for names in ("name|tool|tool_?[nN]ame|function", "arguments|args|input|parameters|params")
)
_SEPARATORS = str.maketrans("", "", " _-.")


class WrittenCall(NamedTuple):
    """A span of a text. `given` is the JSON object within its tags, or else the span itself."""

    start: int
    end: int
    given: object


def written_calls(text: str) -> Iterator[WrittenCall]:
    """Hermes' `<tool_call>` blocks, and then the rest of the text from any other markup of a call outside them."""
    position, unread = 0, None
    while (start := text.find(_OPENING, position)) >= 0:
        unread = unread or _OTHER_MARKUP.search(text, position, start)
        closing = text.find(_CLOSING, start)
        inner, position = (len(text), len(text)) if closing < 0 else (closing, closing + len(_CLOSING))
        given = json_or_none(text[start + len(_OPENING) : inner])
        yield WrittenCall(start, position, given if isinstance(given, dict | list) and given else text[start:position])
    if any(sign in text for sign in _QUICK_SIGNS):
        unread = unread or _OTHER_MARKUP.search(text, position)
    if unread:
        yield WrittenCall(len(text), len(text), text[unread.start() :])


def names_called_in(text: str) -> list[object]:
    """Some models write a call as a reply that is only its JSON."""
    given = json_or_none(text) if text.lstrip().startswith(("{", "[")) else None
    calls = (each for each in (given if isinstance(given, list) else [given]) if isinstance(each, dict))
    named = ((each.keys() & _NAMES, each) for each in calls if not _ARGUMENTS.isdisjoint(each))
    return [each[min(names)] for names, each in named if names and not _defines_a_tool(each)]


def json_or_none(text: object) -> Any:
    try:
        return json.loads(text) if isinstance(text, str) else None
    except (ValueError, RecursionError):
        return None


def looks_like_a_call(given: object) -> bool:
    """By a field's name, a stated type, a name beside arguments, or a text that spells one out. At any depth."""
    waiting, seen = [given], set()
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            if _OTHER_MARKUP.search(value) or (_SPELLED_NAME.search(value) and _SPELLED_ARGUMENTS.search(value)):
                return True
        elif isinstance(value, Mapping | list | tuple) and id(value) not in seen:
            seen.add(id(value))
            if isinstance(value, Mapping) and is_shaped_as_a_call(value):
                return True
            waiting += value.values() if isinstance(value, Mapping) else value
    return False


def is_shaped_as_a_call(given: Mapping[str, Any]) -> bool:
    fields = {str(name).lower().translate(_SEPARATORS): value for name, value in given.items() if value is not None}
    if _defines_a_tool(fields) or _defines_a_tool(fields.get("function")):
        return False
    if not _NAMES.isdisjoint(fields) and not _ARGUMENTS.isdisjoint(fields):
        return True
    kinds = (kind for name in ("type", "kind", "partkind") if isinstance(kind := fields.get(name), str))
    if any(_KIND.search(kind[0].lower() + kind[1:]) and not _NOT_A_CALL.search(kind) for kind in kinds if kind):
        return True
    return any(_names_a_call(name, value) for name, value in fields.items())


def _names_a_call(name: str, value: object) -> bool:
    has_content = isinstance(value, str | list | tuple | Mapping) and not says_nothing(value)
    is_known = isinstance(value, Remainder) or (name == "recipient" and value == "all")
    return has_content and not is_known and bool(_FIELD.search(name)) and not _ONLY_ABOUT_CALLS.search(name)


def _defines_a_tool(fields: object) -> bool:
    """A system message may list the tools on offer, each with the JSON Schema of its parameters."""
    schema = fields.get("parameters") if isinstance(fields, Mapping) else None
    return isinstance(schema, Mapping) and schema.get("type") == "object" and "properties" in schema
