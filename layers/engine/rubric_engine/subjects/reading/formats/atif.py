"""Steps of the Agent Trajectory Interchange Format, and chat messages that hold their tools' `observation` likewise."""

from collections.abc import Mapping
from typing import Any

from rubric_engine.subjects.reading.accounting import Fields
from rubric_engine.subjects.reading.builder import Builder, Format
from rubric_engine.subjects.reading.formats import openai_chat
from rubric_engine.subjects.reading.formats.common import add_result, listed, read_result, speaker_of


def _claims(message: Mapping[str, Any]) -> bool:
    if message.get("role") is not None:
        return message.get("observation") is not None
    return message.get("source") is not None and "message" in message


def _read_step(step: Fields, out: Builder) -> None:
    openai_chat.start_message(step, speaker_of(step, "role", "source"), out)
    openai_chat.read_body(step, out, "message")

    observation = step.open("observation")
    if observation and isinstance(observation.peek("results"), list):
        results = observation.take("results")
    else:
        results = [{"content": each} for each in listed(step.take("observation"))]
    out.gathering.count_parts(len(results))
    for result in results:
        if isinstance(result, Mapping):
            out.read(result, _read_observed)
        else:
            add_result(out, None, None, result)


def _read_observed(result: Fields, out: Builder) -> None:
    read_result(result, out)
    if result.peek("subagent_trajectory_ref"):
        out.gathering.leave_unread("a sub-agent's steps are in another file")


FORMAT = Format("ATIF", claims=_claims, message=_read_step, bookkeeping=("step_id", "source_call_id"))
