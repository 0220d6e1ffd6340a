"""`rubric agreement`"""

from pathlib import Path
from typing import Annotated

import typer

from rubric_engine.analysis.agreements import AgreementResult, agreement
from rubric_engine.cli.agreement_summary import print_agreement, print_preference_agreement
from rubric_engine.cli.figures import AsJson, require_suffix, say_figures
from rubric_engine.cli.terminal import note


def run(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run folder, or a table of votes.")],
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
    require_suffix(out, ".html", ".htm")
    found = agreement(folder, other, against=against)
    if isinstance(found, AgreementResult):
        say_figures(found, as_json, print_agreement, found.warnings)
    else:
        say_figures(found, as_json, print_preference_agreement, found.warnings)
    if isinstance(found, AgreementResult) and found.corrected_mean:
        note("The corrected mean holds only if the rated subjects were drawn at random: rubric sheet --sample N")
    if out:
        for remark in found.to_html(out):
            note(f"Note: {remark}")
        note(f"Wrote {out}.")
