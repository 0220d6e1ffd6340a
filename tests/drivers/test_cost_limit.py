"""`--max-cost` is passed by at most one call, or on a stack one evaluation."""

import pytest

from tests.support.drivers import simple
from tests.support.providers import met


def by_size(asked):
    return met(asked, prompt_tokens=len(asked.subject) // 2, total_tokens=None)


def thinking(asked):
    return met(asked, completion_tokens=30_000 if "Hard" in asked.subject else 100, total_tokens=None)


@pytest.mark.parametrize(
    ("script", "dear"), [(by_size, "word " * 12_000), (thinking, "Hard.")], ids=["input", "output"]
)
def test_dear_subjects_after_a_cheap_one_pass_the_limit_once(driver, model, script, dear):
    model.script = script
    subjects = ["Short.", *(f"{dear} {number}" for number in range(20))]
    done = driver.evaluate(simple("a"), subjects, "--max-cost", "0.03", "--concurrency", "32")
    costs = [each["Usage"]["CostUSD"] for each in done.evaluations]
    assert (done.code, sum(cost > 0.03 for cost in costs)) == (3, 1) and model.calls <= 2


def test_a_gate_that_a_rule_fails_stands_when_the_limit_stops_the_run(driver):
    rubric = simple("a", {"Key": "signed", "Gate": 1, "Rule": {"Contains": "Regards"}})
    stopped = driver.evaluate(rubric, ["Unsigned."], "--max-cost", "0").one
    assert (stopped["Error"]["Code"], stopped["Outcome"]) == ("CostLimitReached", "GateFailed")
