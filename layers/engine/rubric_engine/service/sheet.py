"""Writing what raters fill in: a page or a table, of a file's subjects, a stack's open Drafts or pairs of answers."""

import random
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from rubric_engine.errors import InvalidInput, InvalidSubject
from rubric_engine.evaluators.preference.masking import MaskedAnswer
from rubric_engine.files.sheet import write_sheet
from rubric_engine.files.subjects.checked import checked_subjects
from rubric_engine.files.subjects.rows import SubjectColumns
from rubric_engine.judging.raters import RaterNames
from rubric_engine.parsing import parse_name
from rubric_engine.records import digest
from rubric_engine.rendering.pages.rating import ShownAnswer, write_page_of_pairs, write_rating_page
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.service.choices import AnswerFiles
from rubric_engine.service.drafts import OpenDrafts
from rubric_engine.spelling import spell
from rubric_engine.subjects.blinding import answer_mark
from rubric_engine.subjects.subject import Subject
from rubric_engine.texts import first_few

T = TypeVar("T")

# Leading zeros, long numbers, decimals, exponents and dates.
_REWRITTEN_BY_SPREADSHEETS = re.compile(r"0\d+|\d{12,}|\d+([-/.:eE]\d+)+")


class Written(NamedTuple):
    drawn: int
    total: int
    notes: list[str]
    noun: str = "subjects"


@dataclass(frozen=True)
class Sheet:
    """With `sample`, it holds that many subjects or pairs, drawn at random."""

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
        with checked_subjects(path, columns, partial(_require_one_rubric, version)) as subjects:
            total = len(subjects)
            notes = self._write(version, self._draw(subjects, total))
        return Written(self._size(total), total, [*subjects.notes, *notes])

    def write_pairs(
        self, version: RubricVersion, files: AnswerFiles, baseline: str | None, is_overall: bool
    ) -> Written:
        """Neither the draw nor the sides depend on the order of the files."""
        if not self.is_page:
            raise InvalidInput(f"{self.out}: a table cannot keep pairs blind. End ", spell("out"), " with .html.")
        named: set[str] = set()

        def shown(answers: dict[str, Subject], systems: list[str]) -> dict[str, ShownAnswer]:
            marks = {answer_mark(system, answers[system]): system for system in systems}
            a, b = (marks[each] for each in random.Random(f"{self.seed} {sorted(marks)}").sample(sorted(marks), 2))
            pair = {own: MaskedAnswer(answers[own], own, answers[other]) for own, other in [(a, b), (b, a)]}
            named.update(system for system, each in pair.items() if each.still_names_its_system)
            return {system: ShownAnswer(answers[system], each.shown) for system, each in pair.items()}

        with files.opened(partial(_require_one_rubric, version)) as index:
            by_id, notes = index.pairs(baseline)
            pairs = sorted((subject_id, sorted(pair)) for subject_id, found in by_id.items() for pair in found)
            # In the order of their names, the answers' places in the file would tell the systems apart.
            mixed = sorted(self._draw(pairs, len(pairs)), key=digest)
            drawn = (shown(index.subjects(subject_id), pair) for subject_id, pair in mixed)
            notes += self._write_page(lambda rater: write_page_of_pairs(version, drawn, self.out, rater, is_overall))
        if named:
            notes.append(f"raters will read a system's name in its own answers: {first_few(sorted(named), repr)}.")
        return Written(self._size(len(pairs)), len(pairs), [*index.notes, *notes], "pairs")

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
        if self.is_page:
            return self._write_page(partial(write_rating_page, version, subjects, self.out))
        return self._write_table(version, list(subjects))

    def _write_page(self, write: Callable[[str | None], list[str]]) -> list[str]:
        raters = self._distinct_raters
        only_rater = parse_name(raters[0], spell("rater")) if len(raters) == 1 else None
        notes = write(only_rater)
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


def _require_one_rubric(version: RubricVersion, subject: Subject) -> None:
    if subject.rubric and subject.rubric.brief() != version.rubric.brief():
        raise InvalidSubject("the subject has a Rubric of its own, and a sheet is for one rubric")
