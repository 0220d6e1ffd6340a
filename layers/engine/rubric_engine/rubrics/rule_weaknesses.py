"""Rules that are valid, and yet cannot tell subjects apart or need more to give a pass."""

from collections.abc import Iterator

from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.rubrics.rule import Rule
from rubric_engine.rubrics.rule_values import same
from rubric_engine.rubrics.scale import as_number

_IN_WORDS = {"Name": "a name", "Number": "a number", "Flag": "true or false", "Prose": "text"}


def rule_weaknesses(rubric: Rubric) -> list[str]:
    rules = {key: leaf.criterion.rule for key, leaf in rubric.leaves.items() if leaf.criterion.rule}
    return [f"{key}: {weakness}" for key, rule in rules.items() for weakness in _weaknesses(rule)]


def rule_faults(rule: Rule) -> list[str]:
    """Why its result would be the same for every subject. Such a rule gives no answer."""
    return [*_of_test(rule), *_of_path(rule)]


def _weaknesses(rule: Rule) -> Iterator[str]:
    route = rule.route
    if faults := rule_faults(rule):
        yield from (f"{fault} It will give no answer." for fault in faults)
    elif rule.takes_a_list and not route.is_plural and route.kind == "Prose":
        yield f"its rule can never match unless that text is a JSON list: {_needs_a_list(rule)}."
    elif route.is_plural and not rule.takes_a_list and (rule.range or rule.one_of):
        yield (
            f"its rule cannot give a pass if only some values at {rule.path} pass. "
            "Add Match: All if each has to, or Match: Any if one is enough."
        )


def _needs_a_list(rule: Rule) -> str:
    test = "InOrder" if rule.in_order else "Count" if rule.count else "Match"
    return f"{test} needs a list, and {rule.path} is {_IN_WORDS[rule.route.kind]}"


def _of_test(rule: Rule) -> Iterator[str]:
    if "" in (rule.contains, rule.pattern):
        yield "its rule looks for an empty text, which every text holds."
    if rule.one_of == []:
        yield "its rule's OneOf is empty, so it never holds."
    if "\b" in (rule.pattern or ""):
        yield "its Pattern holds a backspace. Between double quotes, write \\\\b for the edge of a word."
    if rule.count is not None and not rule.count.min and rule.count.max is None:
        yield "its Count has Min 0 and no Max, so every list passes."


def _of_path(rule: Rule) -> Iterator[str]:
    route = rule.route
    if route.fault:
        yield f"its rule can never match, because {rule.path} finds nothing: {route.fault}."
    elif rule.takes_a_list and not route.is_plural and route.kind in ("Name", "Number", "Flag"):
        yield f"its rule can never match: {_needs_a_list(rule)}."
    elif _is_of_another_kind(rule):
        cure = " Use Count for how many there are." if rule.range and route.is_plural else ""
        yield f"its rule can never match, because each value at {rule.path} is {_IN_WORDS[route.kind]}.{cure}"


def _is_of_another_kind(rule: Rule) -> bool:
    route = rule.route
    if rule.range is not None:
        return route.kind in ("Name", "Flag") or route.is_whole_messages
    if rule.in_order:
        return not all(_could_be(rule, wanted) for wanted in rule.in_order)
    may_be_the_whole_list = route.is_plural and rule.count is None and rule.match is None
    lists = [wanted for wanted in rule.wanted if isinstance(wanted, list) and may_be_the_whole_list]
    return bool(rule.wanted) and not lists and not any(_could_be(rule, wanted) for wanted in rule.wanted)


def _could_be(rule: Rule, wanted: object) -> bool:
    match rule.route.kind:
        case "Name":
            return isinstance(wanted, str | int | float) and not isinstance(wanted, bool)
        case "Number":
            return as_number(wanted) is not None
        case "Flag":
            return same(True, wanted) or same(False, wanted)
    return True
