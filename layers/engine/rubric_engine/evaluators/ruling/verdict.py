"""Whether a rule holds for what its path found, why, and which values decided it."""

from collections.abc import Sequence
from dataclasses import dataclass

from rubric_engine.evaluators.ruling.finding import Finding
from rubric_engine.evaluators.ruling.found import Found
from rubric_engine.phrases import plural
from rubric_engine.rubrics.rule import CountRange, Rule
from rubric_engine.rubrics.rule_values import composed, same, spelled
from rubric_engine.rubrics.scale import as_number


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
        return Verdict(False, f"is not a list, so it fails the {rule.test_name} test")
    if rule.range is not None and as_number(found.value) is None:
        return Verdict(False, "is not a number, so it fails the range test")
    holds = rule.holds(found.value)
    return Verdict(holds, _outcome(rule, holds), [found] if holds else [])


def _of_any(rule: Rule, values: list[Found]) -> Verdict:
    """`Equals: [a, b]` may also be the whole list."""
    present = _present(values)
    lists = [wanted for wanted in rule.wanted if isinstance(wanted, list) and rule.match is None]
    if any(is_the_list(present, wanted) for wanted in lists):
        return Verdict(True, _outcome(rule, True), present)
    passing = [each for each in values if rule.holds(each.value)]
    return Verdict(bool(passing), f"{_outcome(rule, bool(passing))}: {_share(passing, values)} passed", passing)


def is_the_list(values: list[Found], wanted: Sequence[object]) -> bool:
    return len(values) == len(wanted) and all(map(same, (each.value for each in values), wanted))


def _of_all(rule: Rule, values: list[Found]) -> Verdict:
    failing = [each for each in values if not rule.holds(each.value)]
    absent = sum(each.value is None for each in failing)
    reason = f"{_outcome(rule, not failing)}: {_share(failing, values)} failed"
    return Verdict(not failing, f"{reason}, {absent:,} by being absent" if absent else reason, failing or values)


def _counted(rule: Rule, count: CountRange, values: list[Found]) -> Verdict:
    counted = [each for each in values if rule.holds(each.value)]
    which = "" if rule.test_name == "count" else f" that passed the {rule.test_name} test"
    holds = count.holds(len(counted))
    limits = [f"{words} {end:,}" for words, end in (("at least", count.min), ("at most", count.max)) if end is not None]
    return Verdict(holds, f"has {_values(len(counted))}{which}, and Count asks for {' and '.join(limits)}", counted)


def _in_order(rule: Rule, order: Sequence[object], values: list[Found]) -> Verdict:
    """Other values may come before, between and after."""
    left = iter(_present(values))
    matched: list[Found] = []
    for position, wanted in enumerate(order):
        found = next((each for each in left if is_or_says(rule, each.value, wanted)), None)
        if found is None:
            after = f" after {spelled(order[position - 1])}" if position else ""
            return Verdict(False, f"{_outcome(rule, False)}: there is no {spelled(wanted)}{after}", matched)
        matched.append(found)
    return Verdict(True, _outcome(rule, True), matched)


def is_or_says(rule: Rule, value: object, wanted: object) -> bool:
    if rule.route.kind == "Prose" and rule.route.is_plural:
        return composed(spelled(wanted)) in composed(spelled(value))
    return same(value, wanted)


def _present(values: list[Found]) -> list[Found]:
    return [each for each in values if each.value is not None]


def _outcome(rule: Rule, holds: bool) -> str:
    return f"{'passes' if holds else 'fails'} the {rule.test_name} test"


def _share(some: list[Found], values: list[Found]) -> str:
    return f"{len(some):,} of {_values(len(values))}"


def _values(count: int) -> str:
    return plural(count, "value")
