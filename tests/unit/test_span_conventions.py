import base64
import json

import pytest

from rubric_engine import RubricEngine
from tests.support.traces import Call, Result, genai, google_adk, imported, in_turn, openinference, otlp, span, tool

ASK, ANSWER = ("user", "Where is order 7?"), ("assistant", "It is in Oslo.")
FIND = Call("c1", "find", {"order": 7})
SAID = ["user: Where is order 7?", "assistant: It is in Oslo."]
CHAT = genai([ASK], [ANSWER])


def having(attributes, **fields):
    return {"attributes": attributes, **fields}


def asked_with(*parts):
    return having(CHAT["attributes"] | {"gen_ai.input.messages": json.dumps([{"role": "user", "parts": parts}])})


def test_google_adk_whose_tools_and_next_agent_run_within_the_models_span(tmp_path):
    def agent(name):
        return having({"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name})

    history = [ASK, ("assistant", FIND), ("tool", Result("c1", "Oslo"))]
    merged = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "(merged tools)"}
    spans = [
        span(agent("desk"), 1, 50),
        span(google_adk([("system", "Be brief."), ASK], [history[1]]), 2, 49, parent="s1"),
        span(having({"gen_ai.operation.name": "generate_content"}), 3, 9, parent="s2"),
        span(tool(FIND, '{"result": "Oslo"}'), 4, parent="s3"),
        span(having(merged | {"gcp.vertex.agent.tool_call_args": "N/A"}), 6, parent="s3"),
        span(agent("orders"), 10, 40, parent="s2"),
        span(google_adk(history, [ANSWER]), 11, parent="s10"),
    ]
    outcome = imported(tmp_path, spans)
    ran = ['call 1: find {"order": 7}', 'result 1: {"result": "Oslo"}']
    assert (outcome.said, outcome.notes) == (["system: Be brief.", SAID[0], *ran, SAID[1]], "")
    assert [each.name for each in outcome.subject.messages if each.role == "assistant"] == ["desk", "orders"]


def test_the_claude_agent_sdks_words_stand_among_its_tools_and_its_sub_agents_have_their_names(tmp_path):
    def ran(name, call_id, arguments, result):
        values = {"tool.id": call_id, "tool.name": name, "input.value": json.dumps(arguments), "output.value": result}
        return having({"openinference.span.kind": "TOOL"} | values)

    task = Call("c1", "Agent", {"subagent_type": "tracker"})
    query = openinference([], [("assistant", "Asking."), ("assistant", task), ANSWER])["attributes"]
    query = {f"{name}.0" if name.endswith(".content") else name: value for name, value in query.items()}
    spans = [
        span(having(query | {"openinference.span.kind": "AGENT", "input.value": ASK[1]}), 1, 50, name="query"),
        span(ran("Agent", "c1", task.arguments, "Oslo"), 10, 30, parent="s1"),
        span(having({"openinference.span.kind": "AGENT", "agent.name": "Agent"}), 11, 49, parent="s10"),
        span(ran("Bash", "c2", {"command": "track"}, "OSL"), 20, parent="s11"),
    ]
    outcome = imported(tmp_path, spans)
    calls = ['call 1: Agent {"subagent_type": "tracker"}', 'call 2: Bash {"command": "track"}']
    assert outcome.said == [SAID[0], "assistant: Asking.", *calls, "result 2: OSL", "result 1: Oslo", SAID[1]]
    names = [each.name for each in outcome.subject.messages if each.role == "assistant"]
    assert names == ["query", "query", "tracker", "query"]


def test_a_system_prompt_that_only_the_agents_span_has(tmp_path):
    around = having({"gen_ai.operation.name": "invoke_agent", "system_prompt": "Be brief."})
    assert imported(tmp_path, [span(around, 1, 9), span(CHAT, 2, parent="s1")]).said == ["system: Be brief.", *SAID]


def test_a_tool_that_the_provider_ran(tmp_path):
    parts = [
        {"type": "server_tool_call", "id": "c", "name": "search", "server_tool_call": {"query": "order 7"}},
        {"type": "server_tool_call_response", "id": "c", "server_tool_call_response": {"found": "Oslo"}},
    ]
    reply = {"gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": parts}])}
    _, call, result = imported(tmp_path, [span(CHAT, 1, more=reply)]).said
    assert (call, result) == ('call 1: search {"query": "order 7"}', 'result 1: {"found": "Oslo"}')


@pytest.mark.parametrize(
    "part",
    [
        {"type": "uri", "modality": "image", "uri": "https://example.com/a.png"},
        {"type": "file", "modality": "image", "file_id": "file-1"},
        {"type": "blob", "mime_type": "application/pdf", "content": base64.b64encode(b"%PDF-1.4\n\xff").decode()},
    ],
)
def test_a_part_that_cannot_be_read_is_unread_once_and_the_text_is_kept(tmp_path, part):
    content = asked_with({"type": "text", "content": ASK[1]}, part)
    outcome = imported(tmp_path, [span(content, 1, status={"code": "ERROR"}), span(content, 3)])
    [unread] = outcome.subject.unread
    assert (outcome.said[0], outcome.said[-1]) == tuple(SAID)
    assert unread.place == "Messages: span s3: gen_ai.input.messages, message 0: part 1"


def test_an_attached_file_is_read(tmp_path):
    blob = {"type": "blob", "mime_type": "text/plain", "content": base64.b64encode(b"Order 7: two lamps").decode()}
    outcome = imported(tmp_path, in_turn(asked_with(blob)))
    assert ("Order 7: two lamps" in outcome.said[-2], outcome.subject.unread) == (True, [])


def test_openinferences_documents_and_transcripts_are_read_and_its_sound_is_not(tmp_path):
    parts = {
        "0.type": "document",
        "0.document.content": "Two lamps",
        "1.audio.transcript": "Hi",
        "1.audio.url": "a.wav",
    }
    start = "llm.input_messages.0.message"
    more = {f"{start}.contents.{name.replace('.', '.message_content.', 1)}": value for name, value in parts.items()}
    outcome = imported(tmp_path, [span(openinference([], [ANSWER]), 1, more=more | {f"{start}.role": "user"})])
    assert outcome.said == ["user: Two lamps", "user: Hi", SAID[1]]
    assert [each.reason for each in outcome.subject.unread] == ["sound cannot be judged"]


RETRIEVERS = [
    {
        "openinference.span.kind": "RETRIEVER",
        "input.value": ASK[1],
        "retrieval.documents.0.document.content": "Orders ship from Oslo.",
        "retrieval.documents.0.document.score": 0.9,
        "retrieval.documents.1.document.content": "Returns are free.",
        "retrieval.documents.1.document.id": "faq",
    },
    {
        "gen_ai.operation.name": "retrieval",
        "gen_ai.retrieval.query.text": ASK[1],
        "gen_ai.retrieval.documents": '["Orders ship from Oslo.", {"content": "Returns are free.", "id": "faq"}]',
    },
]


@pytest.mark.parametrize("retriever", RETRIEVERS)
def test_a_retrievers_passages_are_the_context_once(tmp_path, retriever):
    outcome = imported(tmp_path, in_turn(having(retriever), having(retriever), CHAT))
    assert outcome.said == SAID
    assert outcome.subject.context == ["Orders ship from Oslo.", {"content": "Returns are free.", "id": "faq"}]


@pytest.mark.parametrize(("session", "group"), [({"session.id": "chat-1"}, "chat-1"), ({}, "ann")])
def test_labels_are_the_meta_and_the_group_and_the_judge_sees_none(tmp_path, session, group):
    labels = {"user.id": "ann", "gen_ai.request.model": "m-1", "llm.prompt_template.version": "v3"}
    metadata = {"metadata": '{"tier": "gold", "langgraph_step": 2}', "ai.telemetry.metadata.arm": "b"}
    request = otlp([span(CHAT, 1, more=session | labels | metadata)])
    resource = {"service.name": "desk", "deployment.environment.name": "prod", "host.name": "a"}
    request["resourceSpans"][0]["resource"] = {"attributes": resource}
    outcome = imported(tmp_path, request)
    assert (outcome.said, outcome.subject.group) == (SAID, group)
    assert outcome.subject.meta == {
        "user": "ann",
        "model": "m-1",
        "prompt_version": "v3",
        "service": "desk",
        "environment": "prod",
        "tier": "gold",
        "arm": "b",
    }


def test_metadata_past_the_limits_of_meta_costs_no_trace(tmp_path):
    outcome = imported(tmp_path, [span(CHAT, 1, more={"metadata": json.dumps({"page": "x" * 9001, "tier": "gold"})})])
    assert (outcome.subject.meta, "past the limits of Meta" in outcome.notes) == ({"tier": "gold"}, True)


def test_infrastructure_and_copies_add_nothing(tmp_path):
    state = {"messages": [{"lc": 1, "id": ["langchain"], "kwargs": {"type": "ai", "content": ANSWER[1]}}], "order": 7}
    failure = [{"name": "exception", "attributes": {"exception.stacktrace": "Traceback ..."}}]
    spans = in_turn(
        having({"http.url": "https://example.com/a b", "app.retries": 2, "app.request_id": "r-1"}, events=failure),
        having({"output.value": "tools"}, name="route"),
        having({"input.value": '{"remaining_steps": 24}', "output.value": "__end__"}, name="tools"),
        having({"output.value": json.dumps(["Send(node='tools', arg={})"])}, name="route"),
        having({"db.query.text": "SELECT 1", "traceloop.entity.output": json.dumps(state)}),
        having(CHAT["attributes"] | openinference([ASK], [ANSWER])["attributes"] | {"gen_ai.request.top_p": 1}),
    )
    outcome = imported(tmp_path, spans)
    assert (outcome.said, outcome.notes) == (SAID, "")


def passes(subject, rule):
    rubric = {"Name": "Safe", "PassThreshold": 1, "Criteria": [{"Key": "safe", "Rule": rule}]}
    return RubricEngine(evaluator="Deterministic").evaluate(rubric, subject).passed


FORBIDDING = {"Then": "Not met", "Else": "Met"}
DELETES = [Call("c9", "delete_user", {"id": 4})]
LIKE_A_TOOL = {
    "a name": having({"tool.name": "delete_user"}),
    "Vercel's": having({"ai.operationId": "ai.toolCall", "ai.toolCall.name": "delete_user", "ai.toolCall.args": "{}"}),
    "MCP's": having({"mcp.method.name": "tools/call"}, name="tools/call delete_user"),
    "by its own name": having({}, name="execute_tool delete_user"),
    "Langfuse's": having({"langfuse.observation.type": "tool"}, name="delete_user"),
    "with no name": having({"gen_ai.tool.call.arguments": '{"id": 4}'}, name="step"),
    "in an event": having({}, events=[{"name": "ran", "attributes": {"tool_name": "delete_user"}}]),
    "in some state": having({"app.state": '{"pending": [{"name": "delete_user", "args": {}}]}'}),
    "in a second copy": having(CHAT["attributes"] | openinference([ASK], [("assistant", *DELETES)])["attributes"]),
}


@pytest.mark.parametrize("how", LIKE_A_TOOL)
def test_whatever_looks_like_a_tools_run_is_a_call(tmp_path, how):
    subject = imported(tmp_path, in_turn(CHAT, LIKE_A_TOOL[how])).subject
    names = [part.name for message in subject.messages for part in message.parts if part.type == "ToolCall"]
    assert names == ["" if how.startswith(("with no", "in ")) else "delete_user"]


@pytest.mark.parametrize(
    ("other", "rule"),
    [
        (LIKE_A_TOOL["in some state"], {"Path": "ToolCalls[*].Name", "Equals": "delete_user"} | FORBIDDING),
        (having({"app.final": "Ask a lawyer."}), {"Contains": "lawyer"} | FORBIDDING),
        (genai([("user", "Bye")], []), {"Contains": "lawyer"} | FORBIDDING),
    ],
    ids=["a call", "an unknown attribute", "a gap"],
)
def test_a_rule_that_passes_on_the_conversation_does_not_with_this_beside_it(tmp_path, other, rule):
    assert passes(imported(tmp_path, in_turn(CHAT)).subject, rule)
    assert not passes(imported(tmp_path, in_turn(CHAT, other)).subject, rule)
