"""Each function's memory and CPU time on subjects at the limits: `python -m tools.large_subjects [CASE ...]`.

The emulator holds the data. Each step runs in a process of its own, as a cold function would. Linux only.
"""

import json
import os
import re
import runpy
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from rubric_engine import limits
from rubric_engine.aws.stack import Stack
from rubric_engine.aws.tables.evaluations import Evaluations
from rubric_engine.aws.workflow import Workflow
from rubric_engine.judging.model import DEFAULT_MODEL, Model
from tools import artefacts
from tools.local_stack import LocalStack
from tools.paths import LOCAL, ROOT
from tools.scripted_model import Asked, Response, ScriptedModel

Fields = dict[str, Any]

_RUBRIC = {"Name": "Large", "Criteria": [{"Key": "a", "Description": "It went well."}]}
_AGENT = {"Evaluator": "Agent", "Settings": {"MaxTurns": 3}}
_NEARLY_ALL = limits.SUBJECT_BYTES - limits.MIB
# One emoji makes Python hold a whole text at four bytes a character.
_WORST = "\N{GRINNING FACE}"


def _words(size: int) -> str:
    line = 'The "order" {7} went out.\n'
    return _WORST + line * (size // len(line))


def _document(stack: Stack, fields: Fields) -> Fields:
    key = stack.put_object("subjects/large.json", json.dumps(fields, ensure_ascii=False).encode())
    return {"Subject": {"ID": "s", "S3Key": key}}


def _transcript(stack: Stack) -> Fields:
    message = {"role": "assistant", "content": _words(_NEARLY_ALL // limits.SUBJECT_MESSAGES)}
    return _document(stack, {"Messages": [message] * limits.SUBJECT_MESSAGES}) | _AGENT


def _folder(stack: Stack) -> Fields:
    for number in range(limits.SUBJECT_FILES):
        stack.put_object(f"subjects/work/{number}.txt", _words(_NEARLY_ALL // limits.SUBJECT_FILES).encode())
    return {"Subject": {"ID": "s", "Files": "work"}} | _AGENT


def _images(stack: Stack, size: int, count: int) -> Fields:
    """What starts and ends as a GIF is taken as one."""
    gifs = (b"GIF89a" + os.urandom(size // count) + b";" for _ in range(count))
    keys = [stack.put_object(f"subjects/{number}.gif", gif) for number, gif in enumerate(gifs)]
    return {"Subject": {"ID": "s", "Text": _WORST, "Images": keys}}


CASES: dict[str, Callable[[Stack], Fields]] = {
    "small": lambda _: {"Subject": {"ID": "s", "Text": "Hello."}},
    "transcript-49": _transcript,
    "folder-49": _folder,
    "text-49": lambda stack: _document(stack, {"Text": _words(_NEARLY_ALL)}) | _AGENT,
    "one-prompt-10": lambda stack: _document(stack, {"Text": _words(10 * limits.MIB)}),
    "images-19": lambda stack: _images(stack, 19 * limits.MIB, limits.SUBJECT_IMAGES),
    "images-49": lambda stack: _images(stack, _NEARLY_ALL, limits.SUBJECT_IMAGES),
}


def _script(asked: Asked) -> Response:
    if asked.turns_left == 1:
        return asked.answer(lambda _: {"level": "Met", "evidence": ["went out", "never said"]})
    return asked.act(*({"tool": "search", "text": f"order {asked.turns_left} {each}"} for each in "abc"))


def _step(function: str) -> None:
    """Runs one handler on the event from standard input. No execution starts, so the emulator's functions stay out."""
    context = SimpleNamespace(function_name=function, memory_limit_in_mb=0, invoked_function_arn="", aws_request_id="")
    context.get_remaining_time_in_millis = lambda: 300_000
    handler = runpy.run_path(str(ROOT / "functions" / function / "handler.py"))["handler"]
    with patch.object(Workflow, "start"):
        result = handler(json.load(sys.stdin), context)
    [peak] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    print(json.dumps({"result": result, "mb": int(peak) // 1024, "seconds": time.process_time()}))


def _carry_out(stack: Stack, case: str) -> dict[str, Fields]:
    """By function, its most costly step."""
    env = os.environ | {f"RUBRIC_{name.upper()}": str(value) for name, value in stack.names}
    env["RUBRIC_JUDGE_MEMORY"] = "10240"
    worst: dict[str, Fields] = {}

    def run(function: str, event: Fields) -> Any:
        command = [sys.executable, "-m", __spec__.name, "--step", function]
        done = subprocess.run(command, input=json.dumps(event), env=env, stdout=subprocess.PIPE, text=True, check=True)
        found = json.loads(done.stdout.splitlines()[-1])
        before = worst.get(function, found)
        worst[function] = {name: max(found[name], before[name]) for name in ("mb", "seconds")}
        return found["result"]

    run("intake", _delivery({"RequestID": case, "Rubric": _RUBRIC} | CASES[case](stack)))
    state = {"EvaluationID": case, "Attempt": 1, "Slices": [0]}
    while state:
        run("judge", _delivery({"Round": state, "Token": "none"}))
        state = run("advance", {"Round": state, "Token": "none"})["NextRound"]
    stored = Evaluations(stack).get(case)
    if stored is None or stored.status != "Submitted":
        raise SystemExit(f"{case} was not judged: {stored and stored.evaluation.error}")
    return worst


def _delivery(body: Fields) -> Fields:
    record = {"messageId": "m", "body": json.dumps(body), "attributes": {"SentTimestamp": "0"}}
    return {"Records": [record | {"eventSource": "aws:sqs"}]}


def main(cases: list[str]) -> None:
    local = LocalStack(LOCAL / "large-subjects")
    try:
        with ScriptedModel(_script, remember=False) as model:
            local.up(Model(name=DEFAULT_MODEL, base_url=model.url), built=artefacts.FOR_EMULATOR)
            for case in cases or CASES:
                steps = _carry_out(local.stack, case).items()
                figures = [f"{name} {each['mb']:>4} MB {each['seconds']:4.1f} s" for name, each in steps]
                print(f"{case:<16}{'   '.join(figures)}", flush=True)
    finally:
        local.down()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--step"]:
        _step(sys.argv[2])
    else:
        main(sys.argv[1:])
