"""The fields of a message or a block that no judge or rule sees. `docs/reference/transcripts.md` lists them."""

from collections.abc import Collection, Mapping
from typing import Any

from pydantic.alias_generators import to_camel

from rubric_engine import limits
from rubric_engine.subjects.reading.accounting import Remainder, says_nothing
from rubric_engine.subjects.reading.call_signs import is_shaped_as_a_call

BY_KIND = {
    "Ids": """
        id index call_id tool_call_id tool_use_id file_id item_id response_id approval_request_id approval_id
        container_id run_id conversation_id provider_response_id source_id identifier
    """,
    "Times": "timestamp request_timestamp created created_at expires_at duration",
    "Usage": """
        usage usage_metadata token_usage metrics logprobs cache_control cache_point prompt_cache_breakpoint
        model model_id model_name model_provider provider_name provider_url service_tier system_fingerprint
    """,
    "Signatures": """
        signature thought_signature encrypted_content encrypted_index reasoning_encrypted_content redacted_content
    """,
    "Kinds and states": """
        type status state phase finish_reason stop_reason stop_sequence provider_executed caller
        detail format media_type mime_type modality media_resolution normalized_finish_reason
    """,
}
ENVELOPES = frozenset(
    spelled
    for name in """
        metadata response_metadata extras provider_details provider_metadata call_provider_metadata provider_options
        provider_specific_fields extra_content vendor_metadata citations annotations
    """.split()  # noqa: SIM905
    for spelled in (name, to_camel(name))
)
"""Fields in which frameworks pass on a provider's own. Bookkeeping is sought in them at any depth."""

COMMON = frozenset(
    spelled for names in BY_KIND.values() for name in names.split() for spelled in (name, to_camel(name))
)


def without_bookkeeping(rest: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    """What a reader left over, less the bookkeeping within its envelopes."""
    kept = Remainder()
    for name, value in rest.items():
        if name in ENVELOPES:
            kept[name] = _pruned(value, names)
        else:
            kept[name] = without_bookkeeping(value, names) if isinstance(value, Remainder) else value
    return Remainder({name: value for name, value in kept.items() if not says_nothing(value)})


def _pruned(value: Any, names: Collection[str], depth: int = 0) -> Any:
    if depth > limits.NESTING:
        return value
    if isinstance(value, list):
        return [kept for item in value if not says_nothing(kept := _pruned(item, names, depth + 1))]
    if not isinstance(value, Mapping):
        return value
    if is_shaped_as_a_call({name: item for name, item in value.items() if name == "type" or name not in names}):
        return value
    pruned = ((name, _pruned(item, names, depth + 1)) for name, item in value.items() if name not in names)
    return {name: item for name, item in pruned if not says_nothing(item)}
