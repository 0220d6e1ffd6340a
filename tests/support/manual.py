"""Follows a page of the manual as its reader would.

A comment before a code block says what to do with it:

- `<!-- run -->` runs it. A shell command has to exit 0, unless it ends in a comment such as `# exits 1`.
- `<!-- output -->` holds lines that the block before it printed, in order. They may be cut short or spaced otherwise.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.cli import rubric
from tools.paths import ROOT

_MARKED_BLOCK = re.compile(r"<!-- (run|output) -->\n(?:<!--.*-->\n)?```(\w+)\n((?s:.*?))```")
_PLAIN_RUBRIC_COMMAND = re.compile(r"rubric [^|&<>$*;]+")


def commands_in(block):
    return [line for line in block.replace("\\\n", "").splitlines() if line.strip()]


class Reader:
    """Starts in a folder that has the examples. `folder` moves with `cd`, and `printed` holds all the output."""

    def __init__(self, folder, env):
        left_by_readers = shutil.ignore_patterns("runs", ".rubric-cache")
        shutil.copytree(ROOT / "examples", folder / "examples", ignore=left_by_readers)
        self.folder = folder
        self.env = env | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        self.printed = ""

    def follow(self, text):
        blocks = _MARKED_BLOCK.findall(text)
        assert len(blocks) == len(re.findall("<!-- (?:run|output)", text)), "a mark stands before no block"
        latest = ""
        for mark, language, block in blocks:
            if mark == "output":
                _assert_shows(latest, block)
                continue
            commands = [shlex.join(["python", "-c", block])] if language == "python" else commands_in(block)
            latest = "".join(map(self.type, commands))

    def type(self, command):
        if command.startswith("cd "):
            self.folder /= command.removeprefix("cd ")
            return ""
        if _PLAIN_RUBRIC_COMMAND.fullmatch(command):
            done = rubric(*shlex.split(command, comments=True)[1:], env=self.env, cwd=self.folder)
        else:
            env = os.environ | self.env
            done = subprocess.run(["sh", "-c", command], cwd=self.folder, env=env, capture_output=True, text=True)
        output = done.stdout + done.stderr
        promised = re.search(r"# exits (\d)$", command)
        assert done.returncode == (int(promised[1]) if promised else 0), f"{command}\n{output}"
        self.printed += output
        return output


def _assert_shows(output, shown):
    remaining = (" ".join(line.split()) for line in output.splitlines())
    for line in filter(str.strip, shown.splitlines()):
        wanted = " ".join(line.split())
        assert any(each.startswith(wanted) for each in remaining), f"{wanted!r} is not in:\n{output}"
