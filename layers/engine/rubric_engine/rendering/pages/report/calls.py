"""The prompts and replies behind the page's rows, and an agent's turns as steps to follow."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import zip_longest

from pydantic import JsonValue

from rubric_engine.judging.prompt_run import Error, Message, PromptRun, has_answer
from rubric_engine.judging.run_store import RunStore
from rubric_engine.records import Record, well_formed
from rubric_engine.rendering.pages.viewer import Stretch, cut
from rubric_engine.rendering.pages.writing import CompressedChunks, Place

MOST_BYTES = 128_000_000
LONGEST_MESSAGE = 200_000


class ShownPrompt(Record):
    """One message of a prompt, with the hashes of the images that it carried."""

    text: str | list[Stretch]
    images: list[str]


class ShownCall(Record):
    """With no `Criterion`, it was about the whole rubric. Each message is a role and the place of a `ShownPrompt`."""

    criterion: str | None
    sample: int
    turn: int | None
    reask: int
    attempt: int
    model: str
    model_id: str
    fallback_for: str | None
    tokens: int | None
    latency_ms: int
    error: Error | None
    warning: str | None
    messages: list[tuple[str, Place]]
    reply: str | None


class AgentAction(Record):
    tool: str
    part: str | None
    target: str | None
    """The words searched for, or the part or image asked for."""
    start: str | None


class AgentStep(Record):
    """`Call` is a position among the evaluation's calls. The places are those of `ShownPrompt`s."""

    call: int
    notes: str | None = None
    actions: list[AgentAction] = []
    got: Place | None = None
    asked_again: Place | None = None
    decisions: list[tuple[str, str]] | None = None


class AgentTrail(Record):
    """The steps of one sample."""

    opening: Place | None
    steps: list[AgentStep]


class ShownCalls(Record):
    calls: list[ShownCall]
    trails: list[AgentTrail]


class CallWriter:
    def __init__(self, run: RunStore, chunks: CompressedChunks) -> None:
        self._run = run
        self._chunks = chunks

    def write(self, ids_by_row: Mapping[int, list[str]]) -> dict[int, Place]:
        """Each row's calls, in the order given, until they have taken up `MOST_BYTES` before compression."""
        places = {}
        limit = self._chunks.bytes_held + MOST_BYTES
        for row, stored in zip(ids_by_row, self._run.prompt_runs_of(ids_by_row.values()), strict=True):
            if self._chunks.bytes_held >= limit:
                break
            runs = _in_order_of_asking(stored)
            places[row] = self._chunks.add(ShownCalls(calls=list(map(self._call, runs)), trails=self._trails(runs)))
        return places

    def _call(self, run: PromptRun) -> ShownCall:
        return ShownCall(
            **{name: getattr(run, name) for name in ShownCall.model_fields.keys() - {"tokens", "messages", "reply"}},
            tokens=None if run.input_tokens is None else run.input_tokens + (run.output_tokens or 0),
            messages=[(message.role, self._prompt(message)) for message in run.messages],
            reply=(run.reply.content or run.reply.refusal) if run.reply else None,
        )

    def _prompt(self, message: Message) -> Place:
        text = cut(self._run.content(message), LONGEST_MESSAGE)
        return self._chunks.add(ShownPrompt(text=text, images=[each.image.hash for each in message.images]))

    def _trails(self, runs: Sequence[PromptRun]) -> list[AgentTrail]:
        samples = defaultdict(list)
        for position, each in enumerate(runs):
            if each.turn is not None:
                samples[each.criterion, each.model_id, each.sample].append(position)

        trails = []
        for positions in samples.values():
            following = [runs[each] for each in positions[1:]]
            steps = [self._step(at, runs[at], after) for at, after in zip_longest(positions, following)]
            opening = next((self._prompt(each) for each in runs[positions[0]].messages if each.role == "user"), None)
            trails.append(AgentTrail(opening=opening, steps=steps))
        return trails

    def _step(self, position: int, turn: PromptRun, following: PromptRun | None) -> AgentStep:
        """The next turn's prompt ends with this turn's actions as they were run, and with their results."""
        decisions = None if turn.error else _decisions(turn)
        if not has_answer(turn) or following is None or following.turn != (turn.turn or 0) + 1:
            return AgentStep(call=position, decisions=decisions)
        *_, said, got = following.messages
        if following.reask:
            return AgentStep(call=position, decisions=decisions, asked_again=self._prompt(got))
        look = _fields(self._run.content(said))
        asked = look.get("actions")
        actions = [_action(each) for each in asked if isinstance(each, dict)] if isinstance(asked, list) else []
        return AgentStep(call=position, notes=_text(look.get("notes")), actions=actions, got=self._prompt(got))


def _in_order_of_asking(runs: Sequence[PromptRun]) -> list[PromptRun]:
    """Times would not do: a rerun makes again only the calls that failed, long after the others."""
    models = list(dict.fromkeys(each.fallback_for or each.model_id for each in runs))

    def place(run: PromptRun) -> tuple[object, ...]:
        sample = (run.criterion or "", models.index(run.fallback_for or run.model_id), run.sample)
        return *sample, run.turn or 0, run.reask, run.evaluation_attempt, bool(run.fallback_for), run.attempt

    return sorted(runs, key=place)


def _action(fields: Mapping[str, JsonValue]) -> AgentAction:
    tool, text, part, image = (_text(fields.get(name)) for name in ("tool", "text", "part", "image"))
    return AgentAction(
        tool=tool or "", part=part, target=text or part or image, start=_text(fields.get("start") or None)
    )


def _decisions(turn: PromptRun) -> list[tuple[str, str]] | None:
    """Only from a reply that is plain JSON. The page shows any other as it is, and does not guess."""
    reply = _fields(turn.reply.content or "") if turn.reply else {}
    decisions = reply.get("decisions")
    if not isinstance(decisions, dict) or reply.get("actions"):
        return None
    given = {key: each.get("level", each.get("value")) for key, each in decisions.items() if isinstance(each, dict)}
    return [(well_formed(key), well_formed(str(answer))) for key, answer in given.items() if answer is not None]


def _text(value: JsonValue) -> str | None:
    return None if value is None else well_formed(str(value))


def _fields(text: str) -> dict[str, JsonValue]:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}
