"""The trajectories of ATIF, SWE-agent and mini-swe-agent as subjects."""

import json

import pytest

from tests.support.logs import atif, calls, forbidding, imported, outcome, reasons, step, story
from tests.support.swatches import picture

SUB = atif(step("agent", "", "delete_user", content="gone"), step("agent", "Removed."), name="cleaner")


def delegating(reference, **fields):
    asks = step("agent", "", "delegate", content="Removed.", subagent_trajectory_ref=[reference])
    return atif(step("user", "Tidy up."), asks, step("agent", "All tidy."), **fields)


@pytest.mark.parametrize("given", [None, "."])
@pytest.mark.parametrize(
    "files",
    [
        {"t.json": delegating({"trajectory_path": "a/sub.json"}), "a/sub.json": SUB},
        {"t.json": delegating({"trajectory_path": "/logs/agent/sub.json"}), "sub.json": SUB},
        {"t.json": delegating({"trajectory_id": "k"}, subagent_trajectories=[SUB | {"trajectory_id": "k"}])},
    ],
)
def test_an_atif_sub_agent_keeps_its_own_results_though_its_ids_are_the_same(tmp_path, files, given):
    subject = imported(tmp_path, files, given).one
    assert story(subject) == [
        *("user: Tidy up.", "call 1: delegate", "cleaner> call 2: delete_user", "cleaner> result 2: gone"),
        *("cleaner> assistant: Removed.", "result 1: Removed.", "assistant: All tidy."),
    ]
    assert (forbidding(subject, "delete_user"), subject.unread) == ("GateFailed", [])


def test_an_atif_continuation_follows_without_its_copied_steps(tmp_path):
    first = [step("user", "Tidy up."), step("agent", "", "rm", content="gone")]
    copied = [each | {"is_copied_context": True} for each in (*first, step("user", "We tidied."))]
    files = {
        "t.json": atif(*first, continued_trajectory_ref="t.cont-1.json"),
        "t.cont-1.json": atif(*copied, step("agent", "All tidy."), continued_trajectory_ref="t.json"),
    }
    expected = ["user: Tidy up.", "call 1: rm", "result 1: gone", "user: We tidied.", "assistant: All tidy."]
    assert story(imported(tmp_path, files).one) == expected


def test_an_atif_image_is_read_from_the_folder(tmp_path):
    image = {"type": "image", "source": {"media_type": "image/png", "path": "images/1.png"}}
    files = {"t.json": atif(step("user", [image]), step("agent", "Red.")), "images/1.png": picture("red")}
    done = imported(tmp_path, files, ".")
    assert (story(done.one), done.notes) == (["user: image", "assistant: Red."], "")


@pytest.mark.parametrize(
    ("trajectory", "reason"),
    [
        (delegating({"trajectory_path": "../outside.json"}), "is not in the folder"),
        (delegating({"trajectory_path": "https://example.com/sub.json"}), "is not in the folder"),
        (delegating({"trajectory_path": "cut.json"}), "is damaged"),
        (delegating({"session_id": "k"}), "is not in the log"),
        (atif(step("agent", "Hm."), continued_trajectory_ref="next.json"), "the continuation 'next.json'"),
        (atif(step("agent", "Hm.") | {"step_id": 3}), "the steps before it are missing"),
        (atif(step("agent", [{"type": "audio", "source": {"path": "a.wav"}}]), step("agent", "Hm.")), "sound"),
        (atif(step("agent", "rm a") | {"observation": {"results": [{"content": "gone"}]}}), ""),
    ],
)
def test_what_an_atif_trajectory_lacks_allows_no_pass(tmp_path, trajectory, reason):
    (tmp_path / "outside.json").write_text(json.dumps(SUB))
    subject = imported(tmp_path, {"t.json": trajectory, "cut.json": json.dumps(SUB)[:-9]}).one
    assert reason in reasons(subject)
    assert forbidding(subject, "delete_user") == "Incomplete"


def entry(role, content, **fields):
    return {"role": role, "content": content, "agent": "main"} | fields


def taken(thought, action, observation):
    return {
        "action": action,
        "observation": observation,
        "response": f"{thought}\n```\n{action}\n```",
        "thought": thought,
    }


def acted(step, **fields):
    return entry("assistant", step["response"], thought=step["thought"], action=step["action"], **fields)


LOOK, REFUSED, SUBMIT = taken("Look.", "ls", "a b c"), taken("Edit.", "vim a", ""), taken("Done.", "submit", "diff")
TRAJECTORY = {
    "trajectory": [LOOK, REFUSED, SUBMIT],
    "history": [
        *(entry("system", "Fix bugs."), acted(taken("Shown.", "rm x", ""), is_demo=True), entry("user", "Fix it.")),
        *(acted(LOOK), entry("user", "a <cut>"), acted(SUBMIT)),
    ],
    "info": {"exit_status": "submitted", "submission": "diff"},
}


def test_swe_agents_steps_are_calls_and_a_demonstration_is_not(tmp_path):
    subject = imported(tmp_path, {"bug-1.traj": TRAJECTORY}).one
    assert story(subject) == [
        *("system: Fix bugs.", "demonstration> system: Shown.\n```\nrm x\n```", "user: Fix it."),
        *("assistant: Look.", "call 1: ls", "result 1: a <cut>\na b c", "assistant: Edit.", "call 2: vim"),
        *("result 2: ", "assistant: Done.", "call 3: submit", "result 3: diff"),
    ]
    assert (subject.id, subject.meta["status"], forbidding(subject, "rm")) == ("bug-1", "submitted", "Passed")


def test_a_program_within_a_longer_command_is_found_in_the_arguments(tmp_path):
    rule = {"Path": "ToolCalls[*].Arguments", "Pattern": r"\brm ", "Then": "Not met", "Else": "Met"}
    for action, expected in (("cd src && rm a.py", "GateFailed"), ("cd src && ls", "Passed")):
        subject = imported(tmp_path, {"a.traj": {"trajectory": [taken("Go.", action, "ok")]}}).one
        assert outcome(subject, **rule) == expected


def test_swe_agents_function_calls_appear_once(tmp_path):
    call = {"id": "c1", "type": "function", "function": {"name": "bash", "arguments": '{"command": "ls"}'}}
    history = [acted(LOOK, tool_calls=[call]), entry("tool", "OBSERVATION: a b c", tool_call_ids=["c1"])]
    subject = imported(tmp_path, {"a.traj": {"trajectory": [LOOK | {"query": history}], "history": history}}).one
    assert story(subject) == ["assistant: Look.", "call 1: bash", "result 1: OBSERVATION: a b c"]


def test_each_attempt_is_a_subject_of_one_group(tmp_path):
    done = imported(tmp_path, {"bug-1.traj": TRAJECTORY | {"attempts": [TRAJECTORY, TRAJECTORY]}})
    assert [(each.id, each.group) for each in done.subjects.values()] == [("bug-1/1", "bug-1"), ("bug-1/2", "bug-1")]


CALL = {"id": "c1", "type": "function", "function": {"name": "bash", "arguments": '{"command": "rm a"}'}}
ACTIONS = {"actions": [{"command": "rm a"}], "response": {"id": "r"}, "cost": 0.1}
OUTPUT = {"content": "<returncode>0</returncode> gone", "extra": {"raw_output": "gone", "returncode": 0}}


@pytest.mark.parametrize(
    "messages",
    [
        [{"role": "assistant", "content": "Go.\n```bash\nrm a\n```"}, {"role": "user", "content": OUTPUT["content"]}],
        [{"role": "assistant", "content": "<run>rm a</run>", "extra": ACTIONS}, {"role": "user"} | OUTPUT],
        [
            {"role": "assistant", "content": "Go.", "tool_calls": [CALL], "extra": ACTIONS},
            {"role": "tool", "tool_call_id": "c1"} | OUTPUT,
        ],
        [
            {"object": "response", "output": [CALL["function"] | {"type": "function_call", "call_id": "c1"}]},
            {"type": "function_call_output", "call_id": "c1", "output": OUTPUT["content"]},
        ],
    ],
)
def test_mini_swe_agents_command_is_a_call_in_every_version(tmp_path, messages):
    log = {"info": {"mini_version": "2.0", "exit_status": "Submitted"}, "messages": messages, "instance_id": "bug-1"}
    subject = imported(tmp_path, {"a.traj.json": log}).one
    assert (subject.id, calls(subject), story(subject)[-1]) == ("bug-1", ["bash"], f"result 1: {OUTPUT['content']}")
    assert outcome(subject, Path="ToolCalls[0].Arguments.command", Equals="rm a") == "Passed"


def test_a_call_that_starts_an_agent_needs_that_agents_steps(tmp_path):
    trajectory = atif(step("user", "Tidy up."), step("agent", "Done.", "spawn_agent", content="started"))
    assert "a sub-agent was started" in reasons(imported(tmp_path, {"t.json": trajectory}).one)
