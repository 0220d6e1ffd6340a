"""The messages in data sets and evaluation logs: ATIF, Inspect, ShareGPT and SWE-agent."""

from collections.abc import Mapping
from typing import Any

from rubric_engine.subjects.parts import normal_role
from rubric_engine.subjects.reading.accounting import Fields, written_calls
from rubric_engine.subjects.reading.builder import Builder, Format
from rubric_engine.subjects.reading.formats.common import add_result, listed, read_calls, read_result, speaker_of
from rubric_engine.subjects.reading.formats.openai import (
    CONTENT_FIELDS,
    read_body,
    read_call_fields,
    read_message,
    start_message,
)
from rubric_engine.subjects.reading.written import json_or_none

_OPENING, _CLOSING = "<tool_response>", "</tool_response>"


# Steps of the Agent Trajectory Interchange Format, and chat messages that hold their tools' `observation` likewise.


def _is_atif(message: Mapping[str, Any]) -> bool:
    if message.get("role") is not None:
        return message.get("observation") is not None
    return message.get("source") is not None and "message" in message


def _read_atif_step(step: Fields, out: Builder) -> None:
    start_message(step, speaker_of(step, "role", "source"), out)
    read_body(step, out, "message")

    observation = step.open("observation")
    if observation and isinstance(observation.peek("results"), list):
        results = observation.take("results")
    else:
        results = [{"content": each} for each in listed(step.take("observation"))]
    out.collector.count_parts(len(results))
    for result in results:
        if isinstance(result, Mapping):
            out.read(result, _read_observed)
        else:
            add_result(out, None, None, result)


def _read_observed(result: Fields, out: Builder) -> None:
    read_result(result, out)
    if result.peek("subagent_trajectory_ref"):
        out.collector.leave_unread("a sub-agent's steps are in another file")


ATIF = Format("ATIF", claims=_is_atif, message=_read_atif_step, bookkeeping=("step_id", "source_call_id"))


# Inspect's messages: chat messages that say where they came from, and how a viewer shows each call.


def _is_inspect(message: Mapping[str, Any]) -> bool:
    return message.get("role") is not None and message.get("source") in ("input", "generate", "operator")


INSPECT = Format(
    "Inspect",
    claims=_is_inspect,
    message=read_message,
    reads_plain_messages=True,
    bookkeeping=("source", "view", "internal"),
)


# ShareGPT's turns. Calls are turns of their own, or stand in the text between Hermes' tags.


def _is_sharegpt(message: Mapping[str, Any]) -> bool:
    role = message.get("role")
    return _is_a_call(role) if isinstance(role, str) else message.get("from") is not None


def _is_a_call(speaker: str) -> bool:
    return "call" in speaker.lower() and normal_role(speaker) == "assistant"


def _read_sharegpt_turn(turn: Fields, out: Builder) -> None:
    speaker, value = speaker_of(turn, "role", "from"), turn.peek("value", "content")
    if not turn.names_any(CONTENT_FIELDS):
        raise ValueError("it has neither content nor tool_calls")
    start_message(turn, speaker, out)
    if _is_a_call(speaker):
        read_calls(json_or_none(turn.take("value", "content")) or value, out)
    elif out.is_written and isinstance(value, str) and "<tool_call>" in value:
        _read_words_and_calls(turn.take("value", "content"), out)
    elif out.role == "tool" and isinstance(value, str) and value.lstrip().startswith(_OPENING):
        _read_responses(turn.take("value", "content"), out)
    else:
        read_body(turn, out)
        return
    read_call_fields(turn, out)


def _read_words_and_calls(text: str, out: Builder) -> None:
    kept = 0
    for start, end, given in written_calls(text):
        if start < end:
            out.text(text[kept:start].strip())
            read_calls(given, out, may_repeat=False)
            kept = end
    out.text(text[kept:].strip())


def _read_responses(text: str, out: Builder) -> None:
    out.collector.count_parts(text.count(_OPENING))
    for piece in text.split(_OPENING)[1:]:
        inner, _, after = piece.partition(_CLOSING)
        given = json_or_none(inner)
        if isinstance(given, dict) and "content" in given and given.keys() <= {"name", "content", "tool_call_id"}:
            out.read(given | {"tool_call_id": None}, read_result)
        else:
            add_result(out, None, None, inner.strip())
        out.text(after.strip())


SHAREGPT = Format("ShareGPT", claims=_is_sharegpt, message=_read_sharegpt_turn, bookkeeping=("weight", "loss"))


# SWE-agent's history. An assistant's `action` is a command, which is a call of the tool that its first word names.


def _is_swe_agent(message: Mapping[str, Any]) -> bool:
    is_marked = isinstance(message.get("action"), str) or message.get("message_type") in ("action", "observation")
    return is_marked and message.get("role") is not None


def _read_swe_agent_message(message: Fields, out: Builder) -> None:
    if not message.has("action") and not message.has("tool_call_ids"):
        read_message(message, out)
        return
    start_message(message, speaker_of(message, "role"), out)
    ids, thought = message.peek("tool_call_ids"), message.take("thought")
    if out.role == "tool" and isinstance(ids, list) and ids:
        add_result(out, ids[0], None, message.take("content"))
    else:
        read_body(message, out)
    if not (isinstance(thought, str) and any(thought in text for text in out.texts())):
        out.reasoning(thought)
    if out.is_written and isinstance(message.peek("action"), str):
        _read_action(message.take("action").strip(), out)


def _read_action(action: str, out: Builder) -> None:
    """With function calling, it is the command that the message's call was turned into."""
    if not action:
        return
    name = action.split(maxsplit=1)[0]
    calls = out.calls_made()
    if any(json_or_none(call.text) == {"command": action} for call in calls):
        return
    if any(call.name == name for call in calls):
        out.aside({"action": action})
    else:
        out.call(name, {"command": action})


SWE_AGENT = Format(
    "SWE-agent",
    claims=_is_swe_agent,
    message=_read_swe_agent_message,
    reads_plain_messages=True,
    bookkeeping=("agent", "message_type", "tool_call_ids"),
)
