"""Writing what raters fill in: a page or a table, of subjects from a file or of a stack's open Drafts."""

import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from rubric_engine.errors import InvalidInput, InvalidSubject
from rubric_engine.files.sheet import write_sheet
from rubric_engine.files.subjects.checked import checked_subjects
from rubric_engine.files.subjects.rows import SubjectColumns
from rubric_engine.judging.raters import RaterNames
from rubric_engine.parsing import parse_name
from rubric_engine.rendering.rating_page import write_rating_page
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.service.drafts import OpenDrafts
from rubric_engine.spelling import spell
from rubric_engine.subjects.subject import Subject

T = TypeVar("T")

# Leading zeros, long numbers, decimals, exponents and dates.
_REWRITTEN_BY_SPREADSHEETS = re.compile(r"0\d+|\d{12,}|\d+([-/.:eE]\d+)+")


class Written(NamedTuple):
    drawn: int
    total: int
    notes: list[str]


@dataclass(frozen=True)
class Sheet:
    """With `sample`, it holds that many subjects, drawn at random."""

    out: Path
    raters: list[str]
    sample: int | None
    seed: int
    force: bool

    def __post_init__(self) -> None:
        if not self.is_page and self.out.suffix.lower() not in (".csv", ".xlsx"):
            raise InvalidInput(
                f"{self.out}: end ", spell("out"), " with .csv or .xlsx, or with .html for a rating page"
            )
        if self.out.exists() and not self.force:
            risk = "raters may be using it" if self.is_page else "may hold ratings"
            raise InvalidInput(
                f"{self.out}: the file exists and {risk}. Choose another ",
                spell("out"),
                ", or add ",
                spell("force"),
                ".",
            )

    @property
    def is_page(self) -> bool:
        return self.out.suffix.lower() == ".html"

    @property
    def _distinct_raters(self) -> list[str]:
        return list(dict.fromkeys(map(RaterNames().spelling, self.raters)))

    def write_file(self, version: RubricVersion, path: Path, columns: SubjectColumns) -> Written:
        def check(subject: Subject) -> None:
            if subject.rubric and subject.rubric.brief() != version.rubric.brief():
                raise InvalidSubject("the subject has a Rubric of its own, and a sheet is for one rubric")

        with checked_subjects(path, columns, check) as subjects:
            total = len(subjects)
            notes = self._write(version, self._draw(subjects, total))
        return Written(self._size(total), total, [*subjects.notes, *notes])

    def write_drafts(self, waiting: OpenDrafts) -> Written:
        total = len(waiting.drafts)
        notes = self._write(waiting.version, waiting.subjects(self._draw(waiting.drafts, total)))
        return Written(self._size(total) - waiting.expired, total, [*waiting.notes, *notes])

    def _size(self, total: int) -> int:
        return min(self.sample or total, total)

    def _draw(self, all_of_them: Iterable[T], total: int) -> Iterator[T]:
        drawn = set(random.Random(self.seed).sample(range(total), self._size(total)))
        return (each for position, each in enumerate(all_of_them) if position in drawn)

    def _write(self, version: RubricVersion, subjects: Iterable[Subject]) -> list[str]:
        return self._write_page(version, subjects) if self.is_page else self._write_table(version, list(subjects))

    def _write_page(self, version: RubricVersion, subjects: Iterable[Subject]) -> list[str]:
        raters = self._distinct_raters
        only_rater = parse_name(raters[0], spell("rater")) if len(raters) == 1 else None
        notes = write_rating_page(version, subjects, self.out, only_rater)
        if len(raters) > 1:
            notes.append("one page serves every rater and names none of them. Each types their own name.")
        return notes

    def _write_table(self, version: RubricVersion, subjects: list[Subject]) -> list[str]:
        notes = write_sheet(self.out, version.rubric, subjects, self._distinct_raters or ["rater-1"])
        fragile = next((each.id for each in subjects if _REWRITTEN_BY_SPREADSHEETS.fullmatch(each.id)), None)
        if fragile and self.out.suffix.lower() == ".csv":
            notes.append(
                f"a spreadsheet program may rewrite an ID such as {fragile!r} in a CSV file. An .xlsx keeps it."
            )
        return notes
