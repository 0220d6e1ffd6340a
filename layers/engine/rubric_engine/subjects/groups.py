"""Which subjects are related, so that an interval or a split counts them once."""

from collections.abc import Iterable

from rubric_engine.records import digest
from rubric_engine.subjects.parts import TextPart
from rubric_engine.subjects.roles import normal_role
from rubric_engine.subjects.subject import Subject


def group_keys(subjects: Iterable[Subject]) -> list[str]:
    """A key for each subject in turn, equal within a group. Only hashes are kept, so the subjects may be streamed.

    Those with no `Group` are related by what they were asked, unless that is one thing for all, such as a fixed prompt.
    """
    found = [(each.id, each.group, None if each.group else _question_hash(each)) for each in subjects]
    is_one_question = len({question for _, _, question in found}) == 1
    return [
        f"Group:{group}" if group else f"Input:{question}" if question and not is_one_question else f"ID:{subject_id}"
        for subject_id, group, question in found
    ]


def _question_hash(subject: Subject) -> str | None:
    """An `Input` of instructions alone is shared by unrelated transcripts, so their first user message counts too."""
    earlier = subject.earlier_messages.get("Input", [])
    asked = next((each.text or each.fields for each in earlier if normal_role(each.role or "") == "user"), None)
    given = [asked] if asked else [subject.given_fields.get("Input", ""), _first_user_message(subject)]
    words = " ".join(given).casefold().split()
    images = [image.hash for image in subject.images if image.place == "Input"] if not earlier[1:] else []
    return digest(words, images) if words else None


def _first_user_message(subject: Subject) -> str:
    first = next((each for each in subject.messages or () if normal_role(each.role) == "user"), None)
    return " ".join(part.text for part in first.parts if isinstance(part, TextPart)) if first else ""
