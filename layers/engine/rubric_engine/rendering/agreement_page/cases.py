"""The page's disagreements. A row is small and always loaded; its subject and opinions go on the shelf."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

from rubric_engine.rendering.page import CompressedChunks, Lack, write_images
from rubric_engine.rendering.pages.abridging import MOST_CHARACTERS
from rubric_engine.rendering.pages.viewer import viewer_parts
from rubric_engine.rendering.report.excerpts import excerpt_of
from rubric_engine.stats.agreement.disagreements import Disagreement
from rubric_engine.stats.outcomes import label
from rubric_engine.subjects.images import Image, LoadImage
from rubric_engine.subjects.subject import Subject
from rubric_engine.texts import plural

_CHARACTERS_OF_ALL_SUBJECTS = 40_000_000

Fields = dict[str, Any]


def write_cases(
    file: TextIO, disagreements: Sequence[Disagreement], subjects: Iterable[Subject], image_data: LoadImage
) -> tuple[list[Fields], list[str]]:
    """Gives the rows, and a note for each thing that the page lacks of their subjects."""
    by_subject = defaultdict(list)
    for each in disagreements:
        by_subject[each.subject_id].append(each)
    shelf = CompressedChunks(file)
    shown, images = _shelve_subjects(shelf, by_subject, subjects)
    rows = [_row(each, shelf) | shown.get(each.subject_id, {}) for each in disagreements]
    shelf.end_chunk()
    worst_first = (image for subject_id in by_subject for image in images.get(subject_id, ()))
    lacking_images = write_images(file, worst_first, image_data)
    abridged = sum(each["isAbridged"] for each in shown.values())
    return rows, _notes(len(by_subject) - len(shown), abridged, lacking_images)


def _shelve_subjects(
    shelf: CompressedChunks, wanted: Mapping[str, list[Disagreement]], subjects: Iterable[Subject]
) -> tuple[dict[str, Fields], dict[str, Sequence[Image]]]:
    """A folder may hold several texts under one id, so only one that was rated is taken."""
    room = min(MOST_CHARACTERS, _CHARACTERS_OF_ALL_SUBJECTS // max(1, len(wanted)))
    shown: dict[str, Fields] = {}
    images: dict[str, Sequence[Image]] = {}
    for subject in subjects:
        opinions = [opinion for each in wanted.get(subject.id, ()) for opinion in each.opinions]
        if subject.id in shown or not any(each.subject_hash == subject.content_hash for each in opinions):
            continue
        parts = viewer_parts(subject, [quote for each in opinions for quote in each.evidence], room)
        images[subject.id] = subject.images
        shown[subject.id] = {
            "excerpt": excerpt_of(subject),
            "subject": shelf.add(parts),
            "isAbridged": any("isAbridged" in part for part in parts),
        }
    return shown, images


def _row(disagreement: Disagreement, shelf: CompressedChunks) -> Fields:
    opinions = [each.model_dump(mode="json", exclude={"subject_hash"}) for each in disagreement.opinions]
    return {
        "id": disagreement.subject_id,
        "key": disagreement.key,
        "judge": None if disagreement.judge is None else label(disagreement.judge),
        "people": label(disagreement.people),
        "gap": disagreement.gap,
        "opinions": shelf.add(opinions),
        "opinionsLeftOut": disagreement.opinions_left_out,
    }


def _notes(without_text: int, abridged: int, lacking_images: Counter[Lack]) -> list[str]:
    notes = []
    if without_text:
        notes.append(f"No run holds the text of {plural(without_text, 'subject')}. Use `rubric score --subjects`.")
    if abridged:
        notes.append(f"The page abridges {plural(abridged, 'subject')}, and keeps what surrounds the evidence.")
    if lacking_images["no-room"]:
        notes.append(f"The page has no room for {plural(lacking_images['no-room'], 'image')}.")
    if lacking_images["missing"]:
        notes.append(f"Missing from the run folders, or damaged: {plural(lacking_images['missing'], 'image')}.")
    return notes
