"""A transcript as one subject for each turn of the assistant."""

import pytest

from rubric_engine.errors import LimitExceeded
from rubric_engine.files.subjects.checked import checked_subjects
from rubric_engine.files.subjects.given import one_subject, table_of
from rubric_engine.files.subjects.rows import SubjectColumns
from tests.support.swatches import encoded, picture

RED, BLUE = picture("red"), picture("blue")
CALL = {"type": "tool_use", "id": "1", "name": "find", "input": {"order": 7}}
RESULT = {"type": "tool_result", "tool_use_id": "1", "content": "In Oslo"}


def said(role, *content):
    return {"role": role, "content": content[0] if isinstance(content[0], str) else list(content)}


def text(words):
    return {"type": "text", "text": words}


def shown(data):
    return {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{encoded(data)}"}}


def split(*subjects, limit=None):
    with checked_subjects(table_of(subjects), SubjectColumns(each_turn=True), limit=limit) as turns:
        return list(turns), "\n".join(turns.notes)


def turns(*messages, **fields):
    return split({"ID": "c", "Messages": list(messages)} | fields)[0]


def texts(turn):
    return [part.text for message in turn.messages for part in message.parts]


TALK = [
    *(said("system", "Help."), said("user", "Where is it?")),
    *(said("assistant", CALL), said("user", RESULT), said("assistant", "It is in Oslo.")),
    *(said("system", "Be brief."), said("user", "When?"), said("assistant", "Monday."), said("user", "Thanks.")),
]


def test_a_turn_is_all_that_the_assistant_does_between_two_user_messages():
    first, second = turns(*TALK)
    assert [(each.id, each.group) for each in (first, second)] == [("c#1", "c"), ("c#2", "c")]
    assert (texts(first), texts(second)) == (['{"order": 7}', "In Oslo", "It is in Oslo."], ["Monday."])
    assert first.input == TALK[:2]
    assert second.input == [
        *TALK[:2],
        {"role": "assistant", "content": "", "tool_calls": [{"call": 1, "name": "find", "arguments": '{"order": 7}'}]},
        {"role": "tool", "content": "In Oslo", "name": "find", "call": 1},
        *TALK[4:7],
    ]


def test_a_turn_is_the_same_subject_once_the_conversation_has_gone_on():
    [early] = turns(*TALK[:5])
    assert early == turns(*TALK)[0]


def test_words_after_a_tools_result_begin_the_next_turn():
    first, second = turns(TALK[1], TALK[2], said("user", RESULT, text("Stop.")), said("assistant", "Stopped."))
    assert texts(first) == ['{"order": 7}', "In Oslo"]
    assert second.input[-1] == said("user", "Stop.")


def test_a_greeting_and_an_empty_reply_are_turns():
    greeting, empty = turns(said("assistant", "Hello."), said("user", "Hi"), said("assistant", ""))
    assert (greeting.input, greeting.is_empty, empty.is_empty) == (None, False, True)


def test_the_end_result_goes_to_the_last_turn_and_the_rest_to_all():
    common = {"Context": ["A passage."], "Data": {"n": 1}, "Tags": ["t"], "Meta": {"m": 1}, "Group": "ann"}
    last = {"Text": "Summary.", "Reference": "Monday."}
    first, second = turns(*TALK, Input="The brief.", Files={"a.txt": "A file."}, **common, **last)
    for each in (first, second):
        assert each.brief().items() >= common.items()
        assert each.input[0] == {"role": "input", "content": "The brief."}
    assert (first.text, first.reference, first.files) == ("", None, None)
    assert second.brief().items() >= last.items()
    assert second.files[0].text == "A file."


def test_an_image_is_judged_in_its_turn_and_is_context_in_later_ones():
    messages = [said("user", "Draw."), said("assistant", shown(RED)), said("user", text("This?"), shown(BLUE))]
    first, second = turns(*messages, said("assistant", "No."), Images=[picture("green")])
    assert [(each.data, each.place) for each in first.images] == [(RED, "Messages")]
    assert first.messages[0].parts[0].image == 0
    assert [each.place for each in second.images] == ["Images", "Input", "Input"]
    assert [each["content"] for each in second.input] == ["Draw.", "[image 1]", "This?\n[image 2]"]
    assert [each.data for each in second.images[1:]] == [RED, BLUE]


@pytest.mark.parametrize(
    ("place", "places"),
    [
        ("Messages: message 1", [["Input: message 1 of the transcript"]] * 2),
        (
            "Messages: message 3: part 0",
            [["Messages: message 1: part 0"], ["Input: message 3 of the transcript: part 0"]],
        ),
        ("Messages: message 7", [[], ["Messages: message 0"]]),
        ("Messages: message 8", [[], []]),
        ("Messages", [["Messages"]] * 2),
        ("Files: 'a.zip'", [[], ["Files: 'a.zip'"]]),
    ],
)
def test_what_is_unread_goes_to_the_turns_that_it_bears_on(place, places):
    found = turns(*TALK, Unread=[{"Place": place, "Reason": "sound is not read"}])
    assert [[each.place for each in turn.unread] for turn in found] == places


def test_no_call_and_nothing_unread_that_may_be_a_reply_falls_between_the_turns():
    unread = [{"Place": "Messages: message 3", "Reason": "it is encrypted"}]
    [turn] = turns(TALK[1], said("system", CALL), said("user", "Go on."), said("system", "..."), Unread=unread)
    assert texts(turn) == ['{"order": 7}']
    assert [each.place for each in turn.unread] == ["Messages: message 3 of the transcript"]


def test_a_subject_with_no_turn_is_taken_whole_with_a_note():
    whole = [{"ID": "text", "Text": "Hi"}, {"ID": "unanswered", "Messages": TALK[:2]}]
    found, notes = split(*whole, {"ID": "c", "Messages": TALK}, limit=3)
    assert found[:2] == list(map(one_subject, whole))
    assert [each.id for each in found[2:]] == ["c#1"]
    assert "taken whole" in notes
    assert "2 subjects, first 'text'" in notes


def test_long_ids_stay_apart():
    found, _ = split(*({"ID": "x" * 255 + end, "Messages": TALK} for end in "ab"))
    assert len({each.id for each in found}) == 4


def test_too_many_turns_are_refused():
    with pytest.raises(LimitExceeded, match="item 1: the transcript has more than the limit of 500 turns"):
        turns(*[said("user", "Hi"), said("assistant", "Hi")] * 501)


def test_what_an_import_recorded_goes_with_the_last_turn():
    failure = said("system", "It crashed.") | {"name": "log"}
    chat = [said("user", "Hi."), said("assistant", "Hello."), said("user", "Bye."), said("assistant", "Bye now.")]
    unread = [{"Place": "Messages: message 4", "Reason": "it is sound"}]
    first, last = turns(said("trace", "a span"), *chat, failure, Unread=unread)
    assert (texts(first), first.unread) == (["Hello."], [])
    assert (texts(last), last.unread[0].place) == (["a span", "Bye now.", "It crashed."], "Messages: message 1")


@pytest.mark.parametrize(
    "within",
    [
        [said("user", "Look.") | {"name": "helper"}, said("assistant", "Seen.") | {"name": "helper"}],
        [said("user", "Look."), said("assistant", "Seen.") | {"name": "helper"}],
        [said("user", "Find 7."), said("assistant", "Seen.")],
    ],
)
def test_a_sub_agents_prompt_ends_no_turn(within):
    call = said("assistant", CALL | {"input": {"prompt": "Find 7."}})
    ann = said("user", "And now?") | {"name": "Ann"}
    first, second = turns(ann, call, *within, said("user", RESULT), said("assistant", "Oslo."), ann, TALK[-2])
    assert (len(first.messages), texts(second)) == (5, ["Monday."])


def test_a_user_who_speaks_while_a_call_is_open_ends_the_turn():
    waiting = [said("assistant", CALL), said("user", "Any news?") | {"name": "Ann"}, said("assistant", "Not yet.")]
    assert len(turns(said("user", "Where?"), *waiting, said("user", RESULT))) == 2
