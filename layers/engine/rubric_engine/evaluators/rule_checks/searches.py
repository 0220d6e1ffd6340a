"""Keeps the form of a value from hiding it from a rule, and refuses a search that could take minutes.

A call's arguments are also searched as its tool reads them, a document's words as a person reads them, and a tool's
name with and without its server.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from rubric_engine import limits
from rubric_engine.errors import LimitExceeded
from rubric_engine.evaluators.rule_checks.paths import PathResult, PathValue, fits
from rubric_engine.rubrics.pattern_width import search_width
from rubric_engine.rubrics.results import Evidence
from rubric_engine.rubrics.rule import Rule
from rubric_engine.rubrics.rule_path import Key, Where
from rubric_engine.rubrics.rule_values import opened, spelled
from rubric_engine.subjects.parts import ChatMessage, OtherFieldsPart, ToolCallPart, name_on_server, shorter_names
from rubric_engine.subjects.passages import Passage
from rubric_engine.subjects.subject import Subject
from rubric_engine.subjects.wrapping import PARAGRAPH_END, SOFT_HYPHEN, readings, spans_of, unwrapped

_ESCAPED_SPACE = re.compile(r"\\[ntr]")
_MOST_ENCODINGS = 3

_LINE = re.compile(rf"[^\s\u200b][^\n{PARAGRAPH_END}]*")
_MOST_LINES_CITED = 3
_LONGEST_QUOTE = 2_000
_MOST_SEARCHED_AGAIN = 100_000

OtherNames = dict[tuple[int, int], tuple[str, list[str]]]
"""By the positions of its message and its part, a call's name and the others that it could go by."""

_MOST_WORK = limits.PATTERN_WIDTH * limits.PATTERN_BYTES_AT_FULL_WIDTH


def with_decoded_arguments(rule: Rule, result: PathResult) -> PathResult | None:
    """The result with decoded arguments wherever only those match the search. None if that changes nothing."""
    if rule.contains is None and rule.pattern is None:
        return None
    is_in_arguments = rule.route.root in ("ToolCalls", "Messages") and Key("Arguments") in rule.route.steps
    readings = _of_arguments if is_in_arguments else _of_a_text
    possible = [_first_found(rule, each, readings(each)) for each in result.possible]
    is_the_same = all(new is old for new, old in zip(possible, result.possible, strict=True))
    return None if is_the_same else PathResult(possible, result.is_a_list)


def _first_found(rule: Rule, found: PathValue, readings: Iterator[PathValue]) -> PathValue:
    reading = next((each for each in readings if rule.holds(each.value)), None)
    return found if reading is None or rule.holds(found.value) else reading


def _of_arguments(found: PathValue) -> Iterator[PathValue]:
    return (replace(found, value=text, key=None) for text in _decoded(found.value))


def _of_a_text(found: PathValue) -> Iterator[PathValue]:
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


def past_layout(rule: Rule, result: PathResult, forbids: bool) -> PathResult:
    """Where only a document's layout keeps a value from matching, the value gains the words as the rule has them."""
    is_a_search = rule.contains or rule.pattern or (rule.in_order and rule.route.kind == "Prose")
    if not is_a_search or rule.route.lists_names or rule.route.kind == "Name":
        return result
    return replace(result, possible=[_as_read(rule, each, forbids) for each in result.possible])


def _as_read(rule: Rule, found: PathValue, forbids: bool) -> PathValue:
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


def _matching(rule: Rule, found: PathValue, documents: list[Passage], forbids: bool) -> Iterator[PathValue]:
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


def other_names(messages: list[ChatMessage]) -> OtherNames:
    """Providers that run an MCP tool themselves give its server beside the call."""
    names: OtherNames = {}
    for index, message in enumerate(messages):
        place = None
        for position, part in enumerate(message.parts):
            if isinstance(part, ToolCallPart):
                place = index, position
                names[place] = part.name, shorter_names(part.name)
            elif place and isinstance(part, OtherFieldsPart) and isinstance(fields := opened(part.text), dict):
                name, others = names[place]
                if isinstance(server := fields.get("server_label") or fields.get("server_name"), str):
                    others.append(name_on_server(server, name))
    return {place: each for place, each in names.items() if all(each)}


def as_the_rule_names_them(rule: Rule, subject: Subject, names: OtherNames) -> Subject | None:
    """The subject with its calls renamed as the rule spells them. None if no call needs that."""
    route = rule.route
    if not names or not (route.root == "ToolCalls" or (route.root == "Messages" and Key("ToolCalls") in route.steps)):
        return None
    renamed = {}
    for place, (name, others) in names.items():
        own = _mentions(rule, name)
        if other := next((each for each in others if not _mentions(rule, each) <= own), None):
            renamed[place] = other
    if not renamed:
        return None
    messages = [
        message.replace(
            parts=[
                part.replace(name=renamed[index, position]) if (index, position) in renamed else part
                for position, part in enumerate(message.parts)
            ]
        )
        for index, message in enumerate(subject.messages or ())
    ]
    return subject.replace(messages=messages)


def _mentions(rule: Rule, name: str) -> set[object]:
    """The filters that this name fits, and the rule's test if it passes that."""
    filters = (step for step in rule.route.steps if isinstance(step, Where) and step.field == ("Name",))
    mentions: set[object] = {step for step in filters if fits(step.wanted, name)}
    listed = [item for each in rule.wanted for item in (each if isinstance(each, list) else [each])]
    if rule.route.kind == "Name" and (name in listed if listed else rule.holds(name)):
        mentions.add(rule.test_name)
    return mentions


def could_be_too_wide(rule: Rule) -> bool:
    """False for most patterns, which are narrow enough for the largest subject."""
    return rule.pattern is not None and search_width(rule.pattern, is_ascii=False) * limits.SUBJECT_BYTES > _MOST_WORK


def check_search(key: str, rule: Rule, result: PathResult) -> None:
    """A search cannot be interrupted, so one that could take minutes is refused before it starts."""
    if rule.pattern is None:
        return
    texts = [each.fullest or spelled(each.value) for each in result.possible if each.value is not None]
    texts += [call.text for each in result.possible for call in each.calls]
    size = sum(len(text) if text.isascii() else len(text.encode(errors="replace")) for text in texts)
    if size <= limits.PATTERN_BYTES_AT_FULL_WIDTH:
        return
    width = search_width(rule.pattern, is_ascii=all(text.isascii() for text in texts))
    widest = _MOST_WORK // size
    if width > widest:
        raise LimitExceeded(
            f"{key}: its Pattern could take minutes. It has a width of {width:,}, and on the {size:,} bytes at "
            f"{rule.path} the limit is a width of {widest:,}. "
            "Give it lower counts, fewer alternatives or a narrower Path."
        )
