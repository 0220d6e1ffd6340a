"""`Context`, `Meta` and `Group` as files and frames give them."""

import csv
import json

import pytest

from rubric_engine.errors import InvalidInput
from rubric_engine.files.subjects.checked import checked_subjects
from rubric_engine.files.subjects.given import one_subject, table_of
from rubric_engine.files.subjects.rows import SubjectColumns
from rubric_engine.records import digest
from rubric_engine.subjects.labels import group_keys


def read(source, **columns):
    with checked_subjects(source, SubjectColumns(**columns)) as subjects:
        return list(subjects), "\n".join(subjects.notes)


def as_csv(folder, *rows):
    with (folder / "a.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return folder / "a.csv"


def as_jsonl(folder, *rows):
    (folder / "a.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in rows))
    return folder / "a.jsonl"


@pytest.mark.parametrize(
    ("cell", "passages"),
    [
        ("One passage, as text.", ["One passage, as text."]),
        ("[1] Returns take 30 days.", ["[1] Returns take 30 days."]),
        ('["a, b", "é"]', ["a, b", "é"]),
        (repr(["it's", 'say "a"\nb', None]), ["it's", 'say "a"\nb', ""]),
        ("['a' 'b'\n 'c']", ["a", "b", "c"]),
        (
            "[{'text': 'a', 'n': -1}\n {'text': 'b', 'n': np.float64(0.5)}]",
            [{"text": "a", "n": -1}, {"text": "b", "n": 0.5}],
        ),
        ("[Document(id='7', metadata={}, page_content='a')]", [{"id": "7", "page_content": "a"}]),
        ('{"text": "a"}', [{"text": "a"}]),
        ("[(Document(metadata={}, page_content='a'), 0.5)]", [{"page_content": "a", "score": 0.5}]),
        ("[]", []),
        (" ", []),
    ],
)
def test_a_cell_holds_text_json_or_a_list_as_python_prints_it(tmp_path, cell, passages):
    [subject], notes = read(as_csv(tmp_path, {"ID": "1", "Text": "Hi", "docs": cell}), context="docs")
    assert (subject.context, notes) == (passages, "")


@pytest.mark.parametrize(
    "cell",
    [
        "['a', 'b",
        "['a' 'b' ... 'z']",
        "['a', len('b')]",
        "[\u2018a\u2019]",
        "['a'] # b",
        '{"a": "b", "a": "c"}',
        "[{" * 5000,
    ],
)
def test_a_list_that_cannot_be_read_is_kept_as_text_with_a_note(tmp_path, cell):
    [subject], notes = read(as_csv(tmp_path, {"ID": "1", "Text": "Hi", "docs": cell}), context="docs")
    assert subject.context == [cell]
    assert "is read as one passage of text" in notes


def test_a_langchain_document_is_one_passage_however_it_was_saved():
    fields = {"page_content": "Line one.\nLine two.", "metadata": {"source": "faq.md"}}

    class Document:
        def model_dump(self, **_):
            return fields | {"id": None, "type": "Document"}

    dumped = {"lc": 1, "type": "constructor", "id": ["langchain", "Document"], "kwargs": fields | {"type": "Document"}}
    for given in (Document(), dumped, fields):
        subject = one_subject({"Text": "Hi", "Context": [given]})
        assert subject.context == [fields]
        assert subject.context_passages[0].text == 'Line one.\nLine two.\n{"metadata": {"source": "faq.md"}}'


def test_only_columns_spelled_as_the_fields_are_taken_without_an_option(tmp_path):
    cells = {"Context": "A passage.", "Group": "g", "Meta": '{"tier": 2}'}
    [exact], notes = read(as_csv(tmp_path, {"ID": "1", "Text": "Hi"} | cells))
    assert (exact.context, exact.group, exact.meta) == (["A passage."], "g", {"tier": 2})
    assert all(f"the column {name!r} is read as" in notes for name in cells)

    lower = {name.lower(): cell for name, cell in cells.items()}
    [other], notes = read(as_csv(tmp_path, {"ID": "1", "Text": "Hi"} | lower))
    assert other.brief() == {"ID": "1", "Text": "Hi"}
    assert all(f'columns={{"{name}": ...}}' in notes for name in lower)
    assert read(as_jsonl(tmp_path, {"id": "1", "text": "Hi"} | lower)) == ([exact], "")


def test_a_column_that_is_data_stays_data(tmp_path):
    [subject], _ = read(as_csv(tmp_path, {"ID": "1", "Text": "Hi", "Context": "x"}), data=["Context"])
    assert subject.brief() == {"ID": "1", "Text": "Hi", "Data": {"Context": "x"}}


def test_meta_keeps_numbers_and_booleans_and_leaves_out_what_is_missing():
    row = {"Text": "Hi", "t": 0.5, "paid": False, "gap": float("nan"), "more": {"n": 0, "list": [1]}, "user": 7.0}
    [subject], _ = read(table_of([row]), meta=["t", "paid", "gap", "more"], group="user")
    assert json.dumps(subject.meta) == json.dumps({"n": 0, "list": "[1]", "t": 0.5, "paid": False})
    assert subject.group == "7"


@pytest.mark.parametrize("column", ["Input", "input"])
def test_subjects_may_be_grouped_by_a_column_that_the_judge_sees(tmp_path, column):
    [subject], _ = read(as_csv(tmp_path, {"ID": "1", "Text": "Hi", "Input": "Why?"}), group=column)
    assert (subject.input, subject.group) == ("Why?", "Why?")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"Meta": {"a": "é" * 5000}}, "Meta: is larger than the limit of 8 KiB"),
        ({"Meta": {str(each): 1 for each in range(101)}}, "Meta: has more than the limit of 100 names"),
        ({"Meta": "small"}, "Meta: should be names with their values"),
        ({"Group": "g" * 257}, "Group: is longer than the limit"),
        ({"Context": ["a"] * 10_001}, "more than the limit of 10,000 passages"),
    ],
)
def test_bad_values_are_refused_with_the_field(fields, cause):
    with pytest.raises(InvalidInput, match=cause):
        one_subject({"Text": "Hi"} | fields)


def test_context_is_in_the_hash_and_meta_and_group_are_not():
    def hashed(**fields):
        return one_subject({"ID": "1", "Text": "Hi"} | fields).content_hash

    assert hashed() == hashed(Meta={"a": 1}, Group="g", Context=[]) == digest("1", {"Text": "Hi"}, ())
    contexts = (["a", "b"], ["a\n[1] b"], ["b", "a"], [])
    assert len({hashed(Context=each) for each in contexts}) == len(contexts)


def test_messages_in_input_keep_the_hash_that_they_were_stored_with():
    subject = one_subject({"ID": "1", "Text": "Hi", "Input": [{"role": "user", "content": "Why?"}]})
    assert subject.content_hash == digest("1", {"Input": "user: Why?", "Text": "Hi"}, ())


def test_a_picture_in_a_passage_is_unread_once_however_often_the_subject_is_read():
    subject = one_subject({"ID": "1", "Text": "Hi", "Context": ["a", f"data:image/png;base64,{'iVBORw0K' * 60}"]})
    assert [each.place for each in subject.unread] == ["Context: passage 1"]
    assert one_subject(subject.brief()) == subject


@pytest.mark.parametrize("write", [as_csv, as_jsonl])
def test_a_bad_time_is_left_out_with_a_note(tmp_path, write):
    rows = [{"ID": "1", "Text": "a", "Time": "2026-01-02T00:00:00Z"}, {"ID": "2", "Text": "b", "Time": "soon"}]
    subjects, notes = read(write(tmp_path, *rows))
    assert [each.time and each.time.year for each in subjects] == [2026, None]
    assert "Time is left out of some subjects" in notes
    assert "(1 of 2" in notes


def test_a_note_counts_the_subjects_with_unread_material():
    rows = [{"Text": "a", "Unread": [{"Place": "Files", "Reason": f"cause {n % 5}"}]} for n in range(7)]
    _, notes = read(table_of([{"Text": "whole"}, *rows]))
    assert "Unread material in 7 subjects: cause 0 (first at '2', Files); cause 1" in notes
    assert "cause 3" not in notes
    assert "cannot pass unless AllowUnread" in notes


def groups(*subjects):
    keys = group_keys(one_subject({"ID": str(n), "Text": "Hi"} | each) for n, each in enumerate(subjects))
    return [keys.index(each) for each in keys]


def test_subjects_are_grouped_by_their_group_or_else_by_what_they_were_asked():
    def asked(*texts):
        return [{"role": "system", "content": "Help."}, *({"role": "user", "content": each} for each in texts)]

    assert groups({"Input": "a"}, {"Input": "b"}, {"Input": "A "}, {}, {}) == [0, 1, 0, 3, 4]
    assert groups({"Input": "a", "Group": "x"}, {"Input": "a"}, {"Input": "b", "Group": "x"}) == [0, 1, 0]
    assert groups({"Messages": asked("a")}, {"Messages": asked("b")}, {"Input": asked("a", "c")}) == [0, 1, 0]
    assert groups({"Input": "a"}, {"Input": "a"}) == [0, 1]
    assert groups({"Group": "x"}, {"Group": "x"}) == [0, 0]
