"""Follows a rule's path through a subject."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property

from rubric_engine.evaluators.ruling.found import IGNORED_FILE, WRONG_TYPE, Doubt, Found
from rubric_engine.rubrics.rule import Rule
from rubric_engine.rubrics.rule_path import Every, FileNamed, Key, Step, Where
from rubric_engine.rubrics.rule_values import composed, is_blank, is_comparable, opened, same, spelled
from rubric_engine.subjects.parts import ROLES, normal_role


@dataclass(frozen=True)
class Finding:
    """`possible` has one entry unless it `is_a_list`. An item that lacks the field has an entry whose value is None."""

    possible: list[Found]
    is_a_list: bool = False

    @cached_property
    def values(self) -> list[Found]:
        return [each for each in self.possible if not each.is_filtered_out]


def find(rule: Rule, root: Found) -> Finding:
    """An empty list is found as such. A list that is not there is one absent value."""
    finding = Finding([root])
    for step in rule.route.steps:
        finding = _after(step, finding)
    if rule.route.root == "Files" and finding.is_a_list and not any(map(_names_one_file, rule.route.steps)):
        # What git ignores is no part of the work, so only its name counts.
        kept = [each for each in finding.possible if IGNORED_FILE not in (each.doubt, each.filter_doubt)]
        return Finding(kept, is_a_list=True)
    if not rule.takes_a_list or finding.is_a_list:
        return finding
    items = _items(finding.possible[0])
    return finding if items is None else Finding(items, is_a_list=True)


def doubt_inside(parent: Found) -> Doubt | None:
    """About what lies in a value that cannot be opened as the rule expects."""
    return parent.doubt or (None if is_blank(parent.value) else parent.if_opened)


def selects_role(where: Where, role: str) -> bool:
    return fits(normal_role(where.wanted), role)


def _after(step: Step, finding: Finding) -> Finding:
    if isinstance(step, Key):
        return Finding([_at(step, each) for each in finding.possible], finding.is_a_list)
    if isinstance(step, FileNamed):
        return Finding([_file_named(step.path, _items(finding.possible[0]) or [])])

    branches = [_branches(step, each) for each in finding.possible]
    if not finding.is_a_list and branches[0] is None:
        return Finding([_unopened(finding.possible[0])])
    values: list[Found] = []
    for parent, items in zip(finding.possible, branches, strict=True):
        values += [replace(_unopened(parent), could_be_many=True)] if items is None else items
    return Finding(values, is_a_list=True)


def _names_one_file(step: Step) -> bool:
    if isinstance(step, Where):
        return step.field == ("Path",) and not step.is_negated and "*" not in step.wanted
    return isinstance(step, FileNamed)


def _file_named(path: str, files: list[Found]) -> Found:
    """It is not known what a folder that was left out holds."""
    wanted = _plain(path)
    by_path = {_plain(_at(Key("Path"), each).value): each for each in reversed(files)}
    around = (each for name, each in by_path.items() if name.endswith("/") and wanted.startswith(name))
    return by_path.get(wanted) or next((_at(Key("Text"), each) for each in around), Found(None))


def _branches(step: Every | Where, parent: Found) -> list[Found] | None:
    """A filter also takes one item, so that filters can follow each other."""
    if isinstance(step, Every):
        return _items(parent)
    items = [parent] if isinstance(_opened(parent), Mapping) else _items(parent)
    return None if items is None else [kept for each in items if (kept := _filtered(step, each))]


def _filtered(where: Where, item: Found) -> Found | None:
    field = item
    for name in where.field:
        field = _at(Key(name, is_position=name.isdecimal()), field)
    matches, doubt = _matches(where, field)
    is_kept = matches != where.is_negated
    if doubt is None:
        return item if is_kept else None
    return replace(item, filter_doubt=doubt, is_filtered_out=item.is_filtered_out or not is_kept)


def _matches(where: Where, field: Found) -> tuple[bool, Doubt | None]:
    value = field.value
    if value is None:
        return False, field.doubt
    if where.is_on_the_role:
        matches = selects_role(where, str(value))
        could_differ = field.doubt and not matches and any(selects_role(where, role) for role in ROLES)
        return matches, field.doubt if could_differ else None
    if fits(where.wanted, value):
        return True, None
    if isinstance(value, list) and fits(where.wanted, " ".join(map(spelled, value))):
        return False, WRONG_TYPE
    if not where.is_on_json or "*" in where.wanted or field.doubt:
        return False, field.doubt
    if not is_comparable(value, where.typed):
        return False, WRONG_TYPE
    # As text, 007 is not 7.
    is_an_id = isinstance(value, str) and value.isdecimal()
    return not is_an_id and same(value, where.typed), None


def fits(wanted: str, value: object) -> bool:
    only_stars_are_wild = re.sub(r"[\[?]", r"[\g<0>]", _plain(wanted))
    return fnmatchcase(_plain(value), only_stars_are_wild)


def _plain(value: object) -> str:
    return composed(spelled(value)).removeprefix("./")


def _opened(parent: Found) -> object:
    return None if parent.doubt else opened(parent.value)


def _items(parent: Found) -> list[Found] | None:
    """Those of a list, or the values of an object."""
    value = _opened(parent)
    if isinstance(value, Mapping):
        return [_inside(parent, item, key) for key, item in value.items()]
    return [_inside(parent, item, parent.key) for item in value] if isinstance(value, list) else None


def _at(key: Key, parent: Found) -> Found:
    value = _opened(parent)
    if isinstance(value, Mapping):
        return _inside(parent, value.get(key.name), key.name)
    if not isinstance(value, list) or (value and not key.is_position):
        return _unopened(parent)
    if not key.is_position:
        return _inside(parent, None)
    position = int(key.name)
    counted_past = value[: position + 1] if position >= 0 else value[position:]
    if uncounted := next((each for each in counted_past if isinstance(each, Found) and each.could_be_many), None):
        doubt = uncounted.doubt or uncounted.filter_doubt
        return _inside(parent, Found(None, uncounted.passages, doubt=doubt and replace(doubt, may_fail=False)))
    return _inside(parent, value[position] if -len(value) <= position < len(value) else None, parent.key)


def _unopened(parent: Found) -> Found:
    return replace(parent, value=None, key=None, fullest=None, doubt=doubt_inside(parent))


def _inside(parent: Found, value: object, key: str | None = None) -> Found:
    child = value if isinstance(value, Found) else Found(value, parent.passages, key)
    if parent.filter_doubt is None:
        return child
    many = child.could_be_many or parent.could_be_many
    return replace(child, filter_doubt=parent.filter_doubt, is_filtered_out=parent.is_filtered_out, could_be_many=many)
