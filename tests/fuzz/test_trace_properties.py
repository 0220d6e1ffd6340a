"""A random run is recorded as spans that repeat its history. Importing them gives the run back.

It has very few distinct texts, so that the same thing is often really said again.
"""

import json
import random
from itertools import count

import pytest

from tests.support.traces import (
    CONVENTIONS,
    Call,
    Result,
    chat_message,
    imported,
    jaeger,
    lines,
    otlp,
    parts_of,
    span,
    tool,
)


class Run:
    def __init__(self, seed):
        self.random = pick = random.Random(seed)
        self.trace = f"trace-{seed}"
        self.spans = []
        self.requests = []
        self.expected = []
        self.last_replies = {}
        self.convention = pick.choice(CONVENTIONS)
        self.ids = pick.choice(["unique", "unique", "reused", "none", "changed in history"])
        self.tool_spans = pick.choice(["with ids", "without ids", "none"])
        self.kept_turns = pick.choice([None, None, 2, 3])
        self.has_sub_agents = self.tool_spans != "none" and pick.random() < 0.5
        self._clock = count(1)
        self._numbers = count(1)

    def play(self):
        turns = []
        instructions = "Be brief."
        for _ in range(self.random.randint(1, 6)):
            if self.random.random() < 0.2:
                instructions = "You handle refunds."
            turns.append([])
            self._turn(instructions, turns[-self.kept_turns :] if self.kept_turns else turns, depth=0)
            self.last_replies[instructions] = turns[-1][-1][1]
        return self

    def _turn(self, instructions, turns, depth):
        if f"system: {instructions}" not in self.expected:
            self.expected.append(f"system: {instructions}")
        self._say(turns[-1], "user", self.random.choice(["yes", "no"]))
        for _ in range(self.random.choice([0, 0, 1, 2])):
            calls = [self._call(index) for index in range(self.random.choice([1, 1, 2, 3]))]
            self._ask(instructions, turns, [*self.random.choice([[], ["ok"]]), *calls])
            self._run(calls, turns[-1], depth)
        self._ask(instructions, turns, [self.random.choice(["ok", "done"])])

    def _say(self, turn, role, text):
        turn.append((role, text))
        self.expected.append(f"{role}: {text}")

    def _call(self, index):
        call_id = {"reused": f"call_{index}", "none": None}.get(self.ids, f"call_{self.random.getrandbits(48)}")
        return Call(call_id, self.random.choice(["find", "pay"]), {"n": self.random.randint(1, 2)})

    def _ask(self, instructions, turns, parts):
        sent = [("system", instructions), *(message for turn in turns for message in turn)]
        if self.random.random() < 0.15:
            self._add(self.convention(sent, []), status={"code": "ERROR"})
            self.requests.append((sent, None))
        self._add(self.convention(sent, [("assistant", *parts)]))
        self.requests.append((sent, ("assistant", *parts)))
        turns[-1].append(("assistant", *map(self._as_history, parts)))
        self.expected += [f"assistant: {part}" for part in parts if isinstance(part, str)]

    def _as_history(self, part):
        is_changed = self.ids == "changed in history" and isinstance(part, Call)
        return part._replace(id=f"fc_{part.id}") if is_changed else part

    def _run(self, calls, turn, depth):
        numbers = [next(self._numbers) for _ in calls]
        results = [self.random.choice(["1", "2"]) for _ in calls]
        for number, call in zip(numbers, calls, strict=True):
            self.expected.append(f"call {number}: {call.name} {json.dumps(call.arguments)}")

        order = self.random.sample(range(len(calls)), len(calls))
        starts = {index: next(self._clock) * 10 for index in order}
        if self.has_sub_agents and depth < 2 and self.random.random() < 0.4:
            self._turn(f"You are helper {depth}.", [[]], depth + 1)
        for index in self.random.sample(order, len(order)) if self.tool_spans != "none" else ():
            call = calls[index] if self.tool_spans == "with ids" else calls[index]._replace(id=None)
            self.spans.append(span(tool(call, results[index]), starts[index], next(self._clock) * 10, self.trace))
        turn += [("tool", Result(call.id, text)) for call, text in zip(calls, results, strict=True)]
        self.expected += [f"result {number}: {text}" for number, text in zip(numbers, results, strict=True)]

    def _add(self, content, **fields):
        self.spans.append(span(content, next(self._clock) * 10, trace=self.trace, **fields))


@pytest.mark.parametrize("batch", range(6))
def test_shuffled_split_and_repeated_spans_give_each_run_back(tmp_path, batch):
    runs = [Run(seed).play() for seed in range(100 * batch, 100 * batch + 100)]
    pick = random.Random(batch)
    spans = [each for run in runs for each in run.spans]
    spans += pick.sample(spans, len(spans) // 10)
    pick.shuffle(spans)
    batches = [otlp(spans[at : at + 7]) for at in range(0, len(spans), 7)]

    outcome = imported(tmp_path, [json.dumps(spans), lines(spans), lines(batches)][batch % 3])

    assert (outcome.errors, len(outcome.subjects)) == ([], len(runs))
    assert all("several conversations end in a reply" in note for note in outcome.notes.splitlines())
    for run in runs:
        others = [
            f"possible_answer: {text}" for text in run.last_replies.values() if not run.expected[-1].endswith(text)
        ]
        assert parts_of(outcome.subjects[run.trace]) == run.expected + others, run.trace


def test_interleaved_exchanges_with_no_conversation_id_give_each_run_back(tmp_path):
    runs = [Run(seed) for seed in range(150)]
    logs = []
    for run in runs:
        run.ids, run.kept_turns, run.has_sub_agents = "unique", None, False
        run.play()
        logs.append([_exchange(run.trace, *each) for each in run.requests])
        first_question = run.expected.index(next(line for line in run.expected if line.startswith("user")))
        run.expected[first_question] += f" ({run.trace})"
    turns = [number for number, log in enumerate(logs) for _ in log]
    random.Random(0).shuffle(turns)

    outcome = imported(tmp_path, lines(logs[number].pop(0) for number in turns), "exchanges")

    assert (outcome.errors, outcome.notes) == ([], "")
    assert sorted(map(parts_of, outcome.subjects.values())) == sorted(run.expected for run in runs)


def _exchange(name, sent, reply):
    messages = list(map(chat_message, sent))
    messages[1]["content"] += f" ({name})"
    response = {"choices": [{"message": chat_message(reply)}]} if reply else {"error": {"message": "Overloaded"}}
    return {"request": {"messages": messages}, "response": response}


JUNK = [None, 0, -1.5, True, "", "x", "[{", '{"role": 1}', "\ud800", [], [[]], [None], {}, {"a": {}}, [{"key": []}]]


def _with_junk(value, pick):
    """A copy with one value replaced, which may be within JSON that is held as text."""
    if isinstance(value, str) and value.startswith(("[{", '{"')) and pick.random() < 0.9:
        return json.dumps(_with_junk(json.loads(value), pick))
    if not isinstance(value, list | dict) or not value or pick.random() < 0.1:
        return pick.choice(JUNK)
    key = pick.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if isinstance(value, dict) and pick.random() < 0.5:
        key = max(value, key=lambda name: len(str(value[name])))
    changed = value.copy()
    changed[key] = _with_junk(value[key], pick)
    return changed


@pytest.mark.parametrize("source", ["otel", "exchanges"])
def test_damage_never_crashes_the_import_or_costs_a_sound_run(tmp_path, source):
    pick = random.Random(1)
    runs = [Run(seed).play() for seed in range(400)]
    records = []
    for number, run in enumerate(runs):
        if source == "otel":
            own = [[each, otlp([each]), jaeger([each])][number % 3] for each in run.spans]
        else:
            own = [_exchange("", *each) | {"conversation_id": run.trace} for each in run.requests]
        if number % 10:
            at = pick.randrange(len(own))
            own[at] = _with_junk(own[at], pick)
        records += own

    outcome = imported(tmp_path, lines(records), source, "in.jsonl")

    assert outcome.errors
    assert {run.trace for run in runs[::10]} <= outcome.subjects.keys()
