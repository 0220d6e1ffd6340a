"""`publish`: an EventBridge event and metrics for each finished evaluation, fed by the table's stream."""

import json
from datetime import datetime
from typing import NamedTuple

from aws_lambda_powertools.metrics import MetricUnit

from rubric_engine.aws.stack import Stack, chunks
from rubric_engine.aws.steps.runtime import EVENT_SOURCE, Event, logger, metrics
from rubric_engine.aws.tables.items import Item, decode

DETAIL_TYPE = "Evaluation Finished"

_DETAIL = ("EvaluationID", "Attempt", "Status", "BatchID", "SubjectID", "RubricName", "RubricVersion", "EvaluatorName")
_DETAIL_OF_RESULT = ("NormalizedScore", "Outcome", "Passed", "ErrorCode", "FinishedAt", "Link", "Confidence")
_ENTRIES_PER_PUT = 10

_Measure = tuple[str, MetricUnit, float]


class _Finished(NamedTuple):
    sequence_number: str
    item: Item
    measures: list[_Measure]


def publish(stack: Stack, stack_name: str, records: list[Event]) -> Event:
    """Stops at the first record that cannot be read or that EventBridge refuses. The stream is read again from there.

    The mapping gives such a record up after some tries, and names it in the queue of lost events.
    """
    finished, unreadable = _read(records)
    for batch in chunks(finished, _ENTRIES_PER_PUT):
        results = stack.event_bridge.put_events(Entries=[_entry(stack_name, each.item) for each in batch])["Entries"]
        for each, result in zip(batch, results, strict=True):
            if code := result.get("ErrorCode"):
                logger.warning("Not published", evaluation_id=each.item["EvaluationID"], error_code=code)
                return _read_again_from(each.sequence_number)
            for name, unit, value in each.measures:
                metrics.add_metric(name, unit, value)
    return _read_again_from(unreadable)


def _read(records: list[Event]) -> tuple[list[_Finished], str | None]:
    """Those before the first record that cannot be read, and that record's sequence number."""
    finished = []
    for change in (record["dynamodb"] for record in records):
        try:
            item = decode(change.get("NewImage", {}))
            if item.get("Status") in {"Submitted", "Failed"} and not item.get("Announced"):
                finished.append(_Finished(change["SequenceNumber"], item, _measures(item)))
        except (KeyError, TypeError, ValueError):
            logger.exception("A record cannot be read", key=change.get("Keys"))
            return finished, change["SequenceNumber"]
    return finished, None


def _read_again_from(sequence_number: str | None) -> Event:
    return {"batchItemFailures": [{"itemIdentifier": sequence_number}] if sequence_number else []}


def _entry(stack_name: str, item: Item) -> Event:
    detail = {"Stack": stack_name} | {name: item.get(name) for name in (*_DETAIL, *_DETAIL_OF_RESULT)}
    detail |= {"Sampled": item.get("Sampled", False), "FailedGates": item.get("FailedGates", [])}
    if "Systems" in item:
        detail |= {"Systems": item["Systems"], "Winner": item.get("Winner")}
    return {"Source": EVENT_SOURCE, "DetailType": DETAIL_TYPE, "Detail": json.dumps(detail)}


def _measures(item: Item) -> list[_Measure]:
    took = datetime.fromisoformat(item["FinishedAt"]) - datetime.fromisoformat(item["CreatedAt"])
    measures: list[_Measure] = [
        ("EvaluationLatency", MetricUnit.Seconds, took.total_seconds()),
        ("Failed", MetricUnit.Count, int(item["Status"] == "Failed")),
        ("DroppedQuotes", MetricUnit.Count, int(item["DroppedQuotes"])),
    ]
    if outcome := item.get("Outcome"):
        measures.append((outcome, MetricUnit.Count, 1))
    return measures
