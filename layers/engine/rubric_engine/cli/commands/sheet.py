"""`rubric sheet`"""

import random
import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from rubric_engine.analysis.rating_page.page import write_rating_page
from rubric_engine.cli import options, subject_options
from rubric_engine.cli.terminal import note
from rubric_engine.errors import InvalidInput, InvalidSubject
from rubric_engine.files.sheets.writing import write_sheet
from rubric_engine.files.subjects.checked import checked_subjects
from rubric_engine.files.subjects.rows import SubjectColumns
from rubric_engine.parsing import parse_name
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.service.sources import connect, one_rubric
from rubric_engine.subjects.subject import Subject

# Leading zeros, long numbers, decimals, exponents and dates.
_REWRITTEN_BY_SPREADSHEETS = re.compile(r"0\d+|\d{12,}|\d+([-/.:eE]\d+)+")


def run(
    rubric: options.OneRubric,
    subjects_file: Annotated[Path, typer.Argument(metavar="SUBJECTS", help="A file or folder of subjects.")],
    out: Annotated[Path, typer.Option(help="The rating page (.html) or table (.csv or .xlsx) to write.")],
    rater: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Who rates; may be repeated. Default: rater-1; a page asks."),
    ] = None,
    sample: Annotated[int | None, typer.Option(min=1, metavar="N", help="Draw N subjects at random.")] = None,
    seed: Annotated[int, typer.Option(help="The same seed draws the same subjects.")] = 0,
    force: Annotated[bool, typer.Option("--force", help="Overwrite the file, and any ratings in it.")] = False,
    id_column: subject_options.IdColumn = None,
    text_column: subject_options.TextColumn = None,
    messages_column: subject_options.MessagesColumn = None,
    images_column: subject_options.ImagesColumn = None,
    files_column: subject_options.FilesColumn = None,
    input_column: subject_options.InputColumn = None,
    reference_column: subject_options.ReferenceColumn = None,
    tags_column: subject_options.TagsColumn = None,
    data_columns: subject_options.DataColumns = None,
    sheet: subject_options.SheetName = None,
    catalog: options.CatalogFolder = None,
    stack: options.OptionalStack = None,
) -> None:
    """Write the page or blank table that raters fill in, with the subjects and each criterion's anchors."""
    is_page = out.suffix.lower() == ".html"
    if not is_page and out.suffix.lower() not in (".csv", ".xlsx"):
        raise InvalidInput(f"{out}: end --out with .csv or .xlsx, or with .html for a rating page")
    if out.exists() and not force:
        risk = "raters may be using it" if is_page else "may hold ratings"
        raise InvalidInput(f"{out}: the file exists and {risk}. Choose another --out, or add --force.")
    version = one_rubric(rubric, catalog, connect(stack) if stack else None)
    asked = version.rubric

    def check(subject: Subject) -> None:
        if subject.rubric and subject.rubric.brief() != asked.brief():
            raise InvalidSubject("the subject has a Rubric of its own, and a sheet is for one rubric")

    columns = SubjectColumns(
        id_column,
        text_column,
        input_column,
        reference_column,
        tags_column,
        data_columns,
        sheet,
        messages_column,
        images_column,
        files_column,
    )
    with checked_subjects(subjects_file, columns, check) as subjects:
        total = len(subjects)
        drawn = set(random.Random(seed).sample(range(total), min(sample or total, total)))
        chosen = (subject for position, subject in enumerate(subjects) if position in drawn)
        write = _write_page if is_page else _write_table
        notes = write(out, version, chosen, list(dict.fromkeys(rater or [])))

    for each in (*subjects.notes, *notes):
        note(f"Note: {each}")
    how = f", drawn with seed {seed}" if len(drawn) < total else ""
    then = "Send it to each rater. With the files that they save:" if is_page else "Once it is filled in:"
    note(f"Wrote {out}: {len(drawn):,} of {total:,} subjects{how}. {then}")
    source = [*(["--catalog", str(catalog)] if catalog else []), *(["--stack", stack] if stack else [])]
    filled_in = "ratings-*.json" if is_page else shlex.quote(str(out))
    note(" ".join(["  rubric score", shlex.quote(rubric), filled_in, *map(shlex.quote, source), "--out DIR"]))


def _write_page(out: Path, version: RubricVersion, subjects: Iterable[Subject], raters: list[str]) -> list[str]:
    only_rater = parse_name(raters[0], "--rater") if len(raters) == 1 else None
    notes = write_rating_page(version, subjects, out, only_rater)
    if len(raters) > 1:
        notes.append("one page serves every rater and names none of them. Each types their own name.")
    return notes


def _write_table(out: Path, version: RubricVersion, subjects: Iterable[Subject], raters: list[str]) -> list[str]:
    chosen = list(subjects)
    notes = write_sheet(out, version.rubric, chosen, raters or ["rater-1"])
    fragile = next((each.id for each in chosen if _REWRITTEN_BY_SPREADSHEETS.fullmatch(each.id)), None)
    if fragile and out.suffix.lower() == ".csv":
        notes.append(f"a spreadsheet program may rewrite an ID such as {fragile!r} in a CSV file. An .xlsx keeps it.")
    return notes
