"""Follows a rule's path through a subject."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from rubric_engine.evaluators.ruling.view import Found, SubjectView
from rubric_engine.rubrics.rule import Rule
from rubric_engine.rubrics.rule_path import Every, FileNamed, Key, Step, Where
from rubric_engine.rubrics.rule_values import composed, opened, spelled


@dataclass(frozen=True)
class Finding:
    """`values` has one entry unless it `is_a_list`. An item that lacks the field has an entry whose value is None."""

    values: list[Found]
    is_a_list: bool = False


def find(rule: Rule, view: SubjectView) -> Finding:
    """An empty list is found as such. A list that is not there is one absent value."""
    if rule.route.fault:
        return Finding([Found(None)])
    finding = Finding([view.root(rule.route.root)])
    for step in rule.route.steps:
        finding = _after(step, finding)
    takes_a_list = rule.in_order or rule.count or rule.match
    items = _items(finding.values[0]) if takes_a_list and not finding.is_a_list else None
    return finding if items is None else Finding(items, is_a_list=True)


def _after(step: Step, finding: Finding) -> Finding:
    if isinstance(step, Key):
        return Finding([_at(step, each) for each in finding.values], finding.is_a_list)
    if isinstance(step, FileNamed):
        files = _items(finding.values[0]) or ()
        named = (each for each in files if _plain(_at(Key("Path"), each).value) == _plain(step.path))
        return Finding([next(named, Found(None))])

    branches = [_branches(step, each) for each in finding.values]
    if not finding.is_a_list and branches[0] is None:
        return Finding([_inside(finding.values[0], None)])
    values: list[Found] = []
    for parent, items in zip(finding.values, branches, strict=True):
        values += [_inside(parent, None)] if items is None else items
    return Finding(values, is_a_list=True)


def _branches(step: Every | Where, parent: Found) -> list[Found] | None:
    """A filter also takes one item, so that filters can follow each other."""
    if isinstance(step, Every):
        return _items(parent)
    value = opened(parent.value)
    items = [parent] if isinstance(value, Mapping) else _items(parent)
    return None if items is None else [each for each in items if _passes(step, each)]


def _passes(where: Where, item: Found) -> bool:
    for name in where.field:
        item = _at(Key(name, is_position=name.isdecimal()), item)
    only_stars_are_wild = re.sub(r"[\[?]", r"[\g<0>]", _plain(where.wanted))
    matches = item.value is not None and fnmatchcase(_plain(item.value), only_stars_are_wild)
    return matches != where.is_negated


def _plain(value: object) -> str:
    return composed(spelled(value)).removeprefix("./")


def _items(parent: Found) -> list[Found] | None:
    """Those of a list, or the values of an object."""
    value = opened(parent.value)
    if isinstance(value, Mapping):
        return [_inside(parent, item, key) for key, item in value.items()]
    return [_inside(parent, item, parent.key) for item in value] if isinstance(value, list) else None


def _at(key: Key, parent: Found) -> Found:
    value = opened(parent.value)
    if isinstance(value, Mapping):
        return _inside(parent, value.get(key.name), key.name)
    if isinstance(value, list) and key.is_position and -len(value) <= int(key.name) < len(value):
        return _inside(parent, value[int(key.name)], parent.key)
    return _inside(parent, None)


def _inside(parent: Found, value: object, key: str | None = None) -> Found:
    return value if isinstance(value, Found) else Found(value, parent.passages, key, parent.is_unreadable)
