"""The blank table that raters fill in, as CSV or xlsx, with each subject as plain text. `read_ratings` reads it."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from rubric_engine import limits
from rubric_engine.errors import InvalidInput
from rubric_engine.files.opening import new_file
from rubric_engine.files.ratings.rating import unread_cell
from rubric_engine.files.ratings.table import RATER, SUBJECT_ID, UNREAD
from rubric_engine.files.tables.rows import plain
from rubric_engine.records import digest
from rubric_engine.rubrics.rubric import Leaf, Rubric
from rubric_engine.rubrics.scale import NOT_APPLICABLE
from rubric_engine.subjects.images import Image
from rubric_engine.subjects.layout import page_heading, page_noun, stretches, why_not_shown
from rubric_engine.subjects.parts import (
    ChatMessage,
    File,
    ImagePart,
    Page,
    Part,
    TextPart,
    ToolCallPart,
    ToolResultPart,
    pages_of,
)
from rubric_engine.subjects.subject import Subject
from rubric_engine.subjects.unread import all_unread
from rubric_engine.texts import as_text, from_text
from rubric_engine.whole_files import replacing_bytes

_UNSTORABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# Excel holds 32,767 UTF-16 units in a cell, and one character may take two.
_CELL_UNITS = 32_767
_CELL_CHARACTERS = 16_000
_IMAGES = "Images (to read)"
_MOST_OF_A_TEXT = 4 * limits.MIB
_MOST_OF_OTHER_SUBJECTS = 160_000
_INDENT = "    "
_PART_HEADINGS = {"OtherFields": "Other fields"}


@dataclass(frozen=True)
class _Column:
    heading: str
    cells: list[str]
    width: int = 50
    choices: Sequence[str] = ()


class _SheetFolder:
    """The folder beside a sheet, for what no cell can hold: images, and texts too long to read in cells.

    Files are named by their content, so a sheet written again leaves those of an older one as they were.
    """

    def __init__(self, sheet: Path) -> None:
        self.path = sheet.with_name(f"{sheet.stem}-files")
        self.is_used = False

    def cells_of(self, subject: Subject) -> dict[str, str]:
        """By heading. Whatever goes into the folder is named in its cell."""
        most = _MOST_OF_A_TEXT if subject.is_plain else _MOST_OF_OTHER_SUBJECTS
        fields = fields_to_read(subject)
        cells = {field: text if len(text) <= most else self._long_text(text) for field, text in fields.items()}
        return cells | {_IMAGES: "\n".join(self._image(*each) for each in enumerate(subject.images))}

    def _long_text(self, text: str) -> str:
        place = self._keep(f"{digest(text)[:16]}.txt", text.encode())
        return f"This has {len(text):,} characters, too many for a sheet. Read it in {place}"

    def _image(self, position: int, image: Image) -> str:
        role = "" if image.is_judged else f" ({image.place})"
        return f"Image {position}{role}: {self._keep(Path(image.path).name, image.require_data())}"

    def _keep(self, name: str, data: bytes) -> str:
        self.path.mkdir(parents=True, exist_ok=True)
        with replacing_bytes(self.path / name, flushed=False) as file:
            file.write(data)
        self.is_used = True
        return f"{self.path.name}/{name}"


def write_sheet(path: Path, rubric: Rubric, subjects: Sequence[Subject], raters: Sequence[str]) -> list[str]:
    """A row for each rater and subject. Each leaf has a column of guidance, then an empty one for the answer.

    Gives a note for each thing that a rater could otherwise miss.
    """
    for name in (*raters, *(subject.id for subject in subjects)):
        if not name or name != name.strip() or _UNSTORABLE.search(name) or "\r" in name:
            raise InvalidInput(f"{name!r} would not read back from a sheet: remove its outer spaces and controls.")
    taken = rubric.leaves.keys() & {SUBJECT_ID, RATER}
    if taken:
        raise InvalidInput(f"The key {min(taken)!r} is also a column of every ratings table. Rename that criterion.")
    folder = _SheetFolder(path)
    columns = _columns(rubric, subjects, raters, folder)
    is_workbook = path.suffix.lower() == ".xlsx"
    if is_workbook or not all(subject.is_plain for subject in subjects):
        columns = [part for column in columns for part in _split(column)]
    with new_file(path) as file:
        (_write_xlsx if is_workbook else _write_csv)(file, columns)
    return list(_notes(columns, folder))


def _notes(columns: list[_Column], folder: _SheetFolder) -> Iterator[str]:
    if folder.is_used:
        yield f"cells name images or long texts that are in {folder.path}. Send that folder with the sheet."
    if any(len(cell.encode("utf-16-le")) > 2 * _CELL_UNITS for column in columns for cell in column.cells):
        yield f"Excel cuts a cell at {_CELL_UNITS:,} characters, and some here are longer. An .xlsx keeps them whole."


def _columns(rubric: Rubric, subjects: Sequence[Subject], raters: Sequence[str], folder: _SheetFolder) -> list[_Column]:
    rows = [folder.cells_of(subject) for subject in subjects] * len(raters)
    columns = [
        _Column(SUBJECT_ID, [subject.id for subject in subjects] * len(raters), 16),
        _Column(RATER, [rater for rater in raters for _ in subjects], 12),
    ]
    reading = {"Instructions": [rubric.instructions or ""] * len(rows)}
    reading[UNREAD] = [unread_cell(all_unread(subject)) for subject in subjects] * len(raters)
    fields = ("Input", "Context", "Reference", "Data", "Text", _IMAGES)
    reading |= {field: [row.get(field, "") for row in rows] for field in fields}
    keys = set(map(plain, rubric.leaves))
    for heading, cells in reading.items():
        if any(cells):
            columns.append(_Column(f"{heading} (to read)" if plain(heading) in keys else heading, cells))
    for key, leaf in rubric.leaves.items():
        choices = [*leaf.scale.labels, *([NOT_APPLICABLE] if leaf.scale.labels and leaf.allows_not_applicable else [])]
        columns += [
            _Column(f"{key} (guide)", [_guide(leaf)] * len(rows), 40),
            _Column(key, [""] * len(rows), 16, choices),
        ]
    return columns


def _guide(leaf: Leaf) -> str:
    """What a judge is told of the leaf, and like that it leaves out weights and gates."""
    node, scale = leaf.criterion, leaf.scale
    low, high = scale.bounds
    steps = f" in steps of {scale.step:g}" if scale.step else ""
    answers = " | ".join(scale.labels) or f"a number from {low:g} to {high:g}{steps}"
    if not scale.higher_is_better:
        answers += " (lower is better)"
    lines = [
        node.name,
        node.description,
        node.guidance,
        f"Answer: {answers}{' | N/A' if leaf.allows_not_applicable else ''}",
        *(f"{label}: {anchor}" for label, anchor in node.anchors.items()),
    ]
    around = [(f"Part of: {each.name or each.key}", each.description, each.guidance) for each in leaf.groups]
    return "\n\n".join("\n".join(line.strip() for line in block if line) for block in (*around, lines))


def _rows(columns: Sequence[_Column]) -> Iterable[Sequence[str]]:
    return zip(*([column.heading, *column.cells] for column in columns), strict=True)


def _write_csv(file: IO[bytes], columns: list[_Column]) -> None:
    # Without the byte-order mark, Excel takes the file for a legacy encoding.
    text = codecs.getwriter("utf-8-sig")(file)
    csv.writer(text).writerows(map(as_text, row) for row in _rows(columns))


def _write_xlsx(file: IO[bytes], columns: list[_Column]) -> None:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    sheet: Any = book.active
    sheet.title, sheet.freeze_panes = "Ratings", "C2"
    wrapped, bold = Alignment(wrap_text=True, vertical="top"), Font(bold=True)
    for row, texts in enumerate(_rows(columns), 1):
        for index, text in enumerate(texts, 1):
            cell = sheet.cell(row, index)
            cell.number_format, cell.alignment = "@", wrapped
            if text:
                # A text cell needs no guard, except that reading would take one off a text that looks guarded.
                cell.value = _UNSTORABLE.sub("\ufffd", text if from_text(text) == text else as_text(text))
                cell.data_type = "s"
    for index, column in enumerate(columns, 1):
        letter, listed = get_column_letter(index), ",".join(column.choices)
        sheet.column_dimensions[letter].width = column.width
        sheet.cell(1, index).font = bold
        # A drop-down list is at most 255 characters, and has no way to escape its commas and quotes.
        if 0 < len(listed) <= 255 and all(each.isprintable() and not set(each) & set(',"') for each in column.choices):
            cells = f"{letter}2:{letter}{len(column.cells) + 1}"
            sheet.add_data_validation(DataValidation("list", f'"{listed}"', allow_blank=True, sqref=cells))
    book.save(file)


def _split(column: _Column) -> list[_Column]:
    """Text too long for a cell carries on in further columns."""
    starts = range(0, max(map(len, column.cells)), _CELL_CHARACTERS)
    if len(starts) < 2:
        return [column]
    return [
        _Column(f"{column.heading} (part {part})", [cell[start : start + _CELL_CHARACTERS] for cell in column.cells])
        for part, start in enumerate(starts, 1)
    ]


def fields_to_read(subject: Subject) -> dict[str, str]:
    """A subject as plain text, by field. `Text` holds all that is judged, and names each image by its number.

    The subject's own lines are indented, so that none can pass for a heading.
    """
    return subject.context_fields | {"Text": subject.text if subject.is_plain else "\n".join(_judged_lines(subject))}


def _judged_lines(subject: Subject) -> Iterator[str]:
    if unread := all_unread(subject):
        yield "Unread: this could not be read, so it is not shown here and no judge sees it"
        yield from (f"- {_name(each.place)} ({_name(each.reason)})" for each in unread)
    if subject.text:
        yield "Text"
        yield from _indented(subject.text)
    loose = (each.image for each in subject.passages if each.message is None and each.file is None)
    yield from (f"Image {position}" for position in loose if position is not None)
    yield from _transcript_lines(subject.messages or ())
    if subject.files == []:
        yield "There are no files."
    for file in subject.files or ():
        yield from _file_lines(file)


def _transcript_lines(messages: Sequence[ChatMessage]) -> Iterator[str]:
    for index, message in enumerate(messages):
        speaker = f" ({_name(message.name)})" if message.name else ""
        yield f"Message {index}, {_name(message.role)}{speaker}"
        for position, part in enumerate(message.parts):
            if position or not isinstance(part, TextPart):
                yield f"- {_heading(part)}"
            if not isinstance(part, ImagePart):
                yield from _paged_lines(part.text, pages_of(part))


def _heading(part: Part) -> str:
    if isinstance(part, ImagePart):
        return f"Image {part.image}, on page {part.page}" if part.page else f"Image {part.image}"
    if not isinstance(part, ToolCallPart | ToolResultPart):
        return _PART_HEADINGS.get(part.type, part.type)
    kind = "call" if isinstance(part, ToolCallPart) else "error" if part.is_error else "result"
    number = f" {part.call}" if part.call else ""
    return f"Tool {kind}{number}: {_name(part.name)}" if part.name else f"Tool {kind}{number}"


def _file_lines(file: File) -> Iterator[str]:
    yield f"File {_name(file.path)}"
    if file.image is not None:
        yield f"- Image {file.image}"
    elif reason := why_not_shown(file):
        yield f"- {reason.capitalize()}{'' if file.left_out else f', {file.size:,} bytes'}"
    else:
        yield from _paged_lines(file.text or "", file.pages)


def _paged_lines(text: str, pages: Sequence[Page]) -> Iterator[str]:
    noun = page_noun(pages)
    for page, stretch in stretches(text, pages, 0, len(text)):
        if page and (heading := page_heading(page, noun)):
            yield f"- {_name(heading)}"
        yield from _indented(stretch)
        yield from (f"- Image {position}" for position in (page.images if page else ()))


def _name(name: str) -> str:
    return name if name.isprintable() else repr(name)


def _indented(text: str) -> Iterator[str]:
    return (_INDENT + line for line in text.splitlines())
