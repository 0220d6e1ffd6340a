"""Telling the user, before a run, what could not be read."""

from collections.abc import Iterator

from rubric_engine.subjects.subject import Subject
from rubric_engine.subjects.unread import all_unread
from rubric_engine.texts import plural

_MOST_CAUSES = 3


class UnreadCount:
    """Gathers it over a run's subjects."""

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
