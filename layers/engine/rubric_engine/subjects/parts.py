"""The typed parts of a subject, into which every provider's format is read, and the names of roles and tools."""

import json
import re
from functools import lru_cache
from typing import Annotated, Literal, Self, TypeGuard

from pydantic import Field

from rubric_engine.records import Record, Text, is_empty, is_none
from rubric_engine.rubrics.scale import visible
from rubric_engine.subjects.documents.formats import is_named_as_wordless

_BEYOND_ASCII = re.compile(r"[^\x00-\x7e]+")

_OTHER_NAMES = {
    "system": ("systemmessage", "systemprompt"),
    "developer": (),
    "user": ("human", "humanmessage", "customer", "prompter"),
    "assistant": (
        *("agent", "ai", "aimessage", "bot", "chatbot", "llm", "model", "functioncall"),
        *("bard", "bing", "chatgpt", "claude", "gemini", "gpt"),
    ),
    "tool": (
        *("function", "functionresponse", "functionresult", "ipython", "observation"),
        *("toolmessage", "tooloutput", "toolresponse", "toolresult"),
    ),
}
_BY_NAME = {name: role for role, names in _OTHER_NAMES.items() for name in (role, *names)}
_SEPARATORS = str.maketrans("", "", " _-")

ROLES = tuple(_OTHER_NAMES)

SUB_AGENT = "subagent"
"""An import gives this role to a sub-agent's words that come after the main agent's last."""
POSSIBLE_ANSWER, GUARDRAIL = "possible_answer", "guardrail"
RECORDS = ("trace", "log", POSSIBLE_ANSWER, GUARDRAIL)
"""An import gives these roles to what its source recorded beside the messages."""

_SEPARATOR = "__"
_MOST_NAMESPACES = 8


class Page(Record):
    """A stretch of a document's text, from `Start` to the next one's start.

    `Number` is that of its page, slide or sheet, from 1. A slide and its notes share one, and a DOCX has none.
    `Label` says what the stretch is, such as `slide` or `footnotes`. `Images` are positions in the subject's `Images`.
    """

    start: Annotated[int, Field(ge=0)]
    number: int | None = Field(default=None, exclude_if=is_none)
    label: Text | None = Field(default=None, exclude_if=is_none)
    images: list[int] = Field(default=[], exclude_if=is_empty)
    is_scan: bool = Field(default=False, exclude_if=is_empty)
    """Its words are only in its image."""


class TextPart(Record):
    """It has `Pages` if it is an attached document."""

    type: Literal["Text"]
    text: Text
    pages: list[Page] = Field(default=[], exclude_if=is_empty)


class ReasoningPart(Record):
    """What a model thought before it spoke, where the transcript keeps that."""

    type: Literal["Reasoning"]
    text: Text


class OtherFieldsPart(Record):
    """As JSON, the fields of a message that no reader knew. They can count against a subject, but never for it."""

    type: Literal["OtherFields"]
    text: Text


class ToolCallPart(Record):
    """`Text` is the arguments, most often JSON. `Call` counts a transcript's calls from 1."""

    type: Literal["ToolCall"]
    name: Text
    text: Text
    call: int
    was_escaped: bool = Field(default=False, exclude_if=is_empty)
    """Its JSON was given with escapes for the letters beyond ASCII, and `Text` has the letters."""
    is_uncounted: bool = Field(default=False, exclude_if=is_empty)
    """It stands in a script that may have made it any number of times, or never."""


class ToolResultPart(Record):
    """`Call` is the number of the call that it answers, if the transcript has that call."""

    type: Literal["ToolResult"]
    name: Text | None = None
    text: Text
    call: int | None = None
    is_error: bool = False
    was_escaped: bool = Field(default=False, exclude_if=is_empty)
    pages: list[Page] = Field(default=[], exclude_if=is_empty)


class ImagePart(Record):
    """`Image` is a position in the subject's `Images`. `Page` is its page in an attached document."""

    type: Literal["Image"]
    image: int
    page: int | None = Field(default=None, exclude_if=is_none)


Part = TextPart | ReasoningPart | OtherFieldsPart | ToolCallPart | ToolResultPart | ImagePart
Aside = ReasoningPart | OtherFieldsPart
"""Shown, but no part of what was said."""


def pages_of(part: Part) -> list[Page]:
    return part.pages if isinstance(part, TextPart | ToolResultPart) else []


class ChatMessage(Record):
    """One message of a transcript. `Name` is the speaker's own, such as one agent's among several."""

    role: Text
    name: Text | None = None
    parts: list[Annotated[Part, Field(discriminator="type")]]
    may_be_the_answer: bool = Field(default=False, exclude_if=is_empty)
    """The replies after it may be side calls, such as a self-check, so a rule on `Output` has to hold for it too."""

    def as_given(self) -> Self:
        """What a subject's hash is of, so that ratings of it pair whichever release read it."""
        if not any(map(_was_escaped, self.parts)):
            return self
        return self.replace(parts=list(map(_escaped_again, self.parts)))


def _was_escaped(part: Part) -> TypeGuard[ToolCallPart | ToolResultPart]:
    return isinstance(part, ToolCallPart | ToolResultPart) and part.was_escaped


def _escaped_again(part: Part) -> Part:
    if not _was_escaped(part):
        return part
    text = _BEYOND_ASCII.sub(lambda letters: json.dumps(letters[0])[1:-1], part.text)
    return part.replace(text=text, was_escaped=False)


LeftOut = Literal["Secret", "Ignored", "Dependencies"]
LEFT_OUT_IN_WORDS: dict[LeftOut, str] = {
    "Secret": "may hold secrets",
    "Ignored": "ignored by git",
    "Dependencies": "installed packages",
}


class File(Record):
    """One file of a deliverable. With neither `Text` nor `Image` it is binary, and only its name and size are known.

    A document has its words in `Text`, and `Pages`. Of one that is `LeftOut` only the name is kept. That may
    be a folder's, and then ends with a slash.
    """

    path: Text
    size: int
    text: Text | None = None
    image: int | None = None
    left_out: LeftOut | None = Field(default=None, exclude_if=is_none)
    pages: list[Page] = Field(default=[], exclude_if=is_empty)
    is_wordless: bool = Field(default=False, exclude_if=is_empty)
    """It is a font, an icon or compiled code, though its name does not say so."""

    @property
    def is_binary(self) -> bool:
        return self.text is None and self.image is None and not self.left_out

    @property
    def is_unread(self) -> bool:
        """Whether none of it was read, though it could hold words."""
        return self.is_binary and not self.is_wordless and not is_named_as_wordless(self.path)

    @property
    def images(self) -> list[int]:
        """The positions in the subject's `Images` of all that it shows."""
        return [image for page in self.pages for image in page.images] + ([] if self.image is None else [self.image])


@lru_cache(maxsize=256)
def normal_role(given: str) -> str:
    """One of `ROLES`, or else the name in lower case. A stored message keeps its spelling, which is in its hash."""
    return _BY_NAME.get(visible(given).translate(_SEPARATORS), given.lower())


def full_name(namespace: str, name: str) -> str:
    prefix = namespace.rstrip("_") + _SEPARATOR
    return prefix + name.removeprefix(prefix) if namespace else name


def name_on_server(server: str, name: str) -> str:
    return full_name(server and full_name("mcp", server), name)


def shorter_names(name: str) -> list[str]:
    """What is left as each namespace is taken off."""
    pieces = name.rsplit(_SEPARATOR, _MOST_NAMESPACES)
    return [_SEPARATOR.join(pieces[start:]) for start in range(1, len(pieces))]
