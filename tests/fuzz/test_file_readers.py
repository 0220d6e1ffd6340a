"""A table reads back as it was written, and a damaged file gets a message and never a crash."""

import csv
import io
import json
from contextlib import suppress
from unittest.mock import patch

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from rubric_engine import Rubric
from rubric_engine.errors import InvalidInput
from rubric_engine.files.documents import load_rubric, to_yaml
from rubric_engine.files.importers import autorubric, matrix, promptfoo
from rubric_engine.files.importers.benchmarks import (
    convert_biggen,
    convert_healthbench,
    convert_paperbench,
    convert_prometheus,
)
from rubric_engine.files.importers.conversion import Conversion
from rubric_engine.files.ratings.table import read_ratings
from rubric_engine.files.subjects.checked import checked_subjects
from rubric_engine.files.subjects.rows import SubjectColumns
from rubric_engine.files.tables import json_rows
from rubric_engine.files.tables.reading import open_table
from rubric_engine.rubrics.version import RubricVersion

PIECES = [*'ab,;|\t"\n {}[]\\é😀#:-', "id", "text", "Text", "\u2028", "\x85"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
SCALARS = st.none() | st.booleans() | st.integers(-2, 5) | st.floats() | TEXTS


def values(names, scalars=SCALARS):
    def nested(inner):
        return st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(names), inner, max_size=4)

    return st.recursive(scalars, nested, max_leaves=10)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


def read(path):
    with checked_subjects(path, SubjectColumns()) as subjects:
        return list(subjects)


def delimited(rows, delimiter=","):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows(rows)
    return file.getvalue()


@given(st.lists(TEXTS, min_size=1, max_size=5), st.sampled_from(",;\t|"), st.sampled_from(["ID", "Input", None]))
def test_texts_survive_every_format(folder, texts, delimiter, other):
    rows = [({other: str(number)} if other else {}) | {"Text": text} for number, text in enumerate(texts, 1)]
    contents = {
        "s.csv": delimited([rows[0], *(row.values() for row in rows)], delimiter if other else ","),
        "s.jsonl": "\n".join(json.dumps(row, ensure_ascii=False) for row in rows),
        "s.json": json.dumps(rows, indent=1),
    }
    for name, content in contents.items():
        (folder / name).write_bytes(content.encode())
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), folder / "s.parquet", row_group_size=2)
    for name in (*contents, "s.parquet"):
        assert [(int(each.id), each.text) for each in read(folder / name)] == list(enumerate(texts, 1)), name


@given(
    st.lists(st.fixed_dictionaries({"a": values("ab", st.none() | st.booleans() | st.integers() | TEXTS)}), max_size=4),
    st.integers(1, 40),
    st.sampled_from([None, 1]),
)
def test_a_json_list_is_the_same_wherever_a_chunk_ends(folder, items, chunk, indent):
    (folder / "list.json").write_text(json.dumps(items, indent=indent))
    with patch.object(json_rows, "_CHUNK", chunk), open_table(folder / "list.json", ()) as table:
        assert [row.fields for row in table.rows] == items


@given(values(["ID", "Text", "Input", "Reference", "Data", "Tags", "role", "content", "tool_calls", "type", "0"]))
def test_any_json_gives_subjects_or_a_message(folder, value):
    for document in (value, [{"Text": value}], [{"Text": "t", "Input": value}]):
        (folder / "any.json").write_text(json.dumps(document))
        with suppress(InvalidInput):
            assert all(each.id and each.parts["Text"] != "nan" for each in read(folder / "any.json"))


@given(values(["rating", "number", "choices"], SCALARS | st.sampled_from(["Met", "no", "N/A"])), st.booleans())
def test_any_rating_is_on_its_scale_or_refused(folder, cell, as_text):
    version = RubricVersion(rubric=Rubric(name="r", criteria=[{"Key": "a"}]))
    row = {"SubjectID": 1, "Rater": "r", "a": json.dumps(cell) if as_text else cell}
    (folder / "r.json").write_text(json.dumps([row]))
    with suppress(InvalidInput):
        [rating] = read_ratings(folder / "r.json", version)
        assert rating.candidates[0].answers[0] in ("Met", "Not met", "N/A")


@pytest.fixture(scope="module")
def whole_files(folder):
    book = Workbook()
    book.active.append(["ID", "Text"])
    book.active.append([1, "a"])
    book.save(folder / "whole.xlsx")
    pyarrow.parquet.write_table(pyarrow.table({"ID": [1], "Text": ["a"]}), folder / "whole.parquet")
    binary = {suffix: (folder / f"whole.{suffix}").read_bytes() for suffix in ("xlsx", "parquet")}
    return binary | {"csv": b'ID,Text\n1,"a"\n2,b\n', "jsonl": b'{"ID": 1, "Text": "a"}\n{"ID": 2, "Text": "b"}'}


@given(st.sampled_from(["xlsx", "parquet", "csv", "jsonl"]), st.integers(0, 10_000), st.binary(max_size=3))
def test_a_damaged_file_gives_subjects_or_a_message(folder, whole_files, suffix, place, damage):
    content = whole_files[suffix]
    at = place % len(content)
    (folder / f"damaged.{suffix}").write_bytes(content[:at] + damage + content[at + max(1, len(damage)) :])
    with suppress(InvalidInput):
        assert read(folder / f"damaged.{suffix}")


SCORES = {"criteria": "Kind?"} | {f"score{n}_description": "d" for n in range(1, 6)}
PROMPTFOO = {
    "prompts": ["{{a}}"],
    "templates": [{"type": "llm-rubric", "value": "Is {{a}}", "metric": "m", "threshold": 0.5}],
    "defaultTest": {"assert": [{"$ref": "#/templates/0"}], "threshold": 0.5},
    "tests": [{"vars": {"a": "b"}, "assert": [{"type": "assert-set", "assert": [{"$ref": "#/templates/0"}]}]}],
}
OPTIONS = [{"label": "a", "value": 0}, {"label": "b", "value": 1}]
IMPORTS = [
    (autorubric.convert, {"name": "r", "sections": [{"criteria": [{"requirement": "A", "options": OPTIONS}]}]}),
    (
        convert_paperbench,
        {"id": "a", "requirements": "A", "sub_tasks": [{"id": "b", "requirements": "B", "weight": 1}]},
    ),
    (convert_prometheus, [SCORES]),
    (promptfoo.convert, PROMPTFOO),
    (promptfoo.convert_tests, PROMPTFOO),
    (convert_biggen, {"t": {"input": "q", "system_prompt": "s", "response": "a", "score_rubric": SCORES}}),
    (convert_healthbench, [{"prompt_id": "p", "prompt": "q", "rubrics": [{"criterion": "A", "points": 1}]}]),
]


def with_one_change(data, node):
    if not isinstance(node, dict | list) or data.draw(st.integers(0, 4)) == 4:
        return data.draw(values(["$ref", "type", "assert", "criteria", "id"], SCALARS | st.just("#/tests")))
    changed = node.copy()
    key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
    changed[key] = with_one_change(data, node[key])
    return changed


def assert_loads_back(folder, rubric):
    (folder / "out.yaml").write_text(to_yaml(rubric.brief()), encoding="utf-8")
    assert load_rubric(folder / "out.yaml").rubric.brief() == rubric.brief()


@given(st.sampled_from(IMPORTS), st.data())
def test_an_import_gives_a_rubric_that_loads_or_a_message(folder, case, data):
    convert, document = case
    (folder / "in.json").write_text(json.dumps(with_one_change(data, document)))
    conversion = Conversion(folder / "in.json")
    gives_subjects = convert in (promptfoo.convert_tests, convert_biggen, convert_healthbench)
    try:
        rubrics = [each.rubric for each in convert(conversion, None)] if gives_subjects else [convert(conversion)]
    except InvalidInput:
        return
    for rubric in rubrics:
        assert_loads_back(folder, rubric)


CELLS = st.sampled_from(["", "Good", "Poor (0)", "Fair (2)", "Weight", "Points", "Total", "Rating Name", "3", "0", "x"])


@given(st.lists(CELLS, min_size=2, max_size=4), st.lists(st.lists(CELLS, min_size=3, max_size=5), max_size=3))
def test_a_matrix_gives_a_rubric_that_loads_or_a_message(folder, header, rows):
    (folder / "m.csv").write_bytes(delimited([["Criteria", *header], *rows]).encode())
    try:
        rubric = matrix.convert(Conversion(folder / "m.csv"))
    except InvalidInput:
        return
    assert_loads_back(folder, rubric)
