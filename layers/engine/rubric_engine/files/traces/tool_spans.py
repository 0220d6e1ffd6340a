"""The call and the result that a tool's span holds, as two chat messages."""

from typing import Any

from rubric_engine.files.traces.conventions.content import Found, SpanContent, spelled_blocks
from rubric_engine.files.traces.conventions.kinds import tool_in_name
from rubric_engine.files.traces.values import first_of, json_or_text


def tool_messages(content: SpanContent) -> list[dict[str, Any]]:
    """There is no second message if the tool did not fail and its result was not captured."""
    span = content.span
    call_id = content.call_id
    arguments = _value(content.first("arguments", "input", "sent"), "arguments")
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
        said = span.error if output is None else spelled_blocks(output)
        block = {"type": "tool_result", "tool_use_id": call_id, "content": said, "is_error": has_failed}
        messages.append({"role": "tool", "content": [block]})
    return messages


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
