"""The text of a PDF's page: sentences joined where they wrap, and a table's rows with a tab between their cells."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from rubric_engine.subjects.documents.pdf_words import (
    RAISED,
    RIGHT_TO_LEFT,
    SOFT_HYPHEN,
    Word,
    Words,
    in_reading_order,
    reads_from_the_right,
)

# Distances are in units of the font's size.
_COLUMN_GAP = 0.8
_WIDEST_SPACE = 2.5
_WIDEST_LETTER_GAP = 0.5
_NEXT_ROW = 4
_MOST_LINES_OF_A_CELL = 8
_FEWEST_SPACED_LETTERS = 4
_FULL_LINE = 60
_SHORT_LINE = 25
_FEWEST_ROWS_APART = 2

_LIST_MARK = re.compile(r"[^\w\s]|\(?\w{1,3}[.)]")
_SIGNS = ("-", "+", "\u2212")
_PLAIN = str.maketrans(
    {"\x02": None} | dict(zip("\ufb00\ufb01\ufb02\ufb03\ufb04", ("ff", "fi", "fl", "ffi", "ffl"), strict=True))
)


class PageText(NamedTuple):
    """`has_unclear_columns` says that it takes the page's image to be sure which column a value stands in."""

    text: str
    is_order_in_doubt: bool
    has_unclear_columns: bool


@dataclass(slots=True)
class _Cell:
    text: str
    left: float
    right: float


@dataclass(slots=True)
class _Line:
    """`largest` is the word that gives its height on the page."""

    cells: list[_Cell]
    largest: Word
    joint: str


def page_text(characters: Any) -> PageText:
    words = Words(characters)
    lines = list(map(_line, _level_runs(words)))
    is_unclear = _has_rows_drawn_apart(lines)
    written: list[str] = []
    last = ""
    for group in _tables_and_lines(_with_wrapped_cells_joined(lines)):
        rows, has_gaps = _rows(group)
        is_unclear |= has_gaps
        for line, row in zip(group, rows, strict=True):
            written += [_joint(last, row, line.joint) if written else "", row]
            last = row
    text = "".join(written).translate(_PLAIN).encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return PageText(text if text.strip() else "", words.is_in_doubt, is_unclear)


def _level_runs(words: Iterable[Word]) -> Iterator[list[Word]]:
    """PDFium ends a line at many a cell and superscript, and goes on with one after a hyphen."""
    run: list[Word] = []
    for word in words:
        if run:
            last = run[-1]
            if not word.is_level_with(last) or (word.joint == "\n" and word.left < last.right - RAISED * last.size):
                yield run
                run = []
            elif word.joint == "\n":
                word.joint = " " if word.left - last.right > RAISED * min(word.size, last.size) else ""
        run.append(word)
    if run:
        yield run


def _line(words: list[Word]) -> _Line:
    gaps = [(after.left - before.right) / (max(before.size, after.size) or 1) for before, after in pairwise(words)]
    starts = [at for at, gap in enumerate(gaps, 1) if gap > _COLUMN_GAP and words[at].joint]
    is_an_item = starts == [1] and _LIST_MARK.fullmatch(words[0].text) and gaps[0] < _WIDEST_SPACE
    if is_an_item or (starts and _is_justified(words, gaps)):
        starts = []
    cells = [_cell(words[start:end]) for start, end in pairwise([0, *starts, len(words)])]
    return _Line(cells, max(words, key=_size), words[0].joint)


def _size(word: Word) -> float:
    return word.size


def _is_justified(words: list[Word], gaps: list[float]) -> bool:
    is_even = len(gaps) > 1 and max(gaps) < min(_WIDEST_SPACE, 1.1 * min(gaps))
    return is_even and 2 * sum(word.text.islower() for word in words) > len(words)


def _cell(words: list[Word]) -> _Cell:
    if len(words) > 1:
        _mark_superscripts(words)
        _close_up_spaced_letters(words)
    pieces = [piece for word in words for piece in (word.joint, word.text)][1:]
    text = "".join(pieces)
    if RIGHT_TO_LEFT.search(text):
        text = in_reading_order(list(filter(None, pieces)))
    return _Cell(text, words[0].left, max(words[0].left, words[-1].right))


def _mark_superscripts(words: list[Word]) -> None:
    """Only numbers, since the letters of `21st` are part of the word."""
    largest = max(words, key=_size)
    height = largest.base + RAISED * largest.size
    if all(word.floor <= height for word in words):
        return
    raised = [word.floor > height and (word.text.isdecimal() or word.text in _SIGNS) for word in words]
    for is_raised, run in groupby(range(len(words)), raised.__getitem__):
        places = list(run)
        after = words[places[-1] + 1 :][:1]
        if is_raised and words[places[-1]].text.isdecimal() and not (after and after[0].text[0] == "\u2044"):
            words[places[0]].text = f"^{words[places[0]].text}"
            if after and after[0].text[0].isalnum():
                after[0].joint = " "


def _close_up_spaced_letters(words: list[Word]) -> None:
    """Capitals that are set wide apart with no space typed between them. The gap between two words is wider still."""
    for is_capital, run in groupby(words, lambda word: len(word.text) == 1 and word.text.isupper()):
        if is_capital and len(letters := list(run)) >= _FEWEST_SPACED_LETTERS:
            gaps = [after.left - before.right for before, after in pairwise(letters)]
            usual = sorted(gaps)[len(gaps) // 2]
            for letter, gap in zip(letters[1:], gaps, strict=True):
                if not letter.is_typed_apart and gap < min(
                    usual + 0.15 * letter.size, _WIDEST_LETTER_GAP * letter.size
                ):
                    letter.joint = ""


def _with_wrapped_cells_joined(given: Iterable[_Line]) -> list[_Line]:
    """A row goes on at its own height after the further lines of a cell."""
    lines: list[_Line] = []
    for line in given:
        at = _row_that_goes_on(line, lines)
        if at is None:
            lines.append(line)
            continue
        cell = lines[at].cells[-1]
        for further in lines[at + 1 :]:
            cell.text += ("" if cell.text.endswith(SOFT_HYPHEN) else " ") + further.cells[0].text
            cell.right = max(cell.right, further.cells[0].right)
        lines[at].cells += line.cells
        del lines[at + 1 :]
    return lines


def _row_that_goes_on(line: _Line, lines: list[_Line]) -> int | None:
    for at in reversed(range(max(0, len(lines) - _MOST_LINES_OF_A_CELL), len(lines))):
        earlier = lines[at]
        if earlier.cells[-1].right > line.cells[0].left or earlier.largest.angle != line.largest.angle:
            return None
        if earlier.largest.is_level_with(line.largest):
            return at if all(_overlap(each.cells[0], earlier.cells[-1]) for each in lines[at + 1 :]) else None
        has_words = any(map(str.isalpha, earlier.cells[0].text))
        if len(earlier.cells) > 1 or earlier.largest.base > line.largest.base or not has_words:
            return None
    return None


def _overlap(one: _Cell, other: _Cell) -> bool:
    return one.left < other.right and other.left < one.right


def _has_rows_drawn_apart(lines: list[_Line]) -> bool:
    """A table that is drawn column by column is read so, since a page of narrow columns looks the same."""
    short = (line for line in lines if sum(len(cell.text) for cell in line.cells) < _SHORT_LINE)
    heights = Counter(round(line.largest.base) for line in short)
    return sum(count > 1 for count in heights.values()) >= _FEWEST_ROWS_APART


def _tables_and_lines(lines: list[_Line]) -> Iterator[list[_Line]]:
    """A line of one cell is a row if it stands between rows, or under a column other than the first."""
    start = 0
    while start < len(lines):
        end, row = start + 1, lines[start]
        for at in range(end, len(lines) if len(row.cells) > 1 else end):
            line, above = lines[at], lines[at - 1].largest
            if line.largest.angle != above.angle or abs(above.base - line.largest.base) > _NEXT_ROW * above.size:
                break
            if len(line.cells) > 1:
                end, row = at + 1, line
            elif sum(_overlap(line.cells[0], cell) for cell in row.cells) > 1 or at - end > _MOST_LINES_OF_A_CELL:
                break
            elif at == end and row is not lines[start] and line.cells[0].left > row.cells[0].right:
                end = at + 1
        yield lines[start:end]
        start = end


def _rows(lines: list[_Line]) -> tuple[list[str], bool]:
    """Also says whether a row has a gap, so that counting its cells would not tell their columns."""
    rows = [[cell.text for cell in line.cells] for line in lines]
    has_gaps = False
    if len(lines) > 1 and not _is_full(lines):
        starts = _column_starts(lines)
        places = [[bisect_right(starts, cell.left) - 1 for cell in line.cells] for line in lines]
        has_an_empty_cell = len({tuple(each) for each in places}) > 1
        has_gaps = has_an_empty_cell and any(each != list(range(len(each))) for each in places)
        if all(len(set(each)) == len(each) for each in places):
            by_place = [dict(zip(*pair, strict=True)) for pair in zip(places, rows, strict=True)]
            rows = [[row.get(at, "") for at in range(len(starts))] for row in by_place]
    if reads_from_the_right("".join(map("".join, rows))):
        rows = [row[::-1] for row in rows]
    return ["\t".join(row) for row in rows], has_gaps


def _is_full(lines: list[_Line]) -> bool:
    if len({len(line.cells) for line in lines}) > 1:
        return False
    columns = zip(*(line.cells for line in lines), strict=True)
    return all(
        max(cell.right for cell in one) < min(cell.left for cell in next_one) for one, next_one in pairwise(columns)
    )


def _column_starts(lines: list[_Line]) -> list[float]:
    starts: list[float] = []
    edge = float("-inf")
    for left, right in sorted((cell.left, cell.right) for line in lines for cell in line.cells):
        if left > edge:
            starts.append(left)
        edge = max(edge, right)
    return starts


def _joint(line: str, next_line: str, given: str) -> str:
    """A sentence that runs over a line's end is one line, so that a rule finds a phrase wherever the page breaks it."""
    if line.endswith(SOFT_HYPHEN):
        return "\n" if "\t" in next_line else ""
    if "\t" in line or "\t" in next_line:
        return "\n"
    if given != "\n":
        return given
    if line[-1] in ".!?:" or not next_line[0].isalpha() or (line[-1].isdigit() and next_line[-1].isdigit()):
        return "\n"
    return " " if next_line[0].islower() or (len(line) >= _FULL_LINE and not line[-1].isdigit()) else "\n"
