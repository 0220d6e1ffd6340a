"""Whether a rule holds for what its path found, why, and which values decided it."""

from collections.abc import Sequence
from dataclasses import dataclass

from rubric_engine.evaluators.ruling.finding import Finding
from rubric_engine.evaluators.ruling.found import Found
from rubric_engine.rubrics.rule import CountRange, Rule
from rubric_engine.rubrics.rule_values import composed, same, spelled
from rubric_engine.rubrics.scale import as_number
from rubric_engine.texts import plural

_LONGEST_SHOWN = 80


@dataclass(frozen=True)
class Verdict:
    """`reason` goes on from the path, to make a sentence."""

    holds: bool
    reason: str
    deciding: Sequence[Found] = ()


def verdict_on(rule: Rule, finding: Finding) -> Verdict:
    values = finding.values
    if not finding.is_a_list:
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


def _of_one(rule: Rule, found: Found) -> Verdict:
    if found.value is None:
        return Verdict(not rule.takes_a_list and rule.holds(None), "is absent")
    if rule.takes_a_list:
        return Verdict(False, "is not a list")
    if rule.range is not None and as_number(found.value) is None:
        return Verdict(False, "is not a number")
    holds = rule.holds(found.value)
    return Verdict(holds, _what_it_does(rule, holds), [found] if holds else [])


def _of_any(rule: Rule, values: list[Found]) -> Verdict:
    """`Equals: [a, b]` may also be the whole list."""
    present = _present(values)
    lists = [wanted for wanted in rule.wanted if isinstance(wanted, list) and rule.match is None]
    if any(is_the_list(present, wanted) for wanted in lists):
        return Verdict(True, _what_it_does(rule, True), present)
    passing = [each for each in values if rule.holds(each.value)]
    return Verdict(bool(passing), _share(rule, passing, values, True), passing)


def is_the_list(values: list[Found], wanted: Sequence[object]) -> bool:
    return len(values) == len(wanted) and all(map(same, (each.value for each in values), wanted))


def _of_all(rule: Rule, values: list[Found]) -> Verdict:
    failing = [each for each in values if not rule.holds(each.value)]
    absent = sum(each.value is None for each in failing)
    reason = _share(rule, failing or values, values, not failing)
    return Verdict(not failing, f"{reason} ({absent:,} absent)" if absent else reason, failing or values)


def _counted(rule: Rule, count: CountRange, values: list[Found]) -> Verdict:
    counted = [each for each in values if rule.holds(each.value)]
    found = f"has {_values(len(counted))}" if rule.test_name == "count" else _share(rule, counted, values, True)
    holds = count.holds(len(counted))
    limits = [f"{words} {end:,}" for words, end in (("at least", count.min), ("at most", count.max)) if end is not None]
    return Verdict(holds, f"{found}, and Count asks for {' and '.join(limits)}", counted)


def _in_order(rule: Rule, order: Sequence[object], values: list[Found]) -> Verdict:
    """Other values may come before, between and after."""
    left = iter(_present(values))
    matched: list[Found] = []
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


def _present(values: list[Found]) -> list[Found]:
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


def _share(rule: Rule, some: list[Found], values: list[Found], holds: bool) -> str:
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
