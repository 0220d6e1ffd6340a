"""Run folders, plug-ins and programs: made with the release, and then used with this checkout."""

import json
import signal
from collections import Counter
from pathlib import Path

from tools.scripted_model import ScriptedModel
from tools.upgrade import release
from tools.upgrade.checks import Checks, read_folder, read_lines, require
from tools.upgrade.installs import Install
from tools.upgrade.script import RUBRIC, Script, text_of, write_subjects

CATALOG = release.FIXTURES / "catalog"
_EACH = ("--mode", "PerCriterion")


def check_in_process(checks: Checks, old: Install, new: Install, folder: Path) -> None:
    script = Script()
    with ScriptedModel(script) as model:
        env = {"OPENAI_BASE_URL": model.url, "RUBRIC_MODEL": "scripted"}
        old, new = old.within(folder, env), new.within(folder, env)
        _finished_folder(checks, old, new, script)
        _half_finished_folder(checks, old, new, script, "each", *_EACH)
        _half_finished_folder(checks, old, new, script, "plugin", "--evaluator", "InTurn")


def _finished_folder(checks: Checks, old: Install, new: Install, script: Script) -> None:
    names = ["first-each", "withdrawn-each", "long-each"]
    folder = old.folder / "finished"
    subjects = write_subjects(old.folder / "finished.jsonl", names)
    evaluate = ("evaluate", RUBRIC, subjects, "--catalog", CATALOG, "--out", folder, *_EACH)
    old.rubric(*evaluate)
    old.rubric("withdraw", read_lines(folder / "evaluations.jsonl")[1]["EvaluationID"], "--run", folder)
    before = read_folder(folder)

    with checks.that("A program written for the release gets the same results, and reads its run folder whole"):
        program = (release.FIXTURES / "program.py", CATALOG, folder, text_of("program"))
        printed = [json.loads(install.python(*program)) for install in (old, new)]
        require(printed[1], printed[0], "printed")
        require(len(printed[1]["prompt runs"]), len(before["prompt-runs"]), "the number of prompt runs")

    with checks.that("A finished run folder is reported on, and runs again with no call"):
        new.rubric("report", folder, "--out", "report.html")
        new.rubric(*evaluate)
        for each in before["evaluations"]:
            del each["CreatedAt"], each["FinishedAt"]
        require(read_folder(folder), before, "folder")
        script.require_right(read_lines(folder / "evaluations.jsonl"), names)


def _half_finished_folder(checks: Checks, old: Install, new: Install, script: Script, kind: str, *flags: str) -> None:
    """The release is killed in a call of the second subject."""
    names = [f"{stage}-{kind}" for stage in ("done", "killed", "unbegun")]
    folder = old.folder / f"half-{kind}"
    subjects = write_subjects(old.folder / f"half-{kind}.jsonl", names)
    evaluate = ("evaluate", RUBRIC, subjects, "--catalog", CATALOG, "--out", folder, "--concurrency", 1, *flags)
    old.rubric(*evaluate, exits=-signal.SIGKILL)
    stored = len(read_lines(folder / "prompt-runs.jsonl"))
    whose = "A plug-in's run" if kind == "plugin" else "A run"

    with checks.that(f"{whose} that was killed with {stored} replies stored finishes, and pays for none of them again"):
        new.rubric(*evaluate)
        script.require_right(read_lines(folder / "evaluations.jsonl"), names)

    with checks.that("The release still reads that folder, and runs it again with no call"):
        answered = Counter(script.answered)
        old.rubric("report", folder, "--out", "report.csv")
        old.rubric(*evaluate)
        require(script.answered, answered, "replies")
