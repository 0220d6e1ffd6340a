"""The attributes of spans and the fields of requests that are known to hold nothing that was said or done."""

import re
from functools import lru_cache

_TOOL_DEFINITIONS = (
    *("tools", "functions", "tool_choice", "toolChoice", "toolConfig", "tool_config", "tool_definitions"),
    *("gen_ai.tool.definitions", "gen_ai.tool.description", "gen_ai.tool.json_schema", "gen_ai.agent.tools"),
    *("tool.description", "tool.parameters", "tool.json_schema", "ai.prompt.tools", "ai.prompt.toolChoice"),
    *("smolagents.tools_names", "model_request_parameters", "ai.schema", "tools_to_call_from"),
    *("pydantic_ai.capabilities", "pydantic_ai.active_capabilities", "pydantic_ai.toolsets"),
)
_SETTINGS = (
    *("temperature", "top_p", "topP", "top_k", "topK", "n", "seed", "stop", "stop_sequence", "stop_sequences"),
    *("frequency_penalty", "presence_penalty", "logit_bias", "logprobs", "top_logprobs", "stream_options", "include"),
    *("response_format", "response_schema", "output_config", "modalities", "truncation", "verbosity", "effort"),
    *("reasoning_effort", "service_tier", "prompt_cache_key", "prompt_cache_retention", "cache_control", "betas"),
    *("inferenceConfig", "generationConfig", "generation_config", "guardrailConfig", "performanceConfig"),
    *("additionalModelRequestFields", "safetySettings", "safety_settings", "thinking_config", "http_options"),
    *("llm.invocation_parameters", "llm.headers", "llm.system", "llm.provider", "model_settings", "max_steps"),
    *("llm.prompt_template.template", "traceloop.prompt.template", "anthropic_beta", "remaining_steps", "json_schema"),
)
_NAMES_OF_STEPS = (
    *("gen_ai.system", "gen_ai.operation.name", "gen_ai.provider.name", "gen_ai.agent.description", "operation.name"),
    *("gen_ai.agent.name", "agent.name", "agent_name", "event.name", "resource.name", "span.name", "component"),
    *("traceloop.workflow.name", "traceloop.entity.name", "traceloop.entity.path", "langfuse.trace.name"),
    *("logfire.msg", "logfire.msg_template", "logfire.json_schema", "logfire.metrics", "logfire.tags"),
    *("gen_ai.workflow.name", "mcp.method.name", "embedding.model_name", "reranker.model_name", "thread.name"),
    *("model_name", "pydantic_ai.tool.failure_stage", "pydantic_ai.tool.retry.cause"),
)
_ABOUT_A_RESPONSE = (
    *("usage", "usageMetadata", "usage_metadata", "token_usage", "metrics", "billing", "headers", "created", "lc"),
    *("response_metadata", "ResponseMetadata", "providerMetadata", "providerOptions", "ai.response.providerMetadata"),
    *("safetyRatings", "safety_ratings", "content_filter_results", "prompt_filter_results", "avg_logprobs"),
    *("avgLogprobs", "incomplete_details", "signature", "thought_signature", "thoughtSignature", "encrypted_content"),
    *("vector", "embedding", "embeddings", "ai.embedding", "ai.embeddings", "db.query.text", "db.statement"),
)
_NAMES = {*_TOOL_DEFINITIONS, *_SETTINGS, *_NAMES_OF_STEPS, *_ABOUT_A_RESPONSE}

_INFRASTRUCTURE = (
    *("http.", "url.", "net.", "network.", "user_agent.", "asgi.", "tls.", "dns.", "db.", "rpc.", "jsonrpc."),
    *("messaging.", "faas.", "aws.", "cloud.", "k8s.", "container.", "os.", "deployment.", "telemetry.", "otel."),
    *("sampler.", "exception.", "error.", "next.", "express.", "fastapi.", "celery.", "sentry.", "mcp.protocol."),
)
# An application may use these words for its own attributes too.
_COMMON_PREFIXES = ("server.", "client.", "peer.", "host.", "service.", "process.", "thread.", "code.", "internal.")
_ABOUT_A_CALL = (
    *("gen_ai.request.", "gen_ai.usage.", "gen_ai.aggregated_usage.", "gen_ai.server.", "gen_ai.openai."),
    *("llm.request.", "llm.usage.", "llm.token_count.", "llm.cost.", "llm.tools.", "openai.", "graph.node."),
    *("ai.settings.", "ai.model.", "ai.usage.", "ai.request.headers.", "ai.schema.", "event_loop."),
)
_PREFIXES = (*_INFRASTRUCTURE, *_ABOUT_A_CALL)

_LABEL_WORDS = {
    *("id", "ids", "uuid", "identifier", "fingerprint", "type", "kind", "role", "object", "status", "version"),
    *("model", "provider", "tier", "format", "detail", "method", "index", "score", "count", "tokens", "cost"),
    *("time", "timestamp", "at", "ms", "duration", "latency"),
}
_CONTENT_WORDS = {
    *("body", "payload", "content", "contents", "text", "prompt", "instructions", "messages", "input", "output"),
    *("completion", "answer", "response", "result", "arguments", "args", "value"),
}
_WHY_IT_STOPPED = re.compile(r"(finish|stop|done)_?reasons?$", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_LABEL = re.compile(r"\S{0,200}|[\d :.+TZ-]{0,40}")
# smolagents writes its own objects as Python prints them, beside the same messages in numbered attributes.
_PRINTED_OBJECT = re.compile(r"(ChatMessage|ModelResponse|ChatCompletion|ActionStep)\(\w+=")
# Where LangGraph goes next. What it sends there is that node's input, and is in that node's span.
_ROUTE = re.compile(r"__end__$|Send\(node=")


def is_bookkeeping(name: str, value: object) -> bool:
    """A name that only ends as an id's or a time's does counts if its value is a single word."""
    if name in _NAMES or _WHY_IT_STOPPED.search(name[-20:]):
        return True
    if name.startswith(_PREFIXES):
        return not (names_content(name) and isinstance(value, str | list | dict))
    if name in ("messages", "raw", "memory_step") and isinstance(value, str) and _PRINTED_OBJECT.match(value):
        return True
    if name == "output.value" and isinstance(value, str) and _ROUTE.match(value):
        return True
    if name == "parsed" and isinstance(value, dict) and value.get("type") == "not_implemented":
        return True  # LangChain's print of the object that it made of the reply.
    if (name, value) == ("result", "Final result processed."):  # Pydantic AI's receipt for a structured answer.
        return True
    items = value if isinstance(value, list) else [value]
    could_be_a_label = _last_word(name) in _LABEL_WORDS or (
        name.startswith(_COMMON_PREFIXES) and not names_content(name)
    )
    return could_be_a_label and all(map(_is_a_label, items))


def names_content(name: str) -> bool:
    return _last_word(name) in _CONTENT_WORDS


@lru_cache(maxsize=4096)
def _last_word(name: str) -> str:
    words = _WORD.findall(name[-40:])
    return str(words[-1]).lower() if words else ""


def _is_a_label(value: object) -> bool:
    if isinstance(value, str):
        return _LABEL.fullmatch(value) is not None and not value.startswith(("{", "["))
    return not isinstance(value, list | dict)
