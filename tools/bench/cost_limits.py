"""`--max-cost` and `DailyBudgetUSD` on subjects of very mixed size: how far over they go, and what they slow down."""

import json
import math
import random
import statistics
import subprocess
import sys
import time
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory

from rubric_engine import Rubric, RubricVersion
from rubric_engine.aws.client.stack_client import StackClient
from rubric_engine.aws.tables.live_traffic import DailyUsage
from rubric_engine.judging.model import Model
from rubric_engine.judging.monitor import Monitor
from rubric_engine.judging.prices import Prices
from rubric_engine.judging.settings import Link
from tools.bench import workload
from tools.bench.library import PROGRAMS
from tools.local_stack import LocalStack
from tools.paths import LOCAL
from tools.scripted_model import Asked, Response, ScriptedModel

IN_FLIGHT = 256
TURNS = 3
QUICK_SECONDS = 0.2
SLOW_SECONDS = 3.0
FAR_OFF_USD = 1_000.0
SMALL_BUDGET_USD = 0.05
PRICES = Prices(input=1, output=10)


class Meter:
    """A script that counts a token for three bytes, writes 100 to 4,000 tokens, and keeps each call's cost."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.costs: list[float] = []

    def __call__(self, asked: Asked) -> Response:
        input_tokens = sum(map(len, asked.texts)) // 3
        output_tokens = round(100 * 40 ** random.Random(len(asked.subject)).random())
        time.sleep(self.seconds)
        self.costs.append(PRICES.cost(input_tokens, output_tokens))
        return asked.answer(
            lambda _: "Met", prompt_tokens=input_tokens, completion_tokens=output_tokens, total_tokens=None
        )

    def against(self, limit: float) -> str:
        """A call is over if it ended after the limit was reached, or passed it."""
        over = sum(math.fsum(self.costs[:number]) > limit for number in range(1, len(self.costs) + 1))
        return f"${limit:<5g} spent ${sum(self.costs):.3f} on {len(self.costs)}, {over} over (target 1)"


def _subjects(count: int) -> list[dict[str, str]]:
    """From 100 bytes to 200 kB, after one short one."""
    chance = random.Random(0)
    sizes = [20, *(round(100 * 2_000 ** chance.random()) for _ in range(count - 1))]
    return [{"ID": str(number), "Text": f"{number} " + "word " * (size // 5)} for number, size in enumerate(sizes)]


def _record(server: ScriptedModel) -> Model:
    return Model(name="bench", base_url=server.url, prices=PRICES)


def _comparison(free: float, limited: float) -> str:
    return f"no limit {free:.2f} s, ${FAR_OFF_USD:,.0f} {limited:.2f} s: {limited / free:.2f} (target 1)"


def max_cost() -> None:
    """Each run is a new process, so its first calls are made with nothing known of the model."""
    with TemporaryDirectory() as name, ScriptedModel(remember=False) as server:
        folder = Path(name)
        workload.write(folder, 0)
        (folder / "input.jsonl").write_text("".join(json.dumps(each) + "\n" for each in _subjects(IN_FLIGHT)))

        def run(limit: float | None, meter: Meter) -> list[float]:
            server.reset(meter)
            options = json.dumps({"concurrency": IN_FLIGHT, "max_cost": limit})
            command = [sys.executable, str(PROGRAMS / "limited_run.py"), _record(server).model_dump_json(), options]
            return [float(each) for each in subprocess.check_output(command, cwd=folder, text=True).split()]

        for limit in (0.1, 1.0, 4.0):
            run(limit, meter := Meter(QUICK_SECONDS))
            print(f"{meter.against(limit)}, {server.most_in_flight} in flight at most", flush=True)
        turns = [[run(limit, Meter(SLOW_SECONDS)) for limit in (None, FAR_OFF_USD)] for _ in range(TURNS)]
        for position, clock in enumerate(("Wall", "CPU")):
            medians = (statistics.median(turn[side][position] for turn in turns) for side in (0, 1))
            print(f"{clock}: {_comparison(*medians)}")
        print(f"{server.most_in_flight} in flight at most under the far limit")


def daily_budget() -> None:
    """Each burst is a new link's first of the day. Timing takes a smaller burst, since the emulator is slow."""
    local = LocalStack(LOCAL / "bench-budget")
    with ScriptedModel(remember=False) as server:
        try:
            local.up(_record(server), "none", cap=16)
            client = StackClient(local.stack)
            client.catalog.publish(RubricVersion(rubric=Rubric.model_validate(workload.RUBRIC)))

            def seconds_under(budget: float | None, count: int = 16, meter: Meter | None = None) -> float:
                server.reset(meter or Meter(SLOW_SECONDS))
                link = uuid.uuid4().hex
                client.catalog.publish(Link(name=link, rubric="Bench", monitor=Monitor(daily_budget_usd=budget)))
                started = time.perf_counter()
                client.send([json.dumps({"Link": link, "Sampled": True, "Subject": each}) for each in _subjects(count)])
                while (
                    sum(day.judged + day.failed + day.over_budget for day in DailyUsage(local.stack, link).days())
                    < count
                ):
                    time.sleep(0.1)
                return time.perf_counter() - started

            seconds_under(None, 8)  # Starts the workers.
            print(f"A burst of 16: {_comparison(seconds_under(None), seconds_under(FAR_OFF_USD))}", flush=True)
            took = seconds_under(SMALL_BUDGET_USD, IN_FLIGHT, meter := Meter(QUICK_SECONDS))
            print(f"A burst of {IN_FLIGHT}: {meter.against(SMALL_BUDGET_USD)}, {took:.0f} s")
        finally:
            local.down()
