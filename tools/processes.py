"""Loopback servers that the tools start, and stop again by their process id."""

import json
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def listening(port: int) -> Callable[[], bool]:
    def check() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    return check


class Server:
    """A background process whose identity is kept in a file, so that a later command can stop it."""

    def __init__(self, folder: Path, name: str) -> None:
        self.name = name
        self.log = folder / f"{name}.log"
        self._record = folder / f"{name}.pid"

    def start(self, command: Sequence[str | Path], env: Mapping[str, str], is_ready: Callable[[], bool]) -> None:
        self.stop()
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("wb") as log:
            child = subprocess.Popen(
                command,
                env=env,
                cwd=self.log.parent,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._record.write_text(json.dumps([child.pid, psutil.Process(child.pid).create_time()]))
        deadline = time.monotonic() + 90
        while child.poll() is None and time.monotonic() < deadline:
            if is_ready():
                return
            time.sleep(0.1)
        self.stop()
        raise SystemExit(f"{self.name} did not start; see {self.log}")

    def process(self) -> psutil.Process | None:
        """The process that `start` made. The start time tells it from a later one with the same id."""
        if not self._record.exists():
            return None
        pid, started = json.loads(self._record.read_text())
        with suppress(psutil.NoSuchProcess):
            found = psutil.Process(pid)
            if abs(found.create_time() - started) < 2:
                return found
        return None

    def stop(self) -> None:
        if process := self.process():
            family = [process, *process.children(recursive=True)]
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    member.terminate()
            for survivor in psutil.wait_procs(family, timeout=3)[1]:
                with suppress(psutil.NoSuchProcess):
                    survivor.kill()
        self._record.unlink(missing_ok=True)


def run_logged(command: Sequence[str | Path], env: Mapping[str, str], log: Path, cwd: Path | None = None) -> None:
    """Run a noisy command quietly, and show its output only if it fails."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb") as output:
        done = subprocess.run(command, env=env, cwd=cwd, stdout=output, stderr=output, check=False)
    if done.returncode:
        raise SystemExit(f"{Path(command[0]).name} failed:\n{log.read_text(errors='replace')[-4000:]}")
