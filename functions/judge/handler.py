"""The calls queue."""

from functools import cache
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

import rubric_engine.providers.openai.sender  # noqa: F401 - loaded while the function starts, not in its first call
from rubric_engine.aws.steps.judge import JudgeWorker, ModelKeys
from rubric_engine.aws.steps.runtime import Event, logger, metrics, process_messages, this_stack
from rubric_engine.providers.routing import Providers


@cache
def provider() -> Providers:
    return Providers(ModelKeys(this_stack()))


@logger.inject_lambda_context(clear_state=True)
@metrics.log_metrics
def handler(event: Event, context: LambdaContext) -> Any:
    judge = JudgeWorker(this_stack(), provider(), context.get_remaining_time_in_millis)
    return process_messages(this_stack(), event, judge.receive)
