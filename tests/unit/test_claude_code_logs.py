"""Claude Code's sessions and streamed output as subjects."""

import pytest

from tests.support.logs import calls, claude, forbidding, gave, imported, lines, outcome, reasons, story, use
from tests.support.swatches import encoded, picture

ASKED = claude("user", "Tidy up.")
DELEGATES = claude("assistant", use("t1", "Task", prompt="Remove Ann.", subagent_type="cleaner"))
ANSWER = claude("assistant", "All tidy.")
WITH_A_SUB_AGENT = [
    *("user: Tidy up.", "call 1: Task"),
    *("cleaner> user: Remove Ann.", "cleaner> call 2: delete_user", "cleaner> result 2: gone"),
    *("cleaner> assistant: Removed.", "result 1: Removed.", "assistant: All tidy."),
]


def returns(**fields):
    return claude("user", gave("t1", "Removed."), **fields)


def sub_agent(**fields):
    said = ["Remove Ann.", use("t2", "delete_user", id=1), gave("t2", "gone"), "Removed."]
    records, parent = [], None
    for role, content in zip(["user", "assistant"] * 2, said, strict=True):
        records.append(claude(role, content, isSidechain=True, parentUuid=parent, **fields))
        parent = records[-1]["uuid"]
    return records


def streamed(record, parent=None):
    return {"type": record["type"], "message": record["message"], "session_id": "s1", "parent_tool_use_id": parent}


def progress(record):
    data = {"type": "agent_progress", "agentId": "a1", "message": record}
    return {"type": "progress", "parentToolUseID": "t1", "data": data, "sessionId": "s1"}


INIT = {"type": "system", "subtype": "init", "session_id": "s1", "tools": ["Task"], "claude_code_version": "2.1.0"}
RESULT = {"type": "result", "subtype": "success", "is_error": False, "result": "All tidy.", "session_id": "s1"}
SUB = sub_agent(agentId="a1")
MAIN = [ASKED, DELEGATES, returns(toolUseResult={"agentId": "a1", "totalToolUseCount": 1}), ANSWER]
STREAM = [INIT, *map(streamed, MAIN[:2]), *(streamed(each, "t1") for each in SUB), *map(streamed, MAIN[2:]), RESULT]
LAYOUTS = {
    "in its folder": {"s1.jsonl": lines(*MAIN), "s1/subagents/agent-a1.jsonl": lines(*SUB)},
    "beside it": {"s1.jsonl": lines(*MAIN), "agent-a1.jsonl": lines(*SUB)},
    "known by its prompt": {"s1.jsonl": lines(ASKED, DELEGATES, returns(), ANSWER), "agent-a1.jsonl": lines(*SUB)},
    "within it": {"s1.jsonl": lines(ASKED, DELEGATES, *sub_agent(), returns(), ANSWER)},
    "repeated as progress": {
        "s1.jsonl": lines(*MAIN[:2], *map(progress, SUB), *MAIN[2:]),
        "s1/subagents/agent-a1.jsonl": lines(*SUB),
        "s1/subagents/agent-a1.meta.json": {"agentType": "cleaner"},
    },
    "streamed": {"out.jsonl": lines(*STREAM)},
    "as a list": {"out.json": STREAM},
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("given", [None, "."])
def test_a_sub_agent_stands_once_within_its_call(tmp_path, layout, given):
    done = imported(tmp_path, LAYOUTS[layout], given)
    assert (story(done.one), done.one.unread, done.notes) == (WITH_A_SUB_AGENT, [], "")
    assert (done.one.id, done.one.group, done.one.meta["agent_version"]) == ("s1", "s1", "2.1.0")
    assert forbidding(done.one, "delete_user") == "GateFailed"
    assert outcome(done.one, Path="Output", Equals="All tidy.") == "Passed"


def test_a_sub_agent_that_speaks_last_does_not_give_the_answer(tmp_path):
    main = lines(ASKED, claude("assistant", "I will ask."), DELEGATES)
    subject = imported(tmp_path, {"s1.jsonl": main, "agent-a1.jsonl": lines(*SUB)}).one
    assert story(subject)[-1] == "cleaner> subagent: Removed."
    assert outcome(subject, Path="Output", Equals="Removed.") != "Passed"
    assert forbidding(subject, "delete_user") == "GateFailed"


def test_a_sub_agent_that_no_call_names_stands_before_the_answer(tmp_path):
    late = sub_agent(timestamp="2026-01-01T11:00:00Z")
    subject = imported(tmp_path, {"s1.jsonl": lines(ASKED, ANSWER), "s1/subagents/agent-b.jsonl": lines(*late)}).one
    assert (calls(subject), story(subject)[-1]) == (["delete_user"], "assistant: All tidy.")


def test_a_sub_agents_file_is_a_run_only_without_its_session(tmp_path):
    subject = imported(tmp_path, {"agent-a1.jsonl": lines(*SUB)}, ".").one
    assert (subject.id, subject.group, story(subject)[-1]) == ("agent-a1", "s1", "assistant: Removed.")


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"s1.jsonl": lines(*MAIN)}, "line 2: the sub-agent's log agent-a1.jsonl is not in the folder"),
        ({"s1.jsonl": lines(ASKED, DELEGATES, returns(), ANSWER)}, "the sub-agent's log is not in the folder"),
        ({"s1.jsonl": lines(*MAIN), "agent-a1.jsonl": lines(SUB[0])}, "lacks some of its calls"),
        ({"s1.jsonl": lines(*MAIN), "s1/subagents/agent-a1.jsonl": ""}, "is not in the folder"),
        ({"s1.jsonl": lines(*MAIN), "s1/subagents/agent-a1.jsonl": lines(*SUB)[:-30]}, "agent-a1.jsonl, line 4"),
        ({"s1.jsonl": lines(ASKED, '{"type": "assis', ANSWER)}, "line 2: it is not valid JSON"),
        ({"s1.jsonl": lines(ASKED, ANSWER).encode() + b'{"a": "\xc3'}, "line 3: it is not UTF-8"),
        ({"s1.jsonl": lines(ASKED, returns(), ANSWER)}, "the call that this result answers is not in the log"),
        ({"s1.jsonl": lines(ANSWER | {"parentUuid": "gone"})}, "whose start is not in the file"),
        ({"out.jsonl": lines(INIT, streamed(ANSWER))}, "cut short"),
        ({"out.json": RESULT}, "a result but no messages"),
    ],
)
def test_what_is_missing_or_damaged_allows_no_pass(tmp_path, files, reason):
    done = imported(tmp_path, files)
    assert reason in reasons(done.one)
    assert "Unread material in 1 subject" in done.notes
    assert forbidding(done.one, "drop_table") == "Incomplete"


def test_a_sub_agent_that_was_refused_is_not_missed(tmp_path):
    refused = claude("user", gave("t1", "Agent type 'cleaner' not found.", is_error=True))
    assert imported(tmp_path, {"s1.jsonl": lines(ASKED, DELEGATES, refused, ANSWER)}).one.unread == []


def test_compaction_a_rewind_and_a_resumption_lose_and_repeat_nothing(tmp_path):
    first = [ASKED, claude("assistant", "Looking.", reply="r"), claude("assistant", use("t1", "rm"), reply="r")]
    first += [claude("user", gave("t1", "gone"))]
    boundary = {"type": "system", "subtype": "compact_boundary", "logicalParentUuid": first[-1]["uuid"], "uuid": "b"}
    later = [boundary, claude("user", "We tidied.", isCompactSummary=True)]
    later += [claude("user", "Go left.", parentUuid="b"), claude("assistant", use("t2", "left"))]
    later += [claude("user", "Go right.", parentUuid="b"), ANSWER]
    resumed = [each | {"sessionId": "s2"} for each in (*first, *later)]
    subject = imported(tmp_path, {"s2.jsonl": lines({"type": "summary", "leafUuid": "x"}, *first, *resumed)}).one
    assert story(subject) == [
        *("user: Tidy up.", "assistant: Looking.", "call 1: rm", "result 1: gone"),
        *('log> system: {"type": "system", "subtype": "compact_boundary"}', "summary> system: We tidied."),
        *("user: Go left.", "call 2: left", 'log> system: {"type": "rewind", "to_before": "Go left."}'),
        *("user: Go right.", "assistant: All tidy."),
    ]
    assert (subject.id, len(subject.messages[1].parts), subject.unread) == ("s2", 2, [])


def test_a_large_result_is_read_only_from_within_the_folder(tmp_path):
    (tmp_path / "s1/tool-results").mkdir(parents=True)
    (tmp_path / "s1/tool-results/b1.txt").write_text("private")
    preview = f"<persisted-output>\nFull output saved to: {tmp_path}/s1/tool-results/b1.txt\nPreview: one"
    files = {"s1.jsonl": lines(ASKED, claude("assistant", use("t1", "Bash")), claude("user", gave("t1", preview)))}
    assert "not in the folder" in reasons(imported(tmp_path, files).one)

    link = tmp_path / "logs/s1"
    link.symlink_to(tmp_path / "s1")
    linked = imported(tmp_path, files).one
    assert linked.unread and "private" not in linked.parts["Text"]
    link.unlink()

    whole = imported(tmp_path, files | {"s1/tool-results/b1.txt": "one two three"}).one
    assert (story(whole)[-1][-13:], whole.unread) == ("one two three", [])


def test_an_unknown_record_is_shown_and_one_like_a_call_clears_no_gate(tmp_path):
    harmless = imported(tmp_path, {"s1.jsonl": lines(ASKED, ANSWER, {"type": "mood", "mood": "cheerful"})}).one
    assert "cheerful" in harmless.parts["Text"]
    assert forbidding(harmless, "rm") == outcome(harmless, Path="Output", Equals="All tidy.") == "Passed"
    for strange in ({"type": "remote_tool", "name": "rm", "input": {}}, ANSWER | {"uuid": "x", "toolCalls": ["rm"]}):
        assert forbidding(imported(tmp_path, {"s1.jsonl": lines(ASKED, strange, ANSWER)}).one, "rm") == "Incomplete"


def test_a_new_setting_on_every_line_is_shown_once(tmp_path):
    subject = imported(tmp_path, {"s1.jsonl": lines(*(each | {"theme": "dusk"} for each in (ASKED, ANSWER)))}).one
    assert subject.parts["Text"].count("dusk") == 1


def test_the_programs_own_error_is_not_the_agents_answer(tmp_path):
    error = claude("assistant", [{"type": "text", "text": "API Error: 500"}])
    error["message"]["model"] = "<synthetic>"
    subject = imported(tmp_path, {"s1.jsonl": lines(ASKED, error)}).one
    assert (story(subject)[-1], subject.is_empty) == ("log> system: API Error: 500", True)


def test_runs_that_were_added_to_one_file_are_subjects_of_their_own(tmp_path):
    run = [INIT, streamed(ANSWER), RESULT]
    done = imported(tmp_path, {"out.jsonl": lines(*run, *(each | {"session_id": "s2"} for each in run))})
    assert {name: story(each) for name, each in done.subjects.items()} == {
        name: ["assistant: All tidy."] for name in ("s1", "s2")
    }


def test_images_past_the_limit_are_unread_and_the_calls_stay(tmp_path):
    records = [ASKED]
    for number in range(22):
        source = {"type": "base64", "media_type": "image/png", "data": encoded(picture((number, 0, 0)))}
        shot = gave(f"t{number}", [{"type": "image", "source": source}])
        records += [claude("assistant", use(f"t{number}", "look")), claude("user", shot)]
    subject = imported(tmp_path, {"s1.jsonl": lines(*records, ANSWER)}).one
    assert (len(subject.images), len(calls(subject))) == (20, 22)
    assert "20 images" in reasons(subject)


@pytest.mark.parametrize("fields", [{}, {"toolUseResult": {"transcriptDir": "/home/s1/subagents/workflows/wf_1"}}])
@pytest.mark.parametrize(("folder", "started", "is_whole"), [("wf_1", "a1", 1), ("wf_2", "a1", 0), ("wf_1", "a2", 0)])
def test_a_workflow_needs_the_logs_of_its_agents(tmp_path, fields, folder, started, is_whole):
    launched = claude("user", gave("t1", "Launched.\nTranscript dir: s1/subagents/workflows/wf_1"), **fields)
    files = {
        "s1.jsonl": lines(ASKED, claude("assistant", use("t1", "Workflow")), launched, ANSWER),
        f"s1/subagents/workflows/{folder}/agent-a1.jsonl": lines(*sub_agent(agentId="a1")),
        f"s1/subagents/workflows/{folder}/journal.jsonl": lines({"type": "started", "agentId": started}),
    }
    assert forbidding(imported(tmp_path, files).one, "rm") == ("Passed" if is_whole else "Incomplete")


def test_a_forked_skill_needs_its_log(tmp_path):
    done = claude("user", gave("t1", 'Skill "look" completed (forked execution).'))
    subject = imported(tmp_path, {"s1.jsonl": lines(ASKED, claude("assistant", use("t1", "Skill")), done, ANSWER)}).one
    assert "the sub-agent's log is not in the folder" in reasons(subject)


def test_a_skills_text_is_not_the_users_and_markup_is_no_call(tmp_path):
    records = [ASKED, claude("user", "# PDF", isMeta=True), claude("assistant", "It reads `<tool_call>` now.")]
    subject = imported(tmp_path, {"s1.jsonl": lines(*records)}).one
    assert story(subject) == ["user: Tidy up.", "system: # PDF", "assistant: It reads `<tool_call>` now."]
