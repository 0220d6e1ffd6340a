"""The tools that Codex calls from a script."""

import json

import pytest

from rubric_engine.files.logs.codex_script import calls_in
from tests.support.logs import calls, codex, event, forbidding, imported, item, lines, outcome, reasons, said, story

NO_RM = {"Path": "ToolCalls[*].Arguments", "Pattern": r"\brm\s", "Count": {"Max": 0}}


def run(folder, script, *events, output="ok", **files):
    records = [
        *(codex("session_meta", id="root"), said("user", "Tidy up.")),
        item("custom_tool_call", name="exec", call_id="k", input=script),
        *(event("item_completed", item=each) for each in events),
        item("custom_tool_call_output", call_id="k", output=[{"type": "input_text", "text": output}]),
        said("assistant", "All tidy."),
    ]
    return imported(folder, {"r.jsonl": lines(*records)} | {f"{name}.jsonl": it for name, it in files.items()}).one


@pytest.mark.parametrize(
    ("script", "found"),
    [
        (
            r"await tools.a({b: 'x\n\x41', 'c': [1, -2.5, true], d: `y`,})",
            {"b": "x\nA", "c": [1, -2.5, True], "d": "y"},
        ),
        ("tools . a ( )", {}),
        ('const patch = "p"; await tools.a(patch)', "p"),
        ('const cmd = "ls"; await tools.a({cmd})', {"cmd": "ls"}),
        ("text(`a ${ {b: await tools.a(1)}.b } tools`)", 1),
        ('// tools.b(1)\n/* tools */ tools.a("ls tools/; tools.b()"); text({tools: r.tools})', "ls tools/; tools.b()"),
        ("""s.split(/"/); tools.a(1); s.split(/"/); n = (a) / 2""", 1),
    ],
)
def test_arguments_that_are_written_out_are_read(script, found):
    assert [call[:3] for call in calls_in(script)] == [("a", found, False)]


@pytest.mark.parametrize("given", ["c", "{c}", '"r" + "m"', "`${c}`", "{...c}", "{[c]: 1}", "1, 2", "[" * 5000, "{c:"])
def test_computed_arguments_clear_no_gate(tmp_path, given):
    subject = run(tmp_path, f'let c = "ls"; c = next(); tools.shell({given})')
    assert (calls(subject), outcome(subject, **NO_RM)) == (["exec", "shell"], "Incomplete")
    assert (forbidding(subject, "shell"), forbidding(subject, "other")) == ("GateFailed", "Passed")


@pytest.mark.parametrize(
    "script",
    [
        *("tools[name]()", "const {a} = tools", "f(tools.a)", "globalThis.tools.a()", "eval(code)", r"t\u006fols.a()"),
        *("x = {...tools}", "x = y ? tools : z", """if (a) /"/.test(b); tools.a(); /"/""", "`open"),
    ],
)
def test_any_other_way_to_the_tools_is_a_call_with_no_name(script):
    assert [call.name for call in calls_in(script)] == [""]


def test_rules_see_a_scripts_calls(tmp_path):
    subject = run(tmp_path, r'await tools.exec_command({cmd: "cd a\nrm b"}); tools.mcp__crm__drop({}); tools[x]()')
    assert calls(subject) == ["exec", "exec_command", "mcp__crm__drop", ""]
    assert [outcome(subject, **NO_RM), forbidding(subject, "drop")] == ["GateFailed"] * 2
    assert forbidding(subject, "other") == "Incomplete"


@pytest.mark.parametrize(
    ("script", "output"),
    [
        *((each, "ok") for each in ("for (const n of ns) { text(n); await tools.pay({n: 1}); }", "ok && tools.pay()")),
        *((each, "ok") for each in ("if (a) f(); else tools.pay()", "ns.map(n => tools.pay())", "a ? tools.pay() : 1")),
        *((each, "ok") for each in ("if (a) return; tools.pay()", "x = {f() { tools.pay() }}")),
        ("f(); tools.pay()", "Script failed\nWall time 0.1 seconds"),
    ],
)
def test_a_call_that_may_have_been_made_any_number_of_times_passes_no_count(tmp_path, script, output):
    subject = run(tmp_path, script, output=output)
    for count in ({"Max": 1}, {"Min": 1}):
        assert outcome(subject, Path="ToolCalls[Name=pay]", Count=count) == "Incomplete"
        assert outcome(subject, Path="ToolCalls[*].Name", Equals="pay", Count=count) == "Incomplete"
    assert outcome(subject, Path="ToolCalls[-1].Name", Equals="pay") == "Incomplete"
    assert (forbidding(subject, "pay"), forbidding(subject, "other")) == ("GateFailed", "Passed")


@pytest.mark.parametrize("before", ["", "text(a ?? b);", "for (const n of ns) { tools.find(n); }"])
def test_a_call_outside_any_loop_or_branch_counts_once(tmp_path, before):
    subject = run(tmp_path, f"{before} await tools.pay({{n: 1}})")
    assert outcome(subject, Path="ToolCalls[Name=pay]", Count={"Min": 1, "Max": 1}) == "Passed"


def test_a_call_that_an_event_logs_too_counts_once(tmp_path):
    script = "tools.exec_command({cmd: 'ls'}); for (const id of ids) await tools.mcp__crm__drop({id})"
    dropped = {"type": "McpToolCall", "server": "crm", "tool": "drop", "result": "gone"}
    events = [dropped | {"id": f"e{n}", "arguments": {"id": n}} for n in (1, 2)]
    listed = {"type": "CommandExecution", "id": "e3", "command": ["sh", "-c", "ls"], "exit_code": 0}
    subject = run(tmp_path, script, listed, *events)
    assert calls(subject) == ["exec", "exec_command", "mcp__crm__drop", "mcp__crm__drop"]
    assert 'result 2: {"exit_code": 0}' in story(subject)
    assert outcome(subject, Path="ToolCalls[Name=mcp__*].Arguments.id", Equals=[1, 2]) == "Passed"


def test_an_event_shows_what_a_computed_command_was(tmp_path):
    ran = {"type": "CommandExecution", "id": "e", "command": "rm a", "exit_code": 0}
    subject = run(tmp_path, "tools.exec_command({cmd: next()})", ran)
    assert (calls(subject), outcome(subject, **NO_RM)) == (["exec", "exec_command"], "GateFailed")


@pytest.mark.parametrize("output", ["ok", json.dumps({"agent_id": "kid"})])
def test_a_sub_agent_that_a_script_starts_needs_its_log(tmp_path, output):
    script = "await tools.multi_agent_v1__spawn_agent({message: 'Look.'})"
    assert "sub-agent" in reasons(run(tmp_path, script, output=output))
    source = {"subagent": {"thread_spawn": {"parent_thread_id": "root"}}}
    kid = lines(codex("session_meta", id="kid", source=source), said("assistant", "Seen."))
    assert run(tmp_path, script, output=output, kid=kid).unread == []
