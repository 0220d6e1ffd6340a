import io
import zipfile
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from rubric_engine.errors import InvalidInput
from rubric_engine.files.documents import read_document
from rubric_engine.files.tables.reading import open_table
from rubric_engine.files.tables.rows import require_column
from rubric_engine.texts import as_text, from_text

ROWS = [{"ID": "007", "Text": 'a, "b"; c\nd'}, {"ID": "NA", "Text": "é"}]


def read(path, sheet=None):
    with open_table(path, ["ID", "Text"], sheet) as table:
        return list(table.rows)


def saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


def workbook(tmp_path, **sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append([cell[0] if isinstance(cell, tuple) else cell for cell in row])
            for column, cell in enumerate(row, 1):
                if isinstance(cell, tuple):
                    sheet.cell(sheet.max_row, column).number_format = cell[1]
    book.save(tmp_path / "t.xlsx")
    return tmp_path / "t.xlsx"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", 'ID,Text\n007,"a, ""b""; c\nd"\nNA,é'),
        ("t.csv", '\ufeffID,Text\r\n007,"a, ""b""; c\r\nd"\r\n,\r\n\r\nNA,é\r\n'),
        ("t.csv", 'sep=;\nReplies, May, final\n\nID;Text;;\n007;"a, ""b""; c\nd";;\nNA;é;;\n'),
        ("t.csv", 'ID, Text\n007, "a, ""b""; c\nd"\nID, Text\nNA, é\n'),
        ("t.tsv", 'ID\tText\n007\t"a, ""b""; c\nd"\nNA\té\n'),
        ("t.jsonl", '\ufeff\n{"ID": "007", "Text": "a, \\"b\\"; c\\nd"}\r\n\r\n{"ID": "NA", "Text": "é"}'),
        ("t.json", '{"ID": "007", "Text": "a, \\"b\\"; c\\nd"}\n{"ID": "NA", "Text": "é"}'),
        ("t.json", '{\n"rows": [{"ID": "007", "Text": "a, \\"b\\"; c\\nd"},\n{"ID": "NA", "Text": "é"}]}'),
        ("stdin", '[{"ID": "007", "Text": "a, \\"b\\"; c\\nd"}, {"ID": "NA", "Text": "é"}]'),
    ],
)
def test_every_way_of_saving_gives_the_same_rows(tmp_path, name, content):
    assert [row.fields for row in read(saved(tmp_path, name, content))] == ROWS


def test_a_table_pasted_with_its_code_fence_reads_as_the_table(tmp_path):
    rows = read(saved(tmp_path, "t.csv", "```csv\nID,Text\n1,a\n```\n"))
    assert [row.fields for row in rows] == [{"ID": "1", "Text": "a"}]


def test_rows_are_numbered_as_a_spreadsheet_shows_them_and_long_cells_stay_whole(tmp_path):
    rows = read(saved(tmp_path, "t.csv", f'Title\nID,Text\n1,"a\nb"\n\n2,{"x" * 500_000}\n'))
    assert [(row.place, len(row.fields["Text"])) for row in rows] == [("row 3", 3), ("row 5", 500_000)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "ID,Text\n1,é".encode("cp1252"), "not UTF-8. Save it again"),
        ("t.csv", "ID,Text\n1,a".encode("utf-16-le"), "not UTF-8. Save it again"),
        ("t.csv", "ID,Text\n1,Hello, you\n", "row 2: there are 3 cells, but the header has 2"),
        ("t.csv", 'ID,Text\n1,"open\n2,b\n', r"row 2 \(line 2\): a quoted cell does not end"),
        ("t.csv", "ID,Text,Text\n1,a,b\n", "the column 'Text' is repeated"),
        ("t.csv", " \n", "the file is empty"),
        ("t.jsonl", '{"ID": 1}\n\n{"ID": \n', "line 3: not valid JSON"),
        ("t.jsonl", '{"ID": 1, "ID": 2}\n', "line 1: the field 'ID' is repeated"),
        ("t.jsonl", '```json\n{"ID": 1}\n```\n', "line 1, column 1: .*Remove the ``` lines"),
        ("t.jsonl", '{"ID": 1}\n// the rest\n', "line 2: .*JSON has no comments"),
        ("t.json", '[{"ID": 1},\n]', "Remove the comma before"),
        ("t.jsonl", '{"ID": 1, }', "Remove the comma before"),
        ("t.jsonl", "{'ID': 1}", "straight double quotes"),
        ("t.jsonl", '{"ID": “a”}', "straight double quotes"),
        ("t.json", '["text"]', "item 1: should be a JSON object"),
        ("t.xlsx", "ID,Text\n", "not a readable workbook"),
        ("t.xls", "", "Save it again as .xlsx"),
    ],
)
def test_a_damaged_file_is_refused_with_its_place(tmp_path, name, content, message):
    with pytest.raises(InvalidInput, match=message):
        read(saved(tmp_path, name, content))


def test_workbook_cells_read_as_they_are_shown(tmp_path):
    rows = [[(7, "000"), (0.8, "0%")], [4.0, True], [0.1 + 0.2, datetime(2024, 2, 1)], ["x", "a_x000D_\nb"], ["y"]]
    found = read(workbook(tmp_path, Notes=[["Read me"]], Data=[["Title"], ["ID", "Text"], *rows]))
    assert [list(row.fields.values()) for row in found] == [
        ["007", "80%"],
        ["4", "TRUE"],
        ["0.3", "2024-02-01"],
        ["x", "a\nb"],
        ["y", ""],
    ]


def test_two_sheets_with_a_table_need_a_choice(tmp_path):
    path = workbook(tmp_path, Old=[["ID", "Text"], [1, "old"]], New=[["ID", "Text"], [1, "new"]])
    assert read(path, "new")[0].fields["Text"] == "new"
    with pytest.raises(InvalidInput, match=r"'Old', 'New' all hold a table. Choose with columns=..sheet"):
        read(path)
    with pytest.raises(InvalidInput, match="Did you mean 'New'"):
        read(path, "Neww")


def test_a_formula_gives_its_saved_result_and_is_refused_without_one(tmp_path):
    path = workbook(tmp_path, Data=[["ID", "Text"], ["a", "b"], ["c", "=1+1"]])
    with pytest.raises(InvalidInput, match="cell B3: the formula has no saved result"):
        read(path)
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as before, zipfile.ZipFile(path, "w") as after:
        for name in before.namelist():
            after.writestr(name, before.read(name).replace(b"<v />", b"<v>2</v>").replace(b"<v></v>", b"<v>2</v>"))
    assert [row.fields["Text"] for row in read(path)] == ["b", "2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Name: a\nDescription: Cites ticket #12\n", "line 2: # would cut this text short"),
        ("Name:\xa0a\nOther: b\n", "no-break space"),
        ("Name: Tone: warm\n", "Quote text that holds a colon"),
        ("```yaml\nName: a\n```\n", "Remove the ``` lines"),
    ],
)
def test_yaml_as_people_type_it_gets_a_cure(tmp_path, text, message):
    with pytest.raises(InvalidInput, match=message):
        read_document(saved(tmp_path, "r.yaml", text))


def test_yaml_comments_and_quoted_number_signs_are_fine(tmp_path):
    path = saved(tmp_path, "r.yaml", 'A: é # 1st\nB: "ticket #12"\nC: b #note\n')
    assert read_document(path) == {"A": "é", "B": "ticket #12", "C": "b"}


@given(st.text("'=+-@ \t\ra1"))
def test_the_formula_guard_is_safe_and_reversible(cell):
    assert not as_text(cell).lstrip().startswith(tuple("=+-@"))
    assert from_text(as_text(cell)) == cell


def refusal(action, *arguments):
    with pytest.raises(InvalidInput) as caught:
        action(*arguments)
    return caught.value


def test_a_missing_column_names_its_field_whatever_the_columns_are_called():
    error = refusal(require_column, "Text", ["--id-column"], "s.csv", "text_column")
    assert (error.fields, error.code) == (("text_column",), "InvalidInput")
    assert str(error).endswith('Known: --id-column. Name the one to use with columns={"text": ...}.')


def test_only_an_error_that_names_the_sheet_lists_that_field(tmp_path):
    rows = [["ID", "Text"], ["1", "a"]]
    two_tables = workbook(tmp_path, Old=rows, New=rows)
    not_a_workbook = saved(tmp_path, "t.csv", "ID,Text\n1,a\n")
    errors = [refusal(read, two_tables), refusal(read, not_a_workbook, "Old")]
    assert [(error.fields, error.code) for error in errors] == [(("sheet",), "InvalidInput")] * 2
    assert refusal(read, two_tables, "--sheet").fields == ()
