"""Logprobs are many times the size of a reply, so all but the tokens of an answer are merged into plain text."""

import codecs
import math
import re
from collections import deque
from collections.abc import Iterator
from typing import Any

from rubric_engine.judging.prompt_run import Token
from rubric_engine.providers.bodies import MISSHAPEN
from rubric_engine.records import well_formed

_ANSWER = re.compile(
    r'"(?:level|chosen|value)"\s{0,40}:\s{0,40}("(?:[^"\\]|\\.){0,600}"|[-+.\deE]{1,40}.)', re.I | re.S
)
_LOWEST_LOGPROB = -9999.0


def answer_tokens(logprobs: Any) -> list[Token] | None:
    """None if they hold no answer, or have another shape."""
    try:
        return _merged(logprobs["content"])
    except (*MISSHAPEN, OverflowError):
        return None


def _merged(entries: list[Any]) -> list[Token] | None:
    texts = _texts(entries)
    whole = "".join(texts)
    tokens = []
    taken_up_to = 0
    for position, start in _within_answers(texts, whole):
        if taken_up_to < start:
            tokens.append(Token(text=whole[taken_up_to:start]))
        tokens.append(_token(entries[position], texts[position]))
        taken_up_to = start + len(texts[position])
    return [*tokens, Token(text=whole[taken_up_to:])] if tokens else None


def _texts(entries: list[Any]) -> list[str]:
    """One character's bytes may be spread over several tokens."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    # Without `iter`, a number in place of the list would make that many bytes.
    encoded = (bytes(iter(each["bytes"])) if each.get("bytes") else each["token"].encode() for each in entries)
    return [decoder.decode(each) for each in encoded]


def _within_answers(texts: list[str], whole: str) -> Iterator[tuple[int, int]]:
    """The position of each token that spells part of an answer, and where in the whole it starts."""
    answers = deque(found.span(1) for found in _ANSWER.finditer(whole))
    start = 0
    for position, text in enumerate(texts):
        end = start + len(text)
        while answers and answers[0][1] <= start:
            answers.popleft()
        if answers and end > answers[0][0]:
            yield position, start
        start = end


def _token(entry: Any, text: str) -> Token:
    """Servers list the chosen token among its alternatives too."""
    alternatives = [(well_formed(each["token"]), _logprob(each)) for each in entry.get("top_logprobs") or ()]
    chosen = well_formed(entry["token"])
    itself = next((each for each in alternatives if each[0] == chosen), None)
    if itself:
        alternatives.remove(itself)
    return Token(text=text, logprob=_logprob(entry), alternatives=alternatives)


def _logprob(entry: Any) -> float:
    value = float(entry["logprob"])
    return _LOWEST_LOGPROB if math.isnan(value) else round(min(0.0, max(value, _LOWEST_LOGPROB)), 8)
