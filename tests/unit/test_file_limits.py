"""Each limit is checked while a file is read. The limits are lowered here; the benchmark uses the real ones."""

import json
import os
import tracemalloc
import zipfile

import pyarrow
import pyarrow.parquet
import pytest
from openpyxl import Workbook
from openpyxl.styles import Font

from rubric_engine import limits, load_rubric
from rubric_engine.cli.commands import basics, import_
from rubric_engine.errors import InvalidInput, LimitExceeded
from rubric_engine.files import log_formats
from rubric_engine.files.subjects.rows import SubjectColumns
from rubric_engine.files.tables import json_rows
from rubric_engine.files.tables.grids import open_grid
from rubric_engine.files.tables.parquet import open_parquet
from rubric_engine.files.tables.reading import open_table
from rubric_engine.service.sheet import Sheet

HUGE = 20_000_000


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setattr(limits, "ROW_BYTES", 100_000)
    monkeypatch.setattr(limits, "ROW_VALUES", 10_000)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 200_000)
    monkeypatch.setattr(limits, "WORKBOOK_TAGS", 10_000)
    monkeypatch.setattr(json_rows, "_CHUNK", 1000)
    monkeypatch.setattr(log_formats, "_START_BYTES", 10_000)


def rows(path):
    with open_table(path, ["ID", "Text"]) as table:
        return [row.fields for row in table.rows]


def assert_refused_early(path, message):
    tracemalloc.start()
    try:
        with pytest.raises(LimitExceeded, match=message):
            rows(path)
        assert tracemalloc.get_traced_memory()[1] < HUGE / 4
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "start", "piece", "message"),
    [
        ("s.jsonl", '{"Text": "', "a", "line 1: larger than the limit"),
        ("s.jsonl", '{"Text": "a"}\n{"Text": "', "a", "line 2: larger than the limit"),
        ("s.json", '[{"Text": "a"},\n{"Text": "', "a", "item 2: larger than the limit"),
        ("s.json", '{\n"Text": "', "a", "larger than the limit"),
        ("s.json", '[{"Data": [', "[],", "item 1: .* values in a row"),
        ("s.csv", "ID,Text\n1,", "a", "line 2: larger than the limit"),
        ("s.csv", 'ID,Text\n1,"', "a" * 99 + "\n", "row 2: larger than the limit.*closing quote"),
        ("s.csv", "ID,Text\n", '"\n",', "row 2: .* values in a row"),
        ("s.csv", "", " ", "line 1: larger than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_an_endless_row_is_refused_before_it_is_read(small, tmp_path, name, start, piece, message):
    (tmp_path / name).write_text(start + piece * (HUGE // len(piece)))
    assert_refused_early(tmp_path / name, message)


@pytest.mark.parametrize("wrap", [lambda items: items, lambda items: {"rows": items}])
@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_list_may_be_longer_than_a_row(small, tmp_path, wrap, indent):
    items = [{"ID": number, "Text": "a, " * 15_000} for number in range(5)]
    (tmp_path / "s.json").write_text(json.dumps(wrap(items), indent=indent))
    assert rows(tmp_path / "s.json") == items


@pytest.mark.parametrize(
    ("end", "message"),
    [("", "after item 500"), (",]", "item 501: not valid JSON"), ("] []", "nothing beside it"), (",{'a'}]", "quotes")],
)
def test_a_long_list_that_is_cut_short_or_broken_is_refused(small, tmp_path, end, message):
    (tmp_path / "s.json").write_text(json.dumps([{"Text": "a"}] * 500)[:-1] + end)
    with pytest.raises(InvalidInput, match=message):
        rows(tmp_path / "s.json")


@pytest.mark.parametrize(
    ("part", "before", "piece", "message"),
    [
        ("xl/worksheets/sheet1.xml", b"</sheetData>", b"a", "larger than the limit"),
        ("xl/worksheets/sheet1.xml", b"</row>", b"<c/>", "XML tags"),
        ("xl/worksheets/sheet1.xml", b"</sheetData>", b"<row/>", "rows or texts"),
        ("xl/styles.xml", b"</styleSheet>", b" ", "larger than the limit"),
    ],
)
def test_a_workbook_is_refused_before_it_is_unpacked(small, tmp_path, part, before, piece, message):
    book = Workbook()
    book.active.append(["ID", "Text"])
    book.save(tmp_path / "plain.xlsx")
    with zipfile.ZipFile(tmp_path / "plain.xlsx") as plain, zipfile.ZipFile(tmp_path / "s.xlsx", "w") as packed:
        for name in plain.namelist():
            filling = piece * (HUGE // len(piece)) if name == part else b""
            packed.writestr(name, plain.read(name).replace(before, filling + before))
    assert_refused_early(tmp_path / "s.xlsx", message)


@pytest.mark.parametrize(("value", "width"), [(None, 2), ("x", 65)])
def test_a_cell_in_the_last_column_does_not_widen_its_row(tmp_path, value, width):
    book = Workbook()
    book.active.append(["ID", "Text"])
    book.active.append([1, "a"])
    book.active["XFD2"] = value
    book.active["XFD2"].font = Font(bold=True)
    book.save(tmp_path / "s.xlsx")
    with open_grid(tmp_path / "s.xlsx", lambda cells: "ID" in cells) as grid:
        [(_, cells)] = grid.rows
    assert (len(cells), cells[-1]) == (width, value or "a")


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["a" * 1_000_000], "from row 1: larger than the limit"),
        (["a"] * 99 + ["a" * 1_000_000], "a row group unpacks to more"),
        (["a", "a" * 150_000], "row 2: larger than the limit"),
        ([[0] * 100_000], "row 1: larger than the limit"),
    ],
    ids=["one row", "a group", "a row in a group", "values"],
)
def test_parquet_is_refused_by_the_sizes_that_it_states(small, tmp_path, texts, message):
    pyarrow.parquet.write_table(pyarrow.table({"Text": texts}), tmp_path / "s.parquet", compression="zstd")
    assert_refused_early(tmp_path / "s.parquet", message)


def test_parquet_that_repeats_one_large_value_is_refused_but_a_small_one_may_repeat(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100_000)
    monkeypatch.setattr(limits, "PARQUET_LARGE_ROW_BYTES", 10_000)

    def rows_read(size):
        pyarrow.parquet.write_table(pyarrow.table({"Text": ["a" * size] * 50}), tmp_path / "s.parquet")
        with open_parquet(tmp_path / "s.parquet") as table:
            return len(list(table.rows))

    assert rows_read(5_000) == 50
    with pytest.raises(LimitExceeded, match="large rows unpack to more than"):
        rows_read(20_000)


def test_many_merge_keys_are_read(tmp_path):
    (tmp_path / "r.yaml").write_text("Name: r\nCriteria:\n- &a {Key: a, Weight: 2}\n- Key: b\n" + "  <<: *a\n" * 20_000)
    assert [(node.key, node.weight) for node in load_rubric(tmp_path / "r.yaml").rubric.criteria] == [
        ("a", 2),
        ("b", 2),
    ]


def test_a_full_disk_leaves_what_was_there(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    basics.run_init(tmp_path)
    for name in ("in.json", "old.yaml", "old.csv"):
        (tmp_path / name).write_text('[{"requirement": "A"}]')
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"old\.yaml"):
        import_.run_import(tmp_path / "in.json", tmp_path / "old.yaml", "autorubric")
    with pytest.raises(OSError, match=r"old\.csv"):
        blank = Sheet(tmp_path / "old.csv", [], None, 0, force=True)
        blank.write_file(load_rubric(tmp_path / "rubric.yaml"), tmp_path / "subjects.jsonl", SubjectColumns())
    with pytest.raises(OSError, match="No space"):
        basics.run_init(tmp_path / "new")
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before
