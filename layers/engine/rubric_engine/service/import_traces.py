"""Importing agents' logs, traces or logged exchanges as a file of subjects."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from rubric_engine.errors import InvalidInput
from rubric_engine.files.logs.reading import Logs
from rubric_engine.files.opening import new_file
from rubric_engine.files.subjects.notes import UnreadCount
from rubric_engine.files.tables.reading import JSON_LINES
from rubric_engine.files.traces.conversation import INCOMPLETE
from rubric_engine.files.traces.outcomes import Broken, Gap, Imported, Notice
from rubric_engine.spelling import spell
from rubric_engine.subjects.subject import Subject
from rubric_engine.texts import plural

_NOUNS = {"otel": "trace", "langfuse": "trace", "exchanges": "conversation"}
_MOST_ERRORS_KEPT = 50
_MOST_NAMED = 3


@dataclass
class TraceImport:
    """What became of a file. `errors` holds only the first few, and `faults` counts them all."""

    noun: str
    formats: list[str]
    written: int = 0
    faults: int = 0
    errors: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    _unread: UnreadCount = field(default_factory=UnreadCount)
    _counts: Counter[Notice] = field(default_factory=Counter)
    _examples: dict[Notice, list[str]] = field(default_factory=dict)

    def record(self, outcome: Imported | Broken) -> None:
        if isinstance(outcome, Broken):
            self.faults += 1
            if self.faults <= _MOST_ERRORS_KEPT:
                self.errors.append(outcome.error)
            return
        self.written += outcome.fields is not None
        if outcome.fields and outcome.fields.get("Unread"):
            self._unread.add(Subject.model_validate({"ID": outcome.id, "Unread": outcome.fields["Unread"]}))
        for notice, part in outcome.notices.items():
            self._counts[notice] += 1
            if self._counts[notice] <= _MOST_NAMED:
                self._examples.setdefault(notice, []).append(", ".join(filter(None, [outcome.id[:80], part])))

    def notes(self) -> Iterator[str]:
        for notice, count in self._counts.items():
            examples = "; ".join([*self._examples[notice], *(["..."] if count > _MOST_NAMED else [])])
            tagged = f", tagged {INCOMPLETE}" if isinstance(notice, Gap) else ""
            yield f"{plural(count, self.noun)} ({examples}){tagged}: {notice.value}"
        yield from self.remarks
        yield from self._unread.notes()


class _NothingToWrite(Exception):
    """Abandons the new file, so that an earlier one stays as it was."""


def import_traces(path: Path, source: str | None, out: Path) -> TraceImport:
    """Writes every conversation that can be read. If there is none, `out` is left alone.

    `path` may be a folder. With no `source`, each file's format is told from its content.
    """
    logs = Logs(path, source, out)
    if out.suffix.lower() not in JSON_LINES:
        raise InvalidInput(f"{out}: conversations become subjects in JSON Lines. End ", spell("out"), " with .jsonl.")
    if out.exists() and out.samefile(path):
        raise InvalidInput(f"{out}: that would overwrite the file being imported. Choose another ", spell("out"), ".")

    nouns = {_NOUNS.get(name, "run") for name in logs.by_format}
    done = TraceImport(nouns.pop() if len(nouns) == 1 else "run", list(logs.by_format))
    with suppress(_NothingToWrite), new_file(out) as file:
        for outcome in logs.outcomes():
            done.record(outcome)
            if isinstance(outcome, Imported) and outcome.fields:
                file.write(json.dumps(outcome.fields, ensure_ascii=False).encode() + b"\n")
        if not done.written:
            raise _NothingToWrite
    done.remarks = logs.notes
    return done
