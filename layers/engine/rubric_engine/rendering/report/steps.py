"""An agent's turns as steps to follow: what it asked for, what it got, and its decision."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any

from rubric_engine.judging.prompt_run import Message, PromptRun, has_answer
from rubric_engine.judging.run_store import RunStore

Shelve = Callable[[Message], object]


def trails_of(run: RunStore, prompt_runs: Sequence[PromptRun], shelve: Shelve) -> list[dict[str, Any]]:
    """One trail of steps for each sample. A step names its `Call` by its position among the prompt runs."""
    samples = defaultdict(list)
    for position, each in sorted(enumerate(prompt_runs), key=lambda pair: pair[1].started_at):
        if each.turn is not None:
            samples[each.criterion or "", each.model_id, each.sample].append((position, each))

    trails = []
    for _, turns in sorted(samples.items()):
        positions, runs = zip(*turns, strict=True)
        steps = [_step(run, each, following, shelve) for each, following in zip_longest(runs, runs[1:])]
        numbered = [step | {"Call": position} for step, position in zip(steps, positions, strict=True)]
        opening = next((shelve(each) for each in runs[0].messages if each.role == "user"), None)
        trails.append({"Opening": opening, "Steps": numbered})
    return trails


def _step(run: RunStore, turn: PromptRun, following: PromptRun | None, shelve: Shelve) -> dict[str, Any]:
    """The next turn's prompt ends with this turn's actions as they were run, and with their results."""
    if not has_answer(turn):
        return {}
    decided = {} if turn.error else _decided(turn)
    if following is None or following.turn != (turn.turn or 0) + 1:
        return decided
    *_, said, got = following.messages
    if following.reask:
        return decided | {"AskedAgain": shelve(got)}
    look = _fields(run.content(said))
    return {"Notes": look.get("notes"), "Actions": look.get("actions", []), "Got": shelve(got)}


def _decided(turn: PromptRun) -> dict[str, Any]:
    """Only from a reply that is plain JSON. The page shows any other as it is, and does not guess."""
    reply = _fields(turn.reply.content or "") if turn.reply else {}
    decisions = reply.get("decisions")
    if not isinstance(decisions, dict) or reply.get("actions"):
        return {}
    given = {key: each.get("level", each.get("value")) for key, each in decisions.items() if isinstance(each, dict)}
    return {"Decisions": [(key, str(answer)) for key, answer in given.items() if answer is not None]}


def _fields(text: str) -> dict[str, Any]:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}
