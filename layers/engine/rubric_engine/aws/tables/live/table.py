"""What the ledgers share."""

import random
import time
from collections.abc import Iterator

from rubric_engine.aws.stack import Stack
from rubric_engine.aws.tables.items import DynamoTable

IS_NEW = "attribute_not_exists(#Ledger)"

_TRIES = 30
_LONGEST_PAUSE_SECONDS = 0.3


def live_table(stack: Stack) -> DynamoTable:
    return DynamoTable(stack, stack.names.live_traffic_table)


def tries() -> Iterator[int]:
    """For a transaction that other workers may get in the way of. If they all do, the work is delivered again."""
    for number in range(_TRIES):
        yield number
        time.sleep(random.random() * min(_LONGEST_PAUSE_SECONDS, 0.01 * 2**number))
    raise TimeoutError(f"Other workers got in the way of a transaction {_TRIES} times")
