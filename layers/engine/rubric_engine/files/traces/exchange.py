"""One logged request to a model, with its response."""

from typing import Any

from rubric_engine.files.traces import bodies
from rubric_engine.files.traces.pieces import Message, PieceReader
from rubric_engine.files.traces.values import first_of


class Exchange:
    """Raises `ValueError` if the record is no request with a response."""

    def __init__(self, place: str, record: Any) -> None:
        if not isinstance(record, dict) or "request" not in record:
            raise ValueError('should be an object with "request" and "response". For spans, use --format otel')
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
        self.response_id = str(first_of(self.response, "id", "responseId") or "")
        self.previous = str(self.request.get("previous_response_id") or "")
        stored = self.request.get("conversation")
        self.stored_conversation = str((stored.get("id") if isinstance(stored, dict) else stored) or "")

    def sent(self, pieces: PieceReader) -> list[Message]:
        instructions = pieces.messages(bodies.instructions_of(self.request), "the system prompt")
        return instructions + pieces.messages(bodies.messages_sent(self.request), "the request")

    def received(self, pieces: PieceReader) -> list[Message]:
        if self._fault_in_response:
            raise ValueError(self._fault_in_response)
        return pieces.messages(bodies.messages_received(self.response), "the response")
