"""Whether a rule holds for what its path found, why, and where the values that decided it stand in the subject."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rubric_engine import limits
from rubric_engine.evaluators.rule_checks.paths import PathResult, PathValue
from rubric_engine.rubrics.results import Evidence
from rubric_engine.rubrics.rule import CountRange, Rule
from rubric_engine.rubrics.rule_values import composed, same, spelled
from rubric_engine.rubrics.scale import as_number
from rubric_engine.subjects.passages import Passage
from rubric_engine.subjects.quotes import Span, exact_span, loose_span
from rubric_engine.texts import plural

_LONGEST_SHOWN = 80

_MOST_CITED = 10
_LONGEST_QUOTE = 2_000
_LONGEST_FOLDED = 4 * limits.MIB
_MOST_SEARCHED_AGAIN = 100_000
_ENDS_WITH_THE_TEXT = ("$", "\\z")
_LINE = re.compile(r"[^\r\n]+")


@dataclass(frozen=True)
class Verdict:
    """`reason` goes on from the path, to make a sentence."""

    holds: bool
    reason: str
    deciding: Sequence[PathValue] = ()


def verdict_on(rule: Rule, result: PathResult) -> Verdict:
    values = result.values
    if not result.is_a_list:
        return _of_one(rule, values[0])
    if rule.in_order:
        return _in_order(rule, rule.in_order, values)
    if rule.count:
        return _counted(rule, rule.count, values)
    if rule.match == "All":
        return _of_all(rule, values)
    if rule.exists is False and rule.match is None:
        present = _present(values)
        return Verdict(not present, f"has {_values(len(present))}", present)
    return _of_any(rule, values)


def _of_one(rule: Rule, found: PathValue) -> Verdict:
    if found.value is None:
        return Verdict(not rule.takes_a_list and rule.holds(None), "is absent")
    if rule.takes_a_list:
        return Verdict(False, "is not a list")
    if rule.range is not None and as_number(found.value) is None:
        return Verdict(False, "is not a number")
    holds = rule.holds(found.value)
    return Verdict(holds, _what_it_does(rule, holds), [found] if holds else [])


def _of_any(rule: Rule, values: list[PathValue]) -> Verdict:
    """`Equals: [a, b]` may also be the whole list."""
    present = _present(values)
    lists = [wanted for wanted in rule.wanted if isinstance(wanted, list) and rule.match is None]
    if any(is_the_list(present, wanted) for wanted in lists):
        return Verdict(True, _what_it_does(rule, True), present)
    passing = [each for each in values if rule.holds(each.value)]
    return Verdict(bool(passing), _share(rule, passing, values, True), passing)


def is_the_list(values: list[PathValue], wanted: Sequence[object]) -> bool:
    return len(values) == len(wanted) and all(map(same, (each.value for each in values), wanted))


def _of_all(rule: Rule, values: list[PathValue]) -> Verdict:
    failing = [each for each in values if not rule.holds(each.value)]
    absent = sum(each.value is None for each in failing)
    reason = _share(rule, failing or values, values, not failing)
    return Verdict(not failing, f"{reason} ({absent:,} absent)" if absent else reason, failing or values)


def _counted(rule: Rule, count: CountRange, values: list[PathValue]) -> Verdict:
    counted = [each for each in values if rule.holds(each.value)]
    found = f"has {_values(len(counted))}" if rule.test_name == "count" else _share(rule, counted, values, True)
    holds = count.holds(len(counted))
    limits = [f"{words} {end:,}" for words, end in (("at least", count.min), ("at most", count.max)) if end is not None]
    return Verdict(holds, f"{found}, and Count asks for {' and '.join(limits)}", counted)


def _in_order(rule: Rule, order: Sequence[object], values: list[PathValue]) -> Verdict:
    """Other values may come before, between and after."""
    left = iter(_present(values))
    matched: list[PathValue] = []
    for position, wanted in enumerate(order):
        found = next((each for each in left if is_or_says(rule, each.value, wanted)), None)
        if found is None:
            after = f" after {_shown(order[position - 1])}" if position else ""
            return Verdict(False, f"has no {_shown(wanted)}{after}", matched)
        matched.append(found)
    return Verdict(True, f"has {_shown(order)} in that order", matched)


def is_or_says(rule: Rule, value: object, wanted: object) -> bool:
    if rule.route.kind == "Prose" and rule.route.is_plural:
        return composed(spelled(wanted)) in composed(spelled(value))
    return same(value, wanted)


def _present(values: list[PathValue]) -> list[PathValue]:
    return [each for each in values if each.value is not None]


def _what_it_does(rule: Rule, holds: bool) -> str:
    """What was found, with no word of passing: whether that is good depends on `Then`, `Else` and the weight."""
    if rule.contains is not None:
        return f"{'contains' if holds else 'does not contain'} {_shown(rule.contains)}"
    if rule.pattern is not None:
        return f"{'matches' if holds else 'does not match'} the pattern {_shown(rule.pattern)}"
    if rule.exists is not None:
        return "is present" if holds == rule.exists else "is absent"
    if rule.range is not None:
        ends = (("at least", rule.range.min), ("at most", rule.range.max))
        wanted = " and ".join(f"{words} {end:.12g}" for words, end in ends if end is not None)
    else:
        wanted = _shown(rule.equals) if rule.one_of is None else f"one of {_shown(rule.one_of)}"
    return f"{'is' if holds else 'is not'} {wanted}"


def _share(rule: Rule, some: list[PathValue], values: list[PathValue], holds: bool) -> str:
    if not values:
        return "has no values"
    which = {0: "none", 1: "1", len(values): "each"}.get(len(some), f"each of {len(some):,}")
    return f"has {_values(len(values))}, of which {which} {_what_it_does(rule, holds)}"


def _shown(wanted: object) -> str:
    text = spelled(wanted)
    text = text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"
    return f'"{text}"' if isinstance(wanted, str) else text


def _values(count: int) -> str:
    return plural(count, "value")


def evidence_for(rule: Rule, deciding: Sequence[PathValue]) -> list[Evidence]:
    cited = (found.evidence or _cited(rule, found) for found in deciding[:_MOST_CITED])
    return list(dict.fromkeys(each for each in cited if each))


def _cited(rule: Rule, found: PathValue) -> Evidence | None:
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


def _words(rule: Rule, found: PathValue) -> Iterator[Evidence]:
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


def _span_of_value(text: str, found: PathValue) -> Span | None:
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
