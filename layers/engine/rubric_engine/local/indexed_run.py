"""A run folder in which an evaluation's subject, rubric and calls can be looked up without holding them in memory."""

from codecs import BOM_UTF8
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.prompt_run import Message, PromptRun
from rubric_engine.local.run_folder import (
    PROMPT_RUNS,
    RUBRICS,
    SUBJECTS,
    ChangeWatch,
    RunFolder,
    home_of,
    scan_records,
)
from rubric_engine.parsing import R, read_stored
from rubric_engine.records import Record
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.subjects.images import Image
from rubric_engine.subjects.subject import Subject

_RUBRICS_HELD = 32
_CHARACTERS_OF_A_HEADING = 80


class _SubjectEntry(NamedTuple):
    offset: int
    characters: int
    tags: tuple[str, ...]


class _PromptRunID(Record):
    """The one field that the index needs, which is much quicker to read than the whole record."""

    prompt_run_id: str


class IndexedRun:
    """Only offsets are kept. `retired` counts the superseded and withdrawn, once `evaluations` has been read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._log = home_of(path) / PROMPT_RUNS
        self._watch = ChangeWatch(path)
        self._folder = RunFolder(path)
        self._rubric_at = lru_cache(_RUBRICS_HELD)(self._read_rubric)
        self._subjects: dict[str, _SubjectEntry] = {}
        self._tags_by_id: dict[str, tuple[str, ...]] = {}
        self._index_subjects()
        self.name = path.resolve().name
        self.heading = self._folder.run
        self.retired = 0

    def evaluations(self) -> Iterator[Evaluation]:
        """Those that stand, in input order."""
        retired = 0
        for evaluation in self._folder.evaluations():
            if evaluation.is_retired:
                retired += 1
            else:
                yield evaluation
        self.retired = retired

    def rubric(self, evaluation: Evaluation) -> Rubric | None:
        offset = self._rubric_offsets.get(evaluation.rubric.content_hash) if evaluation.rubric else None
        return None if offset is None else self._rubric_at(offset)

    def tags(self, evaluation: Evaluation) -> tuple[str, ...]:
        """People's ratings may name their subject by id alone."""
        entry = self._subjects.get(evaluation.subject_hash or "")
        return entry.tags if entry else self._tags_by_id.get(evaluation.subject_id or "", ())

    def subject(self, evaluation: Evaluation) -> Subject | None:
        entry = self._subjects.get(evaluation.subject_hash or "")
        return self._read(Subject, self._path / SUBJECTS, entry.offset) if entry else None

    def subject_characters(self, evaluation: Evaluation) -> int:
        entry = self._subjects.get(evaluation.subject_hash or "")
        return entry.characters if entry else 0

    def image_data(self, image: Image) -> bytes | None:
        return self._folder.image_data(image)

    def prompt_runs(self, groups: Collection[list[str]]) -> Iterator[list[PromptRun]]:
        """For each group of ids in turn, those of its prompt runs that the folder holds."""
        wanted = {each for group in groups for each in group}
        found = scan_records(self._log, _PromptRunID) if wanted else ()
        offsets = {each.prompt_run_id: offset for offset, each in found if each.prompt_run_id in wanted}
        for group in groups:
            yield [self._read(PromptRun, self._log, offsets[each]) for each in group if each in offsets]

    def content(self, message: Message) -> str:
        return self._folder.content(message)

    def require_unchanged(self) -> None:
        self._watch.require_unchanged()

    def _index_subjects(self) -> None:
        shared_tags: dict[tuple[str, ...], tuple[str, ...]] = {}
        for offset, subject in _with_offsets(self._path / SUBJECTS, Subject):
            tags = shared_tags.setdefault(subject.tags, subject.tags)
            self._subjects[subject.content_hash] = _SubjectEntry(offset, _characters(subject), tags)
            if tags:
                self._tags_by_id[subject.id] = tags

    @cached_property
    def _rubric_offsets(self) -> dict[str, int]:
        versions = _with_offsets(self._path / RUBRICS, RubricVersion)
        return {version.ref.content_hash: offset for offset, version in versions}

    def _read_rubric(self, offset: int) -> Rubric:
        return self._read(RubricVersion, self._path / RUBRICS, offset).rubric

    def _read(self, kind: type[R], path: Path, offset: int) -> R:
        with path.open("rb") as file:
            file.seek(offset)
            return read_stored(kind, file.readline().removeprefix(BOM_UTF8), str(path))


def _characters(subject: Subject) -> int:
    """About how many it takes to show the subject, with a heading on each part of a message and each file."""
    headings = 0 if subject.is_plain else len(subject.passages)
    return sum(map(len, subject.texts)) + _CHARACTERS_OF_A_HEADING * headings


def _with_offsets(path: Path, kind: type[R]) -> Iterator[tuple[int, R]]:
    """Unlike the log of prompt runs, these files are written whole, so a torn line is damage and is refused."""
    if not path.exists():
        return
    offset = 0
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            record = line.removeprefix(BOM_UTF8)
            if record.strip():
                yield offset, read_stored(kind, record, f"{path}, line {number}")
            offset += len(line)
