"""Turns a rubric and a set of prompts into the text of messages.

A template sees only placeholders for what comes from a subject or a tool, which is joined in afterwards.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

from rubric_engine.errors import InvalidPrompt
from rubric_engine.memo import Memo
from rubric_engine.prompts.prompt import Prompt, Role, shipped_prompts
from rubric_engine.prompts.sandbox import render
from rubric_engine.prompts.template_data import CriterionData, criterion_data, examples_data, rubric_data
from rubric_engine.rubrics.rubric import Leaf, Rubric

FRAME_SLOTS = ("Nonce", "Input", "Reference", "Data", "Text")
PARTS_NAMES = ("HasMessages", "HasFiles", "HasImages")
CONTEXT_SLOTS = ("Nonce", "Passages")
PAIR_SLOTS = ("Nonce", "Input", "Reference", "Data", "A", "B", "DataA", "DataB", "ContextA", "ContextB")
_SPARE_QUESTIONS = 16
_SLOT = re.compile(f"\ue000({'|'.join({*FRAME_SLOTS, *CONTEXT_SLOTS, *PAIR_SLOTS})})\ue001")


class Renderer:
    """One rubric with one set of prompts. It is shared by every subject of a run, and renders each part once."""

    def __init__(
        self, rubric: Rubric, prompts: Mapping[Role, Prompt], criteria: Iterable[CriterionData] | None = None
    ) -> None:
        """`criteria` is laid over the leaves' own template data. One that has its `Text` is not rendered."""
        self.rubric, self.prompts = rubric, prompts
        # Room for both stages of each leaf. A cascade can ask any subset of the leaves, so there must be a bound.
        self.memo: Memo[Any] = Memo(2 * len(rubric.leaves) + _SPARE_QUESTIONS)
        self._given = {given["Key"]: given for given in criteria or ()}
        self._criteria: dict[tuple[str, int], CriterionData] = {}

    def criterion(self, key: str, after: str | None = None) -> CriterionData:
        """`after` is the leaf before it in the same prompt. The groups that the two share are described once."""
        leaf = self.rubric.leaves[key]
        shown = _groups_shared(leaf, self.rubric.leaves[after] if after else None)
        if (key, shown) not in self._criteria:
            data = criterion_data(leaf, shown) | self._given.get(key, {})
            self._criteria[key, shown] = data if data["Text"] else data | {"Text": self._text(key, data)}
        return self._criteria[key, shown]

    def _text(self, key: str, data: CriterionData) -> str:
        text = render(self.prompts["Criterion"], {"Rubric": rubric_data(self.rubric), "Criterion": data})
        return "\n".join([text, *self._examples(key, data)])

    def _examples(self, key: str, data: CriterionData) -> list[str]:
        """They have a prompt of their own, so that a team's own criterion prompt cannot lose them."""
        examples = examples_data(self.rubric.leaves[key])
        if not examples:
            return []
        prompt = self.prompts.get("Examples") or shipped_prompts()["Examples"]
        return [render(prompt, {"Criterion": data, "Examples": examples})]

    def guidance_request(self, key: str) -> str:
        """Asks for a draft of a leaf's guidance."""
        return render(self.prompts["Guidance"], {"Rubric": rubric_data(self.rubric), "Criterion": self.criterion(key)})

    def evaluator(self, keys: Sequence[str], mode: str, ask_probabilities: bool, level_first: bool = False) -> str:
        """The parent with the judge in its slot: one system message."""
        return self._with_judge("Evaluator", self._data(keys, mode, ask_probabilities) | {"LevelFirst": level_first})

    def agent(self, keys: Sequence[str], mode: str) -> str:
        """As `evaluator`, with the tools and the agent's own form of reply."""
        return self._with_judge("Agent", self._data(keys, mode, False))

    def sweep(self, keys: Sequence[str], is_final: bool) -> str:
        """For one window of a subject. All the keys share a call, so that the subject is read once."""
        return self._with_judge("Sweep", self._data(keys, "SinglePass", False) | {"IsFinal": is_final})

    def _with_judge(self, role: Role, data: Mapping[str, object]) -> str:
        parent = self.prompts.get(role) or shipped_prompts()[role]  # A stored job may lack the role.
        judge = render(self.prompts["Judge"], {**data})
        text = render(parent, {**data, "judgePrompt": judge})
        if judge not in text and "\ue000" not in render(parent, {**data, "judgePrompt": "\ue000"}):
            raise InvalidPrompt(f"Prompt {parent.name!r}: a parent needs a {{{{ judgePrompt }}}} slot")
        return text

    def decision(self, key: str, choices: Sequence[str], ask_probabilities: bool) -> str:
        data = self._data([key], "PerCriterion", ask_probabilities)
        return render(self.prompts["Decision"], data | {"Choices": list(choices)})

    def preference(self, keys: Sequence[str]) -> str:
        """Asks which of two responses is better. It words the criteria itself, since no level is asked for."""
        leaves = [self.rubric.leaves[key] for key in keys]
        criteria = [
            criterion_data(leaf, _groups_shared(leaf, before))
            | {"IsPenalty": leaf.criterion.weight < 0, "IsPassOrFail": leaf.is_pass_or_fail}
            for before, leaf in zip([None, *leaves], leaves, strict=False)
        ]
        data = {"Rubric": rubric_data(self.rubric), "Criteria": criteria}
        judge = self.prompts.get("Judge")
        for_the_judge = data | {"Mode": "SinglePass", "AskProbabilities": False, "KeysThatApply": []}
        return render(self.prompts["Preference"], data | {"judgePrompt": render(judge, for_the_judge) if judge else ""})

    def reask(self, mode: str, fault: str = "", missing: Sequence[str] = (), unquoted: Sequence[str] = ()) -> str:
        data = {"Mode": mode, "Fault": fault, "MissingKeys": list(missing), "UnquotedKeys": list(unquoted)}
        return render(self.prompts["Reask"], data)

    def _data(self, keys: Sequence[str], mode: str, ask_probabilities: bool) -> dict[str, object]:
        criteria = [self.criterion(key, after) for after, key in pairwise([None, *keys]) if key]
        data = {"Rubric": rubric_data(self.rubric), "Mode": mode, "AskProbabilities": ask_probabilities}
        always = [each["Key"] for each in criteria if each["NotApplicablePolicy"] == "NotAllowed"]
        return (
            data
            | {"Criteria": criteria, "KeysThatApply": always}
            | ({"Criterion": criteria[0]} if mode == "PerCriterion" else {})
        )


def _groups_shared(leaf: Leaf, before: Leaf | None) -> int:
    earlier = {group.key for group in before.groups} if before else set()
    return sum(group.key in earlier for group in leaf.groups)


@lru_cache(maxsize=64)
def parts_guide(prompt: Prompt, has_messages: bool, has_files: bool, has_images: bool) -> str:
    return render(prompt, dict(zip(PARTS_NAMES, (has_messages, has_files, has_images), strict=True)))


def frame(prompt: Prompt, lines: Mapping[str, Sequence[str]], nonce: str) -> list[str]:
    """The subject between its delimiters, as texts to join. The template sees only placeholders for its fields."""
    return list(_filled(_frame_pieces(prompt, ("Nonce", *lines)), {"Nonce": [nonce], **lines}))


def pair_frame(prompt: Prompt, lines: Mapping[str, Sequence[str]], nonce: str) -> list[str]:
    """As `frame`, for two answers."""
    return list(_filled(_frame_pieces(prompt, ("Nonce", *lines), PAIR_SLOTS), {"Nonce": [nonce], **lines}))


def context_frame(prompt: Prompt, passages: Sequence[str], nonce: str) -> list[str]:
    """Retrieved passages between delimiters of their own, so that a team's own frame cannot lose them."""
    return list(_filled(_context_pieces(prompt), {"Nonce": [nonce], "Passages": passages}))


@lru_cache(maxsize=64)
def context_guide(prompt: Prompt) -> str:
    """For an agent, which reads the passages with its tools."""
    return render(prompt, dict.fromkeys(CONTEXT_SLOTS, ""))


def _filled(pieces: Sequence[str], lines: Mapping[str, Sequence[str]]) -> Iterator[str]:
    for index, piece in enumerate(pieces):
        for position, line in enumerate(lines[piece] if index % 2 else [piece]):
            yield from ("\n", line) if position else (line,)


@lru_cache(maxsize=64)
def _context_pieces(prompt: Prompt) -> list[str]:
    pieces = _SLOT.split(render(prompt, {name: f"\ue000{name}\ue001" for name in CONTEXT_SLOTS}))
    slots = pieces[1::2]
    if slots.count("Passages") != 1 or slots[0] != "Nonce" or slots[-1] != "Nonce":
        raise InvalidPrompt(f"Prompt {prompt.name!r}: show Passages once, with {{{{ Nonce }}}} before and after them")
    return pieces


@lru_cache(maxsize=64)
def _frame_pieces(prompt: Prompt, present: tuple[str, ...], names: tuple[str, ...] = FRAME_SLOTS) -> list[str]:
    pieces = _SLOT.split(render(prompt, {name: f"\ue000{name}\ue001" if name in present else "" for name in names}))
    slots = pieces[1::2]
    if sorted(slot for slot in slots if slot != "Nonce") != sorted(present[1:]):
        listed = f"{', '.join(names[1:-1])} and {names[-1]}"
        raise InvalidPrompt(f"Prompt {prompt.name!r}: a frame shows each of {listed} once")
    if slots[0] != "Nonce" or slots[-1] != "Nonce":
        raise InvalidPrompt(f"Prompt {prompt.name!r}: a frame shows {{{{ Nonce }}}} before and after the subject")
    return pieces


TURN_NAMES = ("Nonce", "IsOpening", "IsWhole", "Results", "TurnsLeft")
_TURN_SLOT = re.compile("\ue000(Nonce|\\d+)\ue001")


@dataclass(frozen=True)
class ToolResult:
    """One result. `facts` are numbers and the engine's own codes, and `material` is all that comes from outside."""

    facts: Mapping[str, object]
    material: str = ""


_NO_FACTS = dict.fromkeys(("Tool", "Error", "Hits", "Further", "NextPart", "NextStart", "Removed"))


def turn_text(
    prompt: Prompt, nonce: str, results: Sequence[ToolResult], is_opening: bool, turns_left: int | None, is_whole: bool
) -> str:
    """`turns_left` counts the reply that this message asks for. It is None once a later message has followed.

    `is_whole` says that the opening shows all of the subject's text, and not its outline.
    """
    values = {"Nonce": nonce} | {str(number): each.material for number, each in enumerate(results) if each.material}
    listed = [
        {**_NO_FACTS, **each.facts, "Material": _slot(number) if each.material else ""}
        for number, each in enumerate(results)
    ]
    data = {"Nonce": _slot("Nonce"), "IsOpening": is_opening, "Results": listed, "TurnsLeft": turns_left}
    pieces = _TURN_SLOT.split(render(prompt, data | {"IsWhole": is_whole}))
    if sorted(slot for slot in pieces[1::2] if slot != "Nonce") != sorted(values.keys() - {"Nonce"}):
        raise InvalidPrompt(f"Prompt {prompt.name!r}: a turn shows each result's Material once")
    return "".join(values[piece] if index % 2 else piece for index, piece in enumerate(pieces))


def _slot(name: object) -> str:
    return f"\ue000{name}\ue001"
