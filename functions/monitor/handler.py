"""Live evaluations from the Evaluations table's stream, and the schedule of the check."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from rubric_engine.aws.steps.monitor import ScheduledCheck, observe_changes
from rubric_engine.aws.steps.runtime import Event, logger, this_stack


@logger.inject_lambda_context(clear_state=True)
def handler(event: Event, context: LambdaContext) -> Any:
    if "Records" in event:
        return observe_changes(this_stack(), event)
    return ScheduledCheck(this_stack(), logger.service or "").run(context.get_remaining_time_in_millis)
