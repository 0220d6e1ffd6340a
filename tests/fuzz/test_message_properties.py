"""Each value of a message in any format is shown, is named bookkeeping or is unread, and no message is a crash."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rubric_engine import Subject
from rubric_engine.errors import InvalidSubject
from rubric_engine.files.subjects.given import one_subject
from rubric_engine.parsing import read_stored
from rubric_engine.subjects.reading.transcript import FORMATS
from tests.support.conversations import CONVERSATIONS, ODDS_AND_ENDS, SWE_AGENT, TAGGED
from tests.support.markers import (
    BOOKKEEPING,
    BYTES,
    MARK,
    NO_DELETING,
    answer,
    is_bookkeeping,
    lost_markers,
    places,
    prompt_of,
    put,
    value_at,
)

MORE = settings(max_examples=settings().max_examples * 3)
ALL = {**CONVERSATIONS, "SWE-agent": SWE_AGENT} | {f"odd {n}": [each] for n, each in enumerate(ODDS_AND_ENDS)}
MESSAGES = [message for each in ALL.values() for message in each]


def unshared(value):
    return json.loads(json.dumps(value))


MIXED = st.lists(st.sampled_from(MESSAGES), min_size=1, max_size=4).map(unshared)
KNOWN_NAMES = sorted({path[-1] for path in places(MESSAGES, object) if path and isinstance(path[-1], str)})
KINDS = sorted({kind for each in FORMATS for kind in each.blocks} | {"ai", "constructor", "request", "x_call", ""})
UNKNOWN_NAMES = st.sampled_from(["note", "x_vendor", "Extra", "detail_2"])
SCALARS = st.sampled_from([None, True, False, 0, 1.5, "", "x", "\ud83d", "data:", "//a", TAGGED, "assistant", *KINDS])
JUNK = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KNOWN_NAMES), inner, max_size=3),
    max_leaves=5,
)
CALLS = [
    {"tool_requests": ["delete_user"]},
    {"x_vendor": {"steps": [{"name": "delete_user", "arguments": {}}]}},
    {"x_vendor": [{"type": "function_invocation", "target": "delete_user"}]},
    {"x_vendor": '{"tool": "delete_user", "input": 7}'},
    {"note": "<function=delete_user>"},
    {"ToolCalls": [{"Name": "delete_user"}]},
]
OF_A_TOOL = {"input", "args", "arguments", "server_tool_call", "error"}


@pytest.mark.parametrize("name", ALL)
def test_each_string_is_accounted_for(name):
    assert lost_markers(unshared(ALL[name])) == []


@MORE
@given(MIXED, st.data())
def test_every_marker_in_a_mixed_list_with_unknown_fields_is_accounted_for(messages, data):
    for path in data.draw(st.lists(st.sampled_from(list(places(messages, dict))), max_size=3, unique=True)):
        value_at(messages, path)[data.draw(UNKNOWN_NAMES)] = data.draw(
            st.sampled_from(["x", ["x"], {"y": "x"}]).map(unshared)
        )
    marks = {}
    for number, path in enumerate(list(places(messages, str))):
        if path[-1] not in ("role", "from") and not is_bookkeeping(messages, path):
            marks[path] = f"{MARK}{number}!"
            put(messages, path, f"{value_at(messages, path)} {marks[path]}")

    subject = one_subject({"Messages": messages})
    prompt = prompt_of(subject)
    unshown = [path for path, mark in marks.items() if mark not in prompt]
    assert [path for path in unshown if BYTES.isdisjoint(path[-2:])] == []
    assert len(unshown) <= len(subject.unread)


@MORE
@given(
    st.sampled_from([each for each in MESSAGES if each.get("type") != "web_search_call"]),
    st.sampled_from(CALLS),
    st.data(),
)
def test_an_unknown_field_that_looks_like_a_call_clears_no_gate(message, call, data):
    message = unshared(message)
    objects = [path for path in places(message, dict) if (BOOKKEEPING | OF_A_TOOL).isdisjoint(path)]
    is_a_result = any(part.type == "ToolResult" for part in one_subject([message]).messages[-1].parts)
    is_all_data = "executableCode" in str(message)
    value_at(message, () if is_a_result or is_all_data else data.draw(st.sampled_from(objects))).update(call)
    assert answer(one_subject([message]), NO_DELETING) != "Met"


@MORE
@given(MIXED, st.sampled_from(["Messages", "Messages", "Text", "Input"]), st.data())
def test_a_damaged_message_is_read_or_is_refused_in_words(messages, field, data):
    for _ in range(data.draw(st.integers(1, 3))):
        path = data.draw(st.sampled_from([each for each in places(messages, object) if each]))
        if isinstance(value_at(messages, path), dict) and data.draw(st.booleans()):
            path = (*path, data.draw(st.sampled_from(KNOWN_NAMES)))
        put(messages, path, data.draw(JUNK))
    try:
        subject = one_subject({"ID": "a", "Text": "t", field: messages})
    except InvalidSubject:
        return
    assert read_stored(Subject, subject.brief_json(), "stored").content_hash == subject.content_hash
    assert one_subject(subject).content_hash == subject.content_hash
    assert answer(subject, NO_DELETING) in ("Met", "Not met", None)
