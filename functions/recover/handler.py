"""Both dead-letter queues, the state machine's status events and two schedules: the sweep and the check on calls."""

import os
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from rubric_engine.aws.steps.recover import SWEEP_AFTER_SECONDS, Recover
from rubric_engine.aws.steps.runtime import Event, logger, metrics, process_messages, this_stack


@logger.inject_lambda_context(clear_state=True)
@metrics.log_metrics
def handler(event: Event, context: LambdaContext) -> Any:
    recover = Recover(this_stack())
    if records := event.get("Records"):
        are_calls = records[0]["eventSourceARN"] == os.environ["RUBRIC_DEAD_CALLS_ARN"]
        return process_messages(this_stack(), event, recover.dead_call if are_calls else recover.dead_request)
    if event.get("source") == "aws.states":
        return recover.execution_ended(event["detail"])
    if event.get("Check") == "Calls":
        return recover.check_calls()
    return recover.sweep(context.get_remaining_time_in_millis, event.get("OlderThanSeconds", SWEEP_AFTER_SECONDS))
