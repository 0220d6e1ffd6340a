"""One pass over a reply, which keeps the objects that may be its answer and passes over its reasoning.

Models put tags around their reasoning and their answers, and each family spells those in its own way.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from rubric_engine.errors import Truncated

NAME = r"[A-Za-z][\w:.-]{0,40}"
TAG = "|".join(
    [
        r"<\|channel\|>\s{0,9}\w{0,40}|\Aanalysis(?=[A-Z{])|assistantfinal",  # gpt-oss, with its tokens and without
        r"<\|channel>|<channel\|>",  # Gemma
        rf"</?{NAME}(?:\s[^<>]{{0,200}})?>",
        rf"<\|/?{NAME}\|>",
        rf"\[/?{NAME}\]",
        rf"◁/?{NAME}▷",
        r"```(?i:think|thought|reasoning)\w{0,9}",
    ]
)

_TAG = re.compile(TAG)
_END_OF_FENCE = re.compile(r"^```[ \t\r]*$", re.MULTILINE)
_REASONING = re.compile(
    r"think|thought|reason|analy[sz]|scratch|reflect|draft|monolog|deliberat|ponder|brainstorm|inner|internal"
    r"|^(plan|planning|cot)$"
)
_WRAPPER = re.compile(
    r"answer|json|output|result|response|final|solution|verdict|box|tool_?call|_of_turn"
    r"|^(s|bos|eos|p|div|span|pre|code|br)$"
)
_TOKEN_OPENS = re.compile(r"^(begin|start)_(of_)?|_(begin|start|prefix)$")
_TOKEN_CLOSES = re.compile(r"^/|^end_(of_)?|_(end|suffix)$")

Kind = Literal["Reasoning", "Wrapper", "Unknown"]


@dataclass(frozen=True)
class Tag:
    """An opening tag and its closing one have the same name."""

    name: str
    kind: Kind
    closes: bool = False


OTHER_CHANNEL = Tag("the channels", "Reasoning")
FINAL_CHANNEL = Tag("the channels", "Reasoning", closes=True)
_FENCE = Tag("a fence", "Reasoning")
_FIXED = {
    "analysis": OTHER_CHANNEL,
    "assistantfinal": FINAL_CHANNEL,
    "<|channel>": Tag("the thought channel", "Reasoning"),
    "<channel|>": Tag("the thought channel", "Reasoning", closes=True),
    "<unused94>": Tag("the thought channel", "Reasoning"),
    "<unused95>": Tag("the thought channel", "Reasoning", closes=True),
}


def kind_of(name: str) -> Kind:
    """What a tag or a field with this lower-case name holds."""
    if _REASONING.search(name):
        return "Reasoning"
    return "Wrapper" if _WRAPPER.search(name) else "Unknown"


@lru_cache(maxsize=256)
def read_tag(spelled: str) -> Tag:
    """`spelled` is a match of `TAG`."""
    if spelled in _FIXED:
        return _FIXED[spelled]
    if spelled.startswith("<|channel|>"):
        return FINAL_CHANNEL if spelled.removeprefix("<|channel|>").strip() == "final" else OTHER_CHANNEL
    if spelled.startswith("```"):
        return _FENCE
    if spelled.startswith("<|"):
        return _special_token(spelled[2:-2].lower())
    word = spelled[1:-1].split()[0].lower()
    name = word.removeprefix("/")
    return Tag(name, kind_of(name), closes=name != word)


def _special_token(word: str) -> Tag:
    """Most of them only mark a turn, and enclose nothing."""
    name = _TOKEN_OPENS.sub("", _TOKEN_CLOSES.sub("", word))
    kind = kind_of(name)
    if kind == "Unknown" and "_of_" not in word:
        kind = "Wrapper"
    return Tag(name, kind, closes=bool(_TOKEN_CLOSES.search(word)))


@dataclass(frozen=True)
class BlockEnd:
    """Where a block's last closing tag ends, if it has one, and whether that closes every opening tag."""

    position: int | None
    is_closed: bool


def block_end(text: str, opening: Tag, start: int) -> BlockEnd:
    """Blocks of one name nest. Channels do not: all of them are reasoning until the final one."""
    if opening is _FENCE:
        fence = _END_OF_FENCE.search(text, start)
        return BlockEnd(fence.end() if fence else None, is_closed=fence is not None)
    depth = 1
    position = None
    for found in _TAG.finditer(text, start):
        tag = read_tag(found[0])
        if tag.name != opening.name or tag is OTHER_CHANNEL:
            continue
        if not tag.closes:
            depth += 1
            continue
        depth -= 1
        position = found.end()
        if depth == 0:
            break
    return BlockEnd(position, is_closed=depth == 0)


_LANDMARK = re.compile(
    r"(?=[{<\[◁`a])"  # Only for speed: each landmark starts with one of these.
    r"(?:(?P<empty>(?:\{\s*+\}\s*+)++)"
    r"""|(?P<object>\{(?=\s*+(?:["'\u2018\u201c]|\w++\s*+:)))"""
    rf"|(?<!`)`(?:{TAG})`"  # A tag in a code span is only mentioned.
    rf"|(?P<tag>{TAG}))"
)
_STRUCTURE = re.compile(rf'"(?:[^"\\]++|\\.)*+"?|[{{}}]|(?P<outside></{NAME}>|<\||<channel\|>|```)', re.DOTALL)
_FIELD = r"(?:decisions|level|chosen|value|not_?applicable|rationale|evidence|probabilities)"
_NAMES_A_FIELD = re.compile(rf"""["'\u2018\u201c]{_FIELD}\\?["'\u2019\u201d]|\b{_FIELD}\s*+:""", re.IGNORECASE)
_SPACE = re.compile(r"\s{0,1000}+")
_DRESSING = re.compile(rf"(?:\s++|{TAG}|`{{1,4}}+(?i:json)?){{0,32}}+")


def squeezed(text: str) -> str:
    return "".join(text.split())


class Scan:
    """`objects` holds the span of each different object that names a field of an answer, valid JSON or not.

    `material` is what the judge was shown of the subject.
    """

    def __init__(self, text: str, material: Collection[str]) -> None:
        self.objects: dict[str, tuple[int, int]] = {}
        self.saw_empty_object = False
        self._text = text
        self._material = material
        self._last_brace = text.rfind("}")
        self._ends_bare = self._is_dressing(self._last_brace + 1, len(text))
        self._is_bare = self._is_bare_from(0)
        self._answer_starts = 0
        self._opened: set[str] = set()
        self._may_be_drafts = False
        self._dropped_drafts = False
        self._is_in_final_channel = False
        self._scan()

    def stands_alone(self, start: int, end: int) -> bool:
        """Whether the reply is this object and no more, but for tags, a fence and reasoning that is clearly marked."""
        is_bare = self._is_dressing(self._answer_starts, start) and self._is_dressing(end, len(self._text))
        return is_bare and not self._dropped_drafts

    def _scan(self) -> None:
        position = 0
        while landmark := _LANDMARK.search(self._text, position):
            position = landmark.end()
            if landmark["object"]:
                position = self._take_object(landmark.start())
            elif landmark["empty"]:
                self.saw_empty_object = True
            elif landmark["tag"]:
                tag = read_tag(landmark["tag"])
                if tag.closes:
                    self._close(tag, position)
                else:
                    position = self._open(tag, landmark)
        if self._may_be_drafts:
            self.objects.clear()

    def _take_object(self, start: int) -> int:
        end = _object_end(self._text, start)
        source = self._text[start:end]
        if _NAMES_A_FIELD.search(source):
            self.objects[squeezed(source)] = (start, end)
            self._may_be_drafts = False
        return end

    def _open(self, tag: Tag, landmark: re.Match[str]) -> int:
        """Where the scan goes on. A leading block of an unknown name is reasoning, unless it is the bare answer."""
        inside = landmark.end()
        self._opened.add(tag.name)
        if tag.kind == "Wrapper" or (tag.kind == "Unknown" and not self._leads(landmark.start())):
            return inside
        end = block_end(self._text, tag, inside)
        holds_the_rest = end.position is None or end.position > self._last_brace
        if tag.kind == "Unknown" and holds_the_rest and self._is_bare_from(inside):
            return inside
        if end.position is None or not (end.is_closed or self._only_mentions(landmark[0], end.position)):
            raise Truncated("the reply's reasoning block never closes")
        self._is_in_final_channel |= tag.name == FINAL_CHANNEL.name
        self._answer_starts = end.position
        return end.position

    def _close(self, tag: Tag, end: int) -> None:
        """A closing tag that nothing opened may end reasoning that the server's chat template began."""
        if tag.kind == "Unknown" and tag.name not in self._opened:
            ends_a_bare_answer = end > self._last_brace and self._is_bare
            self._may_be_drafts |= not ends_a_bare_answer and self._answer_starts == 0
        elif tag.kind == "Reasoning" and not (tag is FINAL_CHANNEL and self._is_in_final_channel):
            self._is_in_final_channel |= tag is FINAL_CHANNEL
            self._dropped_drafts |= bool(self.objects)
            self.objects.clear()
            self.saw_empty_object = False
            self._answer_starts = end

    def _only_mentions(self, opening: str, end: int) -> bool:
        """Reasoning about a subject that holds its opening tag may repeat that tag, and never close it."""
        return self._is_bare_from(end) and any(opening in part for part in self._material)

    def _leads(self, start: int) -> bool:
        return _SPACE.fullmatch(self._text, self._answer_starts, start) is not None

    def _is_bare_from(self, start: int) -> bool:
        """Whether the rest of the reply has no prose before its first brace or after its last."""
        dressing = _DRESSING.match(self._text, start)
        return self._ends_bare and dressing is not None and self._text.startswith("{", dressing.end())

    def _is_dressing(self, start: int, end: int) -> bool:
        return start <= end and _DRESSING.fullmatch(self._text, start, end) is not None


def _object_end(text: str, start: int) -> int:
    """An object that is left open ends at the first tag or fence outside its strings."""
    depth = 0
    for piece in _STRUCTURE.finditer(text, start):
        if piece["outside"]:
            return piece.start()
        first = text[piece.start()]
        depth += (first == "{") - (first == "}")
        if depth == 0:
            return piece.end()
    return len(text)
