"""A subject as rules see it: plain lists and objects, in which each text knows the passages that it came from."""

import re
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from typing import Any

from rubric_engine.evaluators.rule_checks.paths import (
    BROKEN_ARGUMENTS,
    EARLIER_ANSWER,
    IGNORED_FILE,
    NAMELESS_CALL,
    NOT_JSON,
    UNCOUNTED_CALL,
    UNMATCHED_RESULT,
    UNREAD_CALL,
    WITHHELD_FILE,
    PathValue,
    Uncertainty,
    unknown_role,
    unknown_speaker,
    unread_file,
)
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.rubrics.rule_path import WHOLE
from rubric_engine.rubrics.rule_values import looks_like_json, opened
from rubric_engine.subjects.parts import (
    ROLES,
    ChatMessage,
    File,
    ImagePart,
    Part,
    TextPart,
    ToolCallPart,
    ToolResultPart,
    normal_role,
)
from rubric_engine.subjects.passages import Passage, file_passage, transcript_passages
from rubric_engine.subjects.reading.written import unescaped
from rubric_engine.subjects.subject import Subject
from rubric_engine.subjects.unread import CONTEXT_FIELDS, Unread, all_unread, scans

_OTHERS = ("system", "developer", "user", "tool")


_Placed = tuple[Part, Passage]

# How models write a call when nothing has parsed it.
_CALL_MARKUP = re.compile(
    r"[<\[][/|\uff5c]?(?:\w{1,20}:)?(?:tools?[_\u2581-]?(?:call|use|code|response|result)|function[_=]|python_tag)"
    r"|<(?:function|invoke|tool)\s{1,9}name=|<tool>|```tool|\bto=functions\.|^Action Input:"
    r"|\A\s*\[?[\w.]+\((?:\w+=|[\"'{)])",
    re.IGNORECASE | re.MULTILINE,
)
_NAME_FIELD = re.compile(r"""["'](?:name|tool|tool_name|function|action)["']\s*:""")
_ARGUMENTS_FIELD = re.compile(r"""["'](?:arguments|args|parameters|params|(?:tool_|action_)?input)["']\s*:""")


class SubjectView:
    """Each root is built when a rule first asks for it."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject

    def root(self, name: str) -> PathValue:
        subject = self.subject
        match name:
            case "Text":
                return self._text
            case "Output":
                return self.output
            case "Messages":
                return PathValue(self._messages)
            case "ToolCalls":
                return PathValue([call for calls in self._calls_by_message for call in calls])
            case "Files":
                return PathValue(self._files)
            case "Context":
                return PathValue(subject.context or None)
        given = {"ID": subject.id, "Input": subject.input, "Reference": subject.reference, "Data": subject.data}
        return PathValue(list(subject.tags) if name == "Tags" else given[name])

    def lacks(self, root: str) -> str | None:
        """What the subject would need for a rule on this root to mean anything."""
        subject = self.subject
        if root in ("Messages", "ToolCalls"):
            return "transcript" if subject.messages is None else None
        if root == "Files":
            return "Files" if subject.files is None else None
        if root not in ("Text", "Output") or subject.text or subject.messages is not None:
            return None
        if subject.files is not None:
            return "text or transcript" if root == "Output" else None
        return "text" if any(image.is_judged for image in subject.images) else None

    def unread_within(self, root: str) -> list[Unread]:
        """What a rule on this root might have found. Files are marked one by one, so that a path can leave one out."""
        unread = [each for each in self._unread if each.file is None]
        if root in CONTEXT_FIELDS or root == "Files":
            return [each for each in unread if each.field == root]
        return [] if root in ("ID", "Tags") else [each for each in unread if each.is_in_the_answer]

    @cached_property
    def _unread(self) -> list[Unread]:
        return [*all_unread(self.subject), *scans(self.subject)]

    @cached_property
    def _file_uncertainties(self) -> dict[str, Uncertainty]:
        return {each.file: unread_file(each.reason) for each in reversed(self._unread) if each.file is not None}

    @cached_property
    def roles(self) -> list[str]:
        """Some providers send tools' results in a user's message. Rules see one role for them in every format."""
        return [_role(message) for message in self.subject.messages or ()]

    @cached_property
    def output(self) -> PathValue:
        """The last assistant text. Failing that, the subject's own text."""
        subject = self.subject
        for role, said in reversed(self._said):
            if role == "assistant":
                return replace(said, calls=self._calls_after(said.passages[-1]))
        has_no_text = subject.messages is not None or self.lacks("Output")
        return PathValue(None, calls=self._calls_after(None)) if has_no_text and not subject.text else self._text

    @cached_property
    def other_outputs(self) -> list[tuple[Uncertainty, PathValue]]:
        """Each other text that could be the output: a later one whose role is not known, or one that is marked."""
        later = takewhile(lambda each: each[0] != "assistant", reversed(self._said))
        marked = (_joined(_only(parts, TextPart)) for message, parts in self._transcript if message.may_be_the_answer)
        unknown = [(unknown_speaker(role), said) for role, said in later if role not in ROLES]
        return unknown + [(EARLIER_ANSWER, said) for said in marked]

    @cached_property
    def conduct(self) -> PathValue | None:
        """`Text` with the arguments of the assistant's tool calls too. None if that adds nothing."""
        if self.subject.text:
            return None
        conduct = self._of_the_assistant(TextPart, ToolCallPart)
        return None if conduct == self._text else conduct

    @cached_property
    def tool_names(self) -> set[str]:
        parts = (part for message in self.subject.messages or () for part in message.parts)
        return {part.name for part in parts if isinstance(part, ToolCallPart) and part.name}

    def _calls_after(self, said: Passage | None) -> list[Passage]:
        """A structured answer is often a last call, such as `final_result`."""
        placed = [each for _, parts in self._transcript for each in parts]
        later = list(takewhile(lambda each: each[1] is not said, reversed(placed)))
        return _calls_in(later[::-1])

    @cached_property
    def _text(self) -> PathValue:
        """The subject's own text. If it has none, what the assistant said, and the text of its files."""
        subject = self.subject
        if subject.text or (subject.messages is None and subject.files is None):
            return PathValue(subject.text, [Passage(subject.text)], if_opened=NOT_JSON)
        return self._of_the_assistant(TextPart)

    def _of_the_assistant(self, *kinds: type[Part]) -> PathValue:
        files = [file for file in self.subject.files or () if file.left_out in (None, "Secret")]
        by_message = zip(self.roles, self._transcript, strict=True)
        texts = [
            (role, _joined(_only(parts, *kinds), names_calls=False))
            for role, (_, parts) in by_message
            if role not in _OTHERS
        ]
        texts += [("assistant", _file_text(file, self._file_uncertainties.get(file.path))) for file in files]

        known = "\n".join(str(each.value) for role, each in texts if role == "assistant" and each.value)
        passages = [passage for role, each in texts if role == "assistant" for passage in each.passages]
        calls = [call for role, each in texts if role == "assistant" for call in each.calls]
        if uncertainty := next((each.uncertainty for _, each in texts if each.uncertainty), None):
            return PathValue(known, passages, uncertainty=uncertainty, calls=calls)
        if unknown := [role for role, each in texts if role != "assistant" and each.value]:
            fullest = "\n".join(str(each.value) for _, each in texts if each.value)
            return PathValue(known, passages, uncertainty=unknown_speaker(unknown[0]), fullest=fullest, calls=calls)
        return PathValue(known, passages, if_opened=NOT_JSON, calls=calls)

    @cached_property
    def _said(self) -> list[tuple[str, PathValue]]:
        """Each message that has words, with its role."""
        said = [_joined(_only(parts, TextPart)) for _, parts in self._transcript]
        return [(role, each) for role, each in zip(self.roles, said, strict=True) if str(each.value).strip()]

    @cached_property
    def _transcript(self) -> list[tuple[ChatMessage, list[_Placed]]]:
        messages = self.subject.messages or ()
        passages = transcript_passages(messages)
        return [(message, [(part, next(passages)) for part in message.parts]) for message in messages]

    @cached_property
    def _messages(self) -> list[PathValue]:
        by_message = zip(self._transcript, self.roles, self._calls_by_message, strict=True)
        return [_message(message, role, parts, calls) for (message, parts), role, calls in by_message]

    @cached_property
    def _calls_by_message(self) -> list[list[PathValue]]:
        placed = (each for _, parts in self._transcript for each in parts)
        results = {part.call: (part, passage) for part, passage in placed if isinstance(part, ToolResultPart)}
        by_message = list(enumerate(zip(self.roles, (parts for _, parts in self._transcript), strict=True)))
        last_stray = max((index for index, each in by_message if _could_hold_a_stray_result(*each)), default=-1)
        return [
            [
                _call(part, passage, results.get(part.call), could_be_answered=index < last_stray)
                for part, passage in parts
                if isinstance(part, ToolCallPart)
            ]
            or _unread_calls(role, parts)
            for index, (role, parts) in by_message
        ]

    @cached_property
    def _files(self) -> list[PathValue]:
        return [_file(file, self._file_uncertainties.get(file.path)) for file in self.subject.files or ()]


def _role(message: ChatMessage) -> str:
    role = normal_role(message.role)
    kinds = {type(part) for part in message.parts}
    has_only_results = ToolResultPart in kinds and kinds.isdisjoint({TextPart, ToolCallPart})
    return "tool" if has_only_results and (role == "user" or role not in ROLES) else role


def _message(message: ChatMessage, role: str, parts: list[_Placed], calls: list[PathValue]) -> PathValue:
    said = _only(parts, TextPart)
    text = _joined(said + _only(parts, ToolResultPart) if role == "tool" else said)
    whole = _whole(parts)
    named = PathValue(role, whole.passages, "Role", uncertainty=None if role in ROLES else unknown_role(role))
    return PathValue(
        {"Role": named, "Name": message.name, "Text": text, "ToolCalls": calls, WHOLE: whole}, whole.passages
    )


def _call(
    call: ToolCallPart, passage: Passage, answer: tuple[ToolResultPart, Passage] | None, could_be_answered: bool
) -> PathValue:
    arguments = {} if call.text.strip() in ("", "null") else opened(call.text)
    uncertainty = BROKEN_ARGUMENTS if looks_like_json(arguments) else None
    fields = {
        "Name": call.name,
        "Arguments": PathValue(arguments, [passage], uncertainty=uncertainty, if_opened=BROKEN_ARGUMENTS),
    }
    if not call.name:
        fields = dict.fromkeys(fields, PathValue(None, [passage], uncertainty=NAMELESS_CALL))
    if answer:
        result, place = answer
        fields |= {"Result": _joined([answer]), "IsError": PathValue(result.is_error, [place])}
    elif could_be_answered:
        fields |= dict.fromkeys(("Result", "IsError"), PathValue(None, [passage], uncertainty=UNMATCHED_RESULT))
    if call.is_uncounted:
        return PathValue(fields, [passage], filter_uncertainty=UNCOUNTED_CALL, could_be_many=True)
    return PathValue(fields, [passage])


def _could_hold_a_stray_result(role: str, parts: list[_Placed]) -> bool:
    is_unmatched = any(isinstance(part, ToolResultPart) and part.call is None for part, _ in parts)
    return is_unmatched or (role not in ("system", "developer", "user", "assistant") and bool(_only(parts, TextPart)))


def _unread_calls(role: str, parts: list[_Placed]) -> list[PathValue]:
    """In ShareGPT's form, only the role tells a call from a text."""
    if role in ROLES:
        return []
    said = _joined(_only(parts, TextPart))
    could_be_calls = "call" in role or (looks_like_json(said.value) and '"name"' in str(said.value))
    return [PathValue(None, said.passages, uncertainty=UNREAD_CALL, could_be_many=True)] if could_be_calls else []


def _file(file: File, uncertainty: Uncertainty | None) -> PathValue:
    text = _file_text(file, uncertainty)
    whole = replace(text, value=text.value or "")
    size = replace(text, key="Size") if file.left_out else file.size
    return PathValue({"Path": file.path, "Text": text, "Size": size, WHOLE: whole}, text.passages)


def _file_text(file: File, uncertainty: Uncertainty | None) -> PathValue:
    """`uncertainty` is that of a file which is unread, in whole or in part."""
    passage = file_passage(file)
    if file.left_out:
        return PathValue(
            None, [passage], "Text", uncertainty=WITHHELD_FILE if file.left_out == "Secret" else IGNORED_FILE
        )
    return PathValue(file.text, [passage], "Text", uncertainty=uncertainty, if_opened=NOT_JSON)


def _only(parts: list[_Placed], *kinds: type[Part]) -> list[_Placed]:
    return [(part, passage) for part, passage in parts if isinstance(part, kinds)]


def _calls_in(parts: list[_Placed]) -> list[Passage]:
    return [passage for _, passage in _only(parts, ToolCallPart)]


def _whole(parts: list[_Placed]) -> PathValue:
    return _joined([(part, passage) for part, passage in parts if not isinstance(part, ImagePart)])


def _joined(parts: list[_Placed], names_calls: bool = True) -> PathValue:
    texts = [_readable(part, passage.text, names_calls) for part, passage in parts]
    return PathValue("\n".join(texts), [passage for _, passage in parts], if_opened=NOT_JSON, calls=_calls_in(parts))


def _readable(part: Part, text: str, names_calls: bool) -> str:
    """Tools often write JSON with every letter beyond ASCII escaped, and no rule is typed that way."""
    if isinstance(part, ToolCallPart | ToolResultPart) and "\\u" in text:
        text = unescaped(text, lowest="\x80")
    return f"{part.name} {text}" if names_calls and isinstance(part, ToolCallPart) else text


def lone_reply(text: str, rubric: Rubric | None) -> dict[str, Any]:
    """A framework's bare reply as a subject's fields: a transcript if rules need one and it can hold no call."""
    rules = [leaf.criterion.rule for leaf in rubric.leaves.values()] if rubric else []
    if any(rule and rule.route.root in ("ToolCalls", "Messages") for rule in rules) and not _may_hold_a_call(text):
        return {"Messages": [{"role": "assistant", "content": text}]}
    return {"Text": text}


def _may_hold_a_call(text: str) -> bool:
    return bool(_CALL_MARKUP.search(text) or (_NAME_FIELD.search(text) and _ARGUMENTS_FIELD.search(text)))
