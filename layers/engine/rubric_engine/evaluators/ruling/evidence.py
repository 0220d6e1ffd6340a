"""Where the values that decided a rule stand in the subject."""

import json
import re
from collections.abc import Iterator, Sequence

from rubric_engine import limits
from rubric_engine.evaluators.ruling.found import Found
from rubric_engine.rubrics.results import Evidence
from rubric_engine.rubrics.rule import Rule
from rubric_engine.rubrics.rule_values import composed, spelled
from rubric_engine.subjects.passages import Passage
from rubric_engine.subjects.quotes import Span, exact_span, loose_span

_MOST_CITED = 10
_LONGEST_QUOTE = 2_000
_LONGEST_FOLDED = 4 * limits.MIB
_MOST_SEARCHED_AGAIN = 100_000
_ENDS_WITH_THE_TEXT = ("$", "\\z")
_LINE = re.compile(r"[^\r\n]+")


def evidence_for(rule: Rule, deciding: Sequence[Found]) -> list[Evidence]:
    cited = (found.evidence or _cited(rule, found) for found in deciding[:_MOST_CITED])
    return list(dict.fromkeys(each for each in cited if each))


def _cited(rule: Rule, found: Found) -> Evidence | None:
    """The words that decided, or else the name of the tool or file, or else the message's first line."""
    if not found.passages:
        return None
    first = found.passages[0]
    is_the_subjects_text = first.message is None and first.file is None
    if is_the_subjects_text and (rule.contains is None or rule.route.steps):
        return None
    words = next(_words(rule, found), None)
    if words or is_the_subjects_text or rule.route.is_just("Text"):
        return words
    if first.name:
        return first.cited_by_name()
    line = _LINE.search(first.text, 0, _LONGEST_QUOTE)
    looks_for_words = rule.contains is not None or rule.pattern is not None
    return first.cited(*line.span()) if line and (rule.route.kind == "Name" or not looks_for_words) else None


def _words(rule: Rule, found: Found) -> Iterator[Evidence]:
    if rule.route.kind not in ("Prose", "Json") or found.value is None:
        return
    if rule.route.kind == "Prose" and rule.pattern is not None:
        yield from _matching_lines(rule, found.passages)
    for passage in found.passages:
        span = _span_of_value(passage.text, found) if rule.route.kind == "Json" else None
        sought = [rule.contains] if rule.contains else [spelled(each) for each in rule.in_order or ()]
        for wanted in sought:
            is_a_tools_name = passage.message is not None and wanted == passage.name
            if is_a_tools_name and rule.route.kind == "Prose" and not rule.route.is_just("Text"):
                yield passage.cited_by_name()
            span = span or _span_of_words(passage.text, wanted)
        if span:
            yield passage.cited(*span)


def _span_of_words(text: str, wanted: str) -> Span | None:
    """Only an accent that is typed in another way needs the slow, loose search."""
    span = exact_span(text, wanted, whole_words=False)
    if span or len(text) > _LONGEST_FOLDED or composed(wanted) not in composed(text):
        return span
    return loose_span(text, wanted, whole_words=False)


def _span_of_value(text: str, found: Found) -> Span | None:
    """A field with its value, as in `"order_id": "A7"`, if the JSON has just that."""
    if found.key is None or isinstance(found.value, dict | list):
        return None
    for ensure_ascii in (False, True):
        key, value = (json.dumps(each, ensure_ascii=ensure_ascii) for each in (found.key, found.value))
        if len(value) > _LONGEST_QUOTE:
            return None
        field = re.search(rf"{re.escape(key)}\s*:\s*{re.escape(value)}(?![\w.])", text)
        if field:
            return field.span()
    return None


def _matching_lines(rule: Rule, passages: Sequence[Passage]) -> Iterator[Evidence]:
    """The engine says whether a pattern matches, but not where. So a pattern's evidence is a whole line."""
    if (rule.pattern or "").endswith(_ENDS_WITH_THE_TEXT):
        return
    room = _MOST_SEARCHED_AGAIN
    for passage in passages:
        for line in _LINE.finditer(passage.text):
            room -= len(line[0])
            if room < 0:
                return
            if len(line[0]) <= _LONGEST_QUOTE and rule.holds(line[0]):
                yield passage.cited(*line.span())
