"""Starts the emulator with one more change: an invocation that is running when its function is updated goes on.

Lambda lets it finish on the old code. ministack kills it, and its message is then hidden for the visibility timeout.
"""

import runpy
from importlib import import_module
from pathlib import Path
from typing import Any

pools: Any = import_module("ministack.core.lambda_runtime")
lambda_service: Any = import_module("ministack.services.lambda_svc")


def retire_workers(function_name: str, **scope: object) -> None:
    """A busy worker leaves its pool first, so it is neither killed nor used again."""
    with pools._lock:
        for key, workers in pools._workers.items():
            if function_name in key.split(":"):
                workers[:] = [worker for worker in workers if not worker.in_use]
    pools.invalidate_worker(function_name, **scope)


lambda_service.invalidate_worker = retire_workers
runpy.run_path(str(Path(__file__).parent.parent / "hooks" / "run_ministack.py"))
