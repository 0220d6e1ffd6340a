"""One logged request to a model, with its response."""

from typing import Any

from rubric_engine.files.traces import bodies
from rubric_engine.files.traces.labels import Labels
from rubric_engine.files.traces.leftovers import Leftover
from rubric_engine.files.traces.pieces import Message, PieceReader
from rubric_engine.files.traces.values import first_of
from rubric_engine.spelling import spell
from rubric_engine.subjects.reading.accounting import Fields, read_whole

CONVERSATION_IDS = ("conversation_id", "session_id", "thread_id", "trace_id")

_ABOUT_THE_CALL = {
    *("url", "uri", "path", "endpoint", "api_base", "region", "date", "operation", "error", "Error"),
    *("request_headers", "response_headers", "conversation", "prompt_cache_retention", *CONVERSATION_IDS),
}
_SETTINGS_IF_OBJECTS = ("reasoning", "text")
_LABELS = {
    **{name: name for name in ("user", "service", "environment", "prompt_version", "tags")},
    "safety_identifier": "user",
}


class Exchange:
    """Raises `ValueError` if the record is no request with a response."""

    def __init__(self, place: str, record: Any) -> None:
        if not isinstance(record, dict) or "request" not in record:
            raise ValueError(
                f'should be an object with "request" and "response". For spans, use {spell("format", "otel")}'
            )
        if "response" not in record and "error" not in record:
            raise ValueError('it has a "request" but no "response"')
        self.place = place
        self.request = bodies.body_of(record["request"], "request")
        self.response: bodies.Body = {}
        self._fault_in_response = ""
        try:
            self.response = bodies.body_of(record.get("response") or {}, "response")
        except ValueError as fault:
            self._fault_in_response = str(fault)  # The request can still tell which conversation is broken.
        self._around = [
            {name: value for name, value in record.items() if name not in ("request", "response")},
            *(bodies.beside_the_body(record.get(name)) for name in ("request", "response")),
        ]
        self.response_id = str(first_of(self.response, "id", "responseId") or "")
        self.previous = str(self.request.get("previous_response_id") or "")
        stored = self.request.get("conversation")
        self.stored_conversation = str((stored.get("id") if isinstance(stored, dict) else stored) or "")

    def sent(self, pieces: PieceReader) -> list[Message]:
        if isinstance(self.request.get("prompt"), dict) or first_of(self.request, "cachedContent", "cached_content"):
            pieces.leave_unread(self.place, "the request uses a prompt that the provider stores")
        instructions = pieces.messages(bodies.instructions_of(self.request), f"{self.place}: the system prompt")
        return instructions + pieces.messages(bodies.messages_sent(self.request), f"{self.place}: the request")

    def received(self, pieces: PieceReader) -> list[Message]:
        if self._fault_in_response:
            raise ValueError(self._fault_in_response)
        return pieces.messages(bodies.messages_received(self.response), f"{self.place}: the response")

    def leftovers(self, labels: Labels) -> list[Leftover]:
        """All but its labels and the request's messages. The reply is in there too, and is found to be a copy."""
        labels.add_model(first_of(self.response, "model", "modelVersion") or first_of(self.request, "model", "modelId"))
        request = read_whole(self.request, bodies.take_messages, ()).rest
        response = {} if self.response.keys() == {"message"} and bodies.has_failed(self.response) else self.response
        return [Leftover(self.place, _without_labels(each, labels)) for each in (*self._around, request, response)]


def _without_labels(given: dict[str, Any], labels: Labels) -> dict[str, Any]:
    def take(fields: Fields) -> None:
        labels.take_from(fields, given)
        for name, label in _LABELS.items():
            if not isinstance(fields.peek(name), dict):
                labels.add(label, fields.take(name))
        for name in _SETTINGS_IF_OBJECTS:
            if isinstance(setting := fields.peek(name), dict) and not setting.keys().isdisjoint({"effort", "format"}):
                fields.take(name)

    return read_whole(given, take, _ABOUT_THE_CALL).rest
