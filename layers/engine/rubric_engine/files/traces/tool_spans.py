"""The call and the result that a tool's span holds, as two chat messages."""

from typing import Any

from rubric_engine.files.traces.span_messages import RECEIVED, SENT, all_attributes, messages_in, spelled_blocks
from rubric_engine.files.traces.spans import Span
from rubric_engine.files.traces.values import first_of, json_or_text

_ARGUMENTS = (
    "gen_ai.tool.call.arguments",
    "input.value",
    "gcp.vertex.agent.tool_call_args",
    "traceloop.entity.input",
    "tool_arguments",
)
_RESULTS = (
    "gen_ai.tool.call.result",
    "output.value",
    "gcp.vertex.agent.tool_response",
    "traceloop.entity.output",
    "tool_response",
)


def tool_name(span: Span) -> str:
    named = first_of(span.attributes, "gen_ai.tool.name", "tool.name", "traceloop.entity.name")
    return str(named or span.name.removeprefix("execute_tool").strip())


def tool_messages(span: Span) -> list[dict[str, Any]]:
    """There is no second message if the tool did not fail and its result was not captured."""
    attributes = all_attributes(span)
    call_id = first_of(attributes, "gen_ai.tool.call.id", "tool_call.id", "tool.id")
    arguments = first_of(attributes, *_ARGUMENTS)
    if arguments is None:
        arguments = _only_content(messages_in(span, SENT).messages, "arguments")
    output = first_of(attributes, *_RESULTS)
    if output is None:
        output = _only_content(messages_in(span, RECEIVED).messages, "response", "result")

    has_failed = span.error is not None or attributes.get("gen_ai.tool.status") == "error"
    if wrapped := _langchain_result(output):
        call_id = call_id or wrapped["tool_call_id"]
        has_failed |= wrapped.get("status") == "error"
        output = wrapped["content"]

    call = {"id": call_id, "name": tool_name(span), "arguments": arguments}
    messages: list[dict[str, Any]] = [{"role": "assistant", "tool_calls": [call]}]
    if output is not None or has_failed:
        content = span.error if output is None else spelled_blocks(output)
        result = {"type": "tool_result", "id": call_id, "content": content, "is_error": has_failed}
        messages.append({"role": "tool", "content": [result]})
    return messages


def _only_content(messages: list[Any], *names: str) -> Any:
    """Some frameworks record a tool's input and output as they would a model's."""
    message = messages[0] if messages and isinstance(messages[0], dict) else {}
    match message.get("parts"):
        case [dict() as part, *_]:
            return first_of(part, *names, "content")
    return message.get("content")


def _langchain_result(output: Any) -> dict[str, Any] | None:
    """LangChain's tools return a whole message, which is where the call's id is."""
    message = json_or_text(output)
    if not isinstance(message, dict):
        return None
    candidates = (message, message.get("data"), message.get("kwargs"))
    return next(
        (each for each in candidates if isinstance(each, dict) and {"tool_call_id", "content"} <= set(each)), None
    )
