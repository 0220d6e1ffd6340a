"""What a user handed in that could not be read. A subject that has any cannot pass, unless `AllowUnread` is set."""

from collections.abc import Sequence

from pydantic import Field

from rubric_engine.records import Record, Text, is_none
from rubric_engine.texts import first_few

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
