"""AutoGen's chat messages and events, and the messages of a model's context. Each names its class in `type`."""

from collections.abc import Mapping
from typing import Any

from rubric_engine.subjects.reading.accounting import Fields
from rubric_engine.subjects.reading.builder import Builder, Format
from rubric_engine.subjects.reading.formats.common import read_calls, read_result

_ROLES = {
    **dict.fromkeys(("TextMessage", "MultiModalMessage", "HandoffMessage", "StopMessage"), "assistant"),
    **dict.fromkeys(("ToolCallRequestEvent", "ToolCallSummaryMessage", "ThoughtEvent"), "assistant"),
    **dict.fromkeys(("ToolCallExecutionEvent", "FunctionExecutionResultMessage"), "tool"),
    "AssistantMessage": "assistant",
    "UserMessage": "user",
    "SystemMessage": "system",
}


def _claims(message: Mapping[str, Any]) -> bool:
    kind = message.get("type")
    has_a_speaker = "source" in message or kind in ("SystemMessage", "FunctionExecutionResultMessage")
    return isinstance(kind, str) and kind in _ROLES and has_a_speaker and "content" in message and "role" not in message


def _read_message(message: Fields, out: Builder) -> None:
    kind, source, content = message.peek("type"), message.take("source"), message.take("content")
    is_the_users = source in ("user", "user_proxy") and kind in ("TextMessage", "MultiModalMessage")
    role = "user" if is_the_users else _ROLES[kind]
    out.speaker(role, None if source == role else source)
    out.reasoning(message.take("thought"))
    if kind == "ToolCallSummaryMessage" and _repeats_calls(message.peek("tool_calls"), out):
        message.take("tool_calls")
        message.take("results")

    if kind == "ThoughtEvent":
        out.reasoning(content)
    elif not isinstance(content, list):
        out.content(content)
    elif role == "tool" and all(isinstance(each, Mapping) for each in content):
        out.gathering.count_parts(len(content))
        for result in content:
            out.read(result, read_result)
    elif kind in ("ToolCallRequestEvent", "AssistantMessage"):
        read_calls(content, out)
    else:
        out.content(content)


def _repeats_calls(calls: object, out: Builder) -> bool:
    """A summary has copies of the events before it, unless only the chat messages were saved."""
    return isinstance(calls, list) and all(
        isinstance(each, Mapping)
        and (made := out.calls.latest(str(each.get("id")))) is not None
        and made.name == each.get("name")
        for each in calls
    )


FORMAT = Format("AutoGen", claims=_claims, message=_read_message, bookkeeping=("models_usage",))
