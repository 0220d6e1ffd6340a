"""What the handlers share: the stack that they run in, logs, metrics and messages."""

import warnings
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

from aws_lambda_powertools import Logger, Metrics

from rubric_engine.aws.stack import Stack

Event = dict[str, Any]

NAMESPACE = "RubricEngine"
EVENT_SOURCE = "rubric-engine"

logger = Logger()
metrics = Metrics(namespace=NAMESPACE)
# Most stream records, and a call that another delivery has made, rightly leave nothing to measure.
warnings.filterwarnings("ignore", "No application metrics to publish")
this_stack = cache(Stack.from_environment)


@dataclass(frozen=True)
class Delivery:
    """`number` counts the message's deliveries, from 1."""

    queue_url: str
    receipt: str
    number: int


@dataclass(frozen=True)
class QueueMessage:
    """One in an event that was written by hand has no `delivery`."""

    id: str
    body: str
    sent_at: datetime
    delivery: Delivery | None = None
