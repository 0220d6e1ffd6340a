"""Writes the rating page. `files/ratings/saved.py` reads the file that it saves."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rubric_engine import limits
from rubric_engine.errors import InvalidInput, LimitExceeded
from rubric_engine.records import digest
from rubric_engine.rendering import page
from rubric_engine.rendering.page import CompressedChunks
from rubric_engine.rendering.pages import document
from rubric_engine.rendering.pages.viewer import viewer_parts
from rubric_engine.rubrics.questions import group_hash, group_wording, instructions_hash, question_hash, question_of
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.subjects.blinding import masked_id, text_hash
from rubric_engine.subjects.images import Image
from rubric_engine.subjects.subject import Subject
from rubric_engine.whole_files import replacing

MOST_SUBJECTS = 5_000
MOST_TEXT_BYTES = 100 * limits.MIB

_PACKAGE = "rubric_engine.rendering.rating_page"
_STYLES = ("frame.css", "questions.css")
_SCRIPTS = (
    "page.js",
    "notebook.js",
    "saved-file.js",
    "typing.js",
    "question.js",
    "evidence.js",
    "desk.js",
    "keys.js",
    "main.js",
)
_FEWER = "Draw fewer with `rubric sheet --sample`, or divide them among several pages."


def write_rating_page(
    version: RubricVersion, subjects: Iterable[Subject], path: Path, rater: str | None = None
) -> list[str]:
    """Writes one file that holds every subject whole, or else nothing. Gives notes for whoever sends it out.

    The subjects are read once, and need their images' bytes. `rater` is the name that the page suggests.
    """
    rubric = version.rubric
    if not rubric.judged_keys:
        raise InvalidInput(f"Every criterion of {rubric.name!r} has a rule, so there is nothing to ask a person.")
    styles, scripts = document.assets(_PACKAGE, _STYLES), document.assets(_PACKAGE, _SCRIPTS)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file, document.writing_page(file, f"Rate: {rubric.name}", styles, scripts):
        file.write(document.templates(_PACKAGE).get_template("rating.html.jinja").render(rubric=rubric))
        shelf = CompressedChunks(file)
        contents = _Contents(shelf)
        for subject in subjects:
            contents.add(subject)
        if not contents.entries:
            raise InvalidInput("There are no subjects to rate.")
        shelf.end_chunk()
        page.write_images(file, contents.images.values(), Image.require_data)
        document.write_data(file, _data(rubric, contents.entries.values(), rater))
    return _notes(rubric, contents)


class _Contents:
    """The page's subjects, by ID."""

    def __init__(self, shelf: CompressedChunks) -> None:
        self.entries: dict[str, dict[str, Any]] = {}
        self.images: dict[str, Image] = {}
        self.shows_data = False
        self._shelf = shelf

    def add(self, subject: Subject) -> None:
        """The same subject again changes nothing."""
        earlier = self.entries.get(subject.id)
        if earlier and earlier["hash"] != subject.content_hash:
            raise InvalidInput(f"Two different subjects have the ID {subject.id!r}.")
        self.entries[subject.id] = {
            "masked": masked_id(subject),
            "hash": subject.content_hash,
            "textHash": text_hash(subject),
            "place": self._shelf.add(viewer_parts(subject, room=sys.maxsize)),
        }
        self.images |= {image.hash: image for image in subject.images}
        self.shows_data |= "Data" in subject.given_fields
        if len(self.entries) > MOST_SUBJECTS:
            raise LimitExceeded(f"A rating page holds at most {MOST_SUBJECTS:,} subjects. {_FEWER}")
        if self._shelf.bytes_held > MOST_TEXT_BYTES:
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


def _data(rubric: Rubric, entries: Iterable[dict[str, Any]], rater: str | None) -> dict[str, object]:
    leaves = [rubric.leaves[key] for key in rubric.judged_keys]
    # A file's own order often goes system by system.
    shuffled = sorted(entries, key=lambda entry: entry["hash"])
    asked = [instructions_hash(rubric), *map(question_hash, leaves)]
    groups = {group.key: group for leaf in leaves for group in leaf.groups}
    questions = [
        question_of(leaf) | {"hash": question_hash(leaf), "groups": [group.key for group in leaf.groups]}
        for leaf in leaves
    ]
    return {
        "id": digest(rubric.name, asked, [entry["hash"] for entry in shuffled])[:16],
        "rubric": rubric.name,
        "instructionsHash": instructions_hash(rubric),
        "questions": questions,
        "groups": [group_wording(group) | {"hash": group_hash(group)} for group in groups.values()],
        "subjects": shuffled,
        "rater": rater,
        "longestName": limits.NAME_CHARACTERS,
    }


def _notes(rubric: Rubric, contents: _Contents) -> list[str]:
    notes = []
    if len(rubric.judged_keys) < len(rubric.leaves):
        notes.append(
            "the page leaves out the criteria that have a rule. Use `rubric score --subjects` to fill them in."
        )
    if contents.shows_data:
        notes.append("raters see each subject's Data, as the judge does. Check that it does not name the system.")
    return notes
