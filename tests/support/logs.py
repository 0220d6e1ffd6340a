"""Writes small logs in each agent's format, and reads back what an import makes of them."""

import json
from itertools import count
from typing import NamedTuple

from rubric_engine import RubricEngine
from rubric_engine.files.subjects.checked import checked_subjects
from rubric_engine.files.subjects.rows import SubjectColumns
from rubric_engine.service.import_traces import import_traces

_numbers = count(1)


class Outcome(NamedTuple):
    subjects: dict
    errors: list
    notes: str

    @property
    def one(self):
        assert not self.errors
        [subject] = self.subjects.values()
        return subject


def lines(*records):
    return "".join((each if isinstance(each, str) else json.dumps(each)) + "\n" for each in records)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def imported(folder, files, given=None, source=None):
    """Imports the first file, or `given`. The subjects are read back as `rubric evaluate` reads them."""
    write(folder / "logs", files)
    out = folder / "out.jsonl"
    out.unlink(missing_ok=True)
    done = import_traces(folder / "logs" / (given or next(iter(files))), source, out)
    subjects = {}
    if out.exists():
        with checked_subjects(out, SubjectColumns()) as read:
            subjects = {subject.id: subject for subject in read}
        written = [len(json.loads(line).get("Unread", ())) for line in out.read_bytes().splitlines()]
        assert [len(each.unread) for each in subjects.values()] == written
    return Outcome(subjects, done.errors, "\n".join(done.notes()))


def story(subject):
    """A line for each part, with the agent's name if it has one."""
    return [
        f"{message.name}> " * bool(message.name) + _line(message.role, part)
        for message in subject.messages
        for part in message.parts
    ]


def _line(role, part):
    match part.type:
        case "ToolCall":
            return f"call {part.call}: {part.name}"
        case "ToolResult":
            return f"{'error' if part.is_error else 'result'} {part.call}: {part.text}"
        case "OtherFields":
            return f"other_fields: {part.text}"
        case "Image":
            return f"{role}: image"
    return f"{'thought' if part.type == 'Reasoning' else role}: {part.text}"


def calls(subject):
    return [part.name for message in subject.messages for part in message.parts if part.type == "ToolCall"]


def reasons(subject):
    return "\n".join(f"{each.place}: {each.reason}" for each in subject.unread)


def outcome(subject, **rule):
    rubric = {
        "Name": "r",
        "PassThreshold": 1,
        "Criteria": [{"Key": "a", "Description": "A rule.", "Gate": 1, "Rule": rule}],
    }
    return RubricEngine().evaluate_many(rubric, [subject], quiet=True)[0].outcome


def forbidding(subject, tool):
    return outcome(subject, Path=f"ToolCalls[Name={tool}]", Count={"Max": 0})


def claude(role, content, **fields):
    number = next(_numbers)
    message = {"role": role, "content": content, "id": fields.pop("reply", f"m{number}"), "model": "claude"}
    envelope = {"parentUuid": None, "isSidechain": False, "sessionId": "s1", "version": "2.1.0", "uuid": f"u{number}"}
    return envelope | {"type": role, "message": message, "timestamp": "2026-01-01T10:00:00Z"} | fields


def use(call_id, name, **arguments):
    return [{"type": "tool_use", "id": call_id, "name": name, "input": arguments}]


def gave(call_id, content, **fields):
    return [{"type": "tool_result", "tool_use_id": call_id, "content": content} | fields]


def codex(kind, **payload):
    return {"timestamp": "2026-01-01T10:00:00Z", "type": kind, "payload": payload}


def item(kind, **fields):
    return codex("response_item", type=kind, **fields)


def event(kind, /, **fields):
    return codex("event_msg", type=kind, **fields)


def said(role, text):
    return item(
        "message", role=role, content=[{"type": "input_text" if role == "user" else "output_text", "text": text}]
    )


def atif(*steps, name="main", **fields):
    numbered = [{"step_id": number} | step for number, step in enumerate(steps, 1)]
    head = {"schema_version": "ATIF-v1.7", "session_id": "s1", "agent": {"name": name, "version": "1"}}
    return head | {"steps": numbered} | fields


def step(source, message, tool=None, **result):
    fields = {"source": source, "message": message}
    if tool:
        fields["tool_calls"] = [{"tool_call_id": "c1", "function_name": tool, "arguments": {"id": 1}}]
        fields["observation"] = {"results": [{"source_call_id": "c1"} | result]}
    return fields


def inspect_log(*samples, status="success"):
    about = {"task": "tidy", "model": "mock/model", "created": "2026-01-01T10:00:00+00:00"}
    return {"version": 2, "status": status, "eval": about, "samples": list(samples)}


def chat(role, content, **fields):
    return {"id": f"m{next(_numbers)}", "role": role, "content": content} | fields


def asks(call_id, name):
    return chat("assistant", "", tool_calls=[{"id": call_id, "function": name, "arguments": {}, "type": "function"}])


def model_event(sent, reply, **fields):
    return {"event": "model", "input": sent, "output": {"choices": [{"message": reply}]}} | fields


def observation(name, kind, start, parent=None, end=None, **fields):
    times = {"startTime": f"2026-01-01T10:00:{start:02}Z", "endTime": f"2026-01-01T10:00:{end or start + 1:02}Z"}
    return {"id": name, "traceId": "t1", "type": kind, "name": name, "parentObservationId": parent} | times | fields
