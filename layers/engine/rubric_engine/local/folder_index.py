"""What a run can resume from: the replies and evaluations in its folder, indexed on disk so that memory stays flat."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from threading import Lock

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.prompt_run import PromptRun, has_answer, is_good
from rubric_engine.local.run_folder import EVALUATIONS, PROMPT_RUNS, record_at, scan_records


class FolderIndex:
    """The folder as it was when this run began. Safe to ask from any thread."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = Lock()
        self._index = sqlite3.connect("", check_same_thread=False)
        self._index.execute("CREATE TABLE runs (id PRIMARY KEY, call, subject, answered, good, offset)")
        self._index.execute("CREATE TABLE evaluations (id PRIMARY KEY, subject, finished, offset)")
        try:
            self.has_runs = self._add_runs() > 0
            self._has_evaluations = self._add_evaluations() > 0
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._index.close()

    def runs_of(self, subject_id: str, call_id: str) -> list[PromptRun]:
        query = "SELECT offset FROM runs WHERE call = ? AND subject = ? ORDER BY offset"
        return self._runs(query, call_id, subject_id)

    def best_of_others(self, subject_id: str, call_id: str) -> PromptRun | None:
        """An answer that was made for the same text under another id. A good one comes first."""
        query = "SELECT offset FROM runs WHERE call = ? AND answered = 1 AND subject != ? ORDER BY good DESC LIMIT 1"
        return next(iter(self._runs(query, call_id, subject_id)), None)

    def has_run(self, prompt_run_id: str) -> bool:
        return self.has_runs and bool(self._offsets("SELECT offset FROM runs WHERE id = ?", prompt_run_id))

    def evaluation(self, evaluation_id: str) -> Evaluation | None:
        query = "SELECT offset FROM evaluations WHERE id = ?"
        offsets = self._offsets(query, evaluation_id) if self._has_evaluations else []
        return record_at(self._folder / EVALUATIONS, offsets[0], Evaluation) if offsets else None

    @property
    def has_finished_evaluations(self) -> bool:
        return bool(self._offsets("SELECT offset FROM evaluations WHERE finished LIMIT 1"))

    def finished_of_others(self, subject_ids: Iterable[str]) -> tuple[int, str | None]:
        """How many finished evaluations are of none of these subjects, and the subject of the first."""
        with self._lock:
            self._index.execute("CREATE TABLE asked (subject PRIMARY KEY)")
            self._index.executemany("INSERT OR IGNORE INTO asked VALUES (?)", ([each] for each in subject_ids))
            [(count, first, _)] = self._index.execute(
                "SELECT count(*), subject, min(offset) FROM evaluations WHERE finished AND subject NOT IN asked"
            )
            self._index.execute("DROP TABLE asked")
        return count, first

    def _add_runs(self) -> int:
        rows = (
            (run.prompt_run_id, run.call_id, run.subject_id, has_answer(run), is_good(run), offset)
            for offset, run in scan_records(self._folder / PROMPT_RUNS, PromptRun)
        )
        count = self._index.executemany("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?)", rows).rowcount
        self._index.execute("CREATE INDEX by_subject ON runs (call, subject)")
        self._index.execute("CREATE INDEX by_quality ON runs (call, answered, good DESC)")
        return count

    def _add_evaluations(self) -> int:
        rows = (
            (each.evaluation_id, each.subject_id, each.status == "Submitted", offset)
            for offset, each in scan_records(self._folder / EVALUATIONS, Evaluation)
        )
        return self._index.executemany("INSERT OR IGNORE INTO evaluations VALUES (?, ?, ?, ?)", rows).rowcount

    def _runs(self, query: str, *values: str) -> list[PromptRun]:
        offsets = self._offsets(query, *values) if self.has_runs else []
        return [record_at(self._folder / PROMPT_RUNS, offset, PromptRun) for offset in offsets]

    def _offsets(self, query: str, *values: str) -> list[int]:
        with self._lock:
            return [offset for (offset,) in self._index.execute(query, values)]
