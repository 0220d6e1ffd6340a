"""Accounts for every field of a message: a reader takes it, it is named as bookkeeping, or it is left to be shown.

`docs/reference/transcripts.md` lists the bookkeeping. What is left is also searched for tool calls that no reader took.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic.alias_generators import to_camel

from rubric_engine import limits
from rubric_engine.subjects.reading.written import json_or_none

T = TypeVar("T")

BY_KIND = {
    "Ids": """
        id index call_id tool_call_id tool_use_id file_id item_id response_id approval_request_id approval_id
        container_id run_id conversation_id provider_response_id source_id identifier
    """,
    "Times": "timestamp request_timestamp created created_at expires_at duration",
    "Usage": """
        usage usage_metadata token_usage metrics logprobs cache_control cache_point prompt_cache_breakpoint
        model model_id model_name model_provider provider_name provider_url service_tier system_fingerprint
    """,
    "Signatures": """
        signature thought_signature encrypted_content encrypted_index reasoning_encrypted_content redacted_content
    """,
    "Kinds and states": """
        type status state phase finish_reason stop_reason stop_sequence provider_executed caller
        detail format media_type mime_type modality media_resolution normalized_finish_reason
    """,
}
ENVELOPES = frozenset(
    spelled
    for name in """
        metadata response_metadata extras provider_details provider_metadata call_provider_metadata provider_options
        provider_specific_fields extra_content vendor_metadata citations annotations
    """.split()  # noqa: SIM905
    for spelled in (name, to_camel(name))
)
"""Fields in which frameworks pass on a provider's own. Bookkeeping is sought in them at any depth."""

COMMON = frozenset(
    spelled for names in BY_KIND.values() for name in names.split() for spelled in (name, to_camel(name))
)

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


class Remainder(dict[str, Any]):
    """What is left of an object that a reader opened, and so knew."""


class Fields:
    """An object that is being read. A reader has no other way to its values, and `read_whole` gives back the rest."""

    __slots__ = ("_bookkeeping", "_given", "_opened", "_taken")

    def __init__(self, given: Mapping[str, Any], bookkeeping: Collection[str]) -> None:
        self._given = given
        self._bookkeeping = bookkeeping
        self._taken: set[str] = set()
        self._opened: dict[str, Fields] = {}

    def has(self, name: str) -> bool:
        """An SDK writes null for each field that a block does not use."""
        return self._given.get(name) is not None

    def names_any(self, names: frozenset[str]) -> bool:
        """Whether it has one of these fields, even as null."""
        return not names.isdisjoint(self._given)

    def peek(self, *names: str) -> Any:
        """The first of these that has a value. It is not accounted for, so use this only to choose how to read."""
        for name in names:
            if (value := self._given.get(name)) is not None:
                return value
        return None

    def take(self, *names: str) -> Any:
        """The first of these that has a value, which the reader now has to show. The others stay untaken."""
        for name in names:
            if (value := self._given.get(name)) is not None:
                self._taken.add(name)
                return value
        return None

    def take_whole(self) -> Mapping[str, Any]:
        """The object as it was given, which the reader now has to show."""
        self._taken.update(self._given)
        return self._given

    def take_rest(self) -> dict[str, Any]:
        """Takes every field that is left, which the reader then has to show."""
        rest = self._rest()
        self._taken.update(rest)
        return rest

    def open(self, *names: str) -> "Fields | None":
        """The first of these that is an object, to be read under the same account."""
        for name in names:
            if (value := self._given.get(name)) is not None and isinstance(value, Mapping):
                if name not in self._opened:
                    self._opened[name] = Fields(value, self._bookkeeping)
                return self._opened[name]
        return None

    def _rest(self) -> dict[str, Any]:
        rest = Remainder()
        for name, given in self._given.items():
            if name not in self._taken and name not in self._bookkeeping:
                value = self._opened[name]._rest() if name in self._opened else given
                if not says_nothing(value):
                    rest[name] = value
        return rest


class Accounted(NamedTuple, Generic[T]):
    """`rest` holds the values that were neither taken nor bookkeeping, nested as they were."""

    read: T
    rest: dict[str, Any]


def read_whole(given: Mapping[str, Any], reader: Callable[[Fields], T], bookkeeping: Collection[str]) -> Accounted[T]:
    fields = Fields(given, bookkeeping)
    read = reader(fields)
    return Accounted(read, fields._rest())


def says_nothing(value: object) -> bool:
    return value is None or (isinstance(value, str | bytes | list | tuple | Mapping) and not value)


def without_bookkeeping(rest: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    """What a reader left over, less the bookkeeping within its envelopes."""
    kept = Remainder()
    for name, value in rest.items():
        if name in ENVELOPES:
            kept[name] = _pruned(value, names)
        else:
            kept[name] = without_bookkeeping(value, names) if isinstance(value, Remainder) else value
    return Remainder({name: value for name, value in kept.items() if not says_nothing(value)})


def _pruned(value: Any, names: Collection[str], depth: int = 0) -> Any:
    if depth > limits.NESTING:
        return value
    if isinstance(value, list):
        return [kept for item in value if not says_nothing(kept := _pruned(item, names, depth + 1))]
    if not isinstance(value, Mapping):
        return value
    if is_shaped_as_a_call({name: item for name, item in value.items() if name == "type" or name not in names}):
        return value
    pruned = ((name, _pruned(item, names, depth + 1)) for name, item in value.items() if name not in names)
    return {name: item for name, item in pruned if not says_nothing(item)}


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


def looks_like_a_call(given: object) -> bool:
    """Whether anything in it, at any depth, has the name, type, fields or markup of a tool call."""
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
