"""Writes the rating page, which `web/src/rating/` shows. `files/ratings/saved.py` reads the file that it saves."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic.alias_generators import to_snake

from rubric_engine import limits
from rubric_engine.errors import InvalidInput, LimitExceeded
from rubric_engine.records import Record, digest
from rubric_engine.rendering import page
from rubric_engine.rendering.viewer import shown_subject
from rubric_engine.rubrics.questions import group_hash, group_wording, instructions_hash, question_hash, question_of
from rubric_engine.rubrics.rubric import Choice, Leaf, Rubric
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.subjects.blinding import masked_id, text_hash
from rubric_engine.subjects.images import Image
from rubric_engine.subjects.subject import Subject
from rubric_engine.whole_files import replacing

MOST_SUBJECTS = 5_000
MOST_TEXT_BYTES = 100 * limits.MIB

_FEWER = "Draw fewer with `rubric sheet --sample`, or divide them among several pages."


class AnchoredAnswer(Record):
    answer: Choice
    anchor: str | None


class AnswerRange(Record):
    min: float
    max: float
    step: float | None


class Wording(Record):
    """Of a question, or of a group of them. A saved file carries its `Hash`."""

    key: str
    name: str | None
    description: str | None
    guidance: str | None
    hash: str


class Question(Wording):
    """What `question_of` gives, and the keys of the groups around it."""

    choices: list[AnchoredAnswer]
    anchors: list[AnchoredAnswer]
    range: AnswerRange | None
    lower_is_better: bool
    allows_not_applicable: bool
    wants_evidence: bool
    groups: list[str]


class SubjectToRate(Record):
    masked_id: str
    hash: str
    text_hash: str
    place: page.Place
    """Of its `ShownSubject`."""


class RatingPage(Record):
    page: Literal["Rating"] = "Rating"
    id: str
    """The browser keeps ratings under it, and by the positions of the subjects and questions."""
    rubric: str
    instructions: str | None
    instructions_hash: str
    questions: list[Question]
    groups: list[Wording]
    subjects: list[SubjectToRate]
    rater: str | None
    longest_name: int = limits.NAME_CHARACTERS


def write_rating_page(
    version: RubricVersion, subjects: Iterable[Subject], path: Path, rater: str | None = None
) -> list[str]:
    """Writes one file that holds every subject whole, or else nothing. Gives notes for whoever sends it out.

    The subjects are read once, and need their images' bytes. `rater` is the name that the page suggests.
    """
    rubric = version.rubric
    if not rubric.judged_keys:
        raise InvalidInput(f"Every criterion of {rubric.name!r} has a rule, so there is nothing to ask a person.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file, page.writing_page(file, f"Rate: {rubric.name}") as write_record:
        chunks = page.CompressedChunks(file)
        contents = _Contents(chunks)
        for subject in subjects:
            contents.add(subject)
        if not contents.entries:
            raise InvalidInput("There are no subjects to rate.")
        chunks.end_chunk()
        page.write_images(file, contents.images.values(), Image.require_data)
        write_record(_record(rubric, contents.entries.values(), rater))
    return _notes(rubric, contents)


class _Contents:
    """The page's subjects, by ID."""

    def __init__(self, chunks: page.CompressedChunks) -> None:
        self.entries: dict[str, SubjectToRate] = {}
        self.images: dict[str, Image] = {}
        self.shows_data = False
        self._chunks = chunks

    def add(self, subject: Subject) -> None:
        """The same subject again changes nothing."""
        earlier = self.entries.get(subject.id)
        if earlier and earlier.hash != subject.content_hash:
            raise InvalidInput(f"Two different subjects have the ID {subject.id!r}.")
        self.entries[subject.id] = SubjectToRate(
            masked_id=masked_id(subject),
            hash=subject.content_hash,
            text_hash=text_hash(subject),
            place=self._chunks.add(shown_subject(subject, room=sys.maxsize)),
        )
        self.images |= {image.hash: image for image in subject.images}
        self.shows_data |= "Data" in subject.given_fields
        if len(self.entries) > MOST_SUBJECTS:
            raise LimitExceeded(f"A rating page holds at most {MOST_SUBJECTS:,} subjects. {_FEWER}")
        if self._chunks.bytes_held > MOST_TEXT_BYTES:
            raise LimitExceeded(f"A rating page holds at most {MOST_TEXT_BYTES // limits.MIB} MiB of text. {_FEWER}")
        if subject.images:
            self._check_images(subject)

    def _check_images(self, subject: Subject) -> None:
        if any(image.size > page.LARGEST_IMAGE_BYTES for image in subject.images):
            raise LimitExceeded(
                f"The subject {subject.id!r} has an image of more than {page.LARGEST_IMAGE_BYTES // 10**6} MB, "
                "the most that a rating page shows. Scale it down, or write a .csv or .xlsx sheet."
            )
        if sum(image.size for image in self.images.values()) > page.MOST_IMAGE_BYTES:
            raise LimitExceeded(f"A rating page holds at most {page.MOST_IMAGE_BYTES // 10**6} MB of images. {_FEWER}")


def _record(rubric: Rubric, subjects: Iterable[SubjectToRate], rater: str | None) -> RatingPage:
    leaves = [rubric.leaves[key] for key in rubric.judged_keys]
    # A file's own order often goes system by system.
    shuffled = sorted(subjects, key=lambda subject: subject.hash)
    asked = [instructions_hash(rubric), *map(question_hash, leaves)]
    groups = {group.key: group for leaf in leaves for group in leaf.groups}
    return RatingPage(
        id=digest(rubric.name, asked, [subject.hash for subject in shuffled])[:16],
        rubric=rubric.name,
        instructions=rubric.instructions,
        instructions_hash=instructions_hash(rubric),
        questions=list(map(_question, leaves)),
        groups=[Wording.model_validate(group_wording(each) | {"hash": group_hash(each)}) for each in groups.values()],
        subjects=shuffled,
        rater=rater,
    )


def _question(leaf: Leaf) -> Question:
    asked = {to_snake(name): value for name, value in question_of(leaf).items()}
    return Question(**asked, hash=question_hash(leaf), groups=[group.key for group in leaf.groups])


def _notes(rubric: Rubric, contents: _Contents) -> list[str]:
    notes = []
    if len(rubric.judged_keys) < len(rubric.leaves):
        notes.append(
            "the page leaves out the criteria that have a rule. Use `rubric score --subjects` to fill them in."
        )
    if contents.shows_data:
        notes.append("raters see each subject's Data, as the judge does. Check that it does not name the system.")
    return notes
