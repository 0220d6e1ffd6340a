"""A value that a rule's path leads to, and what is not known about it."""

from collections.abc import Sequence
from dataclasses import dataclass

from rubric_engine.rubrics.results import Evidence
from rubric_engine.subjects.parts import RECORDS, SUB_AGENT
from rubric_engine.subjects.passages import Passage


@dataclass(frozen=True)
class Doubt:
    """Why a rule's answer could be another, and what to do. Neither holds the subject's text.

    If it `may_fail`, the rule has an answer as it is written, which can count against the subject but not for it.
    """

    cause: str
    cure: str
    may_fail: bool = False


UNREAD_CALL = Doubt(
    "a message with a role that is not known could be a tool call", "Give calls in an assistant's tool_calls."
)
UNMATCHED_RESULT = Doubt(
    "a call has no result, and a later message could be it",
    "Give each result the role tool and the id of its call.",
)
WITHHELD_FILE = Doubt(
    "a file was left out, as it may hold secrets",
    "Remove it, have git ignore it and not track it, or choose the files, as in Files[Path=*.py].Text.",
)
IGNORED_FILE = Doubt(
    "the file is ignored by git or lies among installed packages, so it was not read",
    "Have git track it, or give its own folder as Files.",
)
MISSING_CALL = Doubt(
    "a tool's result has no call, so the transcript may lack some",
    "Give each call in an assistant's message, before its result.",
    may_fail=True,
)
UNCOUNTED_CALL = Doubt(
    "a script may have made a call any number of times, or never",
    "Import a log that has an event for each call, or leave this criterion to a model.",
    may_fail=True,
)
EARLIER_ANSWER = Doubt(
    "an earlier reply may be the answer, and the last one a side call such as a self-check",
    "Record the answer as the root span's output, log side calls under another conversation_id, "
    "or for the last message whatever it is write Messages[-1].Text.",
)
NAMELESS_CALL = Doubt("a tool call has no name that can be read", "Give each call its tool's name.")
BROKEN_ARGUMENTS = Doubt(
    "a tool call's arguments are not a JSON object",
    "Mend the call, or choose the calls, as in ToolCalls[Name=issue_refund].",
)
WRONG_SHAPE = Doubt(
    "a value is not the list or object that the rule expects", "Mend the value, or give a Path that fits it."
)
NOT_JSON = Doubt(
    "the rule looks inside a text that is not JSON",
    "Choose only what holds JSON, or search the text with Contains or Pattern.",
    may_fail=True,
)
WRONG_TYPE = Doubt(
    "a value is not of the type that it is compared with",
    "Mend the value, or compare it as text: quote what is wanted, or use Pattern.",
)


_IMPORTED = {SUB_AGENT: "a sub-agent's last words"} | dict.fromkeys(RECORDS, "what was recorded beside the messages")


def unknown_role(role: str) -> Doubt:
    if role in _IMPORTED:
        cause = f"the message with the role {role} holds {_IMPORTED[role]}, which could be of any role"
        return Doubt(cause, f"Leave it out first, as in Messages[Role!={role}][Role=assistant].")
    return Doubt(
        "a message has a role that is not known",
        "Rename it to system, developer, user, assistant or tool, or leave it out first, as in Messages[Role!=critic].",
    )


def unknown_speaker(role: str) -> Doubt:
    if role in _IMPORTED:
        cause = f"the message with the role {role} holds {_IMPORTED[role]}, which could be the assistant's"
        return Doubt(cause, f"Read it, and to leave it out write Messages[Role!={role}][Role=assistant].Text.")
    return Doubt(
        "a message with a role that is not known could be the assistant's",
        "Rename the role, or choose the messages, as in Messages[Role!=critic][Role=assistant].Text.",
    )


def unread_file(reason: str) -> Doubt:
    return Doubt(
        f"a file was not read in full ({reason})",
        "Give it in a form that can be read, choose the files, as in Files[Path=*.py].Text, or set AllowUnread.",
    )


@dataclass(frozen=True, slots=True)
class Found:
    """A value, or None. `key` is the field that held it.

    With a `doubt`, None stands for a value that is not known, and a text for the part of one that is.
    `fullest` is all that such a text could be, if that is known.
    """

    value: object
    passages: Sequence[Passage] = ()
    key: str | None = None
    doubt: Doubt | None = None
    fullest: str | None = None
    could_be_many: bool = False
    calls: Sequence[Passage] = ()
    """The arguments of the calls that go with a text. A search finds in them only what counts against the subject."""
    if_opened: Doubt = WRONG_SHAPE
    """The doubt that arises if a path goes on into it, and it is no list or object."""
    filter_doubt: Doubt | None = None
    """Why it is not known whether the path's filters keep it."""
    is_filtered_out: bool = False
    """The filters, read as they are written, drop it. It is kept only for its `filter_doubt`."""
    evidence: Evidence | None = None
    """Where a document has what the rule seeks, in another layout."""
