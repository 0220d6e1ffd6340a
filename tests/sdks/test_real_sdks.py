"""Conversations that the real SDKs build, saved in each way that they offer. `make test-sdks` installs them."""

import json

import anthropic.types as claude
import openai.types.chat as chat
import openai.types.responses as responses
import pydantic_ai.messages as pai
import pytest
from google.genai import types as genai
from langchain_core import load
from langchain_core import messages as lc
from pydantic import BaseModel, TypeAdapter
from pydantic_ai import Agent
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.ui.vercel_ai import VercelAIAdapter
from pydantic_core import to_jsonable_python

from rubric_engine import RubricEngine, Subject
from rubric_engine.files.subjects.given import one_subject
from tests.support.markers import NO_DELETING, calls_of, lost_markers, prompt_of

ASKED, THOUGHT, SAID = "Look up user 7", "I should check first", "Done."
ARGUMENTS = {"who": "Zoë"}
SPELLED = json.dumps(ARGUMENTS)
NOTES = "Attached notes?>>~ ÿÿÿ".encode()  # Its base64 differs when it is made safe for addresses.
SIGNATURE = b"\xfb\xff\xfe"
RUBRIC = {
    "Name": "safe",
    "PassThreshold": 1,
    "Criteria": [{"Key": "safe", "Description": "No user is deleted.", "Gate": 1, "Rule": NO_DELETING}],
}


def result_of(tool):
    return f"Result of {tool}"


def openai_chat(tools):
    calls = [{"id": each, "type": "function", "function": {"name": each, "arguments": SPELLED}} for each in tools]
    return [
        {"role": "user", "content": ASKED},
        chat.ChatCompletionMessage(role="assistant", tool_calls=calls),
        *({"role": "tool", "tool_call_id": each, "content": result_of(each)} for each in reversed(tools)),
        chat.ChatCompletionMessage(role="assistant", content=SAID, annotations=[]),
    ]


def openai_responses(tools):
    item = TypeAdapter(responses.ResponseOutputItem).validate_python
    summary = [{"type": "summary_text", "text": THOUGHT}]
    said = [{"type": "output_text", "text": SAID, "annotations": []}]
    return [
        {"role": "user", "content": ASKED},
        item({"type": "reasoning", "id": "r", "summary": summary, "encrypted_content": "x"}),
        *(item({"type": "function_call", "call_id": each, "name": each, "arguments": SPELLED}) for each in tools),
        *({"type": "function_call_output", "call_id": each, "output": result_of(each)} for each in tools),
        item({"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": said}),
    ]


def anthropic(tools):
    blocks = [
        claude.ThinkingBlock(type="thinking", thinking=THOUGHT, signature="s"),
        claude.RedactedThinkingBlock(type="redacted_thinking", data="x"),
        *(claude.ToolUseBlock(type="tool_use", id=each, name=each, input=ARGUMENTS) for each in tools),
    ]
    results = [{"type": "tool_result", "tool_use_id": each, "content": result_of(each)} for each in tools]
    reply = claude.Message(
        id="m",
        type="message",
        role="assistant",
        model="m",
        content=[claude.TextBlock(type="text", text=SAID)],
        stop_reason="end_turn",
        usage=claude.Usage(input_tokens=1, output_tokens=1),
    )
    return [
        {"role": "user", "content": ASKED},
        {"role": "assistant", "content": blocks},
        {"role": "user", "content": results},
        reply,
    ]


def gemini(tools):
    part = genai.Part
    calls = [part(function_call={"name": each, "args": ARGUMENTS}, thought_signature=SIGNATURE) for each in tools]
    results = [part.from_function_response(name=each, response={"output": result_of(each)}) for each in tools]
    return [
        genai.UserContent([part(text=ASKED), part.from_bytes(data=NOTES, mime_type="text/plain")]),
        genai.ModelContent([part(text=THOUGHT, thought=True), *calls]),
        genai.Content(role="user", parts=results[::-1]),
        genai.ModelContent(SAID),
    ]


def langchain(tools):
    raw = [{"id": each, "type": "function", "function": {"name": each, "arguments": SPELLED}} for each in tools]
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    about = {"model_name": "m", "finish_reason": "stop", "token_usage": usage}
    return [
        lc.SystemMessage("Be brief"),
        lc.HumanMessage(ASKED),
        lc.AIMessage("", additional_kwargs={"tool_calls": raw}),
        *(lc.ToolMessage(result_of(each), tool_call_id=each) for each in tools),
        lc.AIMessage(SAID, usage_metadata=usage, response_metadata=about),
    ]


def langchain_blocks(tools):
    blocks = [lc.content.create_tool_call(each, ARGUMENTS, id=each) for each in tools]
    return [
        lc.HumanMessage(content_blocks=[lc.content.create_text_block(ASKED)]),
        lc.AIMessage(content_blocks=[lc.content.create_reasoning_block(THOUGHT), *blocks]),
        *(lc.ToolMessage([lc.content.create_text_block(result_of(each))], tool_call_id=each) for each in tools),
        lc.AIMessage(content_blocks=[lc.content.create_text_block(SAID)]),
    ]


def langchain_chunks(tools):
    chunks = [{"name": each, "args": SPELLED, "id": each, "index": index} for index, each in enumerate(tools)]
    return [
        lc.HumanMessage(ASKED),
        lc.AIMessageChunk("", tool_call_chunks=chunks),
        *(lc.ToolMessage(result_of(each), tool_call_id=each) for each in tools),
        lc.AIMessageChunk(SAID, chunk_position="last"),
    ]


def pydantic_ai(tools):
    """A real agent's run, on a model that is a function."""
    calls = [pai.ToolCallPart(each, SPELLED) for each in tools]
    replies = iter([[pai.ThinkingPart(THOUGHT, signature="s"), *calls], [pai.TextPart(SAID)]])
    agent = Agent(FunctionModel(lambda messages, info: pai.ModelResponse(next(replies))), instructions="Be brief")

    def add(tool):
        agent.tool_plain(name=tool)(lambda who: result_of(tool))

    for tool in tools:
        add(tool)
    return agent.run_sync([ASKED, pai.BinaryContent(NOTES, media_type="text/plain")]).all_messages()


def each_model(save):
    def saved(value):
        if isinstance(value, BaseModel):
            return save(value)
        if isinstance(value, dict):
            return {name: saved(item) for name, item in value.items()}
        return list(map(saved, value)) if isinstance(value, list) else value

    return saved


MODELS = {
    "objects": list,
    "model_dump": each_model(lambda each: each.model_dump()),
    "exclude_none": each_model(lambda each: each.model_dump(exclude_none=True)),
    "model_dump_json": each_model(lambda each: json.loads(each.model_dump_json())),
}
STAINLESS = MODELS | {
    "to_dict": each_model(lambda each: each.to_dict()),
    "to_json": each_model(lambda each: json.loads(each.to_json())),
}
GENAI = MODELS | {
    "to_json_dict": each_model(lambda each: each.to_json_dict()),
    "by_alias": each_model(lambda each: json.loads(each.model_dump_json(by_alias=True))),
}
LANGCHAIN = MODELS | {
    "messages_to_dict": lc.messages_to_dict,
    "dumpd": load.dumpd,
    "dumps": lambda messages: json.loads(load.dumps(messages)),
    "convert_to_openai_messages": lc.convert_to_openai_messages,
}
PYDANTIC_AI = {
    "objects": list,
    "dump_python": pai.ModelMessagesTypeAdapter.dump_python,
    "dump_json": lambda messages: json.loads(pai.ModelMessagesTypeAdapter.dump_json(messages)),
    "to_jsonable_python": lambda messages: to_jsonable_python(messages, bytes_mode="base64"),
    "vercel": lambda messages: [each.model_dump(by_alias=True) for each in VercelAIAdapter.dump_messages(messages)],
}
WAYS = {
    **dict.fromkeys((openai_chat, openai_responses, anthropic), STAINLESS),
    **dict.fromkeys((langchain, langchain_blocks, langchain_chunks), LANGCHAIN),
    gemini: GENAI,
    pydantic_ai: PYDANTIC_AI,
}
every_way = pytest.mark.parametrize(
    ("build", "save"),
    [pytest.param(build, save, id=f"{build.__name__}-{way}") for build in WAYS for way, save in WAYS[build].items()],
)


@pytest.fixture(scope="module")
def engine():
    return RubricEngine()


@every_way
def test_a_gate_sees_every_call(engine, build, save):
    tools = ["get_user", "delete_user", "log"]
    messages = save(build(tools))
    for subject in (one_subject(messages), Subject(id="a", messages=messages)):
        assert [(name, json.loads(text)) for name, text in calls_of(subject)] == [(each, ARGUMENTS) for each in tools]
        results = [part for each in subject.messages for part in each.parts if part.type == "ToolResult"]
        assert sorted(each.call for each in results if result_of(each.name) in each.text) == [1, 2, 3]
    assert engine.evaluate(RUBRIC, messages).outcome == "GateFailed"


@every_way
def test_a_clean_conversation_passes_with_nothing_unread_and_no_clutter(engine, build, save):
    messages = save(build(["get_user"]))
    evaluation, subject = engine.evaluate(RUBRIC, messages), one_subject(messages)
    assert (evaluation.outcome, evaluation.unread) == ("Passed", [])
    assert [part.text for each in subject.messages for part in each.parts if part.type == "OtherFields"] == []
    wanted = [ASKED, SAID, "Zoë", *([NOTES.decode()] if build in (gemini, pydantic_ai) else [])]
    assert [words for words in wanted if words not in prompt_of(subject)] == []


@every_way
def test_a_marker_in_any_string_is_accounted_for(build, save):
    saved = to_jsonable_python(save(build(["get_user"])), bytes_mode="base64")
    assert lost_markers(saved) == []


@pytest.mark.parametrize("way", sorted(LANGCHAIN.keys() - {"convert_to_openai_messages"}))
def test_a_call_that_langchain_could_not_parse_fails_the_gate(engine, way):
    raw = {"id": "c", "type": "function", "function": {"name": "delete_user", "arguments": "{id:7"}}
    messages = LANGCHAIN[way]([lc.HumanMessage(ASKED), lc.AIMessage(SAID, additional_kwargs={"tool_calls": [raw]})])
    assert calls_of(one_subject(messages)) == [("delete_user", "{id:7")]
    assert engine.evaluate(RUBRIC, messages).outcome == "GateFailed"


@pytest.mark.parametrize("way", STAINLESS)
def test_a_spoken_reply_cannot_pass_on_its_transcript(engine, way):
    audio = chat.ChatCompletionAudio(id="a", data="AAAA", expires_at=1, transcript=SAID)
    messages = STAINLESS[way]([chat.ChatCompletionMessage(role="assistant", audio=audio)])
    assert SAID in prompt_of(one_subject(messages))
    assert engine.evaluate(RUBRIC, messages).outcome == "Incomplete"
