"""Telling the user which files were left out."""

from collections.abc import Iterable, Iterator, Mapping

from rubric_engine.subjects.parts import LEFT_OUT_IN_WORDS, LeftOut
from rubric_engine.subjects.subject import Subject

_MOST_NAMED = 20


class LeftOutFiles:
    """Gathers them over a run's subjects."""

    def __init__(self) -> None:
        self._reasons: dict[str, LeftOut] = {}
        self._first_of_our_own: str | None = None

    def add(self, subject: Subject, own_output: Iterable[str] = ()) -> None:
        if len(self._reasons) <= _MOST_NAMED:
            self._reasons |= {file.path: file.left_out for file in subject.files or () if file.left_out}
        self._first_of_our_own = self._first_of_our_own or min(own_output, default=None)

    def notes(self) -> Iterator[str]:
        if self._reasons:
            yield f"Files: left out, and shown only by name: {names_with_reasons(self._reasons)}."
        if self._first_of_our_own:
            yield f"Files: left out this program's own runs, caches and reports, such as {self._first_of_our_own!r}."


def left_out_notes(subject: Subject) -> list[str]:
    files = LeftOutFiles()
    files.add(subject)
    return list(files.notes())


def names_with_reasons(reasons: Mapping[str, LeftOut]) -> str:
    """Secrets come first, because they may be part of the work."""
    names = sorted(reasons, key=lambda name: (reasons[name] != "Secret", name))
    listed = [f"{name[:200]!r} ({LEFT_OUT_IN_WORDS[reasons[name]]})" for name in names[:_MOST_NAMED]]
    return ", ".join(listed) + (" and more" if len(names) > _MOST_NAMED else "")
