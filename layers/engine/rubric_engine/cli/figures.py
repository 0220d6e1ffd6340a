"""What `compare` and `agreement` share: reading a run, and printing figures by criterion."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from rubric_engine.analysis.run_records import RunRecords
from rubric_engine.cli.terminal import note, say, say_json, say_table
from rubric_engine.local.run_folder import RunFolder
from rubric_engine.records import Record

F = TypeVar("F", bound=Record)

AsJson = Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")]

# The overall row and fifty criteria.
MOST_ROWS = 51


def records_in(path: Path) -> RunRecords:
    folder = RunFolder(path)
    return RunRecords(str(path), folder.evaluations(), folder.rubrics())


def say_figures(figures: F, as_json: bool, show: Callable[[F], None], warnings: Sequence[str]) -> None:
    if as_json:
        say_json(figures.model_dump(mode="json"))
    else:
        show(figures)
    for warning in warnings:
        note(f"Warning: {warning}")


def say_criteria(headers: Sequence[str], shown: Sequence[Sequence[object]], total: int) -> None:
    say_table(["Criterion", *headers], shown)
    if hidden := total - len(shown):
        say(f"--json gives the other {hidden} criteria.")
