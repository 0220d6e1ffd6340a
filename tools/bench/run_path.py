"""How much of the package one evaluation of one criterion passes through.

It uses only the public API, so `PYTHONPATH=OTHER/layers/engine python -m tools.bench.run_path` counts another checkout.
"""

import subprocess
import sys
import threading
from inspect import CO_OPTIMIZED
from pathlib import Path
from types import CodeType, FrameType

import rubric_engine
from tools.bench import workload
from tools.paths import ROOT
from tools.scripted_model import ScriptedModel

_RUBRIC = {"Name": "One", "Criteria": workload.CRITERIA[:1]}


def _functions_called(url: str) -> set[CodeType]:
    """Those that have a name, on any thread. An earlier evaluation has done the imports and compiled the prompts."""
    called: set[CodeType] = set()

    def note(frame: FrameType, event: str, _: object) -> None:
        if event == "call":
            called.add(frame.f_code)

    threading.setprofile(note)  # Before the engine starts its threads.
    rubric_engine.RubricEngine(model="bench", base_url=url).evaluate(_RUBRIC | {"Name": "First"}, "Thank you. Hello.")
    called.clear()
    sys.setprofile(note)
    evaluation = rubric_engine.RubricEngine(model="bench", base_url=url).evaluate(_RUBRIC, "Thank you. Goodbye.")
    sys.setprofile(None)
    if evaluation.score != 1:
        raise SystemExit(evaluation.feedback)
    package = str(Path(rubric_engine.__file__).parent)
    own = (code for code in set(called) if code.co_filename.startswith(package))
    return {code for code in own if code.co_flags & CO_OPTIMIZED and not code.co_name.startswith("<")}


def run() -> None:
    """In a process of its own, since a thread that is already running cannot be profiled."""
    subprocess.run([sys.executable, "-m", "tools.bench.run_path"], cwd=ROOT, check=True)


if __name__ == "__main__":
    with ScriptedModel(workload.answering_after(0), remember=False) as model:
        functions = _functions_called(model.url)
    print(f"{len(functions)} functions in {len({code.co_filename for code in functions})} files")
