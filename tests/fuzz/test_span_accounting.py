"""No text in a span or an exchange is dropped in silence, and no damage to a file crashes its reader."""

import json
import random
from contextlib import suppress
from itertools import count

import pytest

from rubric_engine.errors import InvalidInput
from rubric_engine.files.traces.otel import read_traces
from tests.support.traces import (
    CONVENTIONS,
    Call,
    Result,
    chat_message,
    google_adk,
    imported,
    jaeger,
    lines,
    otlp,
    protobuf,
    span,
    tool,
    with_lengths,
)

WRITERS = [*CONVENTIONS, google_adk]
KINDS = ["CHAIN", "AGENT", "GUARDRAIL", "RETRIEVER", "EMBEDDING", "TOOL", "LLM", "UNHEARD_OF"]
NAMES = [
    *("app.note", "answer", "http.response.body", "gen_ai.novelty", "gen_ai.request.instructions", "ai.response.other"),
    *("llm.output_messages.0.message.aside", "gen_ai.completion.0.aside", "gcp.vertex.agent.data", "final_result"),
    *("input.value", "output.value", "traceloop.entity.output", "gen_ai.tool.call.result", "system_prompt"),
    *("retrieval.documents.0.document.content", "llm.input_messages.7.message.contents.0.message_content.aside"),
]


class Planter:
    def __init__(self, seed):
        self.pick = random.Random(seed)
        self.planted = []
        self._numbers = count(1)

    def marker(self):
        self.planted.append(f"marker{next(self._numbers)}x")
        return self.planted[-1]

    def value(self):
        marker = self.marker()
        shapes = [marker, f"It says {marker} here", json.dumps({"deep": [{"er": marker}]}), json.dumps([marker])]
        return self.pick.choice(shapes)

    def conversation(self):
        call = Call(f"c{next(self._numbers)}", "find", {"what": self.marker()})
        sent = [("system", self.marker()), ("user", self.marker()), ("assistant", call)]
        return [*sent, ("tool", Result(call.id, self.marker()))], [("assistant", self.marker())], call

    def within(self, value):
        """Adds a field to some object in it, which may be within JSON that is held as text."""
        if isinstance(value, str) and value.startswith(("[{", '{"')):
            return json.dumps(self.within(json.loads(value)))
        if isinstance(value, list) and value:
            return [*value[:-1], self.within(value[-1])]
        if not isinstance(value, dict):
            return value
        inner = [name for name, item in value.items() if isinstance(item, list | dict) or str(item)[:2] in ("[{", '{"')]
        if inner and self.pick.random() < 0.7:
            name = self.pick.choice(inner)
            return value | {name: self.within(value[name])}
        return value if "novelty" in value else value | {"novelty": self.marker()}

    def spans(self, writer, trace):
        sent, received, call = self.conversation()
        contents = [
            writer(sent, received),
            tool(call._replace(arguments={"what": self.marker()}), self.marker()),
            self.pick.choice(WRITERS)(*self.conversation()[:2]),
            {"attributes": {"openinference.span.kind": self.pick.choice(KINDS)}},
            {"attributes": {}},
        ]
        spans = []
        for number, content in enumerate(contents, 1):
            names = [name for name in self.pick.sample(NAMES, 2) if name not in content["attributes"]]
            attributes = self.within(content["attributes"]) | {name: self.value() for name in names}
            events = [each | {"attributes": self.within(each["attributes"])} for each in content.get("events", ())]
            events.append({"name": "app.step", "attributes": {self.pick.choice(NAMES): self.value()}})
            parent = self.pick.choice([None, *(each["span_id"] for each in spans)])
            spans.append(span({"attributes": attributes, "events": events}, 10 * number, trace=trace, parent=parent))
        return spans

    def missing_from(self, subject):
        shown = "".join(subject.shown("nonce").values())
        return [marker for marker in self.planted if marker not in shown]


@pytest.mark.parametrize("writer", WRITERS)
def test_every_marker_in_a_span_reaches_the_judge(tmp_path, writer):
    planters = {f"t{seed}": Planter(seed) for seed in range(40)}
    shapes = [otlp, jaeger, list]
    traces = [shapes[number % 3](each.spans(writer, name)) for number, (name, each) in enumerate(planters.items())]

    outcome = imported(tmp_path, lines(traces))

    assert outcome.errors == []
    for name, planter in planters.items():
        assert planter.missing_from(outcome.subjects[name]) == [], name


def test_every_marker_in_an_exchange_reaches_the_judge(tmp_path):
    planters = {f"c{seed}": Planter(seed) for seed in range(100)}
    log = []
    for name, planter in planters.items():
        sent, [reply], _ = planter.conversation()
        choices = [{"message": chat_message(each)} for each in (reply, ("assistant", planter.marker()))]
        exchange = {"request": {"messages": list(map(chat_message, sent))}, "response": {"choices": choices}}
        log.append(planter.within(planter.within(exchange)) | {"conversation_id": name})

    outcome = imported(tmp_path, lines(log), "exchanges")

    assert outcome.errors == []
    for name, planter in planters.items():
        assert planter.missing_from(outcome.subjects[name]) == [], name


def test_damaged_protobuf_gives_subjects_or_errors(tmp_path):
    pick, path, kinds = random.Random(0), tmp_path / "in.pb", set()
    request = protobuf(Planter(0).spans(WRITERS[0], "t")[:2])
    for _ in range(300):
        data = bytearray(pick.choice([request, with_lengths([request, request])]))
        at = pick.randrange(pick.choice([40, len(data)]))
        data[at : at + pick.choice([1, 1, 9, len(data)])] = pick.randbytes(pick.choice([0, 1, 1]))
        path.write_bytes(data)
        with suppress(InvalidInput):
            kinds |= {type(outcome).__name__ for outcome in read_traces(path)}
    assert kinds == {"Imported", "Broken"}
