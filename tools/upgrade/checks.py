"""Named checks. One that fails is printed with its cause, and the rest still run."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

LONGEST_WAIT_SECONDS = 150


class Wrong(Exception):
    pass


class Checks:
    def __init__(self) -> None:
        self._started = time.monotonic()
        self._passed = self._failed = 0

    def say(self, line: str, mark: str = "") -> None:
        print(f"{time.monotonic() - self._started:4.0f} s  {mark:4}  {line}", flush=True)

    @contextmanager
    def that(self, claim: str) -> Iterator[None]:
        try:
            yield
        except Wrong as wrong:
            self._failed += 1
            self.say(f"{claim}\n{wrong}", "FAIL")
        else:
            self._passed += 1
            self.say(claim, "ok")

    def conclude(self) -> int:
        """Gives the exit code."""
        self.say(f"{self._passed} checks passed and {self._failed} failed.")
        return int(self._failed > 0)


def require(found: object, wanted: object, where: str) -> None:
    """All that is `wanted` must be there, and equal. An object may have further fields."""
    differences = list(_differences(found, wanted, where))
    if differences:
        raise Wrong("\n".join(differences[:10]))


def _differences(found: object, wanted: object, where: str) -> Iterator[str]:
    if isinstance(found, dict) and isinstance(wanted, dict):
        for name, value in wanted.items():
            yield from _differences(found.get(name, "(absent)"), value, f"{where}.{name}")
    elif isinstance(found, list) and isinstance(wanted, list) and len(found) == len(wanted):
        for position, value in enumerate(wanted):
            yield from _differences(found[position], value, f"{where}[{position}]")
    elif found != wanted:
        yield f"{where} is {found!r:.300}, not {wanted!r:.300}"


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + LONGEST_WAIT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise Wrong(f"Waited {LONGEST_WAIT_SECONDS} s for {what}.")
        time.sleep(0.5)


def read_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def read_folder(folder: Path) -> dict[str, Any]:
    """A run folder's records and bodies, read without the engine. `run.json` tells of the command, and is left out."""
    records = {path.stem: read_lines(path) for path in folder.glob("*.jsonl")}
    return records | {"bodies": {path.name: path.read_text() for path in folder.glob("bodies/*")}}
