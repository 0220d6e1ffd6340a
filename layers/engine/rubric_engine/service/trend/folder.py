"""The trend of a run folder."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from rubric_engine.errors import InvalidInput
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.monitor import DEFAULT_MIN_DROP
from rubric_engine.local.run_folder import RUBRICS, SUBJECTS, RunFolder, read_records
from rubric_engine.monitoring.observation import Observation
from rubric_engine.records import well_formed
from rubric_engine.rendering.trend_page.examples import Judged
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.stats.outcomes import UNFINISHED
from rubric_engine.stats.trend.figures import Trend
from rubric_engine.stats.trend.measure import trend_of
from rubric_engine.stats.trend.timeline import Timeline
from rubric_engine.subjects.images import Image
from rubric_engine.subjects.subject import Subject


@dataclass
class _Counts:
    """Of the folder's evaluations. The last two count only those that were taken."""

    found: int = 0
    retired: int = 0
    unfinished: int = 0
    by_people: int = 0
    without_time: int = 0
    without_rubric: int = 0


class FolderTrend:
    def __init__(self, path: Path) -> None:
        self._folder = RunFolder(path)
        self._name = well_formed(path.resolve().name)
        self._unread_rubrics = read_records(path / RUBRICS, RubricVersion)
        self._rubrics: dict[str, Rubric] = {}

    def trend(self, min_drop: float | None) -> Trend:
        """People's ratings make the trend only where no judge's evaluations do."""
        timeline, counts = self._read(with_people=False)
        if not timeline and counts.by_people:
            timeline, counts = self._read(with_people=True)
        if not timeline:
            raise InvalidInput(f"{self._folder.path} has no evaluation that has ended and still stands.")
        warnings = [*_on_times(counts.without_time, len(timeline)), *self._on_what_is_lacking(counts)]
        return trend_of(timeline, DEFAULT_MIN_DROP if min_drop is None else min_drop, warnings)

    def judged(self, evaluation_ids: Collection[str]) -> Iterator[Judged]:
        found = (each for each in self._folder.evaluations() if each.evaluation_id in evaluation_ids)
        waiting = defaultdict(list)
        for evaluation in islice(found, len(evaluation_ids)):
            waiting[evaluation.subject_hash].append(evaluation)
        subject_ids = {each.subject_id for alike in waiting.values() for each in alike}
        for subject in read_records(self._folder.path / SUBJECTS, Subject):
            if subject.id in subject_ids:
                yield from (Judged(each, subject, self._rubric(each)) for each in waiting.pop(subject.content_hash, ()))
            if not waiting:
                break
        yield from (Judged(each, None, self._rubric(each)) for alike in waiting.values() for each in alike)
        self._folder.require_unchanged()

    def image_data(self, image: Image) -> bytes | None:
        return self._folder.image_data(image)

    def _read(self, with_people: bool) -> tuple[Timeline, _Counts]:
        timeline, counts = Timeline(self._name), _Counts()
        for evaluation in self._folder.evaluations():
            counts.found += 1
            if evaluation.is_retired:
                counts.retired += 1
            elif evaluation.status in UNFINISHED:
                counts.unfinished += 1
            elif evaluation.evaluator_type == "Human" and not with_people:
                counts.by_people += 1
            else:
                rubric = None if evaluation.failure else self._rubric(evaluation)
                counts.without_time += evaluation.time is None
                counts.without_rubric += rubric is None and not evaluation.failure
                timeline.add(Observation.of(evaluation, rubric))
        return timeline, counts

    def _rubric(self, evaluation: Evaluation) -> Rubric | None:
        """The file is read no further than is needed, so a run with a rubric for each subject is refused at once."""
        if evaluation.rubric is None:
            return None
        wanted = evaluation.rubric.content_hash
        while wanted not in self._rubrics and (version := next(self._unread_rubrics, None)):
            self._rubrics[version.ref.content_hash] = version.rubric
        return self._rubrics.get(wanted)

    def _on_what_is_lacking(self, counts: _Counts) -> Iterator[str]:
        left_out = {
            "People's ratings, left out so that the trend is the judge's alone": counts.by_people,
            "Superseded or withdrawn, and left out": counts.retired,
            "Drafts or still running, and left out": counts.unfinished,
            "Evaluations whose rubric the folder lacks, so that their criteria are not tested": counts.without_rubric,
        }
        yield from (f"{what}: {count:,}." for what, count in left_out.items() if count)
        if counts.found != self._folder.heading.evaluations:
            yield (
                f"The run wrote {self._folder.heading.evaluations:,} evaluations, "
                f"and its folder now has {counts.found:,}. It was edited, or copied in part."
            )


def _on_times(without_time: int, total: int) -> Iterator[str]:
    if without_time == total:
        yield (
            "No subject has a Time, so each evaluation's own time is used. For a batch that is only the order of "
            "judging, and an alarm says only that the later subjects are worse. Give each subject its Time."
        )
    elif without_time:
        yield (
            f"The subjects of {without_time:,} of {total:,} evaluations have no Time. Those stand at the time when "
            "they were judged, which may be far from when they were made, and can cause or hide an alarm."
        )
