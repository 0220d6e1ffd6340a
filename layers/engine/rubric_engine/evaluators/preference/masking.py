"""Taking a system's name out of what a judge or a rater is shown of its answer."""

import json
import re
from collections.abc import Collection, Iterable
from functools import cached_property, lru_cache
from itertools import count
from typing import Any

from rubric_engine.subjects.parts import ROLES, ChatMessage, ImagePart, OtherFieldsPart, Part, normal_role, pages_of
from rubric_engine.subjects.subject import Subject

_MASK = "system"
_SHORTEST_TELLING = 3
_PIECES = re.compile(r"[^\W\d_]+|\d+")
_CAMEL_CASE = r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])"
_LABEL = re.compile(r"\S{1,300}")
_MID_SENTENCE = re.compile(r"[\w,] ")
_NOT_ITS_WORDS = ("system", "developer", "user", "tool")


@lru_cache(maxsize=256)
def name_pattern(system: str) -> re.Pattern[str]:
    """The name in any case and with any separators, but not within a longer word or number."""
    pieces = _PIECES.findall(re.sub(_CAMEL_CASE, " ", system)) or [system]
    first, last = (r"\d" if piece.isdigit() else r"[^\W\d_]" for piece in (pieces[0], pieces[-1]))
    name = r"[\W_]?".join(map(re.escape, pieces))
    return re.compile(rf"(?:(?<!{first})|{_CAMEL_CASE})(?i:{name})(?:(?!{last})|{_CAMEL_CASE})")


class MaskedAnswer:
    """`shown` is the subject with its system's name masked in all but the words that the system wrote.

    What the `other` answer also has tells nothing, and may matter to the work, so it stays.
    """

    def __init__(self, subject: Subject, system: str, other: Subject) -> None:
        self._subject, self._system, self._other = subject, system, other
        self._name = name_pattern(system)
        self._originals: dict[str, str] = {}
        self.shown = self._masked() if self._is_in(subject.texts) else subject

    @property
    def still_names_its_system(self) -> bool:
        """A name as short as `a` is in any text."""
        return len(self._system) >= _SHORTEST_TELLING and self._is_in(set(self.shown.texts) - self._others_texts)

    def unmasked(self, quote: object) -> list[str]:
        """What a quote of `shown` may be in the subject itself."""
        if not isinstance(quote, str) or _MASK not in quote:
            return []
        spellings = dict.fromkeys(each for text in self._originals.values() for each in self._name.findall(text))
        labels = [quote.replace(shown, text) for shown, text in self._originals.items() if shown in quote]
        return labels + [quote.replace(_MASK, each) for each in spellings]

    def _masked(self) -> Subject:
        subject, other = self._subject, self._other
        paths = self._distinct([each.path for each in subject.files or ()], {each.path for each in other.files or ()})
        unread = [
            each.replace(file=paths.get(each.file or "", each.file), place=self._label(each.place))
            if each not in other.unread
            else each
            for each in subject.unread
        ]
        return subject.replace(
            files=subject.files and [each.replace(path=paths[each.path]) for each in subject.files],
            messages=subject.messages and list(map(self._message, subject.messages)),
            unread=unread,
            data=self._value(subject.data, other.data),
            context=self._value(subject.context, other.context),
        )

    def _message(self, message: ChatMessage) -> ChatMessage:
        role, name, kind = message.role, message.name, normal_role(message.role)
        if role not in self._others_texts and self._name.search(role):
            role = kind if kind in ROLES else self._name.sub("speaker", role)
        if name and name not in self._others_texts:
            name = None if self._name.fullmatch(name) else self._label(name)
        parts = [self._part(each, is_own=kind not in _NOT_ITS_WORDS) for each in message.parts]
        return message.replace(role=role, name=name, parts=parts)

    def _part(self, part: Part, is_own: bool) -> Part:
        """A document stays whole, since its pages are places in its text."""
        if isinstance(part, ImagePart) or pages_of(part) or (is_own and not isinstance(part, OtherFieldsPart)):
            return part
        if part.text in self._others_texts or not self._name.search(part.text):
            return part
        try:
            given = json.loads(part.text)
            masked = self._value(given, None)
        except (ValueError, RecursionError):
            return part.replace(text=self._text(part.text))
        return part if masked == given else part.replace(text=json.dumps(masked, ensure_ascii=False))

    def _value(self, value: Any, other: Any) -> Any:
        """`other` is what the other answer has in the same place."""
        if value == other:
            return value
        if isinstance(value, dict):
            others = other if isinstance(other, dict) else {}
            keys = self._distinct(value, others)
            return {keys[key]: self._value(each, others.get(key)) for key, each in value.items()}
        if isinstance(value, list):
            items = other if isinstance(other, list) else []
            return [each if each in items else self._value(each, None) for each in value]
        return self._text(value) if isinstance(value, str) else value

    def _distinct(self, labels: Collection[str], shared: Collection[str]) -> dict[str, str]:
        """Each path or key as it is shown. Masking never makes two of them one."""
        shown, taken = {each: each for each in labels}, set(labels)
        for label in labels:
            if label not in shared and self._name.search(label):
                masks = (f"{_MASK}-{number}" if number > 1 else _MASK for number in count(1))
                shown[label] = self._label(label, next(x for x in masks if self._name.sub(x, label) not in taken))
                taken.add(shown[label])
        return shown

    def _label(self, label: str, mask: str = _MASK) -> str:
        return self._noted(self._name.sub(mask, label), label)

    def _text(self, text: str) -> str:
        if _LABEL.fullmatch(text):
            return self._label(text)
        if self._is_a_topic:
            return text
        return self._noted(self._name.sub(lambda found: _MASK if _reads_as_a_name(found) else found[0], text), text)

    def _noted(self, shown: str, original: str) -> str:
        if shown != original:
            self._originals[shown] = original
        return shown

    @cached_property
    def _is_a_topic(self) -> bool:
        """If the question or an answer speaks of it, the judge needs the sources that do."""
        said = (each for subject in (self._subject, self._other) for each in subject.passages)
        words = [each.text for each in said if each.role in (None, "assistant", "user")]
        return self._is_in([*words, *(self._subject.given_fields.get(each, "") for each in ("Input", "Reference"))])

    @cached_property
    def _others_texts(self) -> set[str]:
        return set(self._other.texts)

    def _is_in(self, texts: Iterable[str]) -> bool:
        return any(map(self._name.search, texts))


def _reads_as_a_name(found: re.Match[str]) -> bool:
    """In a sentence, `small` is an ordinary word, unlike `zebra-7b`, `small_agent` or a capital in the middle."""
    word, before, after = found[0], found.string[max(0, found.start() - 2) : found.start()], found.end()
    if len(word) < _SHORTEST_TELLING or not any(map(str.isalpha, word)):
        return False
    is_an_identifier = any(map(str.isdigit, word)) or "_" in before[-1:] + word + found.string[after : after + 1]
    return is_an_identifier or (not word.islower() and bool(_MID_SENTENCE.fullmatch(before)))
