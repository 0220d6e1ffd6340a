"""CPU time on small plain subjects and at start-up, against the release that first read transcripts and files."""

import compileall
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.bench import workload
from tools.bench.in_process import EVALUATE, RUBRIC
from tools.bench.measure import measure
from tools.paths import ROOT
from tools.scripted_model import ScriptedModel

EARLIER = "d034378"
_TURNS = 3
_CASES: dict[str, tuple[int, list[str | Path]]] = {
    "rubric --help": (0, [RUBRIC, "--help"]),
    "import of the judge function": (0, [sys.executable, "-c", "import handler"]),
    "--dry-run on 5,000": (5_000, [RUBRIC, "evaluate", "rubric.json", "input.jsonl", "--dry-run"]),
    "evaluate 1,000": (1_000, EVALUATE),
}


def _cpu(command: list[str | Path], tree: Path, model: ScriptedModel, folder: Path) -> float:
    """Both releases run on this environment's libraries."""
    shutil.rmtree(folder / "run", ignore_errors=True)
    path = f"{tree / 'layers' / 'engine'}:{tree / 'functions' / 'judge'}"
    return measure(command, workload.environment(model) | {"PYTHONPATH": path}, folder).cpu


def run() -> None:
    """The least of a few runs, taken in turns, because other work on the machine only ever adds time."""
    with TemporaryDirectory() as name, ScriptedModel(workload.answering_after(0), remember=False) as model:
        folder, earlier = Path(name), Path(name, EARLIER)
        archive = ["git", "archive", "--output", str(folder / "earlier.tar"), EARLIER, "layers", "functions"]
        subprocess.run(archive, cwd=ROOT, check=True)
        shutil.unpack_archive(folder / "earlier.tar", earlier, filter="data")
        compileall.compile_dir(earlier, quiet=1)
        for case, (subjects, command) in _CASES.items():
            workload.write(folder, subjects)
            turns = [[_cpu(command, tree, model, folder) for tree in (earlier, ROOT)] for _ in range(_TURNS)]
            before, now = map(min, zip(*turns, strict=True))
            print(f"{case:30}{now:6.2f} s CPU, {now / before:.2f} of {EARLIER} (target 1)", flush=True)
