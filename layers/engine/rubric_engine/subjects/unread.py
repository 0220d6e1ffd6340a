"""What a user handed in that could not be read. A subject that has any cannot pass, unless `AllowUnread` is set."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from rubric_engine.records import Record, Text, is_none
from rubric_engine.subjects.parts import ChatMessage, File, Page, pages_of
from rubric_engine.texts import first_few

if TYPE_CHECKING:
    from rubric_engine.subjects.subject import Subject


CONTEXT_FIELDS = ("Input", "Reference", "Data", "Context")


class Unread(Record):
    """`Place` starts with the subject's field, as in `Messages: message 3`. `File` is its path, if it is in `Files`."""

    place: Text
    reason: Text
    file: Text | None = Field(default=None, exclude_if=is_none)

    @property
    def field(self) -> str:
        return self.place.partition(":")[0]

    @property
    def is_in_the_answer(self) -> bool:
        return self.field not in CONTEXT_FIELDS


def why_unseen(unread: Sequence[Unread]) -> str:
    """The cause of an `Incomplete` evaluation, and what to do."""
    listed = first_few([f"{each.place} ({each.reason})" for each in unread])
    return f"Some of the subject could not be read: {listed}. Give it in a form that can be, or set AllowUnread."


def all_unread(subject: Subject) -> list[Unread]:
    """A stored subject may have a binary file, such as a PDF, that is known only by its name."""
    listed = {each.file for each in subject.unread}
    unlisted = (file for file in subject.files or () if file.is_unread and file.path not in listed)
    return [*subject.unread, *(_in_file(file, "only its name and size were stored") for file in unlisted)]


def scans(subject: Subject) -> Iterator[Unread]:
    """The judge sees these pages as images. To a rule they are unread."""
    for file in subject.files or ():
        if reason := _about_scans(file.pages):
            yield _in_file(file, reason)
    for index, message in enumerate(subject.messages or ()):
        for part in message.parts:
            if reason := _about_scans(pages_of(part)):
                yield Unread(place=f"Messages: message {index}", reason=reason)


def with_unread_accepted(subject: Subject) -> Subject:
    """The subject with nothing unread, so that rules take what was read for all that there is."""
    if not all_unread(subject) and not any(scans(subject)):
        return subject
    files = subject.files and [
        file.replace(is_wordless=file.is_unread, pages=_without_scans(file.pages))
        if file.is_unread or file.pages
        else file
        for file in subject.files
    ]
    return subject.replace(unread=[], files=files, messages=subject.messages and [*map(_accepted, subject.messages)])


def _accepted(message: ChatMessage) -> ChatMessage:
    parts = [part.replace(pages=_without_scans(pages)) if (pages := pages_of(part)) else part for part in message.parts]
    return message.replace(parts=parts)


def _without_scans(pages: Sequence[Page]) -> list[Page]:
    return [page.replace(is_scan=False) for page in pages]


def _about_scans(pages: Sequence[Page]) -> str | None:
    first = next((page for page in pages if page.is_scan), None)
    if first is None:
        return None
    return f"{f'page {first.number}' if first.number else 'a page'} is a scan, which a rule cannot read"


def _in_file(file: File, reason: str) -> Unread:
    return Unread(place=f"Files: {file.path[:200]!r}", reason=reason, file=file.path)
