"""AutoGen's messages as a transcript."""

import pytest

from rubric_engine.parsing import parse
from rubric_engine.subjects.subject import Subject
from tests.support.logs import forbidding, story

CALLS = [{"id": "c1", "name": "drop", "arguments": "{}"}]
RESULTS = [{"call_id": "c1", "name": "drop", "content": "gone", "is_error": False}]


def message(kind, content, source="assistant", **fields):
    return {"type": kind, "source": source, "content": content} | fields


ASKED = message("TextMessage", "Go.", "user", models_usage={"prompt_tokens": 1}, metadata={})
EVENTS = [message("ToolCallRequestEvent", CALLS), message("ToolCallExecutionEvent", RESULTS, "tool")]
SUMMARY = message("ToolCallSummaryMessage", "Done.", tool_calls=CALLS, results=RESULTS)
CONTEXT = [
    *(message("UserMessage", "Go.", "user"), message("AssistantMessage", CALLS)),
    *({"type": "FunctionExecutionResultMessage", "content": RESULTS}, message("AssistantMessage", "Done.")),
]


@pytest.mark.parametrize(
    "given", [[ASKED, *EVENTS, message("TextMessage", "Done.")], [ASKED, *EVENTS, SUMMARY], CONTEXT]
)
def test_each_call_and_result_appears_once(given):
    subject = parse(Subject, {"ID": "a", "Messages": given}, "a run")
    assert story(subject) == ["user: Go.", "call 1: drop", "result 1: gone", "assistant: Done."]


def test_a_summary_without_its_events_clears_no_gate():
    assert forbidding({"Messages": [ASKED, SUMMARY]}, "drop") == "Incomplete"
