"""Tells from a server's count of tokens that it cut the prompt, which some do without a word."""

import re

from rubric_engine.errors import ContextTooLong
from rubric_engine.judging.call import Call
from rubric_engine.long_texts import pieces_of

_SHORTEST_CHECKED = 4000
_SMALLEST_CONTEXT = 2048
_RULED_LINE = re.compile(r"[-=_*#.~+/\u2500-\u259f]{4,}")


def cut_prompt_error(call: Call, input_tokens: int | None, cached_tokens: int | None) -> ContextTooLong | None:
    if not call.model.check_prompt_tokens or not input_tokens:
        return None
    # More cached tokens than prompt tokens means that this server counts the two apart.
    counted = input_tokens + cached_tokens if cached_tokens and cached_tokens > input_tokens else input_tokens
    texts = [message.content or "" for message in call.messages]
    if sum(map(len, texts)) < max(_SHORTEST_CHECKED, 3 * counted):
        return None
    if _is_a_full_context(call, counted):
        return _too_long(call, f"exactly {counted:,} prompt tokens, which is the size of a context")
    if counted >= 0.8 * sum(_fewest_tokens(piece) for text in texts for piece in pieces_of(text)):
        return None  # Ruled lines, which are slow to find, could only lower it.
    fewest = sum(_fewest_tokens(_RULED_LINE.sub("-", piece)) for text in texts for piece in pieces_of(text))
    if counted >= 0.8 * fewest:
        return None
    return _too_long(call, f"{counted:,} prompt tokens of about {fewest:,} or more that were sent")


def _is_a_full_context(call: Call, counted: int) -> bool:
    """A local server fills its context to the token, however little it cuts. Hosted ones refuse instead."""
    return counted >= _SMALLEST_CONTEXT and counted.bit_count() == 1 and (call.model.base_url or "").startswith("http:")


def _too_long(call: Call, counted: str) -> ContextTooLong:
    return ContextTooLong(
        f"Model {call.model.name!r} counted {counted}. "
        "The server probably cut the prompt: raise its context length, or use the Agent evaluator. "
        "If it only counts in another way, set the model's CheckPromptTokens to false."
    )


def _fewest_tokens(text: str) -> int:
    """No tokenizer in use packs more than a word, a ruled line or eight bytes of other text into its average token."""
    words = text.split()
    return max(len(words), len("".join(words).encode()) // 8)
