"""The run folder, and reading one. Every analysis command starts here."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from datetime import datetime
from os import PathLike
from pathlib import Path

from pydantic import Field

from rubric_engine.errors import InvalidInput
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.model import Model
from rubric_engine.judging.prompt_run import Error, Message, PromptRun, Usage
from rubric_engine.parsing import R, is_torn, read_stored
from rubric_engine.prompts.prompt import Prompt
from rubric_engine.records import FORMAT_VERSION, Record, is_none
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.subjects.images import Image
from rubric_engine.subjects.subject import Subject
from rubric_engine.whole_files import replacing

RUN = "run.json"
EVALUATIONS = "evaluations.jsonl"
PROMPT_RUNS = "prompt-runs.jsonl"
SUBJECTS = "subjects.jsonl"
RUBRICS = "rubrics.jsonl"
RETIRED = "retired.jsonl"
BODIES = "bodies"
EARLIER = "earlier"

RESULTS = "results"
SCORE = "score"
"""The command whose folder holds people's work, which cannot be made again."""


class RunHeading(Record):
    """`run.json`. `Spent` is what this run paid for; `FinishedAt` is null until its other files are in place."""

    format_version: int = FORMAT_VERSION
    command: str
    stack: str | None = None
    batch_id: str | None = None
    started_at: datetime
    finished_at: datetime | None = None
    evaluations: int = 0
    spent: Usage = Field(default_factory=Usage)
    stopped: Error | None = None
    min_pass_rate: float | None = Field(default=None, exclude_if=is_none)
    prompts: list[Prompt] = []
    models: list[Model] = []


class RunFolder:
    """A finished run. Records are streamed, so memory does not grow with it."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        self.run = read_run(self.path)
        self._home = home_of(self.path)
        if self.run.finished_at is None:
            before = "".join(f" An earlier run is in {each}." for each in earlier_runs(self.path)[-1:])
            raise InvalidInput(
                f"{path}: its latest run has not finished. Run the same command again to finish it.{before}"
            )

    def evaluations(self) -> Iterator[Evaluation]:
        """In input order, whatever their status."""
        return read_records(self.path / EVALUATIONS, Evaluation)

    def subjects(self) -> Iterator[Subject]:
        """Those whose text is known. In an export, one id can have several, told apart by `content_hash`."""
        return (each.with_image_data(self.image_data) for each in read_records(self.path / SUBJECTS, Subject))

    def image_data(self, image: Image) -> bytes | None:
        """None if the folder was copied without it."""
        path = self._home / image.path
        return path.read_bytes() if path.is_file() else None

    def rubrics(self) -> dict[str, RubricVersion]:
        """By `ContentHash`."""
        return {version.ref.content_hash: version for version in read_records(self.path / RUBRICS, RubricVersion)}

    def prompt_runs(self) -> Iterator[PromptRun]:
        """Those of every run into this folder. `content` gives the text of a message."""
        return (run for _, run in scan_records(self._home / PROMPT_RUNS, PromptRun))

    def content(self, message: Message) -> str:
        if message.content_ref is None:
            return message.content or ""
        return (self._home / BODIES / Path(message.content_ref).name).read_bytes().decode()


class ChangeWatch:
    """For whoever reads a run's files more than once: a run that finished meanwhile would mix two results."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._stamp = self._current_stamp()

    def require_unchanged(self) -> None:
        if self._current_stamp() != self._stamp:
            raise InvalidInput(f"{self._folder}: the run changed while it was being read. Run this command again.")

    def _current_stamp(self) -> list[tuple[int, int]]:
        paths = [self._folder / name for name in (SUBJECTS, RUBRICS, EVALUATIONS)]
        return [(path.stat().st_ino, path.stat().st_mtime_ns) for path in paths if path.exists()]


def home_of(folder: Path) -> Path:
    """Where its prompt runs and images are. An earlier run shares those of the folder that it lies in."""
    parent = folder.resolve().parent
    is_earlier = parent.name == EARLIER and (parent.parent / RUN).exists() and not (folder / PROMPT_RUNS).exists()
    return parent.parent if is_earlier else folder


def earlier_runs(folder: Path) -> list[Path]:
    """Oldest first."""
    found = (each.parent for each in (folder / EARLIER).glob(f"*/{RUN}"))
    copies = (each for each in found if each.name.isdecimal() and home_of(each) != each)
    return sorted(copies, key=lambda each: int(each.name))


def write_heading(folder: Path, run: RunHeading) -> None:
    """A model that came from a stack's catalog or another run was not checked for keys on the way."""
    stored = run.replace(models=[model.without_keys() for model in run.models])
    with replacing(folder / RUN) as file:
        file.write(f"{stored.model_dump_json(indent=2)}\n")


def read_run(folder: Path) -> RunHeading:
    path = folder / RUN
    if not path.is_file():
        raise InvalidInput(f"{folder}: not a run folder, because it has no {RUN}")
    return read_stored(RunHeading, path.read_text("utf-8-sig", errors="replace"), str(path))


def read_records(path: Path, kind: type[R]) -> Iterator[R]:
    if not path.exists():
        return
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                yield read_stored(kind, line, f"{path}, line {number}")


def scan_records(path: Path, kind: type[R]) -> Iterator[tuple[int, R]]:
    """Each record with its offset. Only a line that a killed process left torn is passed over."""
    if not path.exists():
        return
    with path.open("rb") as file:
        if file.read(len(BOM_UTF8)) != BOM_UTF8:
            file.seek(0)
        offset = file.tell()
        for number, line in enumerate(file, 1):
            try:
                yield offset, read_stored(kind, line, f"{path}, line {number}")
            except InvalidInput:
                if not is_torn(line):
                    raise
            offset += len(line)
