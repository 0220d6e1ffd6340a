"""The page's list of evaluations. A row is small and always loaded; what opens from it goes on the shelf."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.rendering.page import CompressedChunks, Place
from rubric_engine.rendering.pages.viewer import viewer_parts
from rubric_engine.rendering.report import filters
from rubric_engine.rendering.report.criteria import CriterionTotals, names_of, shortfalls
from rubric_engine.rendering.report.excerpts import contents_of, excerpt_of
from rubric_engine.rendering.report.filters import Filter, FilterList
from rubric_engine.rendering.report.outline import outline_of
from rubric_engine.rendering.report.summary import SCORE_BINS, RunSummary, flags_of, is_split
from rubric_engine.rendering.report.wording import percent
from rubric_engine.rubrics.results import Evidence
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.stats.incomplete import incomplete_message
from rubric_engine.stats.outcomes import failed_gates, outcome_of, score_bin, subject_name, threshold_of, value_of
from rubric_engine.stats.summary import NO_VALUE
from rubric_engine.subjects.images import Image
from rubric_engine.subjects.subject import Subject

_SHORTFALLS_NAMED = 2
_DETAILS = {"rubric", "evaluator_name", "models", "error", "warnings", "band", "dropped_quotes", "failed_calls"}


class Rows:
    """`by_position` holds the rows. Only the `linked_criteria` have filters."""

    def __init__(
        self,
        summary: RunSummary,
        shelf: CompressedChunks,
        links: FilterList,
        linked_criteria: Iterable[CriterionTotals],
    ) -> None:
        self.by_position: dict[int, dict[str, Any]] = {}
        self.prompt_run_ids: dict[int, list[str]] = {}
        self._cited_images: dict[int, list[Image]] = {}
        self._images: dict[int, list[Image]] = {}
        self._links = links
        self._summary = summary
        self._run = summary.run
        self._shelf = shelf
        self._linked_criteria = set(linked_criteria)
        self._outlines: dict[str, Place] = {}

    def add(self, position: int, evaluation: Evaluation, room_for_subject: int) -> None:
        rubric, subject = self._run.rubric(evaluation), self._run.subject(evaluation)
        wanting = shortfalls(evaluation.criteria) if evaluation.is_scored else failed_gates(evaluation)
        names = names_of(rubric) if rubric else {}
        row = {
            "id": subject_name(evaluation),
            "evaluation": evaluation.evaluation_id,
            "rater": evaluation.rater,
            "outcome": outcome_of(evaluation),
            "error": evaluation.error and evaluation.error.code,
            "whyIncomplete": incomplete_message(evaluation, rubric, by_name=True),
            "score": evaluation.score,
            "confidence": evaluation.confidence,
            "coverage": evaluation.coverage,
            "cost": evaluation.usage.cost_usd if evaluation.usage.calls else None,
            "weakest": [names.get(each.key, each.key) for each in wanting[:_SHORTFALLS_NAMED]],
            "shortfalls": len(wanting),
            "filters": [self._links.number_of(each) for each in self._filters_met(evaluation, rubric)],
            **(self._subject(position, evaluation, subject, room_for_subject) if subject else {}),
            "outline": self._outline(evaluation, rubric),
            "details": self._shelf.add(_details(evaluation, rubric)),
        }
        self.by_position[position] = {name: value for name, value in row.items() if value is not None}
        if evaluation.prompt_run_ids:
            self.prompt_run_ids[position] = evaluation.prompt_run_ids

    def images(self, positions: Sequence[int]) -> Iterator[Image]:
        """Those that are evidence come first, and then all of them, each time in the order of these rows."""
        for by_position in (self._cited_images, self._images):
            for position in positions:
                yield from by_position.get(position, ())

    def _subject(self, position: int, evaluation: Evaluation, subject: Subject, room: int) -> dict[str, object]:
        parts = viewer_parts(subject, _evidence(evaluation), room)
        if subject.images:
            cited = {each.image for each in _evidence(evaluation)}
            self._cited_images[position] = [image for number, image in enumerate(subject.images) if number in cited]
            self._images[position] = subject.images
        return {
            "contents": contents_of(subject),
            "excerpt": excerpt_of(subject),
            "subject": self._shelf.add(parts),
            "isAbridged": any("isAbridged" in part for part in parts) or None,
        }

    def _outline(self, evaluation: Evaluation, rubric: Rubric | None) -> Place | None:
        if rubric is None or evaluation.rubric is None:
            return None
        content_hash = evaluation.rubric.content_hash
        if content_hash not in self._outlines:
            self._outlines[content_hash] = self._shelf.add(outline_of(rubric))
        return self._outlines[content_hash]

    def _filters_met(self, evaluation: Evaluation, rubric: Rubric | None) -> Iterator[Filter]:
        yield filters.by_outcome(outcome_of(evaluation))
        yield from map(filters.by_flag, flags_of(evaluation))
        yield from map(filters.by_tag, dict.fromkeys(self._run.tags(evaluation)))
        yield from (filters.by_meta(name, value_of(evaluation, name) or NO_VALUE) for name in self._summary.slices)
        if evaluation.error:
            yield filters.by_error(evaluation.error.code)
        if evaluation.score is not None:
            yield filters.by_score(score_bin(evaluation.score, SCORE_BINS))

        criteria = self._summary.criteria.of(rubric) if rubric else {}
        counted = evaluation.criteria if evaluation.is_scored else failed_gates(evaluation)
        wanting = {each.key for each in shortfalls(counted)}
        for result in counted:
            criterion = criteria.get(result.key)
            if criterion is None or criterion not in self._linked_criteria:
                continue
            level = criterion.level_of(result)
            if level is not None and evaluation.is_scored:
                yield filters.by_level(criterion, level)
            if result.key in wanting:
                yield filters.by_shortfall(criterion)
            if result.gate_failed:
                yield filters.by_gate(criterion)


def _evidence(evaluation: Evaluation) -> Iterator[Evidence]:
    return (each for result in evaluation.criteria for each in result.evidence)


def _details(evaluation: Evaluation, rubric: Rubric | None) -> dict[str, Any]:
    details = evaluation.model_dump(mode="json", include=_DETAILS | {"criteria", "group"}, exclude_defaults=True)
    if cause := incomplete_message(evaluation, rubric):  # The row gives it, with the criteria's names.
        details["Warnings"] = [each for each in evaluation.warnings if each != cause]
    if evaluation.meta:
        details["Meta"] = [(name, value_of(evaluation, name)) for name in evaluation.meta]
    details["Threshold"] = threshold_of(evaluation, rubric)
    if evaluation.coverage is not None:
        details["Seen"] = percent(evaluation.coverage)
    details["Calls"] = len(evaluation.prompt_run_ids)
    details["Split"] = [each.key for each in evaluation.criteria if is_split(each)]
    return details
