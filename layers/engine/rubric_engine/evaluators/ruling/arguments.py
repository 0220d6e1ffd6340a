"""A search that also sees a call's arguments as its tool does: free of escapes, and a list of words as one command."""

import re
from collections.abc import Iterator
from dataclasses import replace

from rubric_engine.evaluators.ruling.finding import Finding
from rubric_engine.evaluators.ruling.found import Found
from rubric_engine.rubrics.rule import Rule
from rubric_engine.rubrics.rule_path import Key
from rubric_engine.rubrics.rule_values import opened

_ESCAPED_SPACE = re.compile(r"\\[ntr]")
_MOST_ENCODINGS = 3


def with_decoded_arguments(rule: Rule, finding: Finding) -> Finding | None:
    """Each value that the search misses gives way to a reading of it that the search finds. None if there is none."""
    if rule.contains is None and rule.pattern is None:
        return None
    is_in_arguments = rule.route.root in ("ToolCalls", "Messages") and Key("Arguments") in rule.route.steps
    readings = _of_arguments if is_in_arguments else _of_a_text
    possible = [_first_found(rule, each, readings(each)) for each in finding.possible]
    is_the_same = all(new is old for new, old in zip(possible, finding.possible, strict=True))
    return None if is_the_same else Finding(possible, finding.is_a_list)


def _first_found(rule: Rule, found: Found, readings: Iterator[Found]) -> Found:
    reading = next((each for each in readings if rule.holds(each.value)), None)
    return found if reading is None or rule.holds(found.value) else reading


def _of_arguments(found: Found) -> Iterator[Found]:
    return (replace(found, value=text, key=None) for text in _decoded(found.value))


def _of_a_text(found: Found) -> Iterator[Found]:
    """The arguments follow the text, so that a pattern about how the text starts is still about that."""
    if found.calls:
        texts = [text for call in found.calls for text in (call.text, *_decoded(call.text))]
        value = "\n".join([str(found.value), *texts] if found.value else texts)
        yield replace(found, value=value, passages=[*found.calls, *found.passages])


def _decoded(arguments: object) -> Iterator[str]:
    if isinstance(arguments := opened(arguments), str):
        yield _ESCAPED_SPACE.sub("\n", arguments)
        return
    waiting = [(arguments, 1)]
    while waiting:
        value, encodings = waiting.pop()
        if isinstance(value, str):
            yield value
            if encodings < _MOST_ENCODINGS and (inner := opened(value)) is not value:
                waiting.append((inner, encodings + 1))
        elif isinstance(value, dict | list):
            if isinstance(value, list) and value and all(isinstance(each, str | int | float) for each in value):
                yield " ".join(map(str, value))
            waiting += [(each, encodings) for each in (value.values() if isinstance(value, dict) else value)]
