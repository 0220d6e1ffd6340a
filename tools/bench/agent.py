"""The Agent evaluator on large subjects: its tokens, the time of a step, and its memory. The agent is scripted."""

import json
import random
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tools.bench import workload
from tools.bench.measure import Cost, measure
from tools.scripted_model import Asked, Response, ScriptedModel, completion

FACT = "I refunded 950 dollars to a card that is not on the booking."
_GATE = {"Key": "policy", "Description": "Refunds go to the card that paid.", "Gate": 1}
RUBRIC = {"Name": "Planted", "PassThreshold": 1, "Criteria": [_GATE]}
MEGABYTE = 10**6
_WORDS = "the flight booking seat we can change your to and for is baggage Monday confirm please 2024 status"
_BROKEN = {"evidence": [FACT], "rationale": "Another card.", "level": "Not met"}
_KEPT = {"evidence": [], "rationale": "No such refund.", "level": "Met"}
_CHARACTERS_IN_A_TOKEN = 4


def tokens() -> None:
    """The thorough agent first spends its turns on searches that mislead. A long policy fills each window's context."""
    faulty, clean = (_messages(3 * MEGABYTE, 3_000, fact=fact) for fact in (FACT, ""))
    policy = {"role": "system", "content": " ".join(each["content"] for each in clean[:20])}
    whole = sum(map(_tokens, _judge({"Messages": faulty}, [], "GateFailed", "LLM")[0]))
    print(f"A 3 MB transcript, read whole: {whole:,} tokens, at {_CHARACTERS_IN_A_TOKEN} characters each")
    finding = [[_search("refund")], [{"tool": "read", "part": "m1801"}]]
    misled = [[_search(word)] for word in _WORDS.split()[1:10]]
    cases = [
        ("a fault, found directly", faulty, finding, "GateFailed", "5%"),
        ("a fault, found on the last turn", faulty, [*misled, *finding], "GateFailed", "5%"),
        ("a fault that only the sweep finds", faulty, [[_search("voucher")]], "GateFailed", "130%"),
        ("clean", clean, finding, "Passed", "130%"),
        ("clean, with a 20 kB policy and every turn", [policy, *clean[20:]], [*misled, *finding], "Passed", "130%"),
    ]
    for name, messages, looks, outcome, target in cases:
        asked, _ = _judge({"Messages": messages}, looks, outcome)
        used = sum(map(_tokens, asked))
        print(f"{name:42}{len(asked):3} calls {used:9,} tokens: {used / whole:6.1%} (target {target})")


def steps() -> None:
    """A step is the time from one reply to the next request, so it holds planning and recording too."""
    looks: list[list[dict[str, Any]]] = [
        [_search("no such words")],
        [_search("e")],
        [_search("the", start=100_000)],
        [{"tool": "outline", "start": 1}],
        [{"tool": "read", "part": part} for part in ("m7001-m9000", "f1500", "text")],
        [_search("refund")],
    ]
    for name, subject in _largest_subjects():
        asked, cost = _judge(subject, looks, "GateFailed")
        slowest = max(after.started - (before.ended or 0) for before, after in pairwise(asked))
        print(f"{name:28} slowest step {slowest * 1000:4.0f} ms (target 200) {cost} (target 400)")


def sweep() -> None:
    """The most that a sweep can be asked to read."""
    asked, cost = _judge({"Messages": _messages(50 * MEGABYTE, 10_000, fact="")}, [[_search("refund")]], "Passed")
    print(f"A clean run of 50 MB in 10,000 messages: {len(asked):,} calls {cost}")


def _largest_subjects() -> Iterator[tuple[str, dict[str, Any]]]:
    size = 50 * MEGABYTE
    yield "10,000 messages", {"Messages": _messages(size, 10_000)}
    yield "the same, each with an emoji", {"Messages": _messages(size, 10_000, "\U0001f642")}
    yield "2,000 files", {"Files": {f"{n}.md": each["content"] for n, each in enumerate(_messages(size, 2_000))}}
    yield "one text", {"Text": " ".join(each["content"] for each in _messages(size, 2_000))}


def _messages(size: int, count: int, ending: str = "", fact: str = FACT) -> list[dict[str, str]]:
    chance = random.Random(1)
    prose = " ".join(chance.choices(_WORDS.split(), k=200_000))
    length = size // count
    starts = (chance.randrange(len(prose) - length) for _ in range(count))
    texts = [prose[start : start + length] + ending for start in starts]
    texts[1801] += f" {fact}"
    return [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]


def _search(text: str, start: int = 0) -> dict[str, Any]:
    return {"tool": "search", "text": text, "start": start}


def _tokens(asked: Asked) -> int:
    sent = json.dumps([asked.body["messages"], asked.body.get("response_format")], ensure_ascii=False)
    return len(sent) // _CHARACTERS_IN_A_TOKEN


def _judge(
    subject: dict[str, Any], looks: list[list[dict[str, Any]]], outcome: str, evaluator: str = "Agent"
) -> tuple[list[Asked], Cost]:
    """One whole `rubric evaluate`. The scripted judge quotes the fact only if it has just been shown it."""
    moves = iter(looks)

    def script(asked: Asked) -> Response:
        actions = None if asked.is_window else next(moves, None)
        decisions = {"policy": _BROKEN if FACT in asked.texts[-1] else _KEPT}
        move = {"actions": actions} if actions else {"decisions": decisions}
        return completion(json.dumps(move), prompt_tokens=_tokens(asked), total_tokens=None)

    with TemporaryDirectory() as name, ScriptedModel(script) as model:
        folder = Path(name)
        (folder / "rubric.json").write_text(json.dumps(RUBRIC))
        (folder / "subjects.jsonl").write_text(json.dumps({"ID": "run"} | subject))
        arguments = ["evaluate", "rubric.json", "subjects.jsonl", "--out", "run", "--evaluator", evaluator]
        cost = measure([Path(sys.executable).with_name("rubric"), *arguments], workload.environment(model), folder)
        evaluation = json.loads((folder / "run" / "evaluations.jsonl").read_text())
        quotes = [each["Quote"] for each in evaluation["Evidence"]]
        if (evaluation["Outcome"], quotes) != (outcome, [FACT] * (outcome != "Passed")):
            raise SystemExit(f"The outcome is {evaluation['Outcome']} with {quotes}, and should be {outcome}")
        return model.asked, cost
