"""The parts of OpenTelemetry's GenAI messages."""

from rubric_engine.subjects.reading.builder import Format
from rubric_engine.subjects.reading.formats.common import read_attached, read_call, read_result

FORMAT = Format(
    "OpenTelemetry GenAI",
    blocks={
        **dict.fromkeys(("tool_call", "server_tool_call"), read_call),
        **dict.fromkeys(("tool_call_response", "server_tool_call_response"), read_result),
        **dict.fromkeys(("blob", "uri"), read_attached),
    },
    bookkeeping=("builtin",),
)
