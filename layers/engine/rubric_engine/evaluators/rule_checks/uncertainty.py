"""Whether what a rule could not read, or may have misread, could have changed its answer."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from rubric_engine.evaluators.rule_checks.paths import (
    WRONG_TYPE,
    PathResult,
    PathValue,
    Uncertainty,
    selects_role,
    uncertainty_inside,
)
from rubric_engine.evaluators.rule_checks.verdict import is_or_says, is_the_list
from rubric_engine.evaluators.rule_checks.view import SubjectView
from rubric_engine.rubrics.rule import CountRange, Rule
from rubric_engine.rubrics.rule_path import Where
from rubric_engine.rubrics.rule_values import is_blank, is_comparable, opened, same, spelled
from rubric_engine.rubrics.scale import as_number
from rubric_engine.subjects.parts import ROLES

UncertainValue = tuple[Uncertainty, PathValue]

_A_NAME = re.compile(r"[\w-]+")
_ROOTS_THAT_USERS_HAVE_TOO = ("Output", "Messages", "ToolCalls", "Files")
_NOT_A_NUMBER = Uncertainty(
    "a value is not a plain number", "Give it with no unit or separator, as in 1200.5, or test it with Pattern."
)
_ONLY_SOME = Uncertainty(
    "only some of the values pass",
    "Add Match: All if each has to, or Match: Any if one is enough.",
    may_fail=True,
)


def uncertainties_about_values(rule: Rule, result: PathResult) -> list[UncertainValue]:
    """There are none if the values that could be read decide the rule by themselves."""
    if not result.is_a_list:
        [found] = result.possible
        uncertainty = uncertainty_inside(found) if rule.takes_a_list else _of_value(rule, found)
        return [(uncertainty, found)] if uncertainty else []
    if rule.in_order:
        return _of_order(rule, rule.in_order, result.possible)

    tested = [_Tested(each, rule.holds(each.value), _of_value(rule, each)) for each in result.possible]
    if rule.count:
        return _of_count(rule.count, tested)
    if rule.match == "All" or (rule.exists is False and rule.match is None):
        return _of_search(False, tested)
    if rule.match == "Any":
        return _of_search(True, tested)
    return _with_no_match(rule, result, tested)


def uncertainties_about_path(rule: Rule, view: SubjectView) -> Iterator[Uncertainty]:
    """Where the path seems to be meant for something other than what it reads."""
    for step in rule.route.steps:
        if not isinstance(step, Where) or not step.is_on_the_role or step.is_negated:
            continue
        if not any(selects_role(step, each) for each in {*ROLES, *view.roles}):
            cause = f"{step.wanted!r} is not a known role, and no message has it"
            yield Uncertainty(cause, f"Use one of {', '.join(ROLES)}.", may_fail=True)

    if _seeks_a_tools_name(rule, view):
        cause = "the rule looks for the whole name of a tool that was called, and Text holds no tools' names"
        yield Uncertainty(cause, "For calls write the Path ToolCalls[*].Name, and for words Output.", may_fail=True)

    root, subject = rule.route.root, view.subject
    if root in _ROOTS_THAT_USERS_HAVE_TOO and (subject.files if root == "Files" else subject.messages) is None:
        data = opened(subject.data)
        for name in data if isinstance(data, Mapping) else ():
            if name.replace("_", "").lower() == root.lower():
                otherwise = " For the subject's text, write Text." if root == "Output" else ""
                cause = f"the Path {root} is not the subject's own field of that name"
                yield Uncertainty(cause, f"For that, write Data.{name}.{otherwise}", may_fail=True)


def _seeks_a_tools_name(rule: Rule, view: SubjectView) -> bool:
    """Forbidding `password` is not about `send_password_reset`, but forbidding `delete_user` is about that tool."""
    if not rule.route.is_just("Text") or (rule.contains is None and rule.pattern is None):
        return False
    needs_all_of = (
        rule.holds(name) and not rule.holds(name[1:]) and not rule.holds(name[:-1]) for name in view.tool_names
    )
    return rule.finds_anywhere and any(needs_all_of) and not rule.holds((view.conduct or view.root("Text")).value)


@dataclass(frozen=True, slots=True)
class _Tested:
    """`uncertainty` is about `holds`."""

    found: PathValue
    holds: bool
    uncertainty: Uncertainty | None

    def surely(self, holds: bool) -> bool:
        return self.holds == holds and not self.uncertainty and not self.found.filter_uncertainty

    def why_it_might(self, holds: bool) -> list[UncertainValue]:
        """Why it could give this result without surely doing so."""
        uncertainties = (
            (self.found.filter_uncertainty, self.uncertainty) if self.uncertainty or self.holds == holds else ()
        )
        return [(uncertainty, self.found) for uncertainty in uncertainties if uncertainty]


def _of_search(holds: bool, tested: Sequence[_Tested]) -> list[UncertainValue]:
    """What is uncertain about a rule that any one value with this result would decide."""
    if any(each.surely(holds) for each in tested):
        return []
    return [uncertain for each in tested for uncertain in each.why_it_might(holds)]


def _of_count(count: CountRange, tested: Sequence[_Tested]) -> list[UncertainValue]:
    open_ = [each for each in tested if each.why_it_might(True)]
    least = sum(each.surely(True) for each in tested)
    most = math.inf if any(each.found.could_be_many for each in open_) else least + len(open_)
    always_fails = most < (count.min or 0) or (count.max is not None and least > count.max)
    if always_fails or (count.holds(least) and count.holds(most)):
        return []
    return [uncertain for each in open_ for uncertain in each.why_it_might(True)]


def _with_no_match(rule: Rule, result: PathResult, tested: Sequence[_Tested]) -> list[UncertainValue]:
    """What is uncertain about a rule with no `Match`, which one value or the whole list may satisfy."""
    present = [each for each in result.values if each.value is not None]
    lists = [wanted for wanted in rule.wanted if isinstance(wanted, list)]
    unread = (
        [
            (uncertainty, each)
            for each in result.possible
            if (uncertainty := each.filter_uncertainty or each.uncertainty)
        ]
        if lists
        else []
    )
    if any(is_the_list(present, wanted) for wanted in lists):
        return unread
    uncertainties = _of_search(True, tested)
    if any(each.holds and not each.found.is_filtered_out for each in tested):
        could_mean_each = rule.range or (rule.one_of and not lists)
        failing = [each for each in tested if each.uncertainty or not (each.holds or each.found.value is None)]
        return uncertainties + [(_ONLY_SOME, each.found) for each in failing if could_mean_each]
    pairs = [pair for wanted in lists if len(wanted) == len(present) for pair in zip(present, wanted, strict=True)]
    return (
        uncertainties
        + unread
        + [(WRONG_TYPE, each) for each, wanted in pairs if _is_of_another_type(rule, each, wanted)]
    )


def _of_order(rule: Rule, order: Sequence[object], possible: Sequence[PathValue]) -> list[UncertainValue]:
    def matches(found: PathValue, wanted: object) -> bool:
        return found.value is not None and is_or_says(rule, found.value, wanted)

    def uncertainty(found: PathValue, wanted: object) -> Uncertainty | None:
        if matches(found, wanted):
            return found.filter_uncertainty
        return found.uncertainty or (WRONG_TYPE if _is_of_another_type(rule, found, wanted) else None)

    surely = _has_in_order(
        order, possible, lambda found, wanted: matches(found, wanted) and not found.filter_uncertainty
    )
    if surely or not _has_in_order(order, possible, lambda *pair: bool(matches(*pair) or uncertainty(*pair))):
        return []
    return [(why, each) for each in possible for wanted in order if (why := uncertainty(each, wanted))]


def _has_in_order(
    order: Sequence[object], values: Sequence[PathValue], fits: Callable[[PathValue, object], bool]
) -> bool:
    reached = 0
    for found in values:
        if fits(found, order[reached]):
            reached += 1
            if reached == len(order) or found.could_be_many:
                return True
    return False


def _of_value(rule: Rule, found: PathValue) -> Uncertainty | None:
    """Why the test's result on this one value could be the other."""
    value = found.value
    if value is None:
        return found.uncertainty
    if rule.test_name in ("exists", "count"):
        return None
    holds = rule.holds(value)
    if found.uncertainty:
        return None if _is_decided_by_what_is_known(rule, found, holds) else found.uncertainty
    if rule.range is not None:
        return _NOT_A_NUMBER if as_number(value) is None and not is_blank(value) else None
    if rule.contains:
        return _of_a_part(rule, rule.contains, found) if holds else _of_a_near_miss(rule, rule.contains, found)
    could_be_the_list = rule.route.is_plural and not rule.takes_a_list
    compared = [each for each in rule.wanted if not (could_be_the_list and isinstance(each, list))]
    return WRONG_TYPE if not holds and any(_is_of_another_type(rule, found, each) for each in compared) else None


def _is_decided_by_what_is_known(rule: Rule, found: PathValue, holds: bool) -> bool:
    if rule.route.is_role:
        is_named = any(same(found.value, each) for each in (*rule.wanted, rule.contains))
        is_a_part = rule.contains is not None and any(rule.contains in role for role in ROLES)
        return is_named or (not is_a_part and all(rule.holds(role) == holds for role in ROLES))
    if not rule.finds_anywhere:
        return False
    return holds or (found.fullest is not None and not rule.holds(found.fullest))


def _is_of_another_type(rule: Rule, found: PathValue, wanted: object) -> bool:
    return rule.route.kind == "Json" and not is_comparable(found.value, wanted)


def _of_a_part(rule: Rule, wanted: str, found: PathValue) -> Uncertainty | None:
    """The order A1 is not the order A12."""
    value = found.value
    is_in_a_field = rule.route.kind == "Json" and rule.route.is_plural
    if not (is_in_a_field and isinstance(value, str) and value != wanted and _A_NAME.fullmatch(value)):
        return None
    cause = f"{wanted!r} is only a part of a longer value"
    return Uncertainty(cause, "Use Equals for the whole value, or Pattern for a part.", may_fail=True)


def _of_a_near_miss(rule: Rule, wanted: str, found: PathValue) -> Uncertainty | None:
    route, value = rule.route, found.value
    if route.lists_names and wanted in spelled(value):
        cause = f"{wanted!r} is only a part of a name, and Contains needs the whole name"
        return Uncertainty(cause, "Use Pattern for a part, or Equals if the whole is meant.", may_fail=True)
    if isinstance(value, list) and any(wanted in each for each in value if isinstance(each, str)):
        cause = f"{wanted!r} is only a part of an item, and Contains needs the whole item"
        return Uncertainty(cause, "Use Pattern for a part, or [*] and Equals if the whole is meant.", may_fail=True)
    if route.lists_names and route.is_abridged and any(wanted in place.text for place in found.passages):
        content, name = ("Files[*].Text", ".Path") if route.root == "Files" else ("ToolCalls[*].Arguments", ".Name")
        cause = f"the rule looks for {wanted!r} among names, and it stands only in the content"
        return Uncertainty(
            cause, f"For the content write {content}, and for names end the Path in {name}.", may_fail=True
        )
    return None
