"""One Langfuse trace as steps, which are played as those of any other trace are."""

from datetime import UTC, datetime
from functools import partial
from typing import Any

from rubric_engine.files.importers.labels import meta_that_fits, short_name
from rubric_engine.files.logs.langfuse_messages import messages_received, messages_sent, opened
from rubric_engine.files.logs.records import Bookkeeping, Record, object_in, text_in
from rubric_engine.files.traces.conventions.openinference import structured_response
from rubric_engine.files.traces.leftovers import TOOL_NAMES, Leftover
from rubric_engine.files.traces.outcomes import Gap, Imported, Notices
from rubric_engine.files.traces.pieces import PieceReader
from rubric_engine.files.traces.steps import AgentRun, ModelCall, Step, ToolRun
from rubric_engine.files.traces.subject_fields import subject_of_steps
from rubric_engine.files.traces.tool_spans import unwrapped
from rubric_engine.subjects.labels import fault_in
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
_MEDIA = "@@@langfuseMedia:"


class Trace:
    """`unread` are the reasons why it may not be whole. What no step holds is left over, and is shown unless a copy."""

    def __init__(
        self, trace_id: str, record: Record, observations: list[Record], scores: list[Record], unread: list[str]
    ) -> None:
        self._id = trace_id
        self._record = record
        self._scores = scores
        self._by_id = {text_in(each["id"]): each for each in observations if text_in(each.get("id"))}
        self._parents = {text_in(each.get("parentObservationId")) for each in observations}
        self._agents = _agents_of(observations, self._by_id)
        self._observations = sorted((each for each in observations if id(each) in self._agents), key=_start)
        self._pieces = PieceReader()
        self._notices: Notices = {}
        self._steps: list[Step] = []
        self._context: list[object] = []
        self._leftovers: list[Leftover] = []
        for reason in unread:
            self._pieces.leave_unread("the trace", reason)

    def imported(self, where: str) -> Imported:
        for each in self._observations:
            self._account(each, f"observation {text_in(each.get('name') or each.get('id'))[:40]}")
        self._account(self._record, "the trace")
        self._whole_run()
        name = short_name(self._id)
        return subject_of_steps(name, where, self._steps, self._pieces, self._notices, self._labels(), self._leftovers)

    def _account(self, record: Record, place: str) -> None:
        rest = read_whole(record, partial(self._step, record, place), BOOKKEEPING).rest
        for name in [name for name, value in rest.items() if _is_a_score(name, value)]:
            self._scores.append({"name": name, "value": rest.pop(name)[-1]})
        self._leftovers.append(Leftover(place, {name: opened(value) for name, value in rest.items()}))
        if any(_MEDIA in as_text(record.get(name)) for name in ("input", "output")):
            self._pieces.leave_unread(place, "an image, a sound or a file is kept by Langfuse, and not in the export")

    def _step(self, record: Record, place: str, fields: Fields) -> None:
        start = _start(record)
        end = max(start, _time(record.get("endTime")))
        agent, is_a_check = self._agents.get(id(record), (None, False))
        when: Record = {"place": place, "start": start, "end": end, "agent": agent, "is_a_check": is_a_check}
        match _kind(record, self._parents):
            case "model":
                self._steps.append(self._model_call(fields, when))
            case "tool":
                self._steps += self._tool_run(record, fields, when)
            case "retriever":
                found = opened(fields.take("output"))
                found = found.get("documents", found) if isinstance(found, dict) and len(found) == 1 else found
                self._context += found if isinstance(found, list) else [found] if found else []

    def _model_call(self, fields: Fields, when: Record) -> ModelCall:
        """Its output stays untaken, so that whatever is beside the reply is left over."""
        place, output, has_failed = when["place"], opened(fields.peek("output")), fields.peek("level") == "ERROR"
        request = messages_sent(opened(fields.take("input")), output)
        self._leftovers.append(Leftover(place, request.rest))
        sent = self._pieces.messages(request.read, place)
        received = self._pieces.messages(messages_received(output), place)
        if not request.read or (output is None and not has_failed):
            self._notices.setdefault(Gap.NO_MESSAGES, place)
        return ModelCall(sent=sent, received=received, has_failed=has_failed, **when)

    def _tool_run(self, record: Record, fields: Fields, when: Record) -> list[ToolRun]:
        attributes = _attributes(record)
        name = next((attributes[each] for each in TOOL_NAMES if each in attributes), record.get("name"))
        arguments, output = opened(fields.take("input")), opened(fields.take("output"))
        arguments = unwrapped(arguments, parameters=[])
        call_id = object_in(output).get("tool_call_id") or attributes.get("gen_ai.tool.call.id")
        call = {"id": call_id, "function": {"name": name, "arguments": arguments}}
        result = {"role": "tool", "tool_call_id": call_id, "name": name, "content": output}
        if record.get("level") == "ERROR":
            result |= {"is_error": True, "content": output or fields.take("statusMessage") or ""}
        elif is_transcript([output]) or object_in(output).get("type") == "tool":
            result = output if "tool_call_id" in output else result
        elif output is None and arguments is not None and record.get("endTime"):
            result["content"] = ""

        messages = [{"role": "assistant", "tool_calls": [call]}, result]
        pieces = [piece for message in self._pieces.messages(messages, when["place"]) for piece in message]
        is_answered = result.get("content") is not None
        answer = next((piece for piece in pieces if piece.is_result and is_answered), None)
        return [ToolRun(call=piece, result=answer, **when) for piece in pieces if piece.is_call][:1]

    def _whole_run(self) -> None:
        """Beside model calls, only a text or messages are the run's own. Anything else is the application's state."""
        roots = [each for each in self._observations if text_in(each.get("parentObservationId")) not in self._by_id]
        outermost = [
            self._record,
            *(each for each in roots if len(roots) == 1 and _kind(each, self._parents) == "other"),
        ]
        given, answer = (
            opened(next((each[name] for each in outermost if name in each), None)) for name in ("input", "output")
        )
        data = {name: value for name, value in object_in(answer).items() if name != "messages"}
        if is_transcript(object_in(answer).get("messages")):
            answer = [*answer["messages"], *structured_response(answer)]
        has_model_calls = any(isinstance(step, ModelCall) for step in self._steps)
        if has_model_calls:
            given = None
            answer = answer if isinstance(answer, str) or is_transcript(answer) or is_transcript([answer]) else None
        run = AgentRun(
            place="the trace",
            start=min((step.start for step in self._steps), default=0) - 1,
            end=max((step.end for step in self._steps), default=0) + 1,
            sent=self._pieces.messages(messages_sent(given, None).read, "the trace's input"),
            received=self._pieces.messages(messages_received(answer), "the trace's output"),
            has_model_calls=has_model_calls,
            data=data,
        )
        self._steps.insert(0, run)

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
        own = object_in(opened(self._record.get("metadata")))
        meta |= {f"metadata.{name}": value for name, value in own.items() if isinstance(value, str | int | float)}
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
    is_a_step = "langgraph_step" in object_in(opened(record.get("metadata"))) and not _answers_a_call(record)
    is_a_tool = kind == "TOOL" or attributes.keys() & TOOL_NAMES
    return "tool" if is_a_tool or (is_a_function and not is_a_step and record.keys() & {"input", "output"}) else "other"


def _answers_a_call(record: Record) -> bool:
    return "tool_call_id" in object_in(opened(record.get("output")))


def _attributes(record: Record) -> Record:
    return object_in(opened(object_in(opened(record.get("metadata"))).get("attributes")))


def _agents_of(observations: list[Record], by_id: dict[str, Record]) -> dict[int, tuple[str | None, bool]]:
    """By its identity, the agent that each lies within, and whether it lies within a guardrail.

    An evaluator's are the source's grading, and are left out.
    """
    found: dict[int, tuple[str | None, bool, bool]] = {}
    for observation in observations:
        path: dict[int, Record] = {}
        outer: Record | None = observation
        while outer is not None and id(outer) not in found and id(outer) not in path:
            path[id(outer)] = outer
            outer = by_id.get(text_in(outer.get("parentObservationId")))
        agent, is_a_check, is_grading = found.get(id(outer), (None, False, False))
        for each in reversed(path.values()):
            agent = short_name(text_in(each.get("name"))) if each.get("type") == "AGENT" else agent
            is_grading |= each.get("type") == "EVALUATOR"
            is_a_check |= each.get("type") == "GUARDRAIL"
            found[id(each)] = agent, is_a_check, is_grading
    return {key: (agent, is_a_check) for key, (agent, is_a_check, is_grading) in found.items() if not is_grading}


def _is_a_score(name: str, value: object) -> bool:
    """A batch export has a column for each."""
    is_numbers = isinstance(value, list) and all(isinstance(each, int | float) for each in value)
    return is_numbers and name not in ("input", "output")


def _time(given: object) -> int:
    """In microseconds."""
    try:
        moment = datetime.fromisoformat(text_in(given))
        return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1e6)
    except (ValueError, OverflowError):
        return 0


def _start(record: Record) -> int:
    return _time(record.get("startTime"))
