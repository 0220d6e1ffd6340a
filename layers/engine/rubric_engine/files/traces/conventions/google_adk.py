"""Google's Agent Development Kit, which keeps Gemini's request and response whole."""

from functools import partial

from rubric_engine.files.traces.conventions.content import SpanContent, as_list
from rubric_engine.subjects.reading.accounting import Fields

MERGED_TOOLS = "(merged tools)"
"""The tool's name on a span that only repeats the results of parallel calls."""

_REQUEST = "gcp.vertex.agent.llm_request"
_RESPONSE = "gcp.vertex.agent.llm_response"
_ARGUMENTS = "gcp.vertex.agent.tool_call_args"


def read(fields: Fields, content: SpanContent) -> None:
    if isinstance(request := content.decoded("sent", _REQUEST, fields.take(_REQUEST)), dict):
        content.read(request, partial(_request, content))
    elif request:
        content.offer("sent", _REQUEST, as_list(request))
    if isinstance(response := content.decoded("received", _RESPONSE, fields.take(_RESPONSE)), dict):
        content.read(response, partial(_response, content))
    elif response:
        content.offer("received", _RESPONSE, as_list(response))

    if content.tool == MERGED_TOOLS:
        content.tool = None
        fields.take(_ARGUMENTS)
    else:
        content.offer_each("arguments", fields, _ARGUMENTS)
    content.offer_each("result", fields, "gcp.vertex.agent.tool_response")


def _request(content: SpanContent, fields: Fields) -> None:
    config = fields.open("config")
    if config and (given := config.take("system_instruction")):
        parts = given.get("parts", given) if isinstance(given, dict) and given.keys() <= {"parts", "role"} else given
        content.offer("instructions", _REQUEST, [{"role": "system", "content": parts}])
    content.offer("sent", _REQUEST, as_list(fields.take("contents")))


def _response(content: SpanContent, fields: Fields) -> None:
    reply = fields.take("content")
    content.offer("received", _RESPONSE, [{"role": "model"} | reply] if isinstance(reply, dict) else as_list(reply))
