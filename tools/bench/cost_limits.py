"""`--max-cost` and `DailyBudgetUSD` on subjects of very mixed size: how far over they go, and what they slow down."""

import json
import math
import random
import statistics
import time
import uuid
from collections.abc import Callable

from rubric_engine import Rubric, RubricEngine, RubricVersion
from rubric_engine.aws.client.stack_client import StackClient
from rubric_engine.aws.tables.live.accounts import Accounts
from rubric_engine.judging.model import Model
from rubric_engine.judging.monitor import Monitor
from rubric_engine.judging.prices import Prices
from rubric_engine.judging.settings import Link
from tools.bench import workload
from tools.local_stack import LocalStack
from tools.paths import LOCAL
from tools.scripted_model import Asked, Response, ScriptedModel

IN_FLIGHT = 256
TURNS = 3
MODEL_SECONDS = 1.0
FAR_OFF_USD = 1_000.0
PRICES = Prices(input=1, output=10)


class Meter:
    """A script that counts a token for three bytes, writes 100 to 4,000 tokens, and keeps each call's cost."""

    def __init__(self) -> None:
        self.costs: list[float] = []

    def __call__(self, asked: Asked) -> Response:
        input_tokens = sum(map(len, asked.texts)) // 3
        output_tokens = round(100 * 40 ** random.Random(len(asked.subject)).random())
        time.sleep(MODEL_SECONDS)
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


def _compare(seconds_under: Callable[[float | None], float], turns: int) -> None:
    seconds_under(None)  # Opens the connections, or starts the workers.
    pairs = [(seconds_under(None), seconds_under(FAR_OFF_USD)) for _ in range(turns)]
    free, limited = map(statistics.median, zip(*pairs, strict=True))
    print(f"No limit {free:.2f} s, ${FAR_OFF_USD:,.0f} {limited:.2f} s: {limited / free:.2f} (target 1)")


def max_cost() -> None:
    subjects = _subjects(2 * IN_FLIGHT)
    with ScriptedModel(remember=False) as server:

        def seconds_under(limit: float | None, meter: Meter | None = None) -> float:
            server.reset(meter or Meter())
            engine = RubricEngine(model=_record(server), concurrency=IN_FLIGHT, max_cost=limit)
            started = time.perf_counter()
            engine.evaluate_many(workload.RUBRIC, subjects)
            return time.perf_counter() - started

        for limit in (0.1, 1.0, 5.0):
            took = seconds_under(limit, meter := Meter())
            print(f"{meter.against(limit)}, {server.most_in_flight} in flight at most, {took:.0f} s", flush=True)
        _compare(seconds_under, TURNS)
        print(f"{server.most_in_flight} in flight at most under the far limit")


def daily_budget() -> None:
    """Each burst is a new link's first of the day. Timing takes a smaller burst, since the emulator is slow."""
    local = LocalStack(LOCAL / "bench-budget")
    with ScriptedModel(remember=False) as server:
        try:
            local.up(_record(server), cap=IN_FLIGHT)
            client = StackClient(local.stack)
            client.catalog.publish(RubricVersion(rubric=Rubric.model_validate(workload.RUBRIC)))

            def seconds_under(budget: float | None, count: int = 32, meter: Meter | None = None) -> float:
                server.reset(meter or Meter())
                link = uuid.uuid4().hex
                client.catalog.publish(Link(name=link, rubric="Bench", monitor=Monitor(daily_budget_usd=budget)))
                started = time.perf_counter()
                client.send([json.dumps({"Link": link, "Sampled": True, "Subject": each}) for each in _subjects(count)])
                while (
                    sum(day.judged + day.failed + day.over_budget for day in Accounts(local.stack, link).days()) < count
                ):
                    time.sleep(0.1)
                return time.perf_counter() - started

            _compare(seconds_under, 1)
            for budget in (0.05, 0.5):
                took = seconds_under(budget, IN_FLIGHT, meter := Meter())
                print(f"{meter.against(budget)}, a burst of {IN_FLIGHT}, {took:.0f} s", flush=True)
        finally:
            local.down()
