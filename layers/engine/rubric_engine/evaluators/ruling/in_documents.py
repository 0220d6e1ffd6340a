"""Searches a document's words as a person reads them, so that its layout neither hides a phrase nor makes one."""

import re
from collections.abc import Iterator
from dataclasses import replace

from rubric_engine.evaluators.ruling.finding import Finding
from rubric_engine.evaluators.ruling.found import Found
from rubric_engine.rubrics.results import Evidence
from rubric_engine.rubrics.rule import Rule
from rubric_engine.rubrics.rule_values import spelled
from rubric_engine.subjects.passages import Passage
from rubric_engine.subjects.wrapping import PARAGRAPH_END, SOFT_HYPHEN, readings, spans_of, unwrapped

_LINE = re.compile(rf"[^\s\u200b][^\n{PARAGRAPH_END}]*")
_MOST_LINES_CITED = 3
_LONGEST_QUOTE = 2_000
_MOST_SEARCHED_AGAIN = 100_000


def past_layout(rule: Rule, finding: Finding, forbids: bool) -> Finding:
    """Where only a document's layout keeps a value from matching, the value gains the words as the rule has them."""
    is_a_search = rule.contains or rule.pattern or (rule.in_order and rule.route.kind == "Prose")
    if not is_a_search or rule.route.lists_names or rule.route.kind == "Name":
        return finding
    return replace(finding, possible=[_as_read(rule, each, forbids) for each in finding.possible])


def _as_read(rule: Rule, found: Found, forbids: bool) -> Found:
    value = found.value
    if not isinstance(value, str):
        return found
    is_prose = rule.route.kind == "Prose"
    documents = [each for each in found.passages if each.pages and (is_prose or each.text in value)]
    if not documents or (not rule.in_order and rule.holds(value)):
        return found
    if rule.pattern is not None:
        return next(_matching(rule, found, documents, forbids), found)

    for phrase in [rule.contains] if rule.contains else map(spelled, rule.in_order or ()):
        places = (each.cited(*span) for each in documents for span in spans_of(phrase, each, wide=forbids))
        if evidence := next(places, None):
            found = replace(found, value=f"{found.value}\n{phrase}", evidence=evidence)
    return found


def _matching(rule: Rule, found: Found, documents: list[Passage], forbids: bool) -> Iterator[Found]:
    """A pattern may be about the layout itself, so for credit only the marks of broken words are taken out."""
    if not forbids:
        yield from (replace(found, value=text) for text in _with_whole_words(str(found.value)) if rule.holds(text))
        return
    for document in documents:
        if not rule.finds_anywhere and rule.holds(document.text):
            continue  # It is anchored to a place in the value where this document does not stand.
        for reading in readings(document):
            if (text := _unwrapped_match(rule, reading)) is not None:
                yield replace(found, value=text, evidence=_lines_matching(rule, document, reading))


def _with_whole_words(text: str) -> list[str]:
    return [text.replace(SOFT_HYPHEN, hyphen) for hyphen in ("", "-")] if SOFT_HYPHEN in text else []


def _unwrapped_match(rule: Rule, reading: str) -> str | None:
    texts = unwrapped(reading, keeps_typography=not str(rule.pattern).isascii())
    return next((text for text in texts if rule.holds(text)), None)


def _lines_matching(rule: Rule, document: Passage, reading: str) -> Evidence | None:
    lines = [line.span() for line in _LINE.finditer(reading, 0, _MOST_SEARCHED_AGAIN)]
    for more in range(_MOST_LINES_CITED):
        for (start, _), (_, end) in zip(lines, lines[more:], strict=False):
            if end - start <= _LONGEST_QUOTE and _unwrapped_match(rule, reading[start:end]) is not None:
                return document.cited(start, end)
    return None
