"""The Evaluations table. Every write is conditional on the attempt and status that the writer saw."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Literal

from rubric_engine.aws.stack import Stack
from rubric_engine.aws.tables.items import DynamoTable, Item, pack, unpack
from rubric_engine.aws.workers import group_of
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.parsing import read_stored
from rubric_engine.records import Record, digest
from rubric_engine.subjects.labels import Labelled

Index = Literal["BatchID", "SubjectID", "RubricName", "Unsettled"]

# So that an item, and a batch of ten events, stay within their limits.
_MOST_GATES_NAMED = 20
_IS_NEW = "attribute_not_exists(#EvaluationID)"
_IS_AS_SEEN = "#Attempt = :attempt AND #Status = :status"

_RECENT_SECONDS = 86_400


class Origin(Record):
    """Where an attempt came from, and what it takes to start it. `Slices` is the width of its first round."""

    message_id: str | None = None
    fingerprint: str | None = None
    job_id: str | None = None
    slices: int = 0
    reuses: list[str] = []


@dataclass(frozen=True)
class Stored:
    """An item. Its evaluation is parsed, and if need be fetched from S3, only on first use."""

    stack: Stack
    item: Item

    @property
    def id(self) -> str:
        return str(self.item["EvaluationID"])

    @property
    def status(self) -> str:
        return str(self.item["Status"])

    @property
    def attempt(self) -> int:
        return int(self.item["Attempt"])

    @property
    def group(self) -> str | None:
        """Of the attempt's messages. It is part of the execution's name, so an item without one is not given one."""
        return self.item.get("Group")

    def has_ended(self, attempt: int) -> bool:
        return self.attempt >= attempt and self.status != "Running"

    def is_labelled_as(self, subject: Labelled) -> bool:
        return self.evaluation.labelled_as(subject) is self.evaluation

    @cached_property
    def origin(self) -> Origin:
        return Origin.model_validate_json(self.item["Origin"])

    @cached_property
    def evaluation(self) -> Evaluation:
        return read_stored(Evaluation, unpack(self.stack, self.item), f"The evaluation {self.id!r}")


def sortable(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


class Evaluations:
    def __init__(self, stack: Stack) -> None:
        self._stack, self._table = stack, DynamoTable(stack, stack.names.evaluations_table)

    def get(self, evaluation_id: str) -> Stored | None:
        item = self._table.get(EvaluationID=evaluation_id)
        return Stored(self._stack, item) if item else None

    def get_many(self, ids: Iterable[str]) -> dict[str, Stored]:
        """Those that exist, in the order asked."""
        wanted = dict.fromkeys(ids)
        items = {item["EvaluationID"]: item for item in self._table.get_many([{"EvaluationID": id} for id in wanted])}
        return {each: Stored(self._stack, items[each]) for each in wanted if each in items}

    def running(self, evaluation_id: str, attempt: int) -> Stored | None:
        """The evaluation, if this attempt is still the one under way."""
        found = self.get(evaluation_id)
        return found if found and (found.status, found.attempt) == ("Running", attempt) else None

    def ids(
        self, index: Index, value: str, since: datetime | None = None, until: datetime | None = None
    ) -> Iterator[str]:
        """Oldest first. An index can lag the table by a moment. `Unsettled` is `Running`, `Failed` or `Draft`."""
        span = {"since": sortable(since) if since else "0", "until": sortable(until) if until else "9"}
        condition = f"#{index} = :value AND #CreatedAt BETWEEN :since AND :until"
        return (item["EvaluationID"] for item in self._table.query(condition, f"By{index}", value=value, **span))

    def write(
        self,
        evaluation: Evaluation,
        over: Stored | None,
        origin: Origin | None = None,
        link: str | None = None,
        is_news: bool = True,
    ) -> Stored | None:
        """Create the evaluation, or replace the one that was seen. None if another writer got there first.

        Only live traffic has its link in the record. The item, and so the event, has any request's `link`.
        A write that is not news, such as one of other `Meta`, causes no second event.
        """
        item = _summary(evaluation) | pack(self._stack, evaluation.model_dump_json(), "evaluations")
        item["Origin"] = (origin or (over.origin if over else Origin())).model_dump_json(exclude_defaults=True)
        item["Group"] = over.group if over and origin is None else group_of(evaluation.batch_id)
        item["Link"] = evaluation.link or link or (over and over.item.get("Link"))
        item["Announced"] = None if is_news else True
        if over is None:
            written = self._table.put(item, _IS_NEW)
        else:
            written = self._table.put(item, _IS_AS_SEEN, attempt=over.attempt, status=over.status)
        return Stored(self._stack, item) if written else None


def _summary(evaluation: Evaluation) -> Item:
    """What the indexes, the events and a glance at the console need, without parsing the record."""
    rubric, finished = evaluation.rubric, evaluation.finished_at
    failed_gates = [each.key for each in evaluation.criteria if each.gate_failed]
    preference = evaluation.preference
    return {
        "EvaluationID": evaluation.evaluation_id,
        "FormatVersion": evaluation.format_version,
        "Attempt": evaluation.attempt,
        "Status": evaluation.status,
        "Unsettled": evaluation.status if evaluation.status in {"Running", "Failed", "Draft"} else None,
        "BatchID": evaluation.batch_id,
        "SubjectID": evaluation.subject_id,
        "RubricName": rubric and rubric.name,
        "RubricVersion": rubric and rubric.version,
        "EvaluatorName": evaluation.evaluator_name,
        "Sampled": evaluation.sampled or None,
        "NormalizedScore": evaluation.normalized_score,
        "Confidence": evaluation.confidence,
        "FailedGates": failed_gates[:_MOST_GATES_NAMED] or None,
        "Outcome": evaluation.outcome,
        "Passed": evaluation.passed,
        "Systems": preference and [preference.a.system, preference.b.system],
        "Winner": preference and preference.winner,
        "ErrorCode": evaluation.error and evaluation.error.code,
        "DroppedQuotes": evaluation.dropped_quotes,
        "CreatedAt": sortable(evaluation.created_at),
        "FinishedAt": finished and sortable(finished),
    }


class RecentRatings:
    """A subject's newest Drafts and ratings. The index by subject can lag, and these notes are read consistently.

    They are in the PromptRuns table, which has a sort key and expires its items.
    """

    def __init__(self, stack: Stack) -> None:
        self._table = DynamoTable(stack, stack.names.prompt_runs_table)

    def note(self, evaluation: Evaluation) -> None:
        """Before the evaluation is written."""
        key = {"EvaluationID": _ratings_partition(evaluation.subject_id), "Try": evaluation.evaluation_id}
        self._table.put(key | {"ExpiresAt": int(time.time()) + _RECENT_SECONDS})

    def ids(self, subject_id: str | None) -> list[str]:
        return [item["Try"] for item in self._table.query("#EvaluationID = :id", id=_ratings_partition(subject_id))]


def _ratings_partition(subject_id: str | None) -> str:
    return f"#ratings/{digest(subject_id)}"
