"""Writes conversations as spans, and reads back what an import makes of them.

A message is `(role, *parts)`. A part is a text, a `Call` or a `Result`.
"""

import base64
import json
from typing import NamedTuple

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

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


def google_adk(sent, received):
    def part(given):
        if isinstance(given, Call):
            return {"function_call": {"id": given.id, "name": given.name, "args": given.arguments}}
        if isinstance(given, Result):
            return {"function_response": {"id": given.id, "name": "find", "response": {"result": given.text}}}
        return {"text": given}

    def content(role, *parts):
        return {"role": "model" if role == "assistant" else "user", "parts": list(map(part, parts))}

    config = {"system_instruction": "".join(text for role, text, *_ in sent if role == "system")}
    request = {"model": "m", "config": config, "contents": [content(*each) for each in sent if each[0] != "system"]}
    response = {"content": content(*received[0]), "finish_reason": "STOP"} if received else {}
    bodies = {"gcp.vertex.agent.llm_request": request, "gcp.vertex.agent.llm_response": response}
    return {"attributes": {name: json.dumps(body) for name, body in bodies.items()}}


def vercel(sent, received):
    def part(given):
        if isinstance(given, Call):
            return {"type": "tool-call", "toolCallId": given.id, "toolName": given.name, "args": given.arguments}
        if isinstance(given, Result):
            return {"type": "tool-result", "toolCallId": given.id, "result": given.text}
        return {"type": "text", "text": given}

    reply = [each for _, *parts in received for each in parts]
    calls = [part(each) | {"toolCallType": "function"} for each in reply if isinstance(each, Call)]
    attributes = {
        "ai.operationId": "ai.generateText.doGenerate",
        "ai.prompt.messages": json.dumps([{"role": role, "content": list(map(part, rest))} for role, *rest in sent]),
        "ai.response.text": next((each for each in reply if isinstance(each, str)), None),
        "ai.response.toolCalls": json.dumps(calls) if calls else None,
    }
    return {"attributes": _present(attributes)}


CONVENTIONS = [genai, older_genai, openinference, events, vercel]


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


def jaeger(spans):
    def tags(attributes):
        return [{"key": name, "type": "string", "value": value} for name, value in attributes.items()]

    def converted(each):
        parent = {"refType": "CHILD_OF", "traceID": each["trace_id"], "spanID": each["parent_span_id"]}
        return {
            "traceID": each["trace_id"],
            "spanID": each["span_id"],
            "operationName": each.get("name", "step"),
            "references": [parent] if each["parent_span_id"] else [],
            "startTime": each["start_time"],
            "duration": each["end_time"] - each["start_time"],
            "tags": tags(each["attributes"] | ({"error": True} if "status" in each else {})),
            "logs": [{"fields": tags({"event": log["name"]} | log["attributes"])} for log in each.get("events", ())],
            "processID": "p1",
            "warnings": None,
        }

    processes = {"p1": {"serviceName": "desk", "tags": tags({"host.name": "a"})}}
    trace = {"traceID": spans[0]["trace_id"], "spans": list(map(converted, spans)), "processes": processes}
    return {"data": [trace], "total": 0, "limit": 0, "offset": 0, "errors": None}


def protobuf(spans):
    """Each id is padded to its length in OTLP, so the trace `t` is `PROTOBUF_TRACE`."""
    request = otlp(spans)
    for each in request["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        for name, length in (("traceId", 16), ("spanId", 8), ("parentSpanId", 8)):
            each[name] = each[name] and base64.b64encode(each[name].encode().ljust(length)).decode()
    return ParseDict(request, TracesData()).SerializeToString()


PROTOBUF_TRACE = b"t".ljust(16).hex()


def with_lengths(requests):
    """As the collector's file exporter writes anything but plain JSON."""
    return b"".join(len(request).to_bytes(4) + request for request in requests)


def lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


class Outcome(NamedTuple):
    subjects: dict
    errors: list
    notes: str

    @property
    def said(self):
        """The only subject's parts, when nothing went wrong."""
        return parts_of(self.subject)

    @property
    def subject(self):
        assert self.errors == []
        [subject] = self.subjects.values()
        return subject


def imported(folder, content, source="otel", name="in.json"):
    """The subjects are read back as `rubric evaluate` reads them. With no content, `name` is already there."""
    path, out = folder / name, folder / "out.jsonl"
    if content is not None:
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
    out.unlink(missing_ok=True)
    done = import_traces(path, source, out)
    subjects = {}
    if out.exists():
        with checked_subjects(out, SubjectColumns()) as read:
            subjects = {subject.id: subject for subject in read}
            assert read.notes == [] or any(subject.unread for subject in subjects.values())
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
