"""The manual's examples are files and commands that run."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from rubric_engine.cli.main import COMMANDS, build_app
from tools.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def answer_with_the_best_level(asked):
    schema = asked.body["response_format"]["json_schema"]["schema"]["properties"]

    def choose(key):
        fields = schema["decisions"]["properties"][key]["properties"] if "decisions" in schema else schema
        best = [label for label in fields["level"]["enum"] if label != "N/A"][-1] if "level" in fields else 0
        return {"level": best, "evidence": ["e"]}

    return asked.answer(choose)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_quoted_files_links_and_commands_are_current(page):
    text = page.read_text()
    for path, quoted in re.findall(r"<!-- file: (.+) -->\n```\w+\n((?s:.*?))```", text):
        assert quoted == (ROOT / path).read_text(), path
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
    commands = typer.main.get_command(build_app()).commands
    for line in re.findall(r"^rubric (?!= )(.+)", text.replace("\\\n", ""), re.MULTILINE):
        name, *words = shlex.split(line, comments=True)
        flags = {flag for each in commands[name].params for flag in each.opts}
        assert {word for word in words if word.startswith("--")} <= flags, line


def test_every_command_is_in_the_manual():
    assert [name for name in COMMANDS if f"`{name}" not in (ROOT / "docs" / "cli.md").read_text()] == []


def test_the_readmes_walkthrough_and_library_example_run(model, tmp_path):
    model.script = answer_with_the_best_level
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    [walkthrough] = re.findall(r"<!-- run -->\n```sh\n((?s:.*?))```", PAGES[0].read_text())
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "OPENAI_BASE_URL": model.url, "RUBRIC_MODEL": "scripted"}
    more = """
        rubric validate examples/catalog
        rubric evaluate examples/every-field.yaml examples/subjects.jsonl --out runs/every-field
        rubric evaluate - examples/subjects.jsonl --catalog examples/catalog --link support-agent --out runs/link
        rubric score examples/catalog/rubrics/support-reply.yaml examples/ratings.csv --out runs/people
        rubric agreement runs/link runs/people
        python examples/library.py
    """
    done = subprocess.run(["sh", "-ec", walkthrough + more], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "1.0 Passed" in done.stdout
    assert any(each.system.startswith("You are a sceptical judge.") for each in model.asked)
    assert (tmp_path / "report.html").read_text().lower().startswith("<!doctype html")
