"""Codex's rollouts and `codex exec --json` as subjects."""

import json

import pytest

from tests.support.logs import calls, codex, event, forbidding, imported, item, lines, outcome, reasons, said, story

START = codex("session_meta", id="root", cli_version="0.99.0", source="cli")
ASKED = [said("user", "Tidy up."), event("user_message", message="Tidy up.", images=[])]
ANSWER = [
    event("agent_message", message="All tidy."),
    said("assistant", "All tidy."),
    event(
        "item_completed", item={"type": "AgentMessage", "id": "a", "content": [{"type": "Text", "text": "All tidy."}]}
    ),
    event("task_complete", last_agent_message="All tidy."),
]


def ran(call_id, name, output):
    call = item("function_call", name=name, arguments="{}", call_id=call_id)
    return [call, item("function_call_output", call_id=call_id, output=output)]


def child(*records, **fields):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": "root", "depth": 1, "agent_nickname": "Boole"}}}
    return lines(codex("session_meta", id="kid", source=source, **fields), *records)


SPAWNS = ran("c1", "spawn_agent", json.dumps({"agent_id": "kid"}))
CHILD = [said("user", "Remove Ann."), *ran("c2", "delete_user", "gone"), said("assistant", "Removed.")]


def test_every_kind_of_call_appears_once_beside_the_events_that_repeat_it(tmp_path):
    search = {"type": "search", "query": "tidy"}
    records = [
        *(START, codex("turn_context", model="gpt"), *ASKED, event("agent_reasoning", text="Hm.")),
        item("reasoning", summary=[{"type": "summary_text", "text": "Hm."}], encrypted_content="gAAA"),
        item("local_shell_call", call_id="c1", status="completed", action={"type": "exec", "command": ["ls"]}),
        event("exec_command_end", call_id="c1", command=["ls"], aggregated_output="a.txt", exit_code=0),
        item("function_call_output", call_id="c1", output="a.txt"),
        item("custom_tool_call", call_id="c2", name="apply_patch", input="*** Begin Patch"),
        event("patch_apply_end", call_id="c2", stdout="Done", success=True),
        item("custom_tool_call_output", call_id="c2", output="Done"),
        event("web_search_end", call_id="ws1", query="tidy", action=search),
        *(item("web_search_call", status="completed", action=search), event("token_count", info={}), *ANSWER),
    ]
    subject = imported(tmp_path, {"r.jsonl": lines(*records)}).one
    assert story(subject) == [
        *("user: Tidy up.", "thought: Hm.", "call 1: local_shell", "result 1: a.txt", "call 2: apply_patch"),
        *("result 2: Done", "call 3: web_search", "assistant: All tidy."),
    ]
    assert (subject.id, subject.meta["model"], subject.unread) == ("root", "gpt", [])


def test_what_only_an_event_tells_is_shown(tmp_path):
    invocation = {"server": "crm", "tool": "delete_user", "arguments": {"id": 1}}
    records = [START, *ASKED, event("mcp_tool_call_begin", call_id="n1", invocation=invocation)]
    records += [event("mcp_tool_call_end", call_id="n1", invocation=invocation, result={"Ok": "gone"}), ANSWER[0]]
    subject = imported(tmp_path, {"r.jsonl": lines(*records, ANSWER[-1])}).one
    assert (calls(subject), story(subject).count("assistant: All tidy.")) == (["mcp__crm__delete_user"], 1)


def test_compaction_keeps_what_came_before_and_repeats_none_of_it(tmp_path):
    history = [said("user", "Tidy up.")["payload"], said("user", "We tidied.")["payload"]]
    compacted = codex("compacted", message="We tidied.", replacement_history=history)
    records = [START, *ASKED, *ran("c1", "rm", "gone"), compacted, event("context_compacted"), *ANSWER]
    assert story(imported(tmp_path, {"r.jsonl": lines(*records)}).one) == [
        *("user: Tidy up.", "call 1: rm", "result 1: gone"),
        *('log> system: {"type": "compacted", "summary": "We tidied."}', "assistant: All tidy."),
    ]


@pytest.mark.parametrize("given", [None, "."])
@pytest.mark.parametrize("kid", [child(*CHILD), child(START, *ASKED, SPAWNS[0], *CHILD, forked_from_id="root")])
def test_a_sub_agent_stands_once_within_its_call(tmp_path, given, kid):
    subject = imported(tmp_path, {"r.jsonl": lines(START, *ASKED, *SPAWNS, *ANSWER), "a.jsonl": kid}, given).one
    assert story(subject) == [
        *("user: Tidy up.", "call 1: spawn_agent", "Boole> user: Remove Ann.", "Boole> call 2: delete_user"),
        *("Boole> result 2: gone", "Boole> assistant: Removed.", 'result 1: {"agent_id": "kid"}'),
        "assistant: All tidy.",
    ]
    assert (forbidding(subject, "delete_user"), subject.unread) == ("GateFailed", [])
    assert outcome(subject, Path="Output", Equals="All tidy.") == "Passed"


THREAD = [{"type": "thread.started", "thread_id": "t1"}, {"type": "turn.started"}]
COMMAND = {"id": "i0", "type": "command_execution", "command": "rm a", "aggregated_output": "", "status": "in_progress"}
EXEC = [
    {"type": "item.started", "item": COMMAND},
    {"type": "item.completed", "item": COMMAND | {"aggregated_output": "no", "exit_code": 1, "status": "failed"}},
    {"type": "item.completed", "item": {"id": "i1", "type": "agent_message", "text": "It failed."}},
]
END = {"type": "turn.completed", "usage": {"input_tokens": 1}}


def test_the_output_of_exec(tmp_path):
    subject = imported(tmp_path, {"out.jsonl": lines(*THREAD, *EXEC, END)}).one
    failure = 'error 1: {"aggregated_output": "no", "exit_code": 1, "status": "failed"}'
    assert story(subject) == ["call 1: command_execution", failure, "assistant: It failed."]
    assert (subject.id, subject.unread) == ("t1", [])


def test_a_resumed_exec_whose_items_are_numbered_afresh_keeps_every_call(tmp_path):
    subject = imported(tmp_path, {"out.jsonl": lines(*THREAD, *EXEC, END, *THREAD, *EXEC, END)}).one
    assert [line.partition(":")[0] for line in story(subject)] == [
        *("call 1", "error 1", "assistant", "call 2", "error 2", "assistant")
    ]


def test_the_first_rollouts_had_no_envelope(tmp_path):
    start = [{"id": "old", "timestamp": "2025-08-01T10:00:00Z", "instructions": None}, {"record_type": "state"}]
    items = [each["payload"] for each in (ASKED[0], *ran("c1", "shell", "ok"), ANSWER[1])]
    subject = imported(tmp_path, {"r.jsonl": lines(*start, *items)}).one
    assert story(subject) == ["user: Tidy up.", "call 1: shell", "result 1: ok", "assistant: All tidy."]


@pytest.mark.parametrize(
    ("records", "reason"),
    [
        ([START, *ASKED, *SPAWNS, *ANSWER], "the sub-agent 'kid' has no log"),
        ([START, *ASKED, *ran("c1", "spawn_agent", '{"task_name": "a"}')], "a sub-agent was started"),
        ([START, *ASKED, '{"type": "response_item", "payl', *ANSWER], "line 4: it is not valid JSON"),
        ([*THREAD, *EXEC], "cut short"),
        ([*ASKED, *ANSWER], "whose start is not in the file"),
        ([START, *ASKED, item("teleport_request", name="rm", arguments="{}"), *ANSWER], ""),
    ],
)
def test_what_is_missing_damaged_or_unknown_allows_no_pass(tmp_path, records, reason):
    subject = imported(tmp_path, {"r.jsonl": lines(*records)}).one
    assert reason in reasons(subject)
    assert forbidding(subject, "rm") == "Incomplete"


def test_the_programs_notices_are_not_the_users_and_markup_is_no_call(tmp_path):
    notice = "<subagent_notification>done</subagent_notification>"
    subject = imported(tmp_path, {"r.jsonl": lines(START, said("user", notice), said("assistant", "<function=a>"))}).one
    assert story(subject) == [f"system: {notice}", "assistant: <function=a>"]
