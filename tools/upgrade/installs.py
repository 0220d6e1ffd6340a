"""An installed rubric-engine, used from outside as its user would."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from tools.paths import UV
from tools.processes import run_logged
from tools.upgrade.checks import LONGEST_WAIT_SECONDS, Wrong

_LONGEST_COMMAND_SECONDS = 2 * LONGEST_WAIT_SECONDS


@dataclass(frozen=True)
class Install:
    """Its commands run in `folder`, and inherit no variable, so they reach only what `env` names."""

    venv: Path
    folder: Path
    env: Mapping[str, str] = field(default_factory=dict)

    def within(self, folder: Path, env: Mapping[str, str]) -> Self:
        folder.mkdir(parents=True, exist_ok=True)
        return replace(self, folder=folder, env={**self.env, **env})

    def start(self, program: str, *arguments: object) -> subprocess.Popen[str]:
        command = [str(each) for each in (self.venv / "bin" / program, *arguments)]
        env = {"AWS_EC2_METADATA_DISABLED": "true", "PYTHONUTF8": "1", **self.env}
        return subprocess.Popen(
            command, cwd=self.folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )

    def rubric(self, *arguments: object, exits: int = 0) -> str:
        """Gives what it printed on stdout."""
        return finish(self.start("rubric", *arguments), exits)[0]

    def python(self, *arguments: object) -> str:
        return finish(self.start("python", *arguments))[0]


def finish(process: subprocess.Popen[str], exits: int = 0) -> tuple[str, str]:
    """Gives stdout and stderr."""
    try:
        stdout, stderr = process.communicate(timeout=_LONGEST_COMMAND_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        stdout, stderr = process.communicate()
    if process.returncode != exits:
        raise Wrong(f"{process.args!r} exited with {process.returncode}, not {exits}:\n{(stdout + stderr)[-700:]}")
    return stdout, stderr


def uv(folder: Path, *arguments: object) -> None:
    run_logged([UV, *map(str, arguments)], os.environ, folder / "uv.log", folder)
