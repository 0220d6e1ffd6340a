"""`rubric agreement`"""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from rubric_engine.analysis.agreement import Agreement, among_raters, judge_against_people
from rubric_engine.analysis.corrected_mean import CorrectedMean
from rubric_engine.cli.figures import MOST_ROWS, AsJson, records_in, say_criteria, say_figures
from rubric_engine.cli.terminal import note, say, say_table

_COLUMNS = {
    "AlphaOrdinal": "Alpha ordinal",
    "AlphaInterval": "Alpha interval",
    "KappaQuadratic": "Kappa",
    "Spearman": "Spearman",
}
_JUDGE_COLUMNS = {"SpearmanExpected": "Spearman expected", "Bias": "Bias", "AlphaAmongPeople": "People's alpha"}


def run(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")],
    other: Annotated[
        Path | None, typer.Argument(metavar="DIR", help="With a judge's run, people's; or the other way round.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure agreement among one run's raters, or between a judge's run and people's."""
    runs = [records_in(path) for path in (folder, other) if path]
    agreement = judge_against_people(*runs) if other else among_raters(*runs)
    say_figures(agreement, as_json, _show, agreement.warnings)
    if agreement.corrected_mean:
        note("The corrected mean holds only if the rated subjects were drawn at random: rubric sheet --sample N")


def _show(agreement: Agreement) -> None:
    if agreement.judge:
        say(f"The judge ({agreement.judge}) against people ({agreement.people}). Bias is judge minus people.\n")
    else:
        say(f"Raters in {agreement.people}: {len(agreement.raters)}\n")
    _show_figures(agreement)
    if matrix := agreement.overall.confusion:
        say()
        say_table(
            ["Judge \\ people" if agreement.judge else "Rater \\ rater", *matrix.labels],
            [[label, *counts] for label, counts in zip(matrix.labels, matrix.counts, strict=True)],
        )
    say("\n--json adds each criterion's confusion matrix and each subject's consensus.")
    if agreement.unusable or agreement.retired:
        say(f"Left out: {agreement.unusable} failed or unfinished, {agreement.retired} superseded or withdrawn.")
    if agreement.corrected_mean:
        _show_corrected(agreement.corrected_mean)
    elif agreement.judge:
        say(f"No corrected mean: {agreement.reasons['CorrectedMean']}.")


def _show_figures(agreement: Agreement) -> None:
    columns = _COLUMNS | _JUDGE_COLUMNS if agreement.judge else _COLUMNS
    rows = [("Overall", agreement.overall), *agreement.criteria.items()]
    shown = [(key, figures.model_dump()) for key, figures in rows[:MOST_ROWS]]
    say_criteria(
        ["Subjects", *columns.values()],
        [[key, figures["Subjects"], *(figures[name] for name in columns)] for key, figures in shown],
        len(rows),
    )
    undefined = defaultdict(list)
    for key, figures in shown:
        for reason in dict.fromkeys(why for name, why in figures["Reasons"].items() if name in columns):
            names = ", ".join(header for name, header in columns.items() if figures["Reasons"].get(name) == reason)
            undefined[names, reason].append(key)
    for (names, reason), keys in undefined.items():
        say(f"No {names} for {'any row' if len(keys) == len(shown) else ', '.join(keys)}: {reason}.")


def _show_corrected(mean: CorrectedMean) -> None:
    rows = [
        ("Corrected, for subjects like these", mean.judged, mean),
        ("Corrected, for these subjects only", mean.judged, mean.these_subjects),
        ("The judge alone", mean.judged, mean.judge_alone),
        ("People alone", mean.rated, mean.people_alone),
    ]
    say()
    say_table(
        ["Mean score", "Subjects", "Estimate", "95% interval"],
        [[name, count, each.value, f"{each.low:.3f} to {each.high:.3f}"] for name, count, each in rows],
    )
