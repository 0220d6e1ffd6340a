"""A marker anywhere in a log is shown, is under a bookkeeping name, or leaves something unread."""

import copy
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rubric_engine.errors import InvalidInput
from rubric_engine.files.logs import atif, claude_code, codex_rollout, inspect_log, inspect_messages, swe_agent
from rubric_engine.files.logs.langfuse import BOOKKEEPING as LANGFUSE_BOOKKEEPING
from rubric_engine.subjects.reading.accounting import COMMON
from tests.support import logs
from tests.support.logs import imported, lines
from tests.unit import test_claude_code_logs as claude
from tests.unit import test_codex_logs as codex
from tests.unit import test_inspect_logs as inspect
from tests.unit import test_langfuse_logs as langfuse
from tests.unit import test_trajectory_logs as trajectory

MARKER = "zq7marker"
EXAMPLES = settings().max_examples // 5

SAMPLE = inspect.sample(
    messages=[inspect.ASKED, inspect.DELEGATES, inspect.RETURNED, inspect.ANSWER], events=inspect.IN_SPANS[:8]
)
MINI = [{"role": "assistant", "content": "Go.", "extra": trajectory.ACTIONS}, {"role": "user"} | trajectory.OUTPUT]
DELEGATING = trajectory.delegating(
    {"trajectory_id": "k"}, subagent_trajectories=[trajectory.SUB | {"trajectory_id": "k"}]
)
LOGS = {
    "atif": ("atif", [DELEGATING], [atif.BOOKKEEPING]),
    "claude-code": ("claude-code", [*claude.MAIN[:2], *claude.SUB, *claude.MAIN[2:]], [claude_code.BOOKKEEPING]),
    "stream-json": ("claude-code", claude.STREAM[1:], [claude_code.BOOKKEEPING]),
    "codex": ("codex", [codex.START, *codex.ASKED, *codex.CHILD, *codex.ANSWER], [codex_rollout.BOOKKEEPING]),
    "exec": ("codex", [codex.THREAD[0], *codex.EXEC, codex.END], [codex_rollout.BOOKKEEPING]),
    "swe-agent": ("swe-agent", [trajectory.TRAJECTORY], [swe_agent.BOOKKEEPING]),
    "mini": ("swe-agent", [{"info": {"mini_version": "2"}, "messages": MINI}], [swe_agent.MINI_BOOKKEEPING]),
    "inspect": (
        "inspect",
        [logs.inspect_log(SAMPLE)],
        [inspect_log.BOOKKEEPING, inspect_messages.BOOKKEEPING],
    ),
    "langfuse": (
        "langfuse",
        [{"trace": langfuse.TRACE, "observations": langfuse.OBSERVATIONS[:5]}],
        [LANGFUSE_BOOKKEEPING],
    ),
}
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 9)
    | st.sampled_from([1e999, "", " ", "a", "\ud83d", "../x", "\0", "{", "user"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["type", "id", "text", "role"]), inner, max_size=2)
    ),
    max_leaves=3,
)


def places(value, path=()):
    yield path, value
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, each in inner:
        yield from places(each, (*path, step))


def changed(records, path, value):
    records = parent = json.loads(json.dumps(records))
    for step in path[:-1]:
        parent = parent[step]
    parent[path[-1]] = copy.deepcopy(value)
    return records


@pytest.mark.parametrize("name", LOGS)
def test_no_marker_is_dropped_in_silence(tmp_path, name):
    source, records, bookkeeping = LOGS[name]
    planted = [(path, f"{value} {MARKER}") for path, value in places(records) if isinstance(value, str)]
    planted += [((*path, "novelty"), MARKER) for path, value in places(records) if isinstance(value, dict)]
    if name == "inspect":  # The header is about the evaluation, and a span's name is only a label.
        planted = [(path, value) for path, value in planted if "samples" in path and path[-1] != "name"]
    lost = []
    for path, value in planted:
        if any(step in names for step in path if isinstance(step, str) for names in (*bookkeeping, COMMON)):
            continue
        done = imported(tmp_path, {"log.jsonl": lines(*changed(records, path, value))}, source=source)
        is_found = any(each.unread or MARKER in json.dumps([each.parts, each.meta]) for each in done.subjects.values())
        if not (is_found or done.errors):
            lost.append(path)
    assert not lost, " ".join(".".join(map(str, path)) for path in lost)


@pytest.mark.parametrize("name", LOGS)
@settings(max_examples=EXAMPLES)
@given(data=st.data())
def test_any_value_anywhere_gives_a_subject_or_an_error(name, data):
    source, records, _ = LOGS[name]
    for _ in range(data.draw(st.integers(1, 3))):
        path = data.draw(st.sampled_from([path for path, _ in places(records) if path]))
        records = changed(records, path, data.draw(VALUES))
    with tempfile.TemporaryDirectory() as folder:
        try:
            done = imported(Path(folder), {"log.jsonl": lines(*map(json.dumps, records))}, source=source)
        except InvalidInput as error:
            assert "log.jsonl" in str(error)
        else:
            assert done.subjects or done.errors or "left out" in done.notes or records == [[]]


@pytest.mark.parametrize("name", LOGS)
@settings(max_examples=EXAMPLES // 3)
@given(data=st.data())
def test_a_log_that_is_cut_within_a_line_is_unread_or_an_error(name, data):
    source, records, _ = LOGS[name]
    text = lines(*records)
    cut = data.draw(st.sampled_from([at for at in range(1, len(text)) if "\n" not in text[at - 1 : at + 1]]))
    with tempfile.TemporaryDirectory() as folder:
        done = imported(Path(folder), {"log.jsonl": text[:cut]}, source=source)
    assert all(each.unread for each in done.subjects.values())
    assert done.subjects or done.errors


@settings(max_examples=EXAMPLES)
@given(zstd=st.booleans(), data=st.data())
def test_a_damaged_archive_gives_the_whole_sample_or_an_error(zstd, data):
    packed = bytearray(inspect.archive(inspect.HEADER | {"samples/7_epoch_1.json": SAMPLE}, zstd))
    packed[data.draw(st.integers(0, len(packed) - 1))] ^= data.draw(st.integers(1, 255))
    with tempfile.TemporaryDirectory() as folder:
        done = imported(Path(folder), {"a.eval": bytes(packed)}, source="inspect")
    assert done.errors or logs.calls(done.one) == ["cleaner", "delete_user"]
