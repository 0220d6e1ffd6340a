"""A message's content as typed parts, whichever provider's blocks it is made of."""

from collections.abc import Mapping
from typing import Any

from rubric_engine.subjects.parts import ImagePart, Part, ReasoningPart, TextPart, ToolCallPart, ToolResultPart
from rubric_engine.subjects.reading.context import ImageTaker
from rubric_engine.subjects.reading.gathering import Gathering, is_inline
from rubric_engine.subjects.reading.media import is_only_media
from rubric_engine.subjects.reading.written import as_text

Block = Mapping[str, Any]

_TEXTS = {"text", "input_text", "output_text", "summary_text", "reasoning_text", "refusal"}
_THOUGHTS = {"thinking", "redacted_thinking", "reasoning", "reasoningContent"}
_CALLS = {"tool_use", "tool_call", "toolUse", "functionCall", "tool-call", "function_call"}
_RESULTS = {"tool_result", "toolResult", "functionResponse", "tool-result"}
_CALL_ENDINGS = ("_call", "_tool_use")
_RESULT_ENDINGS = ("_call_output", "_call_response", "_tool_result")
_DOCUMENTS = {"document", "file", "input_file"}
_SOUND_AND_FILM = {"audio", "input_audio", "output_audio", "video"}
# Bedrock and Gemini name a block by its one field. Those that wrap their content come first.
_WRAPPERS = (
    "toolUse",
    "toolResult",
    "reasoningContent",
    "functionCall",
    "functionResponse",
    "guardContent",
    "document",
)
_BARE = ("text", "json", "cachePoint", "audio", "video")

_CALL_IDS = ("call_id", "tool_call_id", "tool_use_id", "toolUseId", "toolCallId", "id")
_ARGUMENTS = ("arguments", "input", "args", "parameters")
_OUTPUTS = ("content", "output", "response", "result")
_BOOKKEEPING = {"type", "status", "name", *_CALL_IDS}


def kind_of(block: Block) -> str:
    kind = block.get("type")
    return kind if isinstance(kind, str) else next((name for name in (*_WRAPPERS, *_BARE) if name in block), "")


def is_call(kind: str) -> bool:
    return kind in _CALLS or kind.endswith(_CALL_ENDINGS)


def is_result(kind: str) -> bool:
    return kind in _RESULTS or kind.endswith(_RESULT_ENDINGS)


def first_of(fields: Block, *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def call_id_of(block: Block) -> object:
    return first_of(block, *_CALL_IDS)


class BlockReader:
    """Reads one transcript's blocks in order, so that each result finds the call that it answers.

    `is_written` says that a model wrote the message being read. What it wrote is shown, as text if need be.
    """

    def __init__(self, gathering: Gathering) -> None:
        self.is_written = False
        self._gathering = gathering
        self._calls = 0
        self._by_id: dict[str, ToolCallPart] = {}
        self._unanswered: dict[int, ToolCallPart] = {}

    def content(self, content: object) -> list[Part]:
        if not isinstance(content, list | tuple):
            return self.block(content)
        parts: list[Part] = []
        for number, block in enumerate(content):
            with self._gathering.at(f"part {number}"):
                parts += self.block(block)
        return parts

    def block(self, block: object) -> list[Part]:
        """One of a kind that is not known is shown as JSON, so that nothing is lost."""
        if block is None:
            return []
        if not isinstance(block, Mapping):
            return self._text(block)
        kind = kind_of(block)
        inner = block[kind] if kind in _WRAPPERS and isinstance(block.get(kind), Mapping) else block
        if kind in _THOUGHTS or block.get("thought") is True:
            return self.reasoning(_thought(inner))
        if kind in _TEXTS or kind == "json":
            return self._text(first_of(block, "text", "content", "refusal", "json"))
        if is_result(kind):
            return self.result(inner)
        if is_call(kind):
            return self.call(inner)
        if kind == "cachePoint":
            return []
        if kind in _SOUND_AND_FILM or as_text(block.get("modality")) in _SOUND_AND_FILM:
            raise ValueError("sound and video cannot be judged. Put their words in a text part")
        if kind in _DOCUMENTS:
            return self._text(_document_text(inner))
        if is_only_media(block, as_part=True):
            return self.image(block)
        return self._text(block)

    def image(self, given: object) -> list[Part]:
        try:
            return [ImagePart(type="Image", image=self._gathering.image(given, "Messages"))]
        except ValueError:
            if self.is_written and is_inline(given):
                return self._text(given)
            raise

    def reasoning(self, text: object) -> list[Part]:
        spelled, images = self._spelled(text)
        return [ReasoningPart(type="Reasoning", text=spelled), *images] if spelled else []

    def call(self, block: object) -> list[Part]:
        """A tool that the provider runs itself has a type and fields of its own, and no name.

        Any other call without a name is shown whole, under an empty one.
        """
        fields = block if isinstance(block, Mapping) else {}
        function = first_of(fields, "function", "custom")
        function = function if isinstance(function, Mapping) else fields
        kind = kind_of(fields)
        name = first_of(function, "name", "toolName")
        arguments = first_of(function, *_ARGUMENTS)
        if name is None and kind.endswith("_call") and kind not in _CALLS:
            name = kind.removesuffix("_call")
            arguments = {field: value for field, value in fields.items() if field not in _BOOKKEEPING}
        beside = _beside_the_arguments(function) if function is not fields else None
        if not isinstance(name, str) or not name:
            name, arguments, beside = "", block, None

        self._calls += 1
        text, images = self._spelled(arguments)
        part = ToolCallPart(type="ToolCall", name=as_text(name), text=text, call=self._calls)
        self._by_id[as_text(call_id_of(fields))] = self._unanswered[part.call] = part
        has_its_result = kind == "mcp_call" and first_of(fields, "output", "error") is not None
        return [part, *images, *self._text(beside or None), *(self.result(fields) if has_its_result else ())]

    def result(self, block: Block) -> list[Part]:
        name = first_of(block, "name", "toolName")
        name = None if name is None else as_text(name)
        call = self._answered(first_of(block, *_CALL_IDS), name)
        output = first_of(block, *_OUTPUTS, "error")
        inner = self.content(output) if _is_made_of_blocks(output) else self._text(output)
        result = ToolResultPart(
            type="ToolResult",
            name=call.name if call else name,
            text="\n".join(part.text for part in inner if not isinstance(part, ImagePart)),
            call=call.call if call else None,
            is_error=bool(first_of(block, "is_error", "isError", "error")) or block.get("status") == "error",
        )
        return [result, *(part for part in inner if isinstance(part, ImagePart))]

    def _answered(self, call_id: object, name: object) -> ToolCallPart | None:
        """Without an id, it is the oldest call of that tool that has no result yet."""
        if call_id is None:
            call = next((each for each in self._unanswered.values() if name in (None, each.name)), None)
        else:
            call = self._by_id.get(as_text(call_id))
        if call:
            self._unanswered.pop(call.call, None)
        return call

    def _text(self, value: object) -> list[Part]:
        text, images = self._spelled(value)
        return [TextPart(type="Text", text=text), *images] if text else []

    def _spelled(self, value: object) -> tuple[str, list[ImagePart]]:
        """Text as it is and anything else as JSON, with the images that it held."""
        taker = ImageTaker(self._gathering, "Messages")
        value = "" if value is None else value
        text = as_text(taker.written(value) if self.is_written else taker.without_images(value, as_part=False))
        return text, [ImagePart(type="Image", image=position) for position in taker.taken]


def _beside_the_arguments(function: Block) -> dict[str, Any]:
    """A trainer passes on whatever fields the model wrote in its call."""
    taken = next((name for name in _ARGUMENTS if function.get(name) is not None), None)
    read = {"name", "toolName", "parsed_arguments", taken}
    return {name: value for name, value in function.items() if name not in read and value not in (None, "")}


def _is_made_of_blocks(output: object) -> bool:
    """A tool's own data may have fields called `type` or `text` too, and has to be shown whole."""
    return all(map(_is_a_block, output)) and bool(output) if isinstance(output, list) else _is_an_image(output)


def _is_a_block(item: object) -> bool:
    if not isinstance(item, Mapping):
        return False
    is_text = kind_of(item) in _TEXTS and item.keys() <= {"type", "text", "annotations", "citations", "cache_control"}
    return is_text or item.keys() == {"json"} or _is_an_image(item)


def _is_an_image(item: object) -> bool:
    if not isinstance(item, Mapping):
        return False
    has_bytes = isinstance(item.get("image"), Mapping) or (item.get("type") == "image" and "data" in item)
    return is_only_media(item, as_part=has_bytes)


def _thought(block: Block) -> object:
    """Encrypted reasoning has nothing to read."""
    said = (
        first_of(block, "thinking", "reasoningText", "text", "reasoning")
        or block.get("content")
        or block.get("summary")
    )
    pieces = said if isinstance(said, list) else [said]
    return "\n".join(as_text(each.get("text", "") if isinstance(each, Mapping) else each) for each in pieces if each)


def _document_text(block: Block) -> object:
    source = block.get("source")
    if isinstance(source, Mapping) and (source.get("type") == "text" or "text" in source):
        return first_of(source, "text", "data")
    raise ValueError("an attached document cannot be judged. Put its words in a text part")
