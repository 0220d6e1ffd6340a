"""The words around an agent's results. The template sees placeholders, and what the tools gave is joined in after."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rubric_engine.errors import InvalidPrompt
from rubric_engine.prompts.prompt import Prompt
from rubric_engine.prompts.sandbox import render

TURN_NAMES = ("Nonce", "IsOpening", "IsWhole", "Results", "TurnsLeft")
_SLOT = re.compile("\ue000(Nonce|\\d+)\ue001")


@dataclass(frozen=True)
class Told:
    """One result. `facts` are numbers and the engine's own codes, and `material` is all that comes from outside."""

    facts: Mapping[str, object]
    material: str = ""


_NO_FACTS = dict.fromkeys(("Tool", "Error", "Hits", "Further", "NextPart", "NextStart", "Removed"))


def turn_text(
    prompt: Prompt, nonce: str, results: Sequence[Told], is_opening: bool, turns_left: int | None, is_whole: bool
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
    pieces = _SLOT.split(render(prompt, data | {"IsWhole": is_whole}))
    if sorted(slot for slot in pieces[1::2] if slot != "Nonce") != sorted(values.keys() - {"Nonce"}):
        raise InvalidPrompt(f"Prompt {prompt.name!r}: a turn shows each result's Material once")
    return "".join(values[piece] if index % 2 else piece for index, piece in enumerate(pieces))


def _slot(name: object) -> str:
    return f"\ue000{name}\ue001"
