"""`rubric agreement`"""

from pathlib import Path
from typing import Annotated

import typer

from rubric_engine.cli.agreement_summary import print_agreement
from rubric_engine.cli.figures import AsJson, say_figures
from rubric_engine.cli.terminal import note
from rubric_engine.service.agreement import measure_agreement, require_page_name, write_agreement_page


def run(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")],
    other: Annotated[
        Path | None, typer.Argument(metavar="DIR", help="With a judge's run, people's; or the other way round.")
    ] = None,
    as_json: AsJson = False,
    against: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A second judge's run. Tests whether it agrees better.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a page with the disagreements and their reasons.")
    ] = None,
) -> None:
    """Measure agreement among one run's raters, or between a judge's run and people's."""
    if out:
        require_page_name(out)
    agreement = measure_agreement(folder, other, against)
    say_figures(agreement, as_json, print_agreement, agreement.warnings)
    if agreement.corrected_mean:
        note("The corrected mean holds only if the rated subjects were drawn at random: rubric sheet --sample N")
    if out:
        for remark in write_agreement_page(agreement, [folder, other] if other else [folder], out):
            note(f"Note: {remark}")
        note(f"Wrote {out}.")
