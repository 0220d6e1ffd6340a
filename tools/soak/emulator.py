"""Starts the emulator with two more changes, without which it never catches up after a kill on two cores.

When one worker dies, ministack kills every worker of that function. Here the others go on, as they do on Lambda.

ministack starts a process for each invocation that finds none free, and each makes the others slower to start. No
queue limits `advance`, so here its invocations wait for one of a few workers.
"""

import runpy
import threading
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any

pools: Any = import_module("ministack.core.lambda_runtime")
lambda_service: Any = import_module("ministack.services.lambda_svc")
invoke, execute = pools.Worker.invoke, lambda_service._execute_function_warm
advance_workers = threading.Semaphore(2)


def invoke_alone(worker: Any, *arguments: object, **options: object) -> Any:
    try:
        return invoke(worker, *arguments, **options)
    except Exception as error:  # noqa: BLE001 - it becomes the invocation's error
        with pools._lock:
            for workers in pools._workers.values():
                workers[:] = [each for each in workers if each is not worker]
        worker.kill()
        return {"status": "error", "error": str(error)}


def execute_in_turn(function: dict[str, Any], *arguments: object) -> Any:
    with advance_workers if "AdvanceFunction" in function["config"]["FunctionName"] else nullcontext():
        return execute(function, *arguments)


pools.Worker.invoke = invoke_alone
lambda_service._execute_function_warm = execute_in_turn
runpy.run_path(str(Path(__file__).parent.parent / "hooks" / "run_ministack.py"))
