"""The order, rows and marks of a PDF's text, and which of its pages are shown as images."""

import pytest
from fpdf import FPDF

from rubric_engine.subjects.quotes import cite
from tests.support.documents import photo, plain_word, raw_pdf
from tests.unit.test_documents import forbidding, one_subject, read

# Courier's glyphs are 6 points wide at 10 points. These codes stand for other letters than they draw.
LETTERS = {"A": "لا", "K": "خ", "S": "س", "R": "ر", "L": "لم", "M": "\u064b", "D": "д", "E": "а"}
FROM_THE_RIGHT = "/ViewerPreferences<</Direction/R2L>>"
SPARSE = [["Fund", "Profit", "Loss"], ["Alpha", "", "120"], ["Beta", "95", ""]]


def stream(content):
    return f"<</Length {len(content)}>>\nstream\n{content}\nendstream"


def at(x, y, text, size=10, font="F"):
    return f"BT /{font} {size} Tf {x} {y} Td ({text}) Tj ET\n"


def page(*content, catalog=""):
    pairs = "".join(f"<{ord(code):02x}> <{letters.encode('utf-16-be').hex()}>\n" for code, letters in LETTERS.items())
    font = "/Type/Font/Subtype/Type1/BaseFont/Courier"
    return read(
        raw_pdf(
            f"/Contents 4 0 R/Resources<</Font<</F<<{font}>>/G<<{font}/ToUnicode 5 0 R>>>>>>",
            stream("".join(content)),
            stream(f"begincmap\n{len(LETTERS)} beginbfchar\n{pairs}endbfchar\nendcmap"),
            catalog=catalog,
        )
    )


def text(subject):
    return subject.files[0].text


def table(rows, top=700):
    cells = ((50 + 80 * x, top - 15 * y, cell) for y, row in enumerate(rows) for x, cell in enumerate(row) if cell)
    return "".join(at(*cell) for cell in cells)


def report(rows, pages, pictures=0):
    made = FPDF()
    made.set_font("helvetica")
    for number in range(pages):
        made.add_page()
        made.set_y(20 + number)
        made.set_fill_color(220)
        for index, row in enumerate([*rows, [f"Page {number}"] * 3]):
            for width, cell in zip((50, 30, 40), row, strict=True):
                made.cell(width, 8, cell, border=1, fill=index % 2 == 0)
            made.ln()
    for number in range(pictures):
        made.add_page()
        made.image(photo(number), w=20)
    return bytes(made.output())


@pytest.mark.parametrize("catalog", ["", FROM_THE_RIGHT])
@pytest.mark.parametrize(
    ("drawn", "font", "expected"),
    [
        ("We offer a guaranteed return (to all).", "F", "We offer a guaranteed return (to all)."),
        ("risk-free.", "F", "risk-free."),
        ("DE ED", "G", "да ад"),
        ("RSK A", "G", "لا خسر"),
        ("RS 1,200.5 KSK", "G", "خسخ 1,200.5 سر"),
        ("RSK big fund KSKSK", "G", "خسخسخ big fund خسر"),
        ("we say RSK A to you", "G", "we say لا خسر to you"),
    ],
)
def test_each_script_is_read_in_its_own_direction(drawn, font, expected, catalog):
    subject = page(at(50, 700, drawn, font=font), catalog=catalog)
    assert (text(subject), subject.images, forbidding(subject, expected)) == (expected, [], "Not met")


def test_a_vowel_mark_follows_its_letter():
    assert text(page(at(50, 700, "RSK", font="G"), at(56, 702, "M", font="G"))) == "خس\u064bر"


def test_a_ligature_whose_order_cannot_be_told_lets_no_rule_pass():
    subject = page(at(50, 700, "RSL", font="G"))
    assert (len(subject.images), forbidding(subject)) == (1, None)


@pytest.mark.parametrize("matrix", ["0 1 -1 0 300 100", "-1 0 0 -1 500 790", "0 -1 1 0 -400 700"])
def test_a_table_that_is_turned_keeps_its_rows(matrix):
    assert text(page(f"{matrix} cm\n", table(SPARSE))) == "Fund\tProfit\tLoss\nAlpha\t\t120\nBeta\t95\t"


def test_a_hyphen_that_ends_a_line_is_kept_as_a_soft_one():
    subject = page(at(50, 700, "It is a risk-"), at(50, 688, "free and confi-"), at(50, 676, "dential offer."))
    assert text(subject) == "It is a risk\u00adfree and confi\u00addential offer."
    assert [forbidding(subject, word) for word in ("risk-free", "confidential")] == ["Not met", "Not met"]
    assert len(cite(subject.passages, ["and confidential offer", "a risk\u00adfree and"])[0]) == 2


@pytest.mark.parametrize("names", [("apples", "pears"), ("r0", "r1")])
def test_rows_stay_rows(names):
    subject = page(table([["Item", "Value"], [names[0], "0"], [names[1], "7"]]))
    assert (text(subject), subject.images) == ("Item\tValue\n{}\t0\n{}\t7".format(*names), [])


@pytest.mark.parametrize(
    "rows", [SPARSE, [["", "Profit", "Loss"], *SPARSE[1:]], [SPARSE[0], ["Gamma", "", ""], SPARSE[1]]]
)
def test_an_empty_cell_keeps_its_place_and_its_page_is_shown(rows):
    subject = page(table(rows))
    assert [row.split("\t") for row in text(subject).split("\n")] == rows
    assert (len(subject.images), forbidding(subject)) == (1, "Met")


def test_a_cell_that_wraps_stays_in_its_row():
    wrapped = at(50, 680, "Alpha"), at(130, 680, "guaranteed"), at(130, 668, "return"), at(210, 680, "120")
    assert text(page(table(SPARSE[:1]), *wrapped)) == "Fund\tProfit\tLoss\nAlpha\tguaranteed return\t120"


def test_a_table_that_is_drawn_by_columns_is_shown():
    assert len(page(*(at(x, y, f"v{x + y}") for x in (50, 130) for y in (700, 685, 670))).images) == 1


def test_a_justified_line_and_a_list_have_no_columns():
    subject = page("6 Tw ", at(50, 700, "a guaranteed return"), "0 Tw ", at(50, 680, "1."), at(75, 680, "First"))
    assert text(subject) == "a guaranteed return\n1. First"


def test_tables_on_many_pages_leave_nothing_unread():
    assert read(report([SPARSE[0], ["Alpha", "1", "2"]], 25)).images == []
    subject = read(report(SPARSE, 25))
    assert (len(subject.images), subject.unread, forbidding(subject)) == (10, [], "Met")


def test_an_image_for_layout_gives_way_to_the_documents_pictures():
    subject = read(report(SPARSE, 2, pictures=20))
    assert (len(subject.images), subject.unread, subject.files[0].pages[0].images) == (20, [], [])


def test_a_grid_that_is_one_path_is_no_drawing():
    grid = "".join(f"40 {y} m 300 {y} l " for y in range(100, 720, 10))
    assert page(table(SPARSE[:1]), grid, "40 100 m 40 710 l S").images == []


@pytest.mark.parametrize(
    "drawn",
    [
        "100 300 40 90 re f 160 300 40 -50 re f",
        "100 300 90 20 re 100 330 150 20 re f",
        "100 300 40 90 re f",
        "100 300 m 150 380 l 200 320 l S",
        "".join(f"{n} {n} m {n} {n + 5} {n + 5} {n + 5} {n + 5} {n} c f " for n in range(100, 200, 20)),
    ],
    ids=["bars", "level bars", "one bar", "line", "points"],
)
def test_a_chart_of_plain_shapes_is_shown(drawn):
    subject = page(at(50, 700, "Profit"), drawn)
    assert (len(subject.images), forbidding(subject)) == (1, "Met")


def test_a_chart_that_there_is_no_room_for_is_unread():
    made = FPDF()
    made.set_font("helvetica")
    made.add_page()
    made.text(10, 10, "Profit")
    made.rect(20, 50, 10, 30, "F")
    made.rect(40, 30, 10, 50, "F")
    subject = one_subject({"Files": {"a.docx": plain_word(*map(photo, range(20))), "b.pdf": bytes(made.output())}})
    assert [each.file for each in subject.unread] == ["b.pdf"]


@pytest.mark.parametrize(
    ("raised", "after", "expected"),
    [("1", " in all", "12^1 in all"), ("-3", ".", "12^-3."), ("1", "5", "12^1 5"), ("th", " May", "12th May")],
)
def test_a_raised_number_is_marked(raised, after, expected):
    assert text(page(at(50, 700, "12"), at(62, 704, raised, 7), at(62 + 4.2 * len(raised), 700, after))) == expected


def test_capitals_that_are_set_apart_are_a_word_unless_spaces_were_typed():
    spaced = (at(x, 700, letter) for x, letter in zip((50, 60, 70, 80, 90, 103, 113), "DRAFTNO", strict=True))
    assert text(page(*spaced, at(50, 600, "A B C D"))) == "DRAFT NO\nA B C D"
