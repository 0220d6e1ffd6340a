"""The alarms' worst examples on the page: each subject, with what the judge said of it. `examples.js` shows them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, TextIO

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.rendering.page import CompressedChunks, Lack, write_images
from rubric_engine.rendering.pages.abridging import MOST_CHARACTERS
from rubric_engine.rendering.pages.viewer import viewer_parts
from rubric_engine.rendering.report.excerpts import excerpt_of
from rubric_engine.rubrics.results import CriterionResult
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.stats.outcomes import answer
from rubric_engine.stats.trend.figures import TrendAlarm
from rubric_engine.subjects.images import Image
from rubric_engine.subjects.subject import Subject
from rubric_engine.texts import plural

_CHARACTERS_OF_ALL_SUBJECTS = 20_000_000
_MOST_REASONS = 5

Fields = dict[str, Any]


class Judged(NamedTuple):
    """The subject or the rubric is None if it is no longer kept."""

    evaluation: Evaluation
    subject: Subject | None
    rubric: Rubric | None


class ExampleSource(Protocol):
    def judged(self, evaluation_ids: Collection[str]) -> Iterable[Judged]:
        """Those that it still has, one at a time, since a subject may be large."""

    def image_data(self, image: Image) -> bytes | None: ...


def write_examples(
    file: TextIO, alarms: Sequence[TrendAlarm], source: ExampleSource
) -> tuple[dict[str, Fields], list[str]]:
    """Gives what the script needs of each example, by its element's id, and a note for each thing that is lacking."""
    wanted: dict[str, dict[str, TrendAlarm]] = defaultdict(dict)
    for number, alarm in enumerate(alarms, 1):
        for rank, example in enumerate(alarm.examples, 1):
            wanted[example.evaluation_id][f"example-{number}-{rank}"] = alarm
    if not wanted:
        return {}, []

    room = min(MOST_CHARACTERS, _CHARACTERS_OF_ALL_SUBJECTS // len(wanted))
    shelf = CompressedChunks(file)
    shown: dict[str, Fields] = {}
    images: list[Image] = []
    without_subject = len(wanted)
    for evaluation, subject, rubric in source.judged(wanted):
        of_subject = {}
        if subject:
            evidence = [quote for result in evaluation.criteria for quote in result.evidence]
            of_subject = {"excerpt": excerpt_of(subject), "subject": shelf.add(viewer_parts(subject, evidence, room))}
            images += subject.images
            without_subject -= 1
        for element, alarm in wanted[evaluation.evaluation_id].items():
            reasons = [_reason(result, rubric) for result in _results_behind(alarm, evaluation, rubric)]
            shown[element] = of_subject | {"reasons": shelf.add(reasons), "status": evaluation.status}
    shelf.end_chunk()
    return shown, list(_notes(without_subject, write_images(file, images, source.image_data)))


def _results_behind(alarm: TrendAlarm, evaluation: Evaluation, rubric: Rubric | None) -> list[CriterionResult]:
    """The criterion that fell. For the score or the pass rate, the leaves that did worst."""
    if alarm.kind == "Criterion":
        return [each for each in evaluation.criteria if each.key == alarm.key]
    leaves = [each for each in evaluation.criteria if answer(each) and each.normalized_score is not None]
    short = [each for each in leaves if _merit(each, rubric) < 1]
    return sorted(short, key=lambda each: (not each.gate_failed, _merit(each, rubric)))[:_MOST_REASONS]


def _merit(result: CriterionResult, rubric: Rubric | None) -> float:
    leaf = rubric.leaves.get(result.key) if rubric else None
    score = result.normalized_score or 0.0
    return 1 - score if leaf and leaf.criterion.weight < 0 else score


def _reason(result: CriterionResult, rubric: Rubric | None) -> Fields:
    leaf = rubric.leaves.get(result.key) if rubric else None
    return {
        "name": (leaf and leaf.criterion.name) or result.key,
        "description": leaf and leaf.criterion.description,
        "answer": answer(result),
        "merit": _merit(result, rubric),
        "rationale": result.rationale,
        "evidence": [each.model_dump(mode="json") for each in result.evidence],
    }


def _notes(without_subject: int, lacking_images: Counter[Lack]) -> Iterator[str]:
    if without_subject:
        yield f"The page lacks the subject of {plural(without_subject, 'example')}, which is not stored."
    if lacking_images:
        yield f"The page lacks {plural(lacking_images.total(), 'image')}, for want of room or of the file."
