"""`rubric score`"""

from pathlib import Path
from typing import Annotated

import typer

from rubric_engine.cli import options, subject_options
from rubric_engine.cli.sources import connect, open_catalog, rubric_argument
from rubric_engine.cli.tally import Tally
from rubric_engine.cli.terminal import note
from rubric_engine.errors import InvalidInput, unknown_name
from rubric_engine.evaluators.human import HumanRubricEvaluator
from rubric_engine.evaluators.job_factory import JobFactory
from rubric_engine.files.ratings import read_ratings
from rubric_engine.files.subjects import SubjectColumns, checked_subjects
from rubric_engine.judging.settings import Settings
from rubric_engine.local.run_folder import Run
from rubric_engine.local.run_writer import writing_run
from rubric_engine.parsing import parse_name
from rubric_engine.records import now
from rubric_engine.rubrics.subject import Subject


def run(
    rubric: Annotated[str, typer.Argument(help="A rubric file, or a catalog's NAME or NAME@1.2.0.")],
    ratings: Annotated[Path, typer.Argument(help="A table with SubjectID, Rater and a column per key.")],
    out: options.RunOut,
    subjects: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep the rated texts too, and let rules fill their leaves.")
    ] = None,
    catalog: options.CatalogFolder = None,
    stack: options.OptionalStack = None,
    batch: Annotated[str | None, typer.Option(metavar="ID", help="The BatchID.")] = None,
    id_column: subject_options.IdColumn = None,
    rater_column: subject_options.RaterColumn = None,
    sheet: subject_options.SheetName = None,
) -> None:
    """Store one evaluation per subject and rater. With --stack they are stored there too, and complete Drafts."""
    client = connect(stack) if stack else None
    named = rubric_argument(rubric, bool(stack or catalog))
    version = JobFactory(open_catalog(catalog, client), named, Settings(), "Human").version
    if version is None:
        raise InvalidInput("Name the rubric that the ratings answer.")
    rated = read_ratings(ratings, version, id_column, rater_column, sheet, warn=note)
    known = _subjects(subjects, {rating.subject_id for rating in rated}) if subjects else {}
    batch_id = None if batch is None else parse_name(batch, "--batch")
    human, tally = HumanRubricEvaluator(), Tally()
    with writing_run(out, Run(command="score", stack=stack, batch_id=batch_id, started_at=now())) as writer:
        for position, rating in enumerate(rated):
            subject = known.get(rating.subject_id)
            evaluation = human.rate(version, subject or rating.subject_id, rating.rater, rating.candidates)
            evaluation = evaluation.replace(batch_id=batch_id)
            if client:
                evaluation = client.store_rating(evaluation, version, subject)
            tally.add(position, writer.add(position, evaluation, subject, version))
    tally.print()
    note(f"Wrote {out}.")


def _subjects(path: Path, wanted: set[str]) -> dict[str, Subject]:
    with checked_subjects(path, SubjectColumns()) as checked:
        found = {subject.id: subject for subject in checked if subject.id in wanted}
        if missing := sorted(wanted - found.keys()):
            raise InvalidInput(f"{path}: {unknown_name('subject', missing[0], (subject.id for subject in checked))}")
    return found
