"""One Langfuse trace as steps, which are played as those of any other trace are."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

from rubric_engine.files.importers.labels import meta_that_fits, short_name
from rubric_engine.files.logs.records import Bookkeeping, Record, object_in, text_in
from rubric_engine.files.traces import bodies
from rubric_engine.files.traces.outcomes import Imported
from rubric_engine.files.traces.pieces import Message, PieceReader
from rubric_engine.files.traces.steps import AgentRun, ModelCall, Step, ToolRun
from rubric_engine.files.traces.subject_fields import imported
from rubric_engine.subjects.provenance import fault_in
from rubric_engine.subjects.reading.accounting import Fields, read_whole
from rubric_engine.subjects.reading.transcript import is_transcript
from rubric_engine.subjects.reading.written import as_text

BOOKKEEPING = Bookkeeping(
    {
        *("type", "name", "level", "environment", "version", "release", "tags", "bookmarked", "public", "htmlPath"),
        *("startTime", "endTime", "completionStartTime", "latency", "timeToFirstToken", "isRootObservation"),
        *("model", "internalModel", "providedModelName", "modelParameters", "promptName", "promptVersion", "unit"),
        *("usageDetails", "providedUsageDetails", "inputUsage", "outputUsage", "totalUsage", "usagePricingTierName"),
        *("costDetails", "providedCostDetails", "inputCost", "outputCost", "totalCost", "inputPrice", "outputPrice"),
        *("totalPrice", "calculatedInputCost", "calculatedOutputCost", "calculatedTotalCost", "tokensPerSecond"),
        *("metadata", "scores", "corrections", "comments", "observations", "toolDefinitions", "toolCallsCount"),
        *("toolDefinitionsCount", "traceName", "traceTags", "traceTimestamp"),
    }
)
_SETTINGS = Bookkeeping(
    {
        *("model", "tools", "functions", "tool_choice", "function_call", "parallel_tool_calls", "response_format"),
        *("temperature", "top_p", "stream", "stream_options", "stop", "seed", "n", "config", "thinking", "metadata"),
        *("type", "role", "object", "status", "finish_reason", "response_metadata", "usage_metadata", "created"),
    }
)
_TOOL_NAMES = ("tool.name", "gen_ai.tool.name", "ai.toolCall.name")
_MEDIA = "@@@langfuseMedia:"


class Trace:
    """`unread` are the reasons why it may not be whole."""

    def __init__(
        self, trace_id: str, record: Record, observations: list[Record], scores: list[Record], unread: list[str]
    ) -> None:
        self._id = trace_id
        self._record = record
        self._scores = scores
        self._unread = unread
        self._by_id = {text_in(each.get("id")): each for each in observations}
        self._parents = {text_in(each.get("parentObservationId")) for each in observations}
        self._agents = self._agents_of(observations)
        self._observations = sorted((each for each in observations if id(each) in self._agents), key=_start)
        self._pieces = PieceReader()
        self._steps: list[Step] = []
        self._context: list[object] = []
        self._shown: set[str] = set()
        self._unshown: list[tuple[str, Record]] = []

    def imported(self, where: str) -> Imported:
        roots = [each for each in self._observations if text_in(each.get("parentObservationId")) not in self._by_id]
        for each in self._observations:
            self._account(each, partial(self._observation, each))
        outermost = [
            self._record,
            *(each for each in roots[:1] if _kind(each, self._parents) == "other" and len(roots) == 1),
        ]
        self._whole_run(
            *(next((each[name] for each in outermost if name in each), None) for name in ("input", "output"))
        )
        self._account(self._record, lambda _: None)

        done = imported(short_name(self._id), where, self._steps, self._pieces.images, {}, self._labels())
        if done.fields:
            done.fields["Messages"] += self._notes()
            if any(_MEDIA in text for text in self._shown):
                self._unread.append("an image, a sound or a file is kept by Langfuse, and is not in the export")
            unread = [*done.fields.get("Unread", ()), *({"Place": "Messages", "Reason": each} for each in self._unread)]
            done.fields.update({"Unread": unread} if unread else {})
        return done

    def _agents_of(self, observations: list[Record]) -> dict[int, str | None]:
        """The agent that each lies within. An evaluator's are the source's own grading, and are left out."""
        found: dict[int, tuple[str | None, bool]] = {}
        for observation in observations:
            path: dict[int, Record] = {}
            outer: Record | None = observation
            while outer is not None and id(outer) not in found and id(outer) not in path:
                path[id(outer)] = outer
                parent = text_in(outer.get("parentObservationId"))
                outer = self._by_id.get(parent) if parent else None
            agent, is_grading = found.get(id(outer), (None, False))
            for each in reversed(path.values()):
                agent = text_in(each.get("name")) if each.get("type") == "AGENT" else agent
                is_grading |= each.get("type") == "EVALUATOR"
                found[id(each)] = agent, is_grading
        return {key: agent for key, (agent, is_grading) in found.items() if not is_grading}

    def _account(self, record: Record, reader: Any) -> None:
        """A batch export has a column for each score."""
        rest = read_whole(record, reader, BOOKKEEPING).rest
        for name in [name for name, value in rest.items() if _is_a_score(value)]:
            self._scores.append({"name": name, "value": rest.pop(name)[-1]})
        self._unshown.append((text_in(record.get("name")), rest))

    def _observation(self, record: Record, fields: Fields) -> None:
        place = f"observation {text_in(record.get('id'))[:40]}"
        start = _start(record)
        common = {
            "place": place,
            "start": start,
            "end": max(start, _time(record.get("endTime"))),
            "agent": self._agents[id(record)],
        }
        has_failed = record.get("level") == "ERROR"
        match _kind(record, self._parents):
            case "model":
                asked, output = self._sent(_opened(fields.take("input"))), _opened(fields.take("output"))
                is_a_response = object_in(output).get("object") == "response"
                sent = self._read([*(bodies.instructions_of(output) if is_a_response else ()), *asked], place)
                received = self._read(self._received(output), place)
                self._steps.append(ModelCall(sent=sent, received=received, has_failed=has_failed, **common))
                if any(piece.is_call for message in received for piece in message):
                    fields.take("toolCalls")
                    fields.take("toolCallNames")
            case "tool":
                self._steps.append(self._tool(record, fields, common))
            case "retriever":
                found = _opened(fields.take("output"))
                found = found.get("documents", found) if isinstance(found, dict) and len(found) == 1 else found
                self._context += found if isinstance(found, list) else [found] if found else []
                self._shown.update(_texts(found))

    def _tool(self, record: Record, fields: Fields, common: Record) -> ToolRun:
        attributes = _attributes(record)
        name = next((attributes[each] for each in _TOOL_NAMES if each in attributes), record.get("name"))
        arguments, output = _opened(fields.take("input")), _opened(fields.take("output"))
        if isinstance(arguments, dict) and arguments.keys() == {"args", "kwargs"} and not arguments["args"]:
            arguments = arguments["kwargs"]
        is_a_message = isinstance(output, dict) and output.get("type") == "tool" and "tool_call_id" in output
        call_id = object_in(output).get("tool_call_id") or attributes.get("gen_ai.tool.call.id")
        is_error = record.get("level") == "ERROR"
        content = fields.take("statusMessage") if output is None and is_error else output
        result = {"role": "tool", "tool_call_id": call_id, "name": name, "content": content, "is_error": is_error}
        call = {
            "role": "assistant",
            "tool_calls": [{"id": call_id, "function": {"name": name, "arguments": arguments}}],
        }
        [[asked, *_]] = self._read([call], common["place"])
        answered = self._read([output if is_a_message else result], common["place"]) if content is not None else []
        return ToolRun(call=asked, result=answered[0][0] if answered else None, **common)

    def _whole_run(self, given: object, answer: object) -> None:
        """Beside model calls, an input or output that is no text and no messages is the application's own state."""
        has_model_calls = any(isinstance(step, ModelCall) for step in self._steps)
        given, answer = _opened(given), _opened(answer)
        is_plain = isinstance(given, str) and not self._is_shown(given)
        sent = self._read(self._sent(given), "input") if is_plain or not has_model_calls else []
        is_state = isinstance(answer, dict) and (is_transcript(answer.get("messages")) or not self._new_texts(answer))
        said = answer["messages"] if isinstance(answer, dict) and is_transcript(answer.get("messages")) else answer
        received = [] if is_state and has_model_calls and said is answer else self._read(self._received(said), "output")
        start, end = (
            min((step.start for step in self._steps), default=0),
            max((step.end for step in self._steps), default=0),
        )
        self._steps.insert(
            0,
            AgentRun(
                place="the trace",
                start=start - 1,
                end=end + 1,
                sent=sent,
                received=received,
                has_model_calls=has_model_calls,
            ),
        )

    def _sent(self, given: object) -> list[Any]:
        if (
            isinstance(given, dict)
            and "role" not in given
            and any(is_transcript(given.get(name)) for name in ("messages", "contents", "input", "prompt"))
        ):
            read = read_whole(given, _request, _SETTINGS)
            self._unshown.append(("input", read.rest))
            given = read.read
        if isinstance(given, list) and is_transcript(given):
            return [each for each in given if not _defines_a_tool(each)]
        return (
            [given]
            if is_transcript([given])
            else []
            if given is None
            else [{"role": "user", "content": as_text(given)}]
        )

    def _received(self, given: object) -> list[Any]:
        if isinstance(given, list) and is_transcript(given):
            return given
        if isinstance(given, dict):
            if given.keys() & {"choices", "candidates"} or given.get("object") == "response":
                with suppress(ValueError):
                    messages = bodies.messages_received(given)
                    self._unshown.append(
                        ("output", {"choices": bodies.choices_of(given)[1:], "error": given.get("error")})
                    )
                    return messages
            if is_transcript([given]):
                return [given]
            if given.keys() & {"content", "parts", "tool_calls", "toolCalls", "function_call"}:
                return [{"role": "assistant"} | given]
        is_blocks = isinstance(given, list) and all("type" in object_in(each) for each in given)
        return [] if given is None else [{"role": "assistant", "content": given if is_blocks else as_text(given)}]

    def _read(self, messages: list[Any], place: str) -> list[Message]:
        self._shown.update(_texts(messages))
        return self._pieces.messages(messages, place)

    def _is_shown(self, text: str) -> bool:
        return text.strip() in self._shown

    def _new_texts(self, value: object) -> list[str]:
        return [text for text in dict.fromkeys(_texts(value)) if text not in self._shown]

    def _notes(self) -> Iterator[Record]:
        """Chains and spans pass the same state around, so only the texts that are nowhere else are shown."""
        for name, values in self._unshown:
            new = {field: texts for field, value in values.items() if (texts := self._new_texts(value))}
            self._shown.update(text for texts in new.values() for text in texts)
            if new:
                yield {"role": "system", "name": "log", "content": as_text({"observation": name} | new)}

    def _labels(self) -> dict[str, Any]:
        sources = [self._record, *self._observations]

        def first(*names: str) -> Any:
            return next((each[name] for name in names for each in sources if each.get(name) not in (None, "")), None)

        meta = {
            "name": self._record.get("name") or first("traceName"),
            "user": first("userId"),
            "model": first("model", "providedModelName"),
            "prompt": first("promptName"),
            "prompt_version": first("promptVersion"),
            **{name: first(name) for name in ("environment", "release", "version")},
            **{f"score.{each.get('name')}": each.get("stringValue") or each.get("value") for each in self._scores},
        }
        time, tags = first("timestamp", "startTime"), first("tags", "traceTags")
        labels = {
            "Group": short_name(text_in(first("sessionId"))).strip(),
            "Time": None if fault_in("Time", time) else time,
            "TraceID": None if fault_in("TraceID", self._id) else self._id,
            "Meta": meta_that_fits(meta | {"tags": ", ".join(map(as_text, tags)) if isinstance(tags, list) else tags}),
            "Context": list({as_text(each): each for each in self._context}.values()),
        }
        return {name: value for name, value in labels.items() if value}


def _kind(record: Record, parents: set[str]) -> str:
    """A span with content and nothing within it is a function that the application ran, unless it is LangGraph's."""
    kind, attributes = text_in(record.get("type")).upper(), _attributes(record)
    if kind == "GENERATION":
        return "model"
    if kind == "RETRIEVER" or attributes.get("openinference.span.kind") == "RETRIEVER":
        return "retriever"
    is_inner = record.get("parentObservationId") or len(parents) == 1
    is_a_function = kind == "SPAN" and is_inner and text_in(record.get("id")) not in parents
    is_a_step = "langgraph_step" in object_in(_opened(record.get("metadata"))) and not _answers_a_call(record)
    is_a_tool = kind == "TOOL" or attributes.keys() & _TOOL_NAMES
    return "tool" if is_a_tool or (is_a_function and not is_a_step and record.keys() & {"input", "output"}) else "other"


def _answers_a_call(record: Record) -> bool:
    return "tool_call_id" in object_in(_opened(record.get("output")))


def _attributes(record: Record) -> Record:
    return object_in(_opened(object_in(_opened(record.get("metadata"))).get("attributes")))


def _request(fields: Fields) -> list[Any]:
    instructions = {name: fields.take(name) for name in ("system", "instructions", "system_instruction")}
    name = next(name for name in ("messages", "contents", "input", "prompt") if is_transcript(fields.peek(name)))
    return [
        *(each for name, text in instructions.items() for each in bodies.instructions_of({name: text})),
        *fields.take(name),
    ]


def _defines_a_tool(message: object) -> bool:
    """The handler for LangChain adds the tools on offer to the messages."""
    content = object_in(message, "content")
    is_a_schema = content.get("type") == "function" or content.keys() & {"input_schema", "parameters"}
    return bool(is_a_schema) and object_in(message).get("role") == "tool" and "tool_call_id" not in object_in(message)


def _is_a_score(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, int | float) for each in value)


def _opened(value: object) -> Any:
    """An export may spell a value as JSON, and that again as JSON."""
    while isinstance(value, str) and value.startswith(('"', "{", "[")):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            break
    return value


def _texts(value: object) -> Iterator[str]:
    waiting = [value]
    while waiting:
        item = _opened(waiting.pop())
        if isinstance(item, dict):
            waiting += (each for name, each in reversed(item.items()) if name not in _SETTINGS)
        elif isinstance(item, list):
            waiting += reversed(item)
        elif item is not None and str(item).strip():
            yield str(item).strip()


def _time(given: object) -> int:
    """In microseconds."""
    try:
        moment = datetime.fromisoformat(text_in(given))
        return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1e6)
    except (ValueError, OverflowError):
        return 0


def _start(record: Record) -> int:
    return _time(record.get("startTime"))
