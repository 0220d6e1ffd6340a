"""The call and the result that a tool's span holds, as two chat messages."""

from typing import Any

from rubric_engine.files.traces.conventions.content import Found, SpanContent, spelled_blocks
from rubric_engine.files.traces.conventions.kinds import tool_in_name
from rubric_engine.files.traces.spans import Span
from rubric_engine.files.traces.values import first_of, json_or_text

_OF_THE_WRAPPER = {"sanitize_inputs_outputs"}


def tool_messages(content: SpanContent) -> list[dict[str, Any]]:
    """There is no second message if the tool did not fail and its result was not captured."""
    span = content.span
    call_id = content.call_id
    arguments = _value(content.first("arguments", "input", "sent"), "arguments")
    arguments = unwrapped(arguments, _parameters(span))
    result = content.first("result", "output", "received")
    output = _value(result, "response", "result")

    has_failed = span.error is not None or span.attributes.get("gen_ai.tool.status") == "error"
    if result and (wrapped := _langchain_result(output)):
        result.is_used = False
        call_id = call_id or wrapped["tool_call_id"]
        has_failed |= wrapped.get("status") == "error"
        output = wrapped["content"]

    call = {"id": call_id, "name": content.tool or tool_in_name(span), "arguments": arguments}
    messages: list[dict[str, Any]] = [{"role": "assistant", "tool_calls": [call]}]
    if output is not None or has_failed:
        said = _without_traceback(span.error) if output is None else spelled_blocks(output)
        block = {"type": "tool_result", "tool_use_id": call_id, "content": said, "is_error": has_failed}
        messages.append({"role": "tool", "content": [block]})
    return messages


def unwrapped(arguments: Any, parameters: list[str]) -> Any:
    """A decorator records Python's `args` and `kwargs`. `parameters` are the tool's, in order.

    Arguments whose names are not known come as a list, in which no rule can find a name to be absent.
    """
    match json_or_text(arguments):
        case {"args": list() as unnamed, "kwargs": dict() as named, **rest} if rest.keys() <= _OF_THE_WRAPPER:
            match unnamed:
                case [dict() as only] if parameters and not named and only.keys() <= set(parameters):
                    return only  # smolagents takes this for the named arguments.
            names = parameters[: len(unnamed)]
            if len(names) == len(unnamed) and named.keys().isdisjoint(names):
                return dict(zip(names, unnamed, strict=True)) | named
            return [*unnamed, named] if named else unnamed
    return arguments


def _parameters(span: Span) -> list[str]:
    """smolagents lists them in the function's order only for a tool that its decorator made."""
    given = json_or_text(span.attributes.get("tool.parameters"))
    is_listed = isinstance(given, dict) and all(isinstance(each, dict) and "type" in each for each in given.values())
    return list(given) if is_listed and (len(given) == 1 or span.name == "SimpleTool") else []


def _without_traceback(error: str | None) -> str | None:
    return error and (error.partition("Traceback (most recent call last):")[0].rstrip() or error)


def _value(found: Found | None, *names: str) -> Any:
    """Some frameworks record a tool's input and output as they would a model's. The rest of that is left over."""
    if found is None or found.fault:
        return None
    if found.slot not in ("sent", "received"):
        found.is_used = True
        return found.value
    match found.value:
        case [{"parts": [dict() as part, *_]}, *_]:
            return first_of(part, *names, "content")
        case [dict() as message, *_]:
            return message.get("content")
    return None


def _langchain_result(output: Any) -> dict[str, Any] | None:
    """LangChain's tools return a whole message, which is where the call's id is."""
    message = json_or_text(output)
    if not isinstance(message, dict):
        return None
    candidates = (message, message.get("data"), message.get("kwargs"))
    return next(
        (each for each in candidates if isinstance(each, dict) and {"tool_call_id", "content"} <= set(each)), None
    )
