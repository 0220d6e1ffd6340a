"""What a span records, going by its attributes and its name."""

import re
from typing import Literal

from rubric_engine.files.traces.conventions.google_adk import MERGED_TOOLS
from rubric_engine.files.traces.leftovers import TOOL_NAMES
from rubric_engine.files.traces.spans import Span
from rubric_engine.files.traces.values import first_of

Kind = Literal["model", "tool", "agent", "chain", "retriever"]
"""A chain is any other step of the application that has an input and an output."""

_OPERATIONS = ("gen_ai.operation.name", "llm.request.type", "ai.operationId")
_SPAN_KINDS = (
    *("openinference.span.kind", "traceloop.span.kind", "langsmith.span.kind"),
    *("langfuse.observation.type", "mlflow.spanType"),
)
_BY_OPERATION: dict[str, Kind] = {
    **dict.fromkeys(("chat", "text_completion", "generate_content"), "model"),
    **dict.fromkeys(("execute_tool", "ai.toolcall"), "tool"),
    **dict.fromkeys(("invoke_agent", "invoke_workflow"), "agent"),
    **dict.fromkeys(("ai.generatetext", "ai.streamtext", "ai.generateobject", "ai.streamobject"), "agent"),
}
_BY_SPAN_KIND: dict[str, Kind] = {
    **dict.fromkeys(("llm", "generation", "chat_model"), "model"),
    **dict.fromkeys(("agent", "chain"), "chain"),
    "tool": "tool",
}
_RETRIEVING = {"retrieval", "retriever", "rerank", "reranker"}
_CHECKS = {"guardrail", "evaluator"}
_NO_CONVERSATION = {
    *("embeddings", "embedding", "ai.embed", "ai.embedmany", "ai.embed.doembed", "ai.embedmany.doembed"),
    *("create_agent", *_CHECKS, "execute_event_loop_cycle"),
}
_SIGNS_OF_A_MODEL = (
    *("gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.prompt.0", "gen_ai.completion"),
    *("llm.input_messages", "llm.output_messages", "llm.request.type", "gen_ai.request.model"),
    *("gcp.vertex.agent.llm_request", "ai.prompt.messages"),
)
_SIGNS_OF_A_TOOL = (
    *("gen_ai.tool.call.arguments", "gen_ai.tool.call.result", "gcp.vertex.agent.tool_call_args"),
    *("ai.toolCall.args", "ai.toolCall.input", "tool_arguments", *TOOL_NAMES),
)
_NAMED_AS_A_TOOL = re.compile(
    r"(?:execute_tool|tools/call|running tool|tool[ _.]?call|ai\.toolCall|tool(?=:|$))(?:[: ]+(.*))?|(\S+)\.tool",
    re.IGNORECASE,
)


def kind_of(span: Span) -> Kind | None:
    attributes = span.attributes
    if attributes.get("gen_ai.tool.name") == MERGED_TOOLS:
        return None
    operation, span_kind = _operation_and_kind(span)
    stated = _BY_OPERATION.get(operation) or _BY_SPAN_KIND.get(span_kind)
    if operation.endswith((".dogenerate", ".dostream")):
        stated = "model"
    if stated == "tool":
        return None if _is_a_handoff(span) else stated
    if _RETRIEVING & {operation, span_kind}:
        return "retriever"
    if _NO_CONVERSATION & {operation, span_kind}:
        return None
    if stated:
        return stated
    if _looks_like_a_tool(span):
        return "tool"
    if any(name.startswith(("retrieval.documents.", "gen_ai.retrieval.documents")) for name in attributes):
        return "retriever"
    has_events = any(event.name.startswith("gen_ai.") for event in span.events)
    return "model" if has_events or any(name.startswith(_SIGNS_OF_A_MODEL) for name in attributes) else None


def _operation_and_kind(span: Span) -> tuple[str, str]:
    operation, kind = first_of(span.attributes, *_OPERATIONS), first_of(span.attributes, *_SPAN_KINDS)
    return str(operation).lower(), str(kind).strip('"').lower()


def is_a_check(span: Span) -> bool:
    return not _CHECKS.isdisjoint(_operation_and_kind(span))


def _is_a_handoff(span: Span) -> bool:
    """The OpenAI Agents SDK's record of what the model's own call, such as `transfer_to_orders`, brought about."""
    return span.name.startswith("handoff to ") and first_of(span.attributes, *TOOL_NAMES) is None


def _looks_like_a_tool(span: Span) -> bool:
    has_a_sign = first_of(span.attributes, *_SIGNS_OF_A_TOOL) is not None
    is_mcp = span.attributes.get("mcp.method.name") == "tools/call"
    return has_a_sign or is_mcp or _NAMED_AS_A_TOOL.fullmatch(span.name) is not None


def tool_in_name(span: Span) -> str:
    """Empty if the name says only that some tool ran. A span that is stated to be a tool's is named after it."""
    if found := _NAMED_AS_A_TOOL.fullmatch(span.name):
        return (found[1] or found[2] or "").strip()
    return span.name.strip() if first_of(span.attributes, *_OPERATIONS, *_SPAN_KINDS) else ""


def agent_of(span: Span) -> str | None:
    name = first_of(span.attributes, "gen_ai.agent.name", "agent.name", "ai.telemetry.functionId")
    if name is None and span.attributes.get("openinference.span.kind") == "AGENT":
        name = span.name
    return str(name) if name else None
