"""Starts ministack, in its own environment, with one fault mended.

CloudFormation hands a `Number` parameter on as text, and AWS converts it. ministack 1.5.33 does not do so for a
mapping's `MaximumConcurrency`, and then stops polling every queue.
"""

from importlib import import_module
from typing import Any

lambda_service: Any = import_module("ministack.services.lambda_svc")
unmended = lambda_service._sqs_esm_concurrency
lambda_service._sqs_esm_concurrency = lambda *arguments: int(unmended(*arguments))
import_module("ministack.app").main()
