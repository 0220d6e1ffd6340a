"""A rule may name a tool with its server, or without, and the transcript in the other way."""

from rubric_engine.evaluators.ruling.finding import fits
from rubric_engine.rubrics.rule import Rule
from rubric_engine.rubrics.rule_path import Key, Where
from rubric_engine.rubrics.rule_values import opened
from rubric_engine.subjects.parts import ChatMessage, OtherFieldsPart, ToolCallPart, name_on_server, shorter_names
from rubric_engine.subjects.subject import Subject

OtherNames = dict[tuple[int, int], tuple[str, list[str]]]
"""By the positions of its message and its part, a call's name and the others that it could go by."""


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
    """None if the rule uses no call's other name."""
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
