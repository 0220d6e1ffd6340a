"""Measuring agreement in one run folder, or between two."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from rubric_engine.errors import InvalidInput
from rubric_engine.judging.evaluation import Evaluation, Status
from rubric_engine.local.run_folder import EVALUATIONS, RUBRICS, RunFolder, read_records
from rubric_engine.parsing import read_stored
from rubric_engine.records import Record, well_formed
from rubric_engine.rendering.agreement_page.writing import Sources, write_page
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.spelling import spell
from rubric_engine.stats.agreement.against import against_other
from rubric_engine.stats.agreement.measure import Agreement, among_raters, judge_against_people
from rubric_engine.stats.facts.run import RunFacts, facts_of
from rubric_engine.subjects.images import Image
from rubric_engine.whole_files import replacing

_RETIRED = {"Superseded", "Withdrawn"}


class _StatusOnly(Record):
    """Much quicker to read than the whole evaluation."""

    status: Status


def measure_agreement(run: Path, other: Path | None = None, against: Path | None = None) -> Agreement:
    """Among the raters of one run, or between a judge's run and people's, in either order.

    `against` is a second judge's run, which is compared with the first.
    """
    if against is not None and other is None:
        raise InvalidInput(
            spell("against"), " compares two judges by people's ratings: rubric agreement JUDGE PEOPLE --against OTHER"
        )
    folders = [RunFolder(path) for path in (run, other) if path is not None]
    second_judge = None if against is None else RunFolder(against)
    folder_of = {facts_of(folder): folder for folder in folders}

    def read(facts: RunFacts, rows: Collection[int]) -> Iterator[tuple[int, Evaluation]]:
        folder = folder_of[facts]
        yield from _evaluations_at(folder, rows)
        folder.require_unchanged()

    if other is None:
        [only] = folder_of
        return among_raters(only, read)
    first, second = folder_of
    if second_judge is None:
        return judge_against_people(first, second, read)
    # Before the figures, so that they and a third run's facts are never in memory together.
    contest, warnings = against_other(first, second, facts_of(second_judge))
    found = judge_against_people(first, second, read)
    return found.replace(against=contest, warnings=found.warnings + warnings)


def require_page_name(out: Path) -> None:
    if out.suffix.lower() not in {".html", ".htm"}:
        raise InvalidInput(
            f"{out}: this is a page, so the name should end in .html. For JSON, use ", spell("json"), "."
        )


def write_agreement_page(agreement: Agreement, runs: Sequence[Path], out: Path) -> list[str]:
    """`runs` are the folders that were measured. Gives a note for each thing that the page leaves out."""
    judge_first = sorted(runs, key=lambda path: well_formed(str(path)) != agreement.judge)
    folders = [RunFolder(path) for path in judge_first]

    def image_data(image: Image) -> bytes | None:
        return next(filter(None, (folder.image_data(image) for folder in folders)), None)

    sources = Sources(
        subjects=(subject for folder in folders for subject in folder.subjects()),
        rubrics=(each.rubric for folder in folders for each in read_records(folder.path / RUBRICS, RubricVersion)),
        image_data=image_data,
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as file:
        return write_page(agreement, sources, file)


def _evaluations_at(folder: RunFolder, rows: Collection[int]) -> Iterator[tuple[int, Evaluation]]:
    """Rows are counted as in `RunFacts`, which leaves out the superseded and withdrawn."""
    if not rows:
        return
    path = folder.path / EVALUATIONS
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = filter(str.strip, file)
        standing = (line for line in lines if read_stored(_StatusOnly, line, str(path)).status not in _RETIRED)
        for row, line in enumerate(standing):
            if row in rows:
                yield row, read_stored(Evaluation, line, str(path))
