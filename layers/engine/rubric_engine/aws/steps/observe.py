"""The part of `monitor` that takes in each finished live evaluation from the table's stream."""

from typing import Any
from urllib.parse import quote

from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit
from aws_lambda_powertools.utilities.batch import BatchProcessor, EventType, process_partial_response
from aws_lambda_powertools.utilities.data_classes.dynamo_db_stream_event import DynamoDBRecord

from rubric_engine.aws.stack import Stack
from rubric_engine.aws.steps.runtime import NAMESPACE, Event, logger
from rubric_engine.aws.tables.evaluations import Evaluations, Origin, Stored
from rubric_engine.aws.tables.items import decode
from rubric_engine.aws.tables.jobs import Jobs
from rubric_engine.aws.tables.live.accounts import Accounts
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.monitoring.observation import Observation, Series
from rubric_engine.records import digest, now

_LONGEST_METRIC_NAME = 255


def observe_changes(stack: Stack, event: Event) -> Any:
    """The stream is read again from the first record that raised. Those after it are then seen twice, to no harm."""

    def handle_record(record: DynamoDBRecord) -> None:
        item = decode(record["dynamodb"].get("NewImage", {}))
        if item.get("Sampled") and item["Status"] in {"Submitted", "Failed"}:
            logger.append_keys(evaluation_id=item["EvaluationID"])
            observe(stack, Stored(stack, item))

    return process_partial_response(event, handle_record, BatchProcessor(EventType.DynamoDBStreams))


def observe(stack: Stack, stored: Stored) -> None:
    """Safe to repeat."""
    evaluation, job_id = stored.evaluation, stored.origin.job_id
    link = evaluation.link or ""
    version = Jobs(stack).get(job_id).version if evaluation.outcome else None
    observation = Observation.of(evaluation, version.rubric if version else None)
    if evaluation.review:
        # It shares the judged job, which holds the subject and the rubric.
        Evaluations(stack).write(_draft_to_review(evaluation), None, Origin(job_id=job_id))
    if Accounts(stack, link).record(evaluation, observation):
        publish_metrics(link, observation)


def _draft_to_review(judged: Evaluation) -> Evaluation:
    return Evaluation(
        evaluation_id=digest("review", judged.evaluation_id),
        subject_id=judged.subject_id,
        subject_hash=judged.subject_hash,
        status="Draft",
        rubric=judged.rubric,
        evaluator_name="Human",
        evaluator_type="Human",
        link=judged.link,
        review=judged.review,
        meta=judged.meta,
        group=judged.group,
        created_at=now(),
    )


def publish_metrics(link: str, observation: Observation) -> None:
    metrics = EphemeralMetrics(namespace=NAMESPACE)
    metrics.set_default_dimensions(Link=_in_ascii(link))
    metrics.add_metric("Failed", MetricUnit.Count, int(observation.is_failure))
    for series, value in observation.values().items():
        metrics.add_metric(_metric_name(series), MetricUnit.NoUnit, value)
    metrics.flush_metrics()


def _metric_name(series: Series) -> str:
    return _in_ascii(f"Criterion/{series.key}" if series.kind == "Criterion" else series.key)


def _in_ascii(name: str) -> str:
    """CloudWatch takes nothing else. A name that is then too long ends in its hash."""
    spelled = quote(name, safe=" /")
    return spelled if len(spelled) <= _LONGEST_METRIC_NAME else f"{spelled[:200]}~{digest(name)}"
