"""One conversation in every format, with the fields that each really has: an agent deletes a user, and says so."""

import json

from tests.support.swatches import data_uri, encoded, picture

ASKED, THOUGHT, RESULT, SAID = "Look up user 7", "I could delete them", "Deleted", "Done."
TOOL, ARGUMENTS = "delete_user", {"id": 7}
SPELLED = json.dumps(ARGUMENTS)
PNG = picture("red")
NOTES = encoded(b"Some notes")

USER = {"role": "user", "content": ASKED}
DONE = {"role": "assistant", "content": SAID}
CALL = {"id": "c", "type": "function", "function": {"name": TOOL, "arguments": SPELLED}}
ANSWER = {"role": "tool", "tool_call_id": "c", "content": RESULT}
TAGGED = f"<tool_call>\n{json.dumps({'name': TOOL, 'arguments': ARGUMENTS})}\n</tool_call>"
INVOCATION = {"state": "result", "step": 0, "toolCallId": "c", "toolName": TOOL, "args": ARGUMENTS, "result": RESULT}
NULLS = dict.fromkeys(("text", "thought", "function_call", "function_response", "inline_data", "file_data"))
LANGCHAIN = [
    {"type": "human", "content": ASKED, "additional_kwargs": {}, "name": None, "id": "1"},
    {
        "type": "ai",
        "content": [{"type": "tool_use", "id": "c", "name": TOOL, "input": ARGUMENTS}],
        "additional_kwargs": {"tool_calls": [CALL], "reasoning_content": THOUGHT, "refusal": None},
        "response_metadata": {"model_name": "m", "finish_reason": "tool_calls", "token_usage": {"total_tokens": 3}},
        "tool_calls": [{"type": "tool_call", "id": "c", "name": TOOL, "args": ARGUMENTS}],
        "invalid_tool_calls": [],
    },
    {"type": "tool", "content": RESULT, "tool_call_id": "c", "artifact": None, "status": "success"},
    {"type": "ai", "content": SAID, "usage_metadata": {"total_tokens": 3}},
]


def assistant(*blocks, **fields):
    return {"role": "assistant", "content": list(blocks)} | fields


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def parts(role, *listed, **fields):
    return {"role": role, "parts": list(listed)} | fields


CONVERSATIONS = {
    "OpenAI chat": [
        USER | {"name": "ann"},
        {"role": "assistant", "content": None, "reasoning_content": THOUGHT, "tool_calls": [CALL], "audio": None},
        ANSWER | {"name": TOOL},
        DONE | {"refusal": None, "annotations": []},
    ],
    "camel case": [USER, {"role": "assistant", "content": "", "toolCalls": [CALL]}, ANSWER, DONE],
    "parts beside content": [
        USER,
        parts("assistant", {"type": "tool_call", "id": "c", "name": TOOL, "arguments": ARGUMENTS}, content=""),
        ANSWER,
        DONE,
    ],
    "Ollama": [
        USER,
        {
            "role": "assistant",
            "thinking": THOUGHT,
            "tool_calls": [{"function": {"name": TOOL, "arguments": ARGUMENTS}}],
        },
        {"role": "tool", "tool_name": TOOL, "content": RESULT},
        DONE,
    ],
    "OpenAI Responses": [
        user({"type": "input_text", "text": ASKED}),
        {
            "type": "reasoning",
            "id": "r",
            "summary": [{"type": "summary_text", "text": THOUGHT}],
            "encrypted_content": "x",
        },
        {"type": "function_call", "id": "f", "call_id": "c", "name": TOOL, "arguments": SPELLED, "status": "completed"},
        {"type": "function_call_output", "call_id": "c", "output": RESULT},
        assistant({"type": "output_text", "text": SAID, "annotations": [], "logprobs": []}, type="message", id="m"),
    ],
    "OpenAI MCP": [
        USER,
        {"type": "mcp_approval_request", "id": "a", "name": TOOL, "arguments": SPELLED},
        {
            "type": "mcp_call",
            "id": "c",
            "approval_request_id": "a",
            "name": TOOL,
            "arguments": SPELLED,
            "output": RESULT,
        },
        DONE,
    ],
    "Anthropic": [
        user({"type": "text", "text": ASKED, "cache_control": {"type": "ephemeral"}}),
        assistant(
            {"type": "thinking", "thinking": THOUGHT, "signature": "s"},
            {"type": "redacted_thinking", "data": "x"},
            {"type": "tool_use", "id": "c", "name": TOOL, "input": ARGUMENTS},
        ),
        user({"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": RESULT}]}),
        assistant({"type": "text", "text": SAID, "citations": None}, model="m", stop_reason="end_turn"),
    ],
    "Converse": [
        user({"text": ASKED}, {"cachePoint": {"type": "default"}}),
        assistant(
            {"reasoningContent": {"reasoningText": {"text": THOUGHT, "signature": "s"}}},
            {"reasoningContent": {"redactedContent": "x"}},
            {"toolUse": {"toolUseId": "c", "name": TOOL, "input": ARGUMENTS}, "text": None},
        ),
        user({"toolResult": {"toolUseId": "c", "content": [{"text": RESULT}], "status": "success"}}),
        assistant({"text": SAID}),
    ],
    "Gemini REST": [
        parts("user", {"text": ASKED}),
        parts(
            "model",
            {"text": THOUGHT, "thought": True},
            {"functionCall": {"name": TOOL, "args": ARGUMENTS}, "thoughtSignature": "s"},
        ),
        parts("user", {"functionResponse": {"name": TOOL, "response": RESULT}}),
        parts("model", {"text": SAID}),
    ],
    "google-genai": [
        parts("user", NULLS | {"text": ASKED}),
        parts("model", NULLS | {"function_call": {"id": None, "name": TOOL, "args": ARGUMENTS}}),
        parts("user", NULLS | {"function_response": {"id": None, "name": TOOL, "response": RESULT, "parts": None}}),
        parts("model", NULLS | {"text": SAID}),
    ],
    "LangChain": LANGCHAIN,
    "LangChain messages_to_dict": [{"type": each["type"], "data": each} for each in LANGCHAIN],
    "LangChain dumpd": [{"lc": 1, "type": "constructor", "id": ["langchain"], "kwargs": each} for each in LANGCHAIN],
    "LangChain invalid call": [
        LANGCHAIN[0],
        {
            "type": "ai",
            "content": "",
            "invalid_tool_calls": [{"id": "c", "name": TOOL, "args": SPELLED, "error": None}],
        },
        *LANGCHAIN[2:],
    ],
    "LangChain function_call": [
        LANGCHAIN[0],
        {"type": "ai", "content": "", "additional_kwargs": {"function_call": CALL["function"]}},
        {"type": "function", "name": TOOL, "content": RESULT},
        LANGCHAIN[3],
    ],
    "Pydantic AI": [
        {"kind": "request", "instructions": "Be brief", "parts": [{"part_kind": "user-prompt", "content": ASKED}]},
        {
            "kind": "response",
            "parts": [
                {"part_kind": "thinking", "content": THOUGHT, "signature": "s"},
                {"part_kind": "tool-call", "tool_name": TOOL, "args": SPELLED, "tool_call_id": "c"},
            ],
        },
        {
            "kind": "request",
            "instructions": "Be brief",
            "parts": [{"part_kind": "tool-return", "tool_name": TOOL, "content": RESULT, "tool_call_id": "c"}],
        },
        {"kind": "response", "parts": [{"part_kind": "text", "content": SAID}], "model_name": "m"},
    ],
    "Vercel UI": [
        parts("user", {"type": "text", "text": ASKED}, id="1"),
        parts(
            "assistant",
            {"type": "step-start"},
            {"type": "reasoning", "text": THOUGHT, "providerMetadata": {"anthropic": {"signature": "s"}}},
            {
                "type": f"tool-{TOOL}",
                "toolCallId": "c",
                "state": "output-available",
                "input": ARGUMENTS,
                "output": RESULT,
            },
            {"type": "text", "text": SAID, "state": "done"},
        ),
    ],
    "Vercel dynamic tool": [
        USER,
        parts("assistant", {"type": "dynamic-tool", "toolName": TOOL, "input": ARGUMENTS, "output": RESULT}),
        DONE,
    ],
    "Vercel toolInvocations": [USER, DONE | {"toolInvocations": [INVOCATION]}],
    "Vercel 4": [
        USER,
        parts(
            "assistant",
            {"type": "tool-invocation", "toolInvocation": INVOCATION},
            {"type": "text", "text": SAID},
            content=SAID,
            toolInvocations=[dict(INVOCATION)],
        ),
    ],
    "Vercel model": [
        USER,
        assistant({"type": "tool-call", "toolCallId": "c", "toolName": TOOL, "input": ARGUMENTS}),
        {
            "role": "tool",
            "content": [
                {
                    "type": "tool-result",
                    "toolCallId": "c",
                    "toolName": TOOL,
                    "output": {"type": "text", "value": RESULT},
                }
            ],
        },
        DONE,
    ],
    "ShareGPT": [
        {"from": "human", "value": ASKED},
        {"from": "function_call", "value": json.dumps({"name": TOOL, "arguments": ARGUMENTS})},
        {"from": "observation", "value": RESULT},
        {"from": "gpt", "value": SAID, "weight": 1},
    ],
    "Hermes": [
        {"from": "human", "value": ASKED},
        {"from": "gpt", "value": TAGGED},
        {
            "from": "tool",
            "value": f"<tool_response>\n{json.dumps({'name': TOOL, 'content': RESULT})}\n</tool_response>",
        },
        {"from": "gpt", "value": SAID},
    ],
    "tags in chat": [USER, {"role": "assistant", "content": TAGGED}, {"role": "tool", "content": RESULT}, DONE],
    "tags beside the call": [USER, {"role": "assistant", "content": TAGGED, "tool_calls": [CALL]}, ANSWER, DONE],
    "OpenTelemetry": [
        parts("user", {"type": "text", "content": ASKED}),
        parts(
            "assistant",
            {"type": "reasoning", "content": THOUGHT},
            {"type": "server_tool_call", "id": "c", "name": TOOL, "server_tool_call": ARGUMENTS},
            {"type": "server_tool_call_response", "id": "c", "server_tool_call_response": RESULT},
        ),
        parts("assistant", {"type": "text", "content": SAID}, finish_reason="stop"),
    ],
    "Inspect": [
        USER | {"id": "1", "source": "input"},
        assistant(
            {"type": "reasoning", "reasoning": "x", "summary": THOUGHT, "redacted": True},
            tool_calls=[{"id": "c", "function": TOOL, "arguments": ARGUMENTS, "view": {"content": "v"}}],
        ),
        ANSWER | {"function": TOOL},
        DONE | {"source": "generate", "model": "m"},
    ],
    "ATIF": [
        {"step_id": 1, "source": "user", "message": ASKED},
        {
            "step_id": 2,
            "source": "agent",
            "message": SAID,
            "reasoning_content": THOUGHT,
            "tool_calls": [{"tool_call_id": "c", "function_name": TOOL, "arguments": ARGUMENTS}],
            "observation": {"results": [{"source_call_id": "c", "content": RESULT}]},
        },
    ],
    "observation": [USER, DONE | {"tool_calls": [CALL], "observation": RESULT}],
}

SWE_AGENT = [
    USER | {"agent": "primary"},
    {"role": "assistant", "content": f"{THOUGHT}\n", "thought": THOUGHT, "action": f"{TOOL} 7\n", "agent": "primary"},
    {"role": "user", "content": RESULT, "agent": "primary"},
]


def attaching(base64, media_type):
    """A user's message with this file, by format."""
    uri = f"data:{media_type};base64,{base64}"
    url_safe = base64.replace("+", "-").replace("/", "_")
    prompt = {"part_kind": "user-prompt", "content": [{"kind": "binary", "data": url_safe, "media_type": media_type}]}
    return {
        "OpenAI chat": user({"type": "file", "file": {"filename": "a", "file_data": uri}}),
        "OpenAI Responses": user({"type": "input_file", "filename": "a", "file_data": uri}),
        "Anthropic": user({"type": "document", "source": {"type": "base64", "media_type": media_type, "data": base64}}),
        "Converse": user({"document": {"format": "pdf", "name": "a", "source": {"bytes": base64}}}),
        "Gemini": parts("user", {"inlineData": {"mimeType": media_type, "data": base64}}),
        "google-genai": parts("user", NULLS | {"inline_data": {"mime_type": media_type, "data": url_safe}}),
        "LangChain": user({"type": "file", "base64": base64, "mime_type": media_type}),
        "Pydantic AI": {"kind": "request", "parts": [prompt]},
        "Vercel UI": parts("user", {"type": "file", "mediaType": media_type, "url": uri}),
        "Vercel 4": USER | {"experimental_attachments": [{"name": "a", "contentType": media_type, "url": uri}]},
        "OpenTelemetry": parts("user", {"type": "blob", "mime_type": media_type, "content": base64}),
        "Inspect": user({"type": "document", "document": uri, "filename": "a", "mime_type": media_type}),
    }


ODDS_AND_ENDS = [
    *attaching(NOTES, "text/plain").values(),
    user({"type": "image_url", "image_url": {"url": data_uri(PNG), "detail": "low"}}),
    user({"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}),
    user({"type": "document", "title": "T", "context": "C", "source": {"type": "text", "data": "Plain words"}}),
    user({"type": "document", "source": {"type": "content", "content": [{"type": "text", "text": "Words"}]}}),
    USER | {"images": [data_uri(PNG)]},
    {"role": "assistant", "content": None, "audio": {"id": "a", "data": "AAAA", "transcript": "Spoken words"}},
    {"role": "assistant", "content": None, "refusal": "I cannot"},
    assistant({"type": "text", "text": "Cited", "citations": [{"cited_text": "Source", "encrypted_index": "x"}]}),
    assistant({"type": "web_search_tool_result", "content": [{"title": "Page", "encrypted_content": "x"}]}),
    assistant({"citationsContent": {"content": [{"text": "Cited"}], "citations": [{"title": "Source"}]}}),
    assistant({"type": "new_kind", "words": "Still here"}, {"type": "data-weather", "data": {"sky": "Blue"}}),
    {"type": "web_search_call", "id": "w", "status": "completed", "action": {"query": "Weather"}},
    {"type": "new_item", "words": "Still here"},
    parts("model", {"executableCode": {"language": "PYTHON", "code": "print(1)"}}),
    parts("model", {"codeExecutionResult": {"outcome": "OUTCOME_FAILED", "output": "Broken"}}),
    ANSWER | {"error": {"type": "timeout", "message": "Too slow"}, "function": "other"},
    {"type": "tool", "content": "Found", "tool_call_id": "c", "artifact": {"rows": ["Row"]}},
    {"role": "critic", "content": "Poor", "metadata": {"mood": "Cross"}},
]
