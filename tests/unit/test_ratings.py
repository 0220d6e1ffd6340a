import csv
import io
import json

import pytest

from rubric_engine.errors import InvalidInput
from rubric_engine.files.ratings.table import read_ratings
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.rubrics.version import RubricVersion

LEAVES = [
    {"Key": "accuracy", "Scale": "Likert5"},
    {"Key": "asks-password", "NotApplicablePolicy": "NotAllowed"},
    {"Key": "share", "Scale": "Percentage"},
]
VERSION = RubricVersion(rubric=Rubric(name="r", criteria=LEAVES))
HEADER = "SubjectID,Rater,accuracy,asks-password,share\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="r.csv", **options):
        (tmp_path / name).write_text(content, encoding="utf-8")
        ratings = read_ratings(tmp_path / name, VERSION, **options)
        return [(r.subject_id, r.rater, {c.key: c.answers[0] for c in r.candidates}) for r in ratings]

    return read


def test_cells_are_labels_numbers_not_applicable_or_empty(read):
    table = "Round 1\nsubject id;RATER;Accuracy;Asks password;share\n007;a;4.0; met ;72,5\n007;b;n/a;;0%\n"
    assert read(table) == [
        ("007", "a", {"accuracy": "4", "asks-password": "Met", "share": 72.5}),
        ("007", "b", {"accuracy": "N/A", "share": 0}),
    ]


def test_json_lines_may_leave_answers_out(read):
    lines = '{"SubjectID": 1, "Rater": "a", "share": 0, "accuracy": null}\n{"subject_id": 2, "rater": 7, "accuracy": 5}'
    assert read(lines, "r.jsonl") == [("1", "a", {"share": 0}), ("2", "7", {"accuracy": "5"})]


def test_options_name_the_id_and_rater_columns(read):
    assert read("item,who,share\n1,a,5\n", id_column="item", rater_column="who") == [("1", "a", {"share": 5})]


def test_what_is_left_out_is_said(read):
    said = []
    assert len(read(HEADER.replace("\n", ",Mood\n") + "1,a,1,Met,5,fine\n2,a,,,,\n", warn=said.append)) == 1
    read("SubjectID,Rater,accuracy,share\n1,a,1,5\n", warn=said.append)
    assert [each.partition(": ")[2] for each in said] == [
        "columns not used: 'Mood'.",
        "skipped 1 of 2 rows, which have no rating.",
        "unanswered in every row, for lack of a column: 'asks-password'.",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "1,a,6,Met,5\n", r"r\.csv, row 2, column 'accuracy': '6': the level is not one of: 1, 2, 3, 4, 5"),
        (HEADER + "1,a,NA,Met,5\n", "'NA': .* Write N/A"),
        (HEADER + "1,a,1,N/A,5\n", "column 'asks-password': 'N/A': N/A is not allowed"),
        (HEADER + '1,a,1,Met,"1,000"\n', "'1,000': the value is not a number"),
        (HEADER + "1,a,1,,\n1,a,2,,\n", "row 3: 'a' has already rated '1' at row 2"),
        (HEADER + "1,a,1,,\n1,A,1,,\n", "row 3: 'A' has already rated '1' at row 2. If 'a' is someone else"),
        (HEADER + "1,,1,,\n", "row 2: Rater: should not be blank"),
        (HEADER + "1,a,,,\n", "there are no ratings"),
        (HEADER.replace("accuracy", "acuracy") + "1,a,1,Met,5\n", "key 'accuracy', and the column 'acuracy' is not"),
        (HEADER.replace("accuracy", "Q1") + "1,a,1,Met,5\n", "key 'accuracy', and the column 'Q1' is not"),
        (HEADER.replace("accuracy", "") + "1,a,1,Met,5\n", r"key 'accuracy', and the column '\(unnamed column 3\)'"),
        ("SubjectID,Ratr,accuracy\n1,a,1\n", "no column 'Rater'. Did you mean 'Ratr'.* columns=..rater"),
        ("SubjectID,Annotator ID,accuracy\n1,a,1\n", "no column 'Rater'. Did you mean 'Annotator ID'"),
        ("SubjectID,accuracy\n1,1\n1,2\n", "'r' has already rated '1' at row 2. If a column names the raters"),
    ],
)
def test_a_doubtful_table_is_refused(read, content, message):
    with pytest.raises(InvalidInput, match=message):
        read(content)


def test_a_misspelt_json_field_is_refused_on_any_line(read):
    lines = '{"SubjectID": 1, "Rater": "a", "share": 1}\n{"SubjectID": 2, "Rater": "a", "shaer": 1}'
    with pytest.raises(InvalidInput, match=r"line 2: .*key 'share', and the column 'shaer'"):
        read(lines, "r.jsonl")


@pytest.mark.parametrize(
    ("level", "cells"),
    [
        ("Met", ["1", "1.0", "true", "TRUE", "Yes", "y", "pass", 1, True, ["Met"], {"choices": ["yes"]}]),
        ("Not met", ["0", "0.0", "false", "No", "FAIL", "not_met", "unmet", 0, False, '{"choices": ["Not met"]}']),
    ],
)
def test_binary_takes_the_usual_words_for_yes_and_no(read, level, cells):
    rows = [{"SubjectID": number, "Rater": "a", "asks-password": cell} for number, cell in enumerate(cells)]
    assert [answers for _, _, answers in read(json.dumps(rows), "r.json")] == [{"asks-password": level}] * len(cells)


@pytest.mark.parametrize("cell", ["2", "-1", "0.5", "maybe", '["Met", "Not met"]'])
def test_binary_takes_nothing_else(read, cell):
    with pytest.raises(InvalidInput, match="the level is not one of: Not met, Met"):
        read(json.dumps([{"SubjectID": 1, "Rater": "a", "asks-password": cell}]), "r.json")


def test_pass_is_ambiguous_on_a_penalty(tmp_path):
    version = RubricVersion(rubric=Rubric(name="r", criteria=[{"Key": "rude", "Weight": -1}]))
    (tmp_path / "r.csv").write_text("SubjectID,Rater,rude\n1,a,yes\n2,a,pass\n")
    with pytest.raises(InvalidInput, match=r"row 3.*on a penalty this could mean either level"):
        read_ratings(tmp_path / "r.csv", version)


def test_label_studio_exports_are_read(read):
    rated = {"accuracy": [{"rating": 4}], "share": [{"number": 72.5}]}
    row = {"id": 556, "SubjectID": "s", "annotator": 1, "annotation_id": 7, "lead_time": 6.7}
    table = io.StringIO()
    csv.writer(table).writerows([[*row, *rated], [*row.values(), *map(json.dumps, rated.values())]])
    expected = [("s", "1", {"accuracy": "4", "share": 72.5})]
    assert read(table.getvalue(), rater_column="annotator") == expected
    assert read(json.dumps([row | rated]), "r.json", rater_column="annotator") == expected


@pytest.mark.parametrize(
    ("name", "content", "note"),
    [
        ("r.csv", HEADER + "1,Ann Lee,1,,\n2,ann-lee,1,,\n", "'Ann Lee' and 'ann-lee' count as two raters"),
        ("r.csv", "id,Rater,annotation_id,share\n1,a,7,5\n", "Label Studio numbers its tasks there"),
        ("r.jsonl", '{"SubjectID": 1, "Rater": "a", "share": 1}', "lack of a column: 'accuracy', 'asks-password'"),
    ],
)
def test_a_likely_mistake_is_noted(read, name, content, note):
    said = []
    read(content, name, warn=said.append)
    assert note in " ".join(said)


def test_a_name_stands_in_for_a_missing_column_of_raters(read):
    said = []
    table = "SubjectID,accuracy,asks-password,share,Date\n1,2,,,today\n"
    assert read(table, "expert one.csv", warn=said.append) == [("1", "expert one", {"accuracy": "2"})]
    assert "so it is 'expert one', after the file" in said[-1]
    assert read(table, rater="b")[0][1] == "b"
    assert read(HEADER + "1,a,2,,\n", rater="b")[0][1] == "a"
    with pytest.raises(InvalidInput, match="no column 'who'"):
        read(table, rater="b", rater_column="who")
    with pytest.raises(InvalidInput, match="line 1: there is no column 'Rater', though other rows have it"):
        read('{"SubjectID": 1, "share": 1}\n{"SubjectID": 2, "Rater": "a", "share": 1}', "r.jsonl")


def test_comments_are_read_unless_the_column_is_a_key(tmp_path):
    (tmp_path / "r.csv").write_text(
        "SubjectID,Rater,accuracy,Accuracy \uff08Comment\uff09,comment\n1,a,2,'=Wrong date,4\n"
    )
    [rating] = read_ratings(tmp_path / "r.csv", VERSION)
    assert (rating.comment, rating.candidates[0].rationale) == ("4", "=Wrong date")
    version = RubricVersion(rubric=Rubric(name="r", criteria=[LEAVES[0], {"Key": "Comment", "Scale": "Likert5"}]))
    [rating] = read_ratings(tmp_path / "r.csv", version)
    assert (rating.comment, rating.candidates[1].level) == (None, "4")


ARGILLA = [
    {"id": "pending", "_server_id": "x", "text": "Hi"},
    {
        "id": "s",
        "_server_id": "y",
        "text": "Hi",
        "accuracy.responses": [4, 5, 1],
        "accuracy.responses.users": ["ann", "bo", "cy"],
        "accuracy.responses.status": ["submitted", "submitted", "discarded"],
        "accuracy.suggestion": 2,
        "asks-password.responses": ["Not met", "Met"],
        "asks-password.responses.users": ["bo", "ann"],
    },
]


@pytest.mark.parametrize("saved_as", ["jsonl", "csv", "numpy.csv", "parquet"])
def test_a_record_with_several_raters_gives_a_rating_for_each(tmp_path, saved_as):
    import numpy
    import pandas

    path, frame, said = tmp_path / f"r.{saved_as}", pandas.DataFrame(ARGILLA), []
    if saved_as == "jsonl":
        path.write_text("\n".join(map(json.dumps, ARGILLA)))
    elif saved_as == "parquet":
        frame.to_parquet(path)
    else:
        as_saved = numpy.array if saved_as == "numpy.csv" else list
        frame.map(lambda cell: as_saved(cell) if isinstance(cell, list) else cell).to_csv(path)
    ratings = read_ratings(path, VERSION, warn=said.append)
    assert [(r.subject_id, r.rater, [c.answers[0] for c in r.candidates]) for r in ratings] == [
        ("s", "ann", ["4", "Met"]),
        ("s", "bo", ["5", "Not met"]),
    ]
    assert "status is discarded (1)" in " ".join(said)


def test_several_raters_may_be_nested_or_listed_once(read):
    expected = [("s", "ann", {"accuracy": "4"}), ("s", "bo", {"accuracy": "5"})]
    responses = {"accuracy": [{"value": 4, "user_id": "ann"}, {"value": 5, "user_id": "bo"}]}
    nested = {"id": "uuid", "fields": {"text": "Hi"}, "metadata": {"item": "s"}, "responses": responses}
    assert read(json.dumps([nested]), "r.json", id_column="item") == expected
    listed = {"SubjectID": "s", "accuracy.responses": [4, 5], "users": ["ann", "bo"]}
    assert read(json.dumps(listed), "r.jsonl") == expected
    with pytest.raises(InvalidInput, match="has 2 answers, and needs as many raters in 'users'"):
        read(json.dumps(listed | {"users": ["ann"]}), "r.jsonl")
