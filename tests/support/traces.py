"""Writes conversations as spans, and reads back what an import makes of them.

A message is `(role, *parts)`. A part is a text, a `Call` or a `Result`.
"""

import json
from typing import NamedTuple

from rubric_engine.files.subjects.checked import checked_subjects
from rubric_engine.files.subjects.rows import SubjectColumns
from rubric_engine.service.import_traces import import_traces


class Call(NamedTuple):
    id: str | None
    name: str
    arguments: dict


class Result(NamedTuple):
    id: str | None
    text: str


def _genai_part(part):
    if isinstance(part, Call):
        return {"type": "tool_call", **part._asdict()}
    if isinstance(part, Result):
        return {"type": "tool_call_response", "id": part.id, "response": part.text}
    return {"type": "text", "content": part}


def genai(sent, received):
    def spelled(messages):
        return json.dumps([{"role": role, "parts": list(map(_genai_part, parts))} for role, *parts in messages])

    instructions = [_genai_part(text) for role, text, *_ in sent if role == "system"]
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.system_instructions": json.dumps(instructions) if instructions else None,
        "gen_ai.input.messages": spelled([each for each in sent if each[0] != "system"]),
        "gen_ai.output.messages": spelled(received) if received else None,
    }
    return {"attributes": _present(attributes)}


def chat_message(message):
    role, *parts = message
    fields = {"role": role, "content": next((part for part in parts if isinstance(part, str)), None)}
    calls = [
        {"id": part.id, "function": {"name": part.name, "arguments": json.dumps(part.arguments)}}
        for part in parts
        if isinstance(part, Call)
    ]
    if role == "tool":
        fields |= {"content": parts[0].text, "tool_call_id": parts[0].id}
    return fields | ({"tool_calls": calls} if calls else {})


def _flat(messages, prefix, inner="", call="", function=""):
    for number, message in enumerate(map(chat_message, messages)):
        start = f"{prefix}.{number}.{inner}"
        for index, each in enumerate(message.pop("tool_calls", ())):
            yield f"{start}tool_calls.{index}.{call}id", each["id"]
            for name, value in each["function"].items():
                yield f"{start}tool_calls.{index}.{call}{function}{name}", value
        yield from ((start + name, value) for name, value in message.items())


def older_genai(sent, received):
    attributes = dict([*_flat(sent, "gen_ai.prompt"), *_flat(received, "gen_ai.completion")])
    return {"attributes": {"llm.request.type": "chat"} | _present(attributes)}


def openinference(sent, received):
    names = ("message.", "tool_call.", "function.")
    attributes = dict([*_flat(sent, "llm.input_messages", *names), *_flat(received, "llm.output_messages", *names)])
    return {"attributes": {"openinference.span.kind": "LLM"} | _present(attributes)}


def events(sent, received):
    bodies = [(f"gen_ai.{each[0]}.message", chat_message(each)) for each in sent]
    bodies += [("gen_ai.choice", {"index": 0, "message": chat_message(each)}) for each in received]
    listed = [{"name": name, "attributes": {"gen_ai.event.content": json.dumps(body)}} for name, body in bodies]
    return {"attributes": {"gen_ai.operation.name": "chat"}, "events": listed}


CONVENTIONS = [genai, older_genai, openinference, events]


def tool(call, result):
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": call.name,
        "gen_ai.tool.call.id": call.id,
        "gen_ai.tool.call.arguments": json.dumps(call.arguments, separators=(",", ":")),
        "gen_ai.tool.call.result": result,
    }
    return {"attributes": _present(attributes)}


def _present(attributes):
    return {name: value for name, value in attributes.items() if value is not None}


def span(content, start, end=None, trace="t", parent=None, more=None, **fields):
    """Its id is `s` and its start, and it lasts one tick unless `end` is given."""
    times = {"start_time": start, "end_time": start + 1 if end is None else end}
    ids = {"trace_id": trace, "span_id": f"s{start}", "parent_span_id": parent}
    return ids | times | content | {"attributes": content["attributes"] | (more or {})} | fields


def in_turn(*contents, trace="t"):
    return [span(content, 10 * number, trace=trace) for number, content in enumerate(contents, 1)]


def otlp(spans):
    def listed(attributes):
        return [{"key": name, "value": {"stringValue": value}} for name, value in attributes.items()]

    converted = [
        {
            "traceId": each["trace_id"],
            "spanId": each["span_id"],
            "parentSpanId": each["parent_span_id"] or "",
            "startTimeUnixNano": str(each["start_time"]),
            "endTimeUnixNano": str(each["end_time"]),
            "attributes": listed(each["attributes"]),
            "events": [event | {"attributes": listed(event["attributes"])} for event in each.get("events", ())],
            "status": {"code": 2} if "status" in each else {},
        }
        for each in spans
    ]
    return {"resourceSpans": [{"resource": {}, "scopeSpans": [{"scope": {"name": "test"}, "spans": converted}]}]}


def lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


class Outcome(NamedTuple):
    subjects: dict
    errors: list
    notes: str

    @property
    def said(self):
        """The only subject's parts, when nothing went wrong."""
        assert self.errors == []
        [subject] = self.subjects.values()
        return parts_of(subject)


def imported(folder, content, source="otel", name="in.json"):
    """The subjects are read back as `rubric evaluate` reads them."""
    path, out = folder / name, folder / "out.jsonl"
    path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    out.unlink(missing_ok=True)
    done = import_traces(path, source, out)
    subjects = {}
    if out.exists():
        with checked_subjects(out, SubjectColumns()) as read:
            assert read.notes == []
            subjects = {subject.id: subject for subject in read}
    return Outcome(subjects, done.errors, "\n".join(done.notes()))


def parts_of(subject):
    """A line for each part. Calls and results show their call's number."""
    return [_line(message.role, part) for message in subject.messages for part in message.parts]


def _line(role, part):
    match part.type:
        case "ToolCall":
            return f"call {part.call}: {part.name} {json.dumps(json.loads(part.text or '{}'))}"
        case "ToolResult":
            return f"{'error' if part.is_error else 'result'} {part.call}: {part.text}"
        case "Image":
            return f"{role}: image {part.image}"
    return f"{'thought' if part.type == 'Reasoning' else role}: {part.text}"
