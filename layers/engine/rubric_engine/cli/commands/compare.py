"""`rubric compare`"""

from pathlib import Path
from typing import Annotated

import typer

from rubric_engine.analysis.comparisons import compare
from rubric_engine.cli.comparison_summary import print_comparison
from rubric_engine.cli.figures import AsJson, require_suffix, say_figures
from rubric_engine.cli.terminal import EVALUATION_FAILED, QUALITY_GATE_FAILED, note
from rubric_engine.rendering.text import comparison as words
from rubric_engine.stats.comparison.release_gate import ReleaseDecision
from rubric_engine.whole_files import replacing


def run(
    base: Annotated[Path, typer.Argument(metavar="BASE", help="The run folder to compare against.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The run folder of the new version.")],
    as_json: AsJson = False,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Also give the change for each value of this name in Meta, or for each `tag`."
        ),
    ] = None,
    fail_if_worse: Annotated[
        bool,
        typer.Option(
            "--fail-if-worse",
            help="Exit 1 if the score, the pass rate or the share with no failed gate is clearly worse, "
            "or 3 if the judge failed or too little could be compared.",
        ),
    ] = False,
    criteria: Annotated[
        list[str] | None,
        typer.Option("--criterion", metavar="KEY", help="Exit 1 if this criterion is clearly worse. Repeatable."),
    ] = None,
    max_new_gate_failures: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Exit 1 if more than N subjects newly fail a gate.")
    ] = None,
    min_coverage: Annotated[
        float | None,
        typer.Option(metavar="P", help="Accept missing subjects, but exit 1 if under this share of the base's pair."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write a page of the changed subjects (.html), or a summary for a pull request (.md)."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the intervals.")] = 0,
) -> None:
    """Pair two runs by subject and give the change in score, pass rate and gate failures, new minus base."""
    require_suffix(out, ".md", ".html", ".htm")
    decision = compare(
        base,
        new,
        by=by or (),
        fail_if_worse=fail_if_worse,
        criterion=criteria or (),
        max_new_gate_failures=max_new_gate_failures,
        min_coverage=min_coverage,
        seed=seed,
    )
    left_out = []
    if out and out.suffix.lower() != ".md":
        left_out = decision.to_html(out)
    elif out:
        out.parent.mkdir(parents=True, exist_ok=True)
        with replacing(out) as file:
            file.write(decision.to_markdown())
    say_figures(decision, as_json, print_comparison, decision.warnings)
    if decision.judge_failures:
        note(f"Warning: judge failures left {decision.judge_failures} of the subjects unpaired.")
    for remark in [*decision.notes, *left_out]:
        note(f"Note: {remark}")
    if out:
        note(f"Wrote {out}.")
    _exit_as_decided(decision)


def _exit_as_decided(decision: ReleaseDecision) -> None:
    if decision.result is None:
        return
    note(f"{words.gate_line(decision)}.")
    for check in decision.checks:
        if not check.passed:
            note(f"  {check.full_condition}: {check.finding}")
    if decision.result != "Passed":
        raise typer.Exit(EVALUATION_FAILED if decision.result == "Undecided" else QUALITY_GATE_FAILED)
