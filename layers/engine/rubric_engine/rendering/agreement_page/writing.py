"""One file that needs no network. The figures are rendered here, and the disagreements by the scripts."""

from collections.abc import Iterable
from typing import NamedTuple, TextIO

from rubric_engine.rendering import agreement_words as words
from rubric_engine.rendering.agreement_page.cases import write_cases
from rubric_engine.rendering.agreement_page.criteria import ShownCriterion, criteria_worst_first
from rubric_engine.rendering.pages import document
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.stats.agreement import figures
from rubric_engine.stats.agreement.disagreements import LEAST_GAP
from rubric_engine.stats.agreement.measure import Agreement
from rubric_engine.stats.outcomes import label
from rubric_engine.subjects.images import LoadImage
from rubric_engine.subjects.subject import Subject
from rubric_engine.texts import plural

MOST_CRITERIA = 200
MOST_RATERS = 500

_PACKAGE = "rubric_engine.rendering.agreement_page"
_REPORT_PACKAGE = "rubric_engine.rendering.report"


class Sources(NamedTuple):
    """What the runs hold beyond their figures, the judge's first. Each is read once."""

    subjects: Iterable[Subject]
    rubrics: Iterable[Rubric]
    image_data: LoadImage


def write_page(agreement: Agreement, sources: Sources, file: TextIO) -> list[str]:
    """Gives a note for each thing that the page leaves out. The page says the same."""
    criteria = criteria_worst_first(agreement, sources.rubrics)
    styles = document.assets(_REPORT_PACKAGE, ["table.css"])
    styles += document.assets(_PACKAGE, ["figures.css", "disagreements.css"])
    scripts = document.assets(_PACKAGE, ["case.js", "list.js"])
    title = f"{agreement.judge} against {agreement.people}" if agreement.judge else f"Raters in {agreement.people}"
    with document.writing_page(file, f"{title} · rubric agreement", styles, scripts):
        file.write(_body(agreement, criteria, title))
        rows, on_subjects = write_cases(file, agreement.disagreements, sources.subjects, sources.image_data)
        listed_keys = {each.key for each in agreement.disagreements}
        filterable = [
            each.for_scripts()
            for position, each in enumerate(criteria)
            if each.is_leaf and (position < MOST_CRITERIA or each.key in listed_keys)
        ]
        total = sum(agreement.disagreement_counts.values())
        document.write_data(file, {"rows": rows, "criteria": filterable, "total": total, "notes": on_subjects})
    cuts = [
        (len(rows), total, "disagreements, the worst of each criterion"),
        (MOST_CRITERIA, len(criteria), "criteria"),
        (MOST_RATERS, len(agreement.leniency), "raters"),
    ]
    return [f"The page lists {kept:,} of {count:,} {what}." for kept, count, what in cuts if kept < count] + on_subjects


def _body(agreement: Agreement, criteria: list[ShownCriterion], title: str) -> str:
    overall = ShownCriterion(key=None, name="Overall score", figures=agreement.overall)
    # The score of a rubric with one criterion is that criterion's, so a row for it would only repeat.
    rows = criteria if len(criteria) == 1 else [overall, *criteria[:MOST_CRITERIA]]
    template = document.templates(_PACKAGE).get_template("agreement.html.jinja")
    return template.render(
        agreement=agreement,
        title=title,
        rows=rows,
        overall=overall,
        by_key={each.key: each for each in criteria},
        criteria_left_out=len(criteria[MOST_CRITERIA:]),
        raters=words.raters_in_order(agreement)[:MOST_RATERS],
        least_gap=LEAST_GAP,
        bars=figures,
        words=words,
        plural=plural,
        label=label,
    )
