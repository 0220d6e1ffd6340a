"""Plants markers in the strings of messages, and says whether each is accounted for. It needs only the engine."""

import copy

from rubric_engine import Rubric
from rubric_engine.errors import InvalidSubject
from rubric_engine.evaluators.rules import apply_rules
from rubric_engine.files.subjects.given import one_subject
from rubric_engine.subjects.reading.accounting import COMMON
from rubric_engine.subjects.reading.transcript import FORMATS

BOOKKEEPING = COMMON.union(*(each.bookkeeping for each in FORMATS))
MARK = "zqmark"
NO_DELETING = {"Path": "ToolCalls[Name=delete_user]", "Count": {"Max": 0}}
BYTES = {"data", "bytes", "base64", "file_data", "url", "image_url", "image", "images", "content", "document"}


def places(value, kind, path=()):
    """The path of each value of this type."""
    if isinstance(value, kind):
        yield path
    inside = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, item in inside:
        yield from places(item, kind, (*path, step))


def value_at(value, path):
    for step in path:
        value = value[step]
    return value


def put(value, path, new):
    value_at(value, path[:-1])[path[-1]] = new


def is_bookkeeping(messages, path):
    holder = value_at(messages, path[:-1])
    is_encrypted = isinstance(holder, dict) and (
        holder.get("redacted") is True or any(word in str(holder.get("type")) for word in ("redacted", "encrypted"))
    )
    return not BOOKKEEPING.isdisjoint(path) or (is_encrypted and path[-1] in ("data", "reasoning"))


def prompt_of(subject):
    return "\n".join(subject.shown("0123456789ab").values())


def lost_markers(messages):
    """Marks each string in turn. Only in an attachment's own bytes may a marker be unread, and not shown."""
    lost = []
    for path in places(messages, str):
        if is_bookkeeping(messages, path):
            continue
        marked = copy.deepcopy(messages)
        put(marked, path, f"{value_at(messages, path)} {MARK}!")
        try:
            subject = one_subject({"Messages": marked})
        except InvalidSubject:
            lost.append(("refused", path))
            continue
        if MARK not in prompt_of(subject) and not (subject.unread and not BYTES.isdisjoint(path[-2:])):
            lost.append(path)
    return lost


def answer(subject, rule):
    """The level that a rule gives, or None if it cannot say or has not seen enough."""
    rubric = Rubric.model_validate({"Name": "r", "Criteria": [{"Key": "a", "Description": "A rule.", "Rule": rule}]})
    [candidate] = apply_rules(rubric, subject).candidates
    return None if candidate.unseen else candidate.level


def calls_of(subject):
    return [(part.name, part.text) for each in subject.messages for part in each.parts if part.type == "ToolCall"]
