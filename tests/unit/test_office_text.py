"""An Office file's numbers, notation and side files, and a file with nothing in it."""

from datetime import datetime, time, timedelta
from io import BytesIO

import docx
import pptx
import pytest
import xlsxwriter

from rubric_engine.files.subjects.folders import folder_table
from rubric_engine.files.subjects.given import one_subject
from rubric_engine.subjects.documents.cells import cell_text, with_shown_form
from tests.support.documents import parts_of, photo, plain_pdf, plain_word, plain_workbook, saved, zipped
from tests.unit.test_document_layout import answer, levels
from tests.unit.test_documents import read, text_of

ACCOUNTING = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'
LOCK = b"\4Jane".ljust(54) + "\4Jane".encode("utf-16-le").ljust(108, b"\0")


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (123456789, "000-00-0000", "123-45-6789 {123456789}"),
        (1200, "$#,##0", "$1,200 {1200}"),
        (-1234567.895, "$#,##0.00", "-$1,234,567.90 {-1234567.895}"),
        (-50, "#,##0;[Red](#,##0)", "(50) {-50}"),
        (-1200, ACCOUNTING, "$(1,200.00) {-1200}"),
        (0, ACCOUNTING, "$- {0}"),
        ("Total", ACCOUNTING, "Total"),
        (0, '"Approved";;"Rejected"', "Rejected {0}"),
        (2500000, '0.0,,"M"', "2.5M {2500000}"),
        (2500, "0,", "3 {2500}"),
        (99, "[$€-407] #,##0", "€ 99 {99}"),
        (5551234567, "[<=9999999]###-####;(###) ###-####", "(555) 123-4567 {5551234567}"),
        ("plan", '@" B"', "plan B {plan}"),
        (datetime(2025, 12, 9, 15, 4), "ddd d mmm yyyy h:mm AM/PM", "Tue 9 Dec 2025 3:04 PM {2025-12-09 15:04:00}"),
        (datetime(2025, 12, 9), "yyyy-mm-dd h:mm:ss", "2025-12-09 0:00:00 {2025-12-09}"),
        (datetime(2025, 12, 9), "yyyy-mm-dd", "2025-12-09"),
        (time(10, 30), "hh:mm", "10:30:00"),
        (timedelta(hours=36), "[h]:mm", "36:00 {1 day, 12:00:00}"),
        (0.5, "# ?/?", "0.5 {# ?/?}"),
        (12345, "0.0E+00", "12345 {0.0E+00}"),
        (1.256, "#,##0.00", "1.256"),
        (0.1234, "0.0%", "12.34%"),
        (7, "00000", "00007"),
        (3, ";;;", "3"),
    ],
)
def test_a_cell_is_read_as_it_is_shown(value, number_format, text):
    assert with_shown_form(cell_text(value, number_format), value, number_format) == text


def test_a_workbook_that_was_never_calculated_has_no_results():
    file = BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as made:
        sheet = made.add_worksheet("S")
        sheet.write_row("A1", [0, "=A1+1"])
        sheet.write_formula("C1", "=1200", made.add_format({"num_format": "$#,##0"}), 1200)
        sheet.write_rich_string("D1", "10", made.add_format({"font_script": 1}), "6")
        sheet.write_array_formula("A2:B2", "{=A1:B1}")
    assert text_of(file.getvalue()) == "S\n| 0 | =A1+1 | $1,200 {1200} {=1200} | 10^6 |\n| =A1:B1 |"
    parts = parts_of(file.getvalue())
    calculated = parts | {"xl/workbook.xml": parts["xl/workbook.xml"].replace(b'fullCalcOnLoad="1"', b"")}
    assert "| 0 {=A1+1} |" in text_of(zipped(calculated))


def styled(text):
    """Pieces are parted by `|`, and may start with `^`, `_` or `~`."""
    made = docx.Document()
    paragraph = made.add_paragraph()
    for piece in text.split("|"):
        font = paragraph.add_run(piece.lstrip("^_~")).font
        font.strike = piece[0] == "~"
        if piece[0] in "^_":
            setattr(font, "superscript" if piece[0] == "^" else "subscript", True)
    return saved(made)


def test_raised_lowered_and_struck_text_makes_no_wrong_number_and_splits_no_word():
    data = styled("10|^1|^2| 2|^3|4 101|_2| H|_2|O 1|^st| $|~100|80 se|~cr|et to|^p| m|^2")
    assert text_of(data) == "10^12 2^(3)4 101_2 H2O 1st $~~100~~80 se~~cr~~et to^p m^2"
    subject = read(data)
    for phrase in ("$80", "$100", "secret", "top", "m2", "m²", "10^12"):
        assert levels(subject, Contains=phrase) == ("Met", "Not met")
    for phrase in ("1012", "10080"):
        assert levels(subject, Contains=phrase) == levels(subject, Pattern=phrase) == ("Not met", "Met")
    assert levels(subject, Pattern="secret top")[1] == "Not met"


def test_a_slides_superscript_and_struck_text_are_marked():
    made = pptx.Presentation()
    paragraph = made.slides.add_slide(made.slide_layouts[5]).shapes.title.text_frame.paragraphs[0]
    for text, attributes in (
        ("10", {"baseline": "0"}),
        ("6", {"baseline": "30000"}),
        (" old", {"strike": "sngStrike"}),
    ):
        run = paragraph.add_run()
        run.text = text
        run.font._element.attrib.update(attributes)
    assert text_of(saved(made)).startswith("10^6 ~~old~~\n")


def test_an_equation_keeps_its_structure():
    def m(name, *inside):
        return f"<m:{name}>{''.join(each if each[0] == '<' else m_run(each) for each in inside)}</m:{name}>"

    def m_run(text):
        return f"<m:r><m:t>{text}</m:t></m:r>"

    power, half = m("sSup", m("e", "x"), m("sup", "2")), m("f", m("num", "1"), m("den", "2"))
    root = m("rad", m("e", m("f", m("num", "a+b"), m("den", "c"))), m("unheardOf", "kept"))
    assert text_of(plain_word(m("oMath", power, "+1", half, "=", root))) == "x^2+1 1/2=√((a+b)/c)\nkept"


def test_a_spare_theme_and_the_finders_data_are_passed_over():
    parts = parts_of(plain_word("Read."))
    spare = {"word/theme/theme2.xml": parts["word/theme/theme1.xml"], "__MACOSX/word/._a.xml": b"\0\5\26\7\0\2"}
    assert text_of(zipped(parts | spare)) == "Read."
    assert "secret" in text_of(zipped(parts | {"__MACOSX/._a.txt": b"secret"}))


def test_a_lock_file_is_passed_over_but_not_another_of_its_name(tmp_path):
    (tmp_path / "~$a.docx").write_bytes(LOCK)
    (tmp_path / "~$b.docx").write_bytes(b"1 secret".ljust(len(LOCK)))
    assert [file.path for file in one_subject({"Files": tmp_path}).files] == ["~$b.docx"]
    assert len(list(folder_table(tmp_path).rows)) == 1


def test_blank_files_are_an_empty_answer():
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[0])
    blank = {"a": plain_pdf(""), "b": plain_word(" "), "c": saved(deck), "d": plain_workbook(Sheet={}), ".gitkeep": ""}
    subject = one_subject({"Files": blank})
    assert (subject.is_empty, answer(subject, Path="Files", Contains=".gitkeep").level) == (True, "Met")
    for content in ("a", photo(), plain_word(photo()), plain_pdf(photo()), plain_workbook(S={"A1": 0})):
        assert not one_subject({"Files": {"e": content, "f": ""}}).is_empty
