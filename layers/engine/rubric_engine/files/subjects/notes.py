"""Telling the user, before a run, which files were left out and what could not be read."""

from collections.abc import Iterable, Iterator, Mapping

from rubric_engine.subjects.parts import LEFT_OUT_IN_WORDS, LeftOut
from rubric_engine.subjects.subject import Subject
from rubric_engine.subjects.unread import all_unread
from rubric_engine.texts import plural

_MOST_NAMED = 20

_MOST_CAUSES = 3


class LeftOutFiles:
    """The files that a run's subjects leave out."""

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


class UnreadCount:
    """How many of a run's subjects have unread material, and the first causes."""

    def __init__(self) -> None:
        self._subjects = 0
        self._first_places: dict[str, str] = {}

    def add(self, subject: Subject) -> None:
        unread = all_unread(subject)
        self._subjects += bool(unread)
        for each in unread:
            if len(self._first_places) <= _MOST_CAUSES:
                self._first_places.setdefault(each.reason, f"{subject.id!r}, {each.place}")

    def notes(self) -> Iterator[str]:
        if not self._subjects:
            return
        causes = [f"{reason} (first at {place})" for reason, place in self._first_places.items()]
        listed = "; ".join([*causes[:_MOST_CAUSES], *(["and more"] if causes[_MOST_CAUSES:] else [])])
        yield (
            f"Unread material in {plural(self._subjects, 'subject')}: {listed}. "
            "Such a subject can fail, but cannot pass unless AllowUnread is set."
        )


def unread_notes(subject: Subject) -> list[str]:
    count = UnreadCount()
    count.add(subject)
    return list(count.notes())
