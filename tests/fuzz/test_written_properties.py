"""Whatever a model wrote is read, survives being stored and sent, and is shown whole to the judge and the rules."""

import json
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rubric_engine import Rubric, Subject
from rubric_engine.evaluators.rules import apply_rules
from rubric_engine.files.subjects.given import one_subject
from rubric_engine.parsing import read_stored
from rubric_engine.rewards import RubricReward
from tests.support.drivers import simple
from tests.support.marked import marked_engine
from tests.support.odd_replies import MADE_UP_PNG, ODD_REPLIES, SVG, calling
from tests.support.swatches import data_uri, encoded, picture

FEWER = settings(max_examples=settings().max_examples // 2)
MARK = "forbiddenword"
PICTURES = [picture("red", kind) for kind in ("PNG", "JPEG", "GIF", "WEBP")]
MANY = " ".join(data_uri(picture((shade, 0, 0))) for shade in range(21))
HUGE_GIF = PICTURES[2][:6] + struct.pack("<HH", 60_000, 60_000) + PICTURES[2][10:]
PIECES = [
    *(SVG, MADE_UP_PNG, MANY, data_uri(HUGE_GIF), "data:image/png;base64,", "data:application/pdf;base64,JVBERi0"),
    *map(data_uri, PICTURES),
    *(data_uri(each).rstrip("=") for each in PICTURES),
    *(encoded(each)[:-30] for each in PICTURES),
    *("iVBORw0KGgo", "/9j/4", "R0lGODlh", "UklGR", "A" * 301, "some-words-" * 30, "Ow==", "=", "%", "%2B", ",", "\\"),
    *("\ud83d", "\ude00", "\\ud83d", "\0", "\uffff", "\x1b[0m", "\n", "\r", " ", "é", "{", '"', "[" * 2_000),
]
NOISE = st.lists(st.integers(0, len(PIECES) - 1), max_size=3).map(lambda chosen: "".join(PIECES[n] for n in chosen))
MARKED = st.tuples(NOISE, NOISE).map(MARK.join)
NAMES = st.sampled_from(["type", "role", "content", "image", "image_url", "inline_data", "source", "Hash", "\ud83d"])
SCALARS = NOISE | st.sampled_from([None, True, 0, 1e400, 10**30, "image", "image_url", "file", "user", "../a.png"])
JUNK = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner), max_leaves=4)


def nested(value, depth):
    for _ in range(depth):
        value = [value]
    return value


HOLDING_THE_MARK = st.one_of(
    MARKED,
    st.builds(lambda fields, text: fields | {"x": text}, st.dictionaries(NAMES, JUNK, max_size=3), MARKED),
    st.builds(nested, MARKED, st.sampled_from([1, 63, 64, 65, 300, 3_000])),
)
REPLIES = st.one_of(
    MARKED.map(lambda text: {"role": "assistant", "content": text}),
    MARKED.map(lambda text: {"role": "assistant", "content": "", "reasoning_content": text}),
    st.builds(lambda name, arguments: calling({"name": name, "arguments": arguments}), JUNK, HOLDING_THE_MARK),
    st.builds(lambda name, arguments: calling({"name": name, "arguments": arguments}), HOLDING_THE_MARK, JUNK),
    HOLDING_THE_MARK.map(lambda more: calling({"name": "f", "arguments": {}, "more": more})),
    HOLDING_THE_MARK.map(calling),
    HOLDING_THE_MARK.map(lambda call: {"role": "assistant", "tool_calls": [call]}),
)
FORBIDDING = {"Then": "Not met", "Else": "Met"}
RULES = {
    path: Rubric.model_validate(
        simple(
            {"Key": "word", "Rule": {"Path": path, "Contains": MARK} | FORBIDDING},
            {"Key": "argument", "Rule": {"Path": "ToolCalls[*].Arguments.x", "Pattern": "."} | FORBIDDING},
        )
    )
    for path in ("Text", "Messages[1]")
}


def read_whole(fields):
    """As the stack reads it again from a request, and as a run folder gives it back."""
    subject = one_subject({"ID": "a"} | fields)
    stored = subject.brief_json()
    assert read_stored(Subject, stored, "stored").content_hash == subject.content_hash
    assert one_subject(subject).content_hash == subject.content_hash
    return subject


def assert_the_mark_is_seen(subject):
    assert MARK in subject.parts["Text"].encode().decode()
    word, argument = apply_rules(RULES["Messages[1]" if subject.messages else "Text"], subject).candidates
    assert word.level == "Not met"
    assert [json.loads(each.brief_json())["Key"] for each in (word, argument)] == ["word", "argument"]


@FEWER
@given(HOLDING_THE_MARK)
def test_an_answer_is_shown_whole(answer):
    assert_the_mark_is_seen(read_whole({"Text": answer}))


@FEWER
@given(MARKED)
def test_a_file_is_shown_whole(text):
    assert_the_mark_is_seen(read_whole({"Files": {"a.html": f"<p>{text}"}}))


@FEWER
@given(REPLIES)
def test_a_reply_is_shown_whole(reply):
    subject = read_whole({"Messages": [{"role": "user", "content": "Go"}, reply]})
    parts = subject.messages[1].parts
    if "reasoning_content" in reply or any(MARK in part.name for part in parts if part.type == "ToolCall"):
        # A rule on Text searches neither reasoning nor tools' names.
        assert MARK in subject.parts["Text"]
    else:
        assert_the_mark_is_seen(subject)


@FEWER
@given(REPLIES.filter(lambda reply: "reasoning_content" not in reply))
def test_an_earlier_reply_in_a_prompt_is_no_reason_to_refuse_it(reply):
    assert MARK in read_whole({"Text": "t", "Input": [reply]}).context_fields["Input"]


@FEWER
@given(MARKED.filter(lambda text: MANY not in text), JUNK)
def test_a_tool_that_repeats_what_the_model_wrote_is_no_reason_to_refuse_it(text, name):
    assert read_whole({"Messages": [{"role": "tool", "name": name, "content": text}]}).messages


@pytest.mark.parametrize("data", PICTURES, ids=range(4))
@pytest.mark.parametrize("joint", ["", "\n", "-"])
def test_a_real_image_in_a_text_is_an_image_and_takes_no_word_with_it(data, joint):
    spelled = data_uri(data).rstrip("=")
    subject = one_subject(f"{spelled}{joint}sorry")
    start = "[image 0]" if data is PICTURES[0] else spelled
    assert (subject.text, [each.data for each in subject.images]) == (f"{start}{joint}sorry", [data])


@pytest.mark.parametrize("text", [MANY, data_uri(HUGE_GIF), SVG, MADE_UP_PNG], ids=range(4))
def test_images_that_a_provider_would_refuse_stay_text_and_crowd_out_none_of_the_prompts(text):
    subject = one_subject({"Text": text, "Input": data_uri(PICTURES[0])})
    assert (subject.text, [each.place for each in subject.images]) == (text, ["Input"])


def test_an_answer_that_lists_roles_is_no_transcript():
    assert one_subject({"Text": [{"role": "admin"}]}).text == '[{"role": "admin"}]'


def test_a_damaged_image_among_the_files_is_listed():
    [file] = one_subject({"Files": {"a.png": PICTURES[0][:-9]}}).files
    assert file.brief() == {"Path": "a.png", "Size": len(PICTURES[0]) - 9}


def test_a_training_step_scores_every_completion_and_a_nameless_call_clears_no_gate_on_tools(model):
    no_deleting = {"Key": "g", "Gate": 1, "Rule": {"Path": "ToolCalls[*].Name", "Equals": "delete"} | FORBIDDING}
    engine = marked_engine(model)
    completions = [[reply, {"role": "assistant", "content": "met:a"}] for reply in ODD_REPLIES.values()]
    reward = RubricReward(simple("a", no_deleting), engine)
    assert reward(prompts=["Go"] * 5, completions=completions) == [1, 1, 1, 0, 1]

    reward = RubricReward(simple("a"), engine)
    assert reward(prompts=["Go"] * 5, completions=[[reply] for reply in ODD_REPLIES.values()]) == [0] * 5
    assert [reward.compute_score("", f"met:a {odd}") for odd in (SVG, MADE_UP_PNG, MANY, "\ud83d\0")] == [1] * 4
    assert reward.failures == 0
