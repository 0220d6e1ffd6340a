"""Time and memory of `rubric import` for each format of log, at the usual size and at ten times that size."""

import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tools.bench.measure import Cost, measure, median
from tools.bench.traces import LINEAR

Record = dict[str, Any]

_REPEATS = 3
_SIZES = ((10, 400), (1, 4000))
"""Runs, and the steps in each. Ten usual runs take long enough for the noise of start-up not to matter."""
_KEPT_STEPS = 3
_OUTPUT = "The parcel left the depot on Monday and should arrive within three working days. " * 12


def _steps(count: int) -> Iterator[tuple[str, Record, str]]:
    """The id, the arguments and the result of each call."""
    return ((f"call_{step}", {"parcel": step}, f"Parcel {step}: {_OUTPUT}") for step in range(count))


def _chat(count: int) -> Iterator[tuple[int, list[Record], Record, Record]]:
    """Each step's number, request, reply and result. A request repeats the last few steps."""
    history: list[Record] = []
    for step, (call_id, arguments, output) in enumerate(_steps(count)):
        call = {"id": call_id, "type": "function", "function": {"name": "track", "arguments": json.dumps(arguments)}}
        reply: Record = {"role": "assistant", "tool_calls": [call]}
        result = {"role": "tool", "tool_call_id": call_id, "content": output}
        yield step, [{"role": "user", "content": "Where are they?"}, *history[-2 * _KEPT_STEPS :]], reply, result
        history += [reply, result]


def _write_lines(path: Path, records: Iterable[Record]) -> None:
    with path.open("w") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


def _atif(path: Path, count: int) -> None:
    steps = [
        {
            "step_id": number,
            "source": "agent",
            "message": "Looking.",
            "tool_calls": [{"tool_call_id": call_id, "function_name": "track", "arguments": arguments}],
            "observation": {"results": [{"source_call_id": call_id, "content": output}]},
        }
        for number, (call_id, arguments, output) in enumerate(_steps(count), 1)
    ]
    path.write_text(json.dumps({"schema_version": "ATIF-v1.7", "session_id": path.name, "steps": steps}, indent=1))


def _claude_code(path: Path, count: int) -> None:
    def record(role: str, uuid: str, block: Record) -> Record:
        message = {"role": role, "content": [block]}
        return {"type": role, "sessionId": path.name, "uuid": uuid, "message": message}

    def records() -> Iterator[Record]:
        for call_id, arguments, output in _steps(count):
            yield record("assistant", call_id, {"type": "tool_use", "id": call_id, "name": "track", "input": arguments})
            yield record("user", f"{call_id}r", {"type": "tool_result", "tool_use_id": call_id, "content": output})

    _write_lines(path, records())


def _codex(path: Path, count: int) -> None:
    def records() -> Iterator[tuple[str, Record]]:
        yield "session_meta", {"id": path.name}
        for call_id, arguments, output in _steps(count):
            call = {"call_id": call_id, "name": "track", "arguments": json.dumps(arguments)}
            yield "response_item", {"type": "function_call"} | call
            yield "event_msg", {"type": "exec_command_end", "call_id": call_id, "aggregated_output": output}
            yield "response_item", {"type": "function_call_output", "call_id": call_id, "output": output}

    _write_lines(path, ({"type": kind, "payload": payload} for kind, payload in records()))


def _swe_agent(path: Path, count: int) -> None:
    steps, history = [], []
    for call_id, _, output in _steps(count):
        steps.append({"action": f"track {call_id}", "observation": output, "response": "Looking."})
        history.append({"role": "assistant", "content": "Looking.", "action": f"track {call_id}", "agent": "main"})
        history.append({"role": "user", "content": output, "agent": "main"})
    path.write_text(json.dumps({"trajectory": steps, "history": history}, indent=1))


def _inspect(path: Path, count: int) -> None:
    messages: list[Record] = [{"id": "q", "role": "user", "content": "Where are they?"}]
    events = []
    for call_id, arguments, output in _steps(count):
        call = {"id": call_id, "function": "track", "arguments": arguments}
        reply = {"id": call_id, "role": "assistant", "content": "", "tool_calls": [call]}
        request = {"event": "model", "input_refs": [[0, len(messages)]], "output": {"choices": [{"message": reply}]}}
        events += [request, {"event": "tool", "result": output} | call]
        messages += [reply, {"id": f"{call_id}r", "role": "tool", "tool_call_id": call_id, "content": output}]
    sample = {"id": path.name, "messages": messages, "events": events, "events_data": {"messages": messages}}
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        archive.writestr("_journal/start.json", json.dumps({"status": "success", "eval": {"task": "track"}}))
        archive.writestr("samples/1_epoch_1.json", json.dumps(sample))


def _langfuse(path: Path, count: int) -> None:
    def records() -> Iterator[Record]:
        for step, sent, reply, result in _chat(count):
            time = f"2026-01-01T10:00:00.{step:05}"
            yield {"id": f"g{step}", "type": "GENERATION", "startTime": f"{time}0Z", "input": sent, "output": reply}
            ran = {"name": "track", "input": {"parcel": step}, "output": result["content"]}
            yield {"id": f"t{step}", "type": "TOOL", "startTime": f"{time}5Z"} | ran

    _write_lines(path, ({"traceId": path.name} | record for record in records()))


def _attributes(count: int) -> Iterator[tuple[int, dict[str, str]]]:
    for step, sent, reply, result in _chat(count):
        messages = {"gen_ai.input.messages": json.dumps(sent), "gen_ai.output.messages": json.dumps([reply])}
        yield 2 * step + 1, {"gen_ai.operation.name": "chat"} | messages
        ran = {"gen_ai.tool.call.arguments": json.dumps({"parcel": step}), "gen_ai.tool.call.result": result["content"]}
        yield 2 * step + 2, {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "track"} | ran


def _jaeger(path: Path, count: int) -> None:
    trace = path.name.encode().hex().zfill(32)
    spans = [
        {
            "traceID": trace,
            "spanID": f"{number:016x}",
            "operationName": "step",
            "startTime": 2 * number,
            "duration": 1,
            "tags": [{"key": name, "type": "string", "value": value} for name, value in attributes.items()],
        }
        for number, attributes in _attributes(count)
    ]
    path.write_text(json.dumps({"data": [{"traceID": trace, "spans": spans, "processes": {}}]}))


def _protobuf(path: Path, count: int) -> None:
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    for number, attributes in _attributes(count):
        span = spans.add(trace_id=path.name.encode().rjust(16), span_id=number.to_bytes(8))
        span.start_time_unix_nano, span.end_time_unix_nano = 2 * number, 2 * number + 1
        for name, value in attributes.items():
            span.attributes.add(key=name).value.string_value = value
    path.write_bytes(request.SerializeToString())


WRITERS: dict[str, Callable[[Path, int], None]] = {
    "atif": _atif,
    "claude-code": _claude_code,
    "codex": _codex,
    "swe-agent": _swe_agent,
    "inspect": _inspect,
    "langfuse": _langfuse,
    "otel, Jaeger": _jaeger,
    "otel, protobuf": _protobuf,
}


def _import(write: Callable[[Path, int], None], runs: int, steps: int) -> tuple[float, Cost]:
    """The megabytes of a folder of runs, and what importing it took."""
    with tempfile.TemporaryDirectory() as folder:
        logs, out = Path(folder, "logs"), Path(folder, "subjects.jsonl")
        logs.mkdir()
        for number in range(runs):
            write(logs / f"run{number}", steps)
        command: list[str | Path] = [Path(sys.executable).with_name("rubric"), "import", logs, "--out", out]
        cost = median([measure(command, os.environ, logs) for _ in range(_REPEATS)])
        found = [(line.count('"ToolCall"'), line.count('"ToolResult"')) for line in out.read_text().splitlines()]
        if found != [(steps, steps)] * runs:
            raise SystemExit(f"{write.__name__} was not imported with each call and result once")
        return sum(each.stat().st_size for each in logs.iterdir()) / 1e6, cost


def run() -> None:
    _, start_up = _import(_atif, 1, 1)
    print(f"{'start-up':42}{start_up}")
    for name, write in WRITERS.items():
        per_run = []
        for runs, steps in _SIZES:
            size, cost = _import(write, runs, steps)
            per_run.append((cost.cpu - start_up.cpu) / runs)
            print(f"{name:15}{runs:2} x {steps:4} steps {size:6.1f} MB  {cost}", flush=True)
        growth = per_run[1] / per_run[0]
        print(f"  CPU for one run: {per_run[0]:.2f} s, x {growth:.1f}", "met" if growth <= 10 * LINEAR else "MISSED")
