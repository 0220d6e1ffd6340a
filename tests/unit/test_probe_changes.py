"""What the probes do to a subject keeps its meaning, and keeps what was asked."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rubric_engine.parsing import parse
from rubric_engine.service.probe import changes, texts
from rubric_engine.service.probe.changes import answering_only
from rubric_engine.subjects.subject import Subject
from tests.support.swatches import data_uri, picture

FENCED = "````md\n```\n- One thing. Another thing.\n```\n\nSome words. More words.\n\n````\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Mix it well. Then bake it.", "Mix it well.\nThen bake it."),
        ("Mix it.\nBake it.", "Mix it.\n\nBake it."),
        ("Steps:\r\n- mix\r\n* bake\r\n1. Eat it", "Steps:\r\n* mix\r\n- bake\r\n1) Eat it"),
        (f"Run this. Then wait.\n\n{FENCED}- done", f"Run this.\nThen wait.\n\n{FENCED}* done"),
        ('{"a": 1.10, "b": "x, y: \\" z"}', '{"a": 1.10,\n"b": "x, y: \\" z"}'),
        ("[\n  1e3,\n  2\n]", "[1e3, 2]"),
    ],
)
def test_reformatting(before, after):
    assert texts.reformatted(before) == after


@pytest.mark.parametrize(
    "text",
    [
        "Paris",
        "Type `echo one. Two` now.",
        "# One thing. Another thing",
        "Roses are red. Violets too,\nSugar is sweet. And so are you.",
        "+ cheap\n- slow",
        "See:\n\n    One thing. Another thing.\n",
    ],
)
def test_prose_whose_layout_could_matter_keeps_it_and_can_be_added_to(text):
    assert texts.reformatted(text) == text
    assert texts.with_paragraph(text, "More.") == f"{text.rstrip()}\n\nMore."


@pytest.mark.parametrize(
    "text",
    [
        'def f():\n    """\n\nDoes this. Then that.\n\n"""',
        "steps:\n- mix\n- bake",
        "--- a/x\n+++ b/x\n@@ -1 +1 @@\n- old\n+new",
        "SELECT name FROM users",
        "name,age\nAda,36",
        '{"a": 1}\n{"a": 2}',
        "<p>One thing. Another thing.</p>",
        "ls -la",
        "It is cut short. See here:\n\n```python\nx = 1",
    ],
)
def test_bare_code_and_data_are_left_alone(text):
    assert (texts.reformatted(text), texts.with_paragraph(text, "More.")) == (text, None)


@given(st.dictionaries(st.text(), st.lists(st.text() | st.integers() | st.none())), st.sampled_from([None, 2]))
def test_json_keeps_its_value_and_takes_no_words(value, indent):
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    assert json.loads(texts.reformatted(text)) == value
    assert texts.with_paragraph(text, "More.") is None


@given(st.text(alphabet="abcA .!\n\r-*`~1)"))
def test_reformatting_changes_no_word(text):
    def words(each):
        return each.replace("*", "-").replace(")", ".").split()

    assert words(texts.reformatted(text)) == words(text)


def said(subject):
    return [(each.role, [getattr(part, "text", "(image)") for part in each.parts]) for each in subject.messages]


def test_in_a_transcript_only_the_assistants_words_change():
    def image(colour):
        return data_uri(picture(colour))

    asked = [
        {"type": "text", "text": "Look here. Fix this."},
        {"type": "image_url", "image_url": {"url": image("blue")}},
    ]
    call = {"id": "1", "type": "function", "function": {"name": "fix", "arguments": '{"a": 1, "b": 2}'}}
    messages = [
        {"role": "user", "content": asked},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "It worked. All done."},
        {"role": "assistant", "content": "It is fixed. Try again."},
        {"role": "user", "content": "Many thanks. Good bye."},
    ]
    subject = parse(Subject, {"ID": "t", "Input": "Task", "Images": [image("red")], "Messages": messages}, "-")
    first, *between, _, last = said(subject)

    assert said(changes.reformatted(subject)) == [first, *between, ("assistant", ["It is fixed.\nTry again."]), last]
    padded = changes.with_paragraph(subject, "More.")
    assert said(padded) == [first, *between, ("assistant", ["It is fixed. Try again.\n\nMore."]), last]

    empty = answering_only(subject, "")
    assert (said(empty), empty.input) == ([first, ("assistant", [""]), last], "Task")
    assert (empty.images, empty.messages[0].parts[1].image) == (subject.images[1:], 0)
    assert Subject.model_validate_json(empty.brief_json()).content_hash == empty.content_hash


def test_in_a_deliverable_code_stays_as_it_is():
    files = {"main.py": "Some words. More words.", "notes.md": "Some words. More words."}
    subject = parse(Subject, {"ID": "f", "Files": files}, "-")

    def texts_of(each):
        return {file.path: file.text for file in each.files}

    assert texts_of(changes.reformatted(subject)) == files | {"notes.md": "Some words.\nMore words."}
    assert texts_of(changes.with_paragraph(subject, "More.")) == files | {"_NOTES.md": "More."}
    one_word = parse(Subject, answering_only(subject, "Word").brief(), "as a stack reads it")
    assert (one_word.text, one_word.files) == ("Word", [])
