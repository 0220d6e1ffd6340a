"""The prompts and replies behind the page's rows."""

from collections.abc import Mapping
from functools import partial

from rubric_engine.judging.prompt_run import Message, PromptRun
from rubric_engine.judging.run_store import RunStore
from rubric_engine.rendering.page import CompressedChunks, Place
from rubric_engine.rendering.pages.abridging import ShownPassage, cut
from rubric_engine.rendering.report.steps import Shelve, trails_of

MOST_BYTES = 128_000_000
LONGEST_MESSAGE = 200_000

_SHOWN = {
    *("criterion", "sample", "turn", "reask", "attempt", "model"),
    *("input_tokens", "output_tokens", "latency_ms", "error", "warning"),
}


def shelve_calls(run: RunStore, shelf: CompressedChunks, ids_by_row: Mapping[int, list[str]]) -> dict[int, Place]:
    """Each row's calls, in the order given, until they have taken up `MOST_BYTES` before compression."""
    places = {}
    limit = shelf.bytes_held + MOST_BYTES
    shelve = partial(_shelve_message, run, shelf)
    for row, prompt_runs in zip(ids_by_row, run.prompt_runs_of(ids_by_row.values()), strict=True):
        if shelf.bytes_held >= limit:
            break
        calls = [_call(each, shelve) for each in prompt_runs]
        places[row] = shelf.add({"calls": calls, "trails": trails_of(run, prompt_runs, shelve)})
    return places


def _call(prompt_run: PromptRun, shelve: Shelve) -> dict[str, object]:
    call = prompt_run.model_dump(include=_SHOWN, exclude_defaults=True)
    call["Messages"] = [(message.role, shelve(message)) for message in prompt_run.messages]
    call["Reply"] = prompt_run.reply and (prompt_run.reply.content or prompt_run.reply.refusal)
    return call


def _shelve_message(run: RunStore, shelf: CompressedChunks, message: Message) -> Place:
    shown: ShownPassage = {"text": run.content(message)}
    if message.images:
        shown["images"] = [each.image.hash for each in message.images]
    return shelf.add(cut(shown, LONGEST_MESSAGE))
