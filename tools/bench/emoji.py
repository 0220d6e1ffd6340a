"""Peak memory of `rubric evaluate` on a subject of 49 MiB that has emoji, under a memory cap of 1.5 GB.

One emoji makes Python hold a whole text at four bytes a character, so each copy of it takes 200 MB.
"""

import csv
import json
import sys
from collections.abc import Callable
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from rubric_engine import limits
from tools.bench import workload
from tools.bench.measure import Cost, measure
from tools.scripted_model import Asked, Response, ScriptedModel

TARGET_MEGABYTES = 600
_BYTES = limits.SUBJECT_BYTES - limits.MIB
_EMOJI = "\N{GRINNING FACE}"
_LINE = 'The "order" {7} went out on Monday, and we wrote to the customer to say so.'
_JUDGED: dict[str, object] = {"Key": "a", "Description": "It went well."}
_CAPPED = 'ulimit -v 1500000; exec "$@"'

Text = Callable[[int], str]


def _once(size: int) -> str:
    return _EMOJI + f"{_LINE}\n" * (size // len(f"{_LINE}\n"))


def _throughout(size: int) -> str:
    line = f"{_LINE} {_EMOJI}\n"
    return line * (size // len(line.encode()))


def _json_line(folder: Path, fields: dict[str, object], escaped: bool = False) -> str:
    (folder / "s.jsonl").write_text(json.dumps({"ID": "s"} | fields, ensure_ascii=escaped) + "\n")
    return "s.jsonl"


def _csv(folder: Path, text: Text) -> str:
    with (folder / "s.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["ID", "Text"], ["s", text(_BYTES)]])
    return "s.csv"


def _folder(folder: Path, text: Text) -> str:
    (folder / "s").mkdir()
    (folder / "s" / "one.txt").write_text(text(_BYTES))
    return "s"


def _transcript(folder: Path, text: Text, count: int) -> str:
    return _json_line(folder, {"Messages": [{"role": "assistant", "content": text(_BYTES // count)}] * count})


TEXTS: dict[str, Text] = {"one emoji": _once, "throughout": _throughout}
FORMS: dict[str, Callable[[Path, Text], str]] = {
    "JSON Lines": lambda folder, text: _json_line(folder, {"Text": text(_BYTES)}),
    "JSON escapes": lambda folder, text: _json_line(folder, {"Text": text(_BYTES)}, escaped=True),
    "CSV": _csv,
    "folder": _folder,
    "1 message": lambda folder, text: _transcript(folder, text, 1),
    "10,000 messages": lambda folder, text: _transcript(folder, text, limits.SUBJECT_MESSAGES),
}
JUDGES: dict[str, tuple[str, dict[str, object]]] = {
    "LLM": ("LLM", _JUDGED),
    "Agent": ("Agent", _JUDGED),
    "Agent, gated": ("Agent", _JUDGED | {"Gate": 1}),
    "rules": ("Deterministic", {"Key": "a", "Rule": {"Contains": "went out"}}),
}


def script(asked: Asked) -> Response:
    """One quote is not in the subject, so that all of it is searched in every way."""
    if asked.turns_left > 1 and not asked.is_reask:
        return asked.act({"tool": "search", "text": "never said"}, {"tool": "search", "text": "order"})
    return asked.answer(lambda _: {"level": "Met", "rationale": "It did.", "evidence": ["went out", "never said"]})


def _judge(folder: Path, subjects: str, judge: str, model: ScriptedModel) -> Cost:
    evaluator, criterion = JUDGES[judge]
    (folder / "rubric.json").write_text(json.dumps({"Name": "Large", "PassThreshold": 1, "Criteria": [criterion]}))
    with TemporaryDirectory() as out:
        arguments = ["evaluate", "rubric.json", subjects, "--evaluator", evaluator, "--out", f"{out}/run"]
        command: list[str | Path] = ["/bin/sh", "-c", _CAPPED, "sh", Path(sys.executable).with_name("rubric")]
        cost = measure([*command, *arguments], workload.environment(model), folder)
        outcome = json.loads(Path(out, "run", "evaluations.jsonl").read_text())["Outcome"]
    if outcome != "Passed":
        raise SystemExit(f"The outcome with {judge} is {outcome}, and should be Passed")
    return cost


def run() -> None:
    with ScriptedModel(script, remember=False) as model:
        for text, form in product(TEXTS, FORMS):
            with TemporaryDirectory() as name:
                subjects = FORMS[form](Path(name), TEXTS[text])
                for judge in JUDGES:
                    cost = _judge(Path(name), subjects, judge, model)
                    verdict = "met" if cost.megabytes < TARGET_MEGABYTES else "MISSED"
                    print(f"{text:12}{form:17}{judge:14}{cost}  {verdict}", flush=True)
