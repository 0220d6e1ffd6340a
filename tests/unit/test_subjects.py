import os

import pytest

from rubric_engine.errors import InvalidInput, InvalidRubric, LimitExceeded
from rubric_engine.files.subjects.checked import checked_subjects
from rubric_engine.files.subjects.rows import SubjectColumns


@pytest.fixture
def read(tmp_path):
    def read(name, content, check=None, limit=None, **columns):
        (tmp_path / name).write_text(content, encoding="utf-8")
        with checked_subjects(tmp_path / name, SubjectColumns(**columns), check, limit) as subjects:
            found = [each.brief() for each in subjects]
            assert len(subjects) == len(found)
            assert [each.brief() for each in subjects] == found
            return found, subjects

    return read


def test_headers_match_whatever_their_case_and_other_columns_are_not_shown(read):
    found, subjects = read("s.csv", " id ,TEXT,input,Gold score,tags\n 007 , a ,,5,x; y\nNA,b,q,1,\"['z']\"\n")
    assert found == [
        {"ID": "007", "Text": " a ", "Tags": ["x", "y"]},
        {"ID": "NA", "Text": "b", "Input": "q", "Tags": ["z"]},
    ]
    assert "columns not used: 'Gold score'." in subjects.notes[0]


def test_options_map_columns_and_a_mapped_column_serves_no_other_field(read):
    found, subjects = read("s.csv", "n,Input,Text,lang\n1,a,b,fr\n", id="n", text="input", data=("Lang",))
    assert found == [{"ID": "1", "Text": "a", "Data": {"lang": "fr"}}]
    assert "columns not used: 'Text'." in subjects.notes[0]


def test_json_refuses_an_unknown_field_unless_columns_are_mapped(read):
    line = '{"id": 1, "output": "a", "model": "m", "topic": "t", "reference": NaN}'
    with pytest.raises(InvalidInput, match=r"line 1: output: unknown field.*columns=..text"):
        read("s.jsonl", line)
    found, subjects = read("s.jsonl", line, text="output", tags="topic")
    assert found == [{"ID": "1", "Text": "a", "Tags": ["t"]}]
    assert "columns not used: 'model'." in subjects.notes[0]


def test_messages_data_and_an_inline_rubric_survive_the_spool(read):
    line = (
        '{"ID": "a", "Text": "t", "Input": [{"role": "user", "content": "q"}], "Data": {"n": 1},'
        ' "Rubric": {"Name": "r", "Criteria": [{"Key": "k", "Rule": {"Contains": "t", "Else": "N/A"}}]}}'
    )
    [found], _ = read("s.jsonl", line)
    assert (found["Input"], found["Data"]) == ([{"role": "user", "content": "q"}], {"n": 1})
    assert found["Rubric"]["Criteria"] == [{"Key": "k", "Rule": {"Contains": "t", "Else": "N/A"}}]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.csv", "ID,Text\n1,a\n2,b\n1,c\n", "row 4: the ID '1' is already used at row 2"),
        ("s.csv", "ID,Text\n1,a\n,b\n", "row 3: ID is required"),
        ("s.csv", "ID,Text\n", "there are no subjects"),
        ("s.csv", "ID,Output\n1,a\n", "no column 'Text'. Known: ID, Output. .* columns=..text"),
        ("s.csv", "ID,text,TEXT\n1,a,b\n", "both 'text' and 'TEXT' could be"),
        ("s.jsonl", '{"ID": 1, "Text": "a"}\n{"ID": 2, "Tags": []}', "line 2: Text is required"),
        ("s.jsonl", '{"ID": 1, "Text": "a"}\n{"Tags": []}', "line 2: ID is required"),
    ],
)
def test_the_whole_file_is_checked_even_past_the_limit(read, name, content, message):
    with pytest.raises(InvalidInput, match=message):
        read(name, content, limit=1)


def test_the_limit_keeps_the_first_subjects(read):
    found, _ = read("s.csv", "ID,Text\nz,a\ny,b\nx,c\n", limit=2)
    assert [each["ID"] for each in found] == ["z", "y"]


def test_a_failed_check_keeps_its_type_and_gains_the_place(read):
    def check(subject):
        if subject.id == "2":
            raise InvalidRubric("no rubric")

    with pytest.raises(InvalidRubric, match=r"s\.csv, row 3: no rubric"):
        read("s.csv", "ID,Text\n1,a\n2,b\n", check)


def test_an_oversized_subject_names_the_limit(read):
    with pytest.raises(LimitExceeded, match=r"row 2: .* limit of 50 MiB"):
        read("s.csv", f"ID,Text\n1,{'x' * (50 * 2**20 + 1)}\n")


def test_lost_text_and_short_rows_are_noted(read):
    _, subjects = read("s.csv", "ID,Text,Input\n1,,q\n2,#NAME?,q\n3,one\ntwo,q\n")
    assert [note.rpartition(" (")[2] for note in subjects.notes] == [
        "2 of 4, first at row 2).",
        "2 of 4, first at row 4).",
    ]


def test_a_folder_gives_a_subject_per_visible_file(tmp_path):
    (tmp_path / "sub").mkdir()
    for name, content in {"b.txt": b"\xef\xbb\xbfone\r\n", "sub/a.md": b"two", ".DS_Store": b"\xff"}.items():
        (tmp_path / name).write_bytes(content)
    with checked_subjects(tmp_path, SubjectColumns()) as subjects:
        assert [(each.id, each.text) for each in subjects] == [("b.txt", "one\n"), ("sub/a.md", "two")]


def test_a_pipe_can_be_iterated_twice(tmp_path):
    source, sink = os.pipe()
    with os.fdopen(sink, "w") as file:
        file.write('{"ID": "a", "Text": "t"}\n')
    with os.fdopen(source), checked_subjects(tmp_path / f"/dev/fd/{source}", SubjectColumns()) as subjects:
        assert [each.id for each in [*subjects, *subjects]] == ["a", "a"]
