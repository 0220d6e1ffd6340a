"""Each level's probability, from the tokens that spell the chosen one."""

import math
import re
from collections.abc import Mapping, Sequence

from rubric_engine.errors import UnusableReply
from rubric_engine.evaluators.replies.json_answer import DECODER, field_name, find_answer
from rubric_engine.judging.prompt_run import Token
from rubric_engine.prompts.template_data import spelled
from rubric_engine.rubrics.rubric import Choice
from rubric_engine.rubrics.scale import fold, visible

LEAST_MASS_ON_LEVELS = 0.5
_BETWEEN = re.compile(r"[\s:,]*")


def level_probabilities(
    tokens: Sequence[Token], choices: Sequence[Choice], chosen: Choice
) -> dict[Choice, float] | None:
    """Renormalised over the choices, or None if the logprobs are not usable."""
    joined = "".join(token.text for token in tokens)
    span = _answer_span(joined, chosen) if chosen in choices else None
    if span is None:
        return None
    quoted = joined[span[0]] == '"'
    # From the value's first character to the one that ends it: its closing quote, or what follows a number.
    start, end = span[0] + quoted, span[1] + (not quoted)
    names = {choice: visible(spelled(choice)) for choice in choices}
    mass = dict.fromkeys(choices, 0.0)
    on_the_chosen_path, offset = 1.0, 0
    for token in tokens:
        before, offset = offset, offset + len(token.text)
        if offset <= start:
            continue
        if token.logprob is None:
            return None
        for text, logprob in token.alternatives:
            begun = joined[start:before] + text if before > start else text.lstrip(' \t\r\n:"')
            started = _started(begun, names, quoted, settle=True)
            if len(started) == 1:
                mass[started[0]] += on_the_chosen_path * math.exp(logprob)
        on_the_chosen_path *= math.exp(token.logprob)
        if offset >= end or _started(joined[start:offset], names, quoted) == [chosen]:
            break
    mass[chosen] += on_the_chosen_path
    total = sum(mass.values())
    if total < LEAST_MASS_ON_LEVELS or on_the_chosen_path == 0:
        return None
    return {choice: share / total for choice, share in mass.items()}


def _answer_span(joined: str, chosen: Choice) -> tuple[int, int] | None:
    """Where the level's value stands in the tokens, which need not spell the reply's content exactly."""
    try:
        found = find_answer(joined)
        position = 1
        for _ in found.fields.pairs:
            name, _, position = _next_value(found.source, position)
            value, start, position = _next_value(found.source, position)
            if field_name(str(name)) in {"level", "chosen", "value"} and fold(value) == fold(chosen):
                return found.start + start, found.start + position
    except (UnusableReply, RecursionError):
        pass
    return None


def _next_value(source: str, position: int) -> tuple[object, int, int]:
    between = _BETWEEN.match(source, position)
    start = between.end() if between else position
    value, end = DECODER.raw_decode(source, start)
    return value, start, end


def _started(text: str, names: Mapping[Choice, str], quoted: bool, settle: bool = False) -> list[Choice]:
    """The choices that this text could be the start of. With `settle`, one that it spells in full wins."""
    begun, *after = re.split('"' if quoted else r'[\s,}"]', text, maxsplit=1)
    seen = visible(begun)
    if not seen:
        return []
    whole = [choice for choice in names if fold(choice) == fold(begun)]
    if after or (settle and whole):
        return whole
    return [choice for choice, name in names.items() if name.startswith(seen)]
