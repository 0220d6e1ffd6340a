"""The typed parts of a subject. Every provider's format is read into these."""

from typing import Annotated, Literal

from pydantic import Field

from rubric_engine.records import Record, Text, is_none


class TextPart(Record):
    type: Literal["Text"]
    text: Text


class ReasoningPart(Record):
    """What a model thought before it spoke, where the transcript keeps that."""

    type: Literal["Reasoning"]
    text: Text


class ToolCallPart(Record):
    """`Text` is the arguments as they were written, most often JSON. `Call` counts a transcript's calls from 1."""

    type: Literal["ToolCall"]
    name: Text
    text: Text
    call: int


class ToolResultPart(Record):
    """`Call` is the number of the call that it answers, if the transcript has that call."""

    type: Literal["ToolResult"]
    name: Text | None = None
    text: Text
    call: int | None = None
    is_error: bool = False


class ImagePart(Record):
    """`Image` is a position in the subject's `Images`."""

    type: Literal["Image"]
    image: int


Part = TextPart | ReasoningPart | ToolCallPart | ToolResultPart | ImagePart


class ChatMessage(Record):
    """One message of a transcript. `Name` is the speaker's own, such as one agent's among several."""

    role: Text
    name: Text | None = None
    parts: list[Annotated[Part, Field(discriminator="type")]]


LeftOut = Literal["Secret", "Ignored", "Dependencies"]
LEFT_OUT_IN_WORDS: dict[LeftOut, str] = {
    "Secret": "may hold secrets",
    "Ignored": "ignored by git",
    "Dependencies": "installed packages",
}


class File(Record):
    """One file of a deliverable. With neither `Text` nor `Image` it is binary, and only its name and size are known.

    Of one that is `LeftOut` only the name is kept. That may be a folder's, and then ends with a slash.
    """

    path: Text
    size: int
    text: Text | None = None
    image: int | None = None
    left_out: LeftOut | None = Field(default=None, exclude_if=is_none)

    @property
    def images(self) -> list[int]:
        """The positions in the subject's `Images` of all that it shows."""
        return [] if self.image is None else [self.image]
