"""The requests, and the answers that a sound model gives to them. A request's id ends in its kind."""

import random
import re
from typing import Any

from rubric_engine import Rubric, RubricVersion
from rubric_engine.judging.catalog import Entry
from rubric_engine.judging.monitor import Drift, Monitor
from rubric_engine.judging.settings import Link
from tools.scripted_model import Asked, Response

SEED = 20261225
LEVELS = {"Miss": 0.0, "Partial": 0.5, "Meets": 1.0}
WEIGHTS = {"a": 3, "b": 1}
RUBRIC = {
    "Name": "Soak",
    "Criteria": [{"Key": key, "Weight": weight, "Scale": "MeetsPartialMiss"} for key, weight in WEIGHTS.items()],
}
PRICES = {"Input": 1, "Output": 10}
LIVE = Monitor(sample_rate=0.2, review_rate=0.05, drift=Drift())
_BUDGET_FOR_EACH_REQUEST = 0.00004  # Enough for about a fifth of the capped link's.

# Each kind's share in a hundred, and its request's own fields.
KINDS: dict[str, tuple[int, dict[str, Any]]] = {
    "single": (22, {}),
    "each": (5, {"Settings": {"Mode": "PerCriterion"}}),
    "samples": (1, {"Settings": {"Mode": "PerCriterion", "Samples": 3}}),
    "early": (1, {"Settings": {"Samples": 5, "EarlyStop": True}}),
    "cascade": (2, {"Evaluator": "Cascade"}),
    "transcript": (6, {}),
    "agent": (3, {"Evaluator": "Agent"}),
    "bedrock": (6, {"Settings": {"ModelID": "bedrock"}}),
    "filtered": (1, {}),
    "invalid": (3, {"Settings": {"Mode": "Neither"}}),
    "live": (40, {"Link": "live", "Sampled": True}),
    "capped": (10, {"Link": "capped", "Sampled": True}),
}
DOOMED = {"filtered": "ContentFiltered", "invalid": "InvalidRequest"}


def request_ids(count: int) -> list[str]:
    kinds = random.Random(SEED).choices(list(KINDS), [share for share, _ in KINDS.values()], k=count)
    return [f"soak-{number}-{kind}" for number, kind in enumerate(kinds)]


def kind_of(request_id: str) -> str:
    return request_id.rpartition("-")[2]


def budget_for(count: int) -> float:
    return count * _BUDGET_FOR_EACH_REQUEST


def catalog(count: int) -> list[Entry]:
    return [
        RubricVersion(rubric=Rubric.model_validate(RUBRIC)),
        Link(name="live", rubric="Soak", monitor=LIVE),
        Link(name="capped", rubric="Soak", monitor=Monitor(daily_budget_usd=budget_for(count))),
    ]


def request(request_id: str) -> dict[str, Any]:
    kind = kind_of(request_id)
    turns = [{"role": "user", "content": request_id}, {"role": "assistant", "content": "It is done."}]
    content = {"Messages": turns} if kind in {"transcript", "agent"} else {"Text": request_id}
    _, own = KINDS[kind]
    rubric = {} if "Link" in own else {"Rubric": RUBRIC}
    return {"RequestID": request_id, "Subject": {"ID": request_id, **content}, **rubric, **own}


def is_outside_the_sample(request_id: str) -> bool:
    return kind_of(request_id) == "live" and not LIVE.samples("live", request_id)


def request_of(asked: Asked) -> str:
    return str(re.findall(r"soak-\d+-[a-z]+", "\n".join(asked.texts))[0])


def level(request_id: str, key: str) -> str:
    return random.Random(f"{SEED}{request_id}{key}").choice(list(LEVELS))


def right_score(request_id: str) -> float:
    return sum(weight * LEVELS[level(request_id, key)] for key, weight in WEIGHTS.items()) / sum(WEIGHTS.values())


def sound_answer(asked: Asked) -> Response:
    """An agent searches once before it decides. A cascade is sure of one criterion, and passes the other on."""
    request_id = request_of(asked)
    if kind_of(request_id) == "agent" and all(each["role"] != "assistant" for each in asked.body["messages"]):
        return asked.act({"tool": "search", "text": "done"})
    sureness = {"a": 0.9, "b": 0.5}

    def decide(key: str) -> dict[str, object]:
        chosen = level(request_id, key)
        return {"level": chosen, "probabilities": {chosen: sureness[key]}}

    return asked.answer(decide)
