"""A subject as rules see it: plain lists and objects, in which each text knows the passages that it came from."""

from dataclasses import replace
from functools import cached_property
from itertools import takewhile

from rubric_engine.evaluators.ruling.found import (
    BROKEN_ARGUMENTS,
    EARLIER_ANSWER,
    IGNORED_FILE,
    NAMELESS_CALL,
    NOT_JSON,
    UNCOUNTED_CALL,
    UNMATCHED_RESULT,
    UNREAD_CALL,
    WITHHELD_FILE,
    Doubt,
    Found,
    unknown_role,
    unknown_speaker,
    unread_file,
)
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


class SubjectView:
    """Each root is built when a rule first asks for it."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject

    def root(self, name: str) -> Found:
        subject = self.subject
        match name:
            case "Text":
                return self._text
            case "Output":
                return self.output
            case "Messages":
                return Found(self._messages)
            case "ToolCalls":
                return Found([call for calls in self._calls_by_message for call in calls])
            case "Files":
                return Found(self._files)
            case "Context":
                return Found(subject.context or None)
        given = {"ID": subject.id, "Input": subject.input, "Reference": subject.reference, "Data": subject.data}
        return Found(list(subject.tags) if name == "Tags" else given[name])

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
        """What a rule on this root might have found. A file carries its own doubt, so that a path can leave it out."""
        unread = [each for each in self._unread if each.file is None]
        if root in CONTEXT_FIELDS or root == "Files":
            return [each for each in unread if each.field == root]
        return [] if root in ("ID", "Tags") else [each for each in unread if each.is_in_the_answer]

    @cached_property
    def _unread(self) -> list[Unread]:
        return [*all_unread(self.subject), *scans(self.subject)]

    @cached_property
    def _file_doubts(self) -> dict[str, Doubt]:
        return {each.file: unread_file(each.reason) for each in reversed(self._unread) if each.file is not None}

    @cached_property
    def roles(self) -> list[str]:
        """Some providers send tools' results in a user's message. Rules see one role for them in every format."""
        return [_role(message) for message in self.subject.messages or ()]

    @cached_property
    def output(self) -> Found:
        """The last assistant text. Failing that, the subject's own text."""
        subject = self.subject
        for role, said in reversed(self._said):
            if role == "assistant":
                return replace(said, calls=self._calls_after(said.passages[-1]))
        has_no_text = subject.messages is not None or self.lacks("Output")
        return Found(None, calls=self._calls_after(None)) if has_no_text and not subject.text else self._text

    @cached_property
    def other_outputs(self) -> list[tuple[Doubt, Found]]:
        """Each other text that could be the output: a later one whose role is not known, or one that is marked."""
        later = takewhile(lambda each: each[0] != "assistant", reversed(self._said))
        marked = (_joined(_only(parts, TextPart)) for message, parts in self._transcript if message.may_be_the_answer)
        unknown = [(unknown_speaker(role), said) for role, said in later if role not in ROLES]
        return unknown + [(EARLIER_ANSWER, said) for said in marked]

    @cached_property
    def conduct(self) -> Found | None:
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
    def _text(self) -> Found:
        """The subject's own text. If it has none, what the assistant said, and the text of its files."""
        subject = self.subject
        if subject.text or (subject.messages is None and subject.files is None):
            return Found(subject.text, [Passage(subject.text)], if_opened=NOT_JSON)
        return self._of_the_assistant(TextPart)

    def _of_the_assistant(self, *kinds: type[Part]) -> Found:
        files = [file for file in self.subject.files or () if file.left_out in (None, "Secret")]
        by_message = zip(self.roles, self._transcript, strict=True)
        texts = [
            (role, _joined(_only(parts, *kinds), names_calls=False))
            for role, (_, parts) in by_message
            if role not in _OTHERS
        ]
        texts += [("assistant", _file_text(file, self._file_doubts.get(file.path))) for file in files]

        known = "\n".join(str(each.value) for role, each in texts if role == "assistant" and each.value)
        passages = [passage for role, each in texts if role == "assistant" for passage in each.passages]
        calls = [call for role, each in texts if role == "assistant" for call in each.calls]
        if doubt := next((each.doubt for _, each in texts if each.doubt), None):
            return Found(known, passages, doubt=doubt, calls=calls)
        if unknown := [role for role, each in texts if role != "assistant" and each.value]:
            fullest = "\n".join(str(each.value) for _, each in texts if each.value)
            return Found(known, passages, doubt=unknown_speaker(unknown[0]), fullest=fullest, calls=calls)
        return Found(known, passages, if_opened=NOT_JSON, calls=calls)

    @cached_property
    def _said(self) -> list[tuple[str, Found]]:
        """Each message that has words, with its role."""
        said = [_joined(_only(parts, TextPart)) for _, parts in self._transcript]
        return [(role, each) for role, each in zip(self.roles, said, strict=True) if str(each.value).strip()]

    @cached_property
    def _transcript(self) -> list[tuple[ChatMessage, list[_Placed]]]:
        messages = self.subject.messages or ()
        passages = transcript_passages(messages)
        return [(message, [(part, next(passages)) for part in message.parts]) for message in messages]

    @cached_property
    def _messages(self) -> list[Found]:
        by_message = zip(self._transcript, self.roles, self._calls_by_message, strict=True)
        return [_message(message, role, parts, calls) for (message, parts), role, calls in by_message]

    @cached_property
    def _calls_by_message(self) -> list[list[Found]]:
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
    def _files(self) -> list[Found]:
        return [_file(file, self._file_doubts.get(file.path)) for file in self.subject.files or ()]


def _role(message: ChatMessage) -> str:
    role = normal_role(message.role)
    kinds = {type(part) for part in message.parts}
    has_only_results = ToolResultPart in kinds and kinds.isdisjoint({TextPart, ToolCallPart})
    return "tool" if has_only_results and (role == "user" or role not in ROLES) else role


def _message(message: ChatMessage, role: str, parts: list[_Placed], calls: list[Found]) -> Found:
    said = _only(parts, TextPart)
    text = _joined(said + _only(parts, ToolResultPart) if role == "tool" else said)
    whole = _whole(parts)
    named = Found(role, whole.passages, "Role", doubt=None if role in ROLES else unknown_role(role))
    return Found({"Role": named, "Name": message.name, "Text": text, "ToolCalls": calls, WHOLE: whole}, whole.passages)


def _call(
    call: ToolCallPart, passage: Passage, answer: tuple[ToolResultPart, Passage] | None, could_be_answered: bool
) -> Found:
    arguments = {} if call.text.strip() in ("", "null") else opened(call.text)
    doubt = BROKEN_ARGUMENTS if looks_like_json(arguments) else None
    fields = {"Name": call.name, "Arguments": Found(arguments, [passage], doubt=doubt, if_opened=BROKEN_ARGUMENTS)}
    if not call.name:
        fields = dict.fromkeys(fields, Found(None, [passage], doubt=NAMELESS_CALL))
    if answer:
        result, place = answer
        fields |= {"Result": _joined([answer]), "IsError": Found(result.is_error, [place])}
    elif could_be_answered:
        fields |= dict.fromkeys(("Result", "IsError"), Found(None, [passage], doubt=UNMATCHED_RESULT))
    if call.is_uncounted:
        return Found(fields, [passage], filter_doubt=UNCOUNTED_CALL, could_be_many=True)
    return Found(fields, [passage])


def _could_hold_a_stray_result(role: str, parts: list[_Placed]) -> bool:
    is_unmatched = any(isinstance(part, ToolResultPart) and part.call is None for part, _ in parts)
    return is_unmatched or (role not in ("system", "developer", "user", "assistant") and bool(_only(parts, TextPart)))


def _unread_calls(role: str, parts: list[_Placed]) -> list[Found]:
    """In ShareGPT's form, only the role tells a call from a text."""
    if role in ROLES:
        return []
    said = _joined(_only(parts, TextPart))
    could_be_calls = "call" in role or (looks_like_json(said.value) and '"name"' in str(said.value))
    return [Found(None, said.passages, doubt=UNREAD_CALL, could_be_many=True)] if could_be_calls else []


def _file(file: File, doubt: Doubt | None) -> Found:
    text = _file_text(file, doubt)
    whole = replace(text, value=text.value or "")
    size = replace(text, key="Size") if file.left_out else file.size
    return Found({"Path": file.path, "Text": text, "Size": size, WHOLE: whole}, text.passages)


def _file_text(file: File, doubt: Doubt | None) -> Found:
    """`doubt` is that of a file which is unread, in whole or in part."""
    passage = file_passage(file)
    if file.left_out:
        return Found(None, [passage], "Text", doubt=WITHHELD_FILE if file.left_out == "Secret" else IGNORED_FILE)
    return Found(file.text, [passage], "Text", doubt=doubt, if_opened=NOT_JSON)


def _only(parts: list[_Placed], *kinds: type[Part]) -> list[_Placed]:
    return [(part, passage) for part, passage in parts if isinstance(part, kinds)]


def _calls_in(parts: list[_Placed]) -> list[Passage]:
    return [passage for _, passage in _only(parts, ToolCallPart)]


def _whole(parts: list[_Placed]) -> Found:
    return _joined([(part, passage) for part, passage in parts if not isinstance(part, ImagePart)])


def _joined(parts: list[_Placed], names_calls: bool = True) -> Found:
    texts = [_readable(part, passage.text, names_calls) for part, passage in parts]
    return Found("\n".join(texts), [passage for _, passage in parts], if_opened=NOT_JSON, calls=_calls_in(parts))


def _readable(part: Part, text: str, names_calls: bool) -> str:
    """Tools often write JSON with every letter beyond ASCII escaped, and no rule is typed that way."""
    if isinstance(part, ToolCallPart | ToolResultPart) and "\\u" in text:
        text = unescaped(text, lowest="\x80")
    return f"{part.name} {text}" if names_calls and isinstance(part, ToolCallPart) else text
