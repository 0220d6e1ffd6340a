"""What is set aside for each call before it starts."""

import asyncio
import random
import threading

import pytest

from rubric_engine import RubricEngine
from rubric_engine.errors import CostLimitReached
from rubric_engine.judging.budget import LEAST_OUTPUT_TOKENS, Budget, Workload
from rubric_engine.judging.prompt_run import Usage
from rubric_engine.judging.throttle import StopController, Throttle
from rubric_engine.rewards import RubricReward
from tests.support.drivers import scripted, simple
from tests.support.numbered import RUBRIC, Asking, engine_for
from tests.support.providers import met
from tools.scripted_model import completion, failure

ROWS = [{"ID": str(number), "Text": f"Text {number}."} for number in range(20)]
LONG = {"completion_tokens": 30_000, "total_tokens": None}


@pytest.mark.parametrize("parameters", [{}, {"max_tokens": 200}])
def test_even_the_first_calls_go_together_while_the_limit_is_far_off(model, parameters):
    together = threading.Barrier(len(ROWS), timeout=30)
    model.script = lambda asked: (together.wait(), met(asked))[1]
    limit = 0.5 if parameters else 10
    engine = RubricEngine(model=scripted(model, Parameters=parameters), concurrency=32, max_cost=limit)
    assert (engine.evaluate_many(simple("a"), ROWS).summary.failed, model.most_in_flight) == (0, len(ROWS))


def test_calls_that_time_out_count_against_the_limit(model):
    ended = threading.Event()
    model.script = lambda asked: (ended.wait(30), met(asked))[1]
    engine = RubricEngine(model=scripted(model, TimeoutSeconds=0.2, RetrySeconds=0), max_cost=0.1)
    run = engine.evaluate_many(simple("a"), ROWS)
    ended.set()
    codes = [each.error.code for each in run]
    assert (codes.count("TimedOut"), codes.count("CostLimitReached")) == (3, 17)


def test_long_reasks_pass_the_limit_once(model):
    model.script = lambda asked: met(asked, **LONG) if asked.is_reask else completion("Hmm.")
    engine_for(model, concurrency=32, max_cost=0.1).evaluate_many(simple("a"), ROWS)
    assert sum(asked.is_reask for asked in model.asked) == 1


def test_a_plugins_long_replies_pass_the_limit_once(model):
    model.script = lambda _: completion("1", **LONG)
    engine_for(model, evaluator=Asking(), concurrency=32, max_cost=0.1).evaluate_many(RUBRIC, ROWS)
    assert model.calls == 1


def test_a_rewards_long_replies_pass_the_limit_once(model):
    model.script = lambda asked: met(asked, **LONG)
    reward = RubricReward(simple("a"), engine_for(model, concurrency=32, max_cost=0.1))
    with pytest.raises(CostLimitReached):
        reward(prompts=["Say."] * len(ROWS), completions=[row["Text"] for row in ROWS])
    assert model.calls == 1


def test_a_dear_fallback_is_set_aside_at_its_own_prices(here, model):
    here.add_model("dear", Prices={"Input": 300, "Output": 10})
    here.add_model("free", Prices={"Input": 0, "Output": 0}, Fallbacks=["dear"], RetrySeconds=0)
    model.script = lambda asked: met(asked) if asked.body["model"] == "dear" else failure(503)
    done = here.evaluate(simple("a"), ROWS, "--model", "free", "--max-cost", "0.1", "--concurrency", "32")
    assert (done.code, sum(asked.body["model"] == "dear" for asked in model.asked)) == (3, 1)


@pytest.mark.parametrize("seed", range(10))
def test_calls_of_any_size_that_end_in_any_order_pass_the_limit_by_at_most_one(server, seed):
    chance, model, costs = random.Random(seed), scripted(server), []
    budget = Budget(chance.uniform(0.1, 20))

    async def call(throttle, stop):
        workload = Workload([model], 1, int(10 ** chance.uniform(2, 6)))
        async with throttle.slot(stop, workload=workload) as has_slot:
            if has_slot:
                for _ in range(chance.randrange(20)):
                    await asyncio.sleep(0)
                tokens = chance.randint(1, workload.input_tokens), chance.randint(1, LEAST_OUTPUT_TOKENS)
                costs.append(model.prices.cost(*tokens))
                usage = Usage(input_tokens=tokens[0], output_tokens=tokens[1], cost_usd=costs[-1])
                throttle.reservations.pay(workload, usage, was_answered=True)

    async def run():
        throttle, stop = Throttle(256, budget), StopController()
        await asyncio.gather(*(call(throttle, stop) for _ in range(400)))

    asyncio.run(run())
    assert sum(costs[:-1]) < budget.limit <= sum(costs)
