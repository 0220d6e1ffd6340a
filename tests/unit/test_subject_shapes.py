"""Subjects as other tools write them."""

import json
import math

import pandas
import pytest
from openpyxl import Workbook

from rubric_engine import Subject
from rubric_engine.errors import InvalidInput, InvalidSubject
from rubric_engine.files.subjects.checked import checked_subjects
from rubric_engine.files.subjects.folders import folder_table
from rubric_engine.files.subjects.given import one_subject
from rubric_engine.files.subjects.rows import SubjectColumns
from rubric_engine.parsing import parse
from tests.support.swatches import picture

PNG = picture("red")
FRAME = pandas.DataFrame({"Text": ["a", None, "c"], "Reference": [math.nan, "r", None]}, index=[7, 8, 10])


def read(path, **columns):
    with checked_subjects(path, SubjectColumns(**columns)) as subjects:
        return {each.id: each.parts for each in subjects}, " ".join(subjects.notes)


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("name", "write", "ids"),
    [
        ("s.csv", lambda path: FRAME.to_csv(path), ["7", "8", "10"]),
        ("s.csv", lambda path: FRAME.to_csv(path, index=False), ["1", "2", "3"]),
        ("s.csv", lambda path: FRAME.to_csv(path, index_label="Unnamed: 0"), ["7", "8", "10"]),
        ("s.xlsx", lambda path: FRAME.to_excel(path), ["7", "8", "10"]),
        ("s.xlsx", lambda path: FRAME.to_excel(path, index=False, startcol=1, startrow=2), ["1", "2", "3"]),
        ("s.json", lambda path: FRAME.to_json(path), ["7", "8", "10"]),
        ("s.json", lambda path: FRAME.to_json(path, orient="index", indent=2), ["7", "8", "10"]),
        ("s.json", lambda path: FRAME.to_json(path, orient="records"), ["1", "2", "3"]),
        ("s.json", lambda path: path.write_text(json.dumps(FRAME.to_dict("records"))), ["1", "2", "3"]),
        ("s.jsonl", lambda path: FRAME.to_json(path, orient="records", lines=True), ["1", "2", "3"]),
        ("s.parquet", lambda path: FRAME.to_parquet(path, row_group_size=2), ["7", "8", "10"]),
        ("s.parquet", lambda path: FRAME.to_parquet(path, index=False), ["1", "2", "3"]),
    ],
)
def test_a_frame_reads_the_same_however_pandas_saves_it(tmp_path, name, write, ids):
    write(tmp_path / name)
    found, notes = read(tmp_path / name)
    assert found == dict(zip(ids, [{"Text": "a"}, {"Reference": "r", "Text": ""}, {"Text": "c"}], strict=True))
    assert "Text is empty" in notes
    assert "(1 of 3" in notes
    assert ("row numbers" if ids[0] == "1" else "the table's index") in notes


def test_a_missing_value_is_never_the_text_nan():
    assert Subject(id="a", text=math.nan, input=math.nan, reference=math.nan, data=math.nan).parts == {"Text": ""}
    with pytest.raises(InvalidInput, match="ID: is a missing value"):
        parse(Subject, {"ID": math.nan, "Text": "t"}, "here")


@pytest.mark.parametrize("option", ["", "Unnamed: 0", "(unnamed column 1)"])
def test_an_index_serves_as_the_id_beside_an_id_column_only_if_named(save, option):
    path = save("s.csv", ",ID,Text\n0,x,a\n")
    assert list(read(path)[0]) == ["x"]
    assert list(read(path, id=option)[0]) == ["0"]


def test_one_column_keeps_its_empty_texts_and_its_numbering(save):
    found, _ = read(save("s.csv", 'Text\na\n""\nText\n\n'))
    assert found == {"1": {"Text": "a"}, "2": {"Text": ""}, "3": {"Text": "Text"}}


def test_a_table_inside_a_cell_is_not_taken_for_the_header(save):
    found, _ = read(save("s.csv", 'Input,Text\nq,"See:\n| id | text |\n| 1 | 2 |"\n'))
    assert found == {"1": {"Input": "q", "Text": "See:\n| id | text |\n| 1 | 2 |"}}


@pytest.mark.parametrize(
    ("fields", "parts"),
    [
        ({"Reference": ["Paris", 'The "city"']}, {"Reference": '[1] Paris\n[2] The "city"'}),
        ({"Input": ["Hi", "Refund?"]}, {"Input": "[1] Hi\n[2] Refund?"}),
        ({"Input": {"question": "é?"}}, {"Input": '{"question": "é?"}'}),
        ({"Reference": False}, {"Reference": "false"}),
        ({"Reference": 4}, {"Reference": "4"}),
        ({"Text": {"answer": 4}}, {"Text": '{"answer": 4}'}),
        ({"Text": [{"role": "assistant", "content": "Hi"}]}, {"Text": "<message 0 assistant>\nHi"}),
    ],
)
def test_lists_and_objects_are_shown_to_the_judge(save, tmp_path, fields, parts):
    row = {"ID": "a", "Text": "t"} | fields
    pandas.DataFrame([row]).to_parquet(tmp_path / "s.parquet")
    expected = {"a": {"Text": "t"} | parts}
    assert read(save("s.jsonl", row))[0] == read(tmp_path / "s.parquet")[0] == expected


def test_a_lone_transcript_is_one_subject(save):
    found, _ = read(
        save("s.jsonl", {"Text": [{"role": "user", "content": "q"}, {"role": "assistant", "content": "a"}]})
    )
    assert found == {"1": {"Text": "<message 0 user>\nq\n<message 1 assistant>\na"}}


@pytest.mark.parametrize(
    ("name", "content", "note"),
    [
        ("s.csv", "ID,Text\n1,nan\n", "Text is just 'nan'"),
        ("s.csv", "ID,Text,Reference\n1,a,#N/A\n", "Reference is just '#N/A'"),
        ("s.csv", "ID,Text,Data\n1,a,{'n': 1}\n", "Data is not valid JSON"),
        ("s.csv", f"ID,Text\n1,{'a' * 32_767}\n", "may have been cut short"),
        ("s.csv", "question,answer\nWhich type?,text\nWhy?,because\n", "the header is row 2"),
        ("s.jsonl", '{"ID": 1, "Text": ["a", "b"]}', "judged as JSON"),
        ("s.csv", "ID,Text\n1,[{'role': 'user'}]\n", 'use columns={"messages"'),
    ],
    ids=lambda value: value[:30],
)
def test_what_may_be_damage_is_noted(save, name, content, note):
    assert note in read(save(name, content))[1]


def test_cells_merged_down_a_column_are_noted(tmp_path):
    book = Workbook()
    for row in (["ID", "Input", "Text"], [1, "q", "a"], [2, None, "b"]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(tmp_path / "s.xlsx")
    assert "merged down a column (1, such as B2:B3)" in read(tmp_path / "s.xlsx")[1]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.png", PNG, "this is not a table"),
        ("s.csv", PNG, "this is not a table"),
        ("s.jsonl.gz", b"\x1f\x8b", "is not compressed"),
        ("s.parquet", "ID,Text", "not a readable Parquet file"),
        ("s.csv", "Output\na\n", "no column 'Text'. Known: Output. "),
        ("s.jsonl", '{"Text": "a"}\n{"ID": 1, "Text": "b"}', "line 2: it has an ID, and the first row has none"),
        ("s.json", '{"Text": ["a", "b"]}', "one row, or a table by column"),
        ("s.json", '{"t1": {"response": "a", "score_rubric": {}}}', "rubric import FILE --format biggen"),
        ("s.jsonl", '{"Text": "a", "remarks": "b"}', "remarks: unknown field$"),
        ("s.jsonl", '{"ID": 1, "Text": "a", "messages": []}', "Messages: the list of messages is empty$"),
        ("s.jsonl", '{"ID": 1, "Text": "a", "Refrence": "b"}', r"Did you mean Reference\?"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_names_the_true_cause(save, name, content, message):
    with pytest.raises(InvalidInput, match=message):
        read(save(name, content))


def test_a_run_folder_is_refused_at_any_depth(request):
    run = request.config.rootpath / "tests" / "fixtures" / "format-1" / "run"
    for folder in (run, run.parent):
        with pytest.raises(InvalidSubject, match=r"this is a run folder.*subjects\.jsonl"):
            read(folder)
    assert read(run / "subjects.jsonl")[0]


def test_a_folder_says_what_it_leaves_out_and_takes_an_image_as_a_subject(save, tmp_path):
    save("all.csv", "ID,Text")
    (tmp_path / "gone.txt").symlink_to(tmp_path / "nowhere")
    found, notes = read(tmp_path)
    assert list(found) == ["all.csv"]
    assert "(1, first 'gone.txt')" in notes
    assert "even a table such as 'all.csv'" in notes
    save("a.png", PNG)
    assert read(tmp_path)[0]["a.png"] == {"Text": "<image 0>"}


def test_a_log_in_a_folder_or_loaded_by_a_program_is_sent_to_import(tmp_path):
    message = {"role": "assistant", "content": "Done."}
    record = {"type": "assistant", "parentUuid": None, "isSidechain": False, "message": message}
    (tmp_path / "session.jsonl").write_text(json.dumps(record))
    with pytest.raises(InvalidInput, match=f"Claude Code log.*rubric import {tmp_path} --format claude-code"):
        folder_table(tmp_path)
    for given in (record, [record]):
        with pytest.raises(InvalidInput, match="rubric import FILE --format claude-code"):
            one_subject(given)
