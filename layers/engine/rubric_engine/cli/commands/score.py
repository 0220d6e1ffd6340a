"""`rubric score`"""

from pathlib import Path
from typing import Annotated

import typer

from rubric_engine.cli import options, subject_options
from rubric_engine.cli.summary import print_summary
from rubric_engine.cli.terminal import note
from rubric_engine.errors import InvalidInput
from rubric_engine.files.ratings.reading import TableOptions, read_rating_files
from rubric_engine.files.subjects.rows import SubjectColumns
from rubric_engine.parsing import parse_name
from rubric_engine.service.drafts import reviewed_subjects
from rubric_engine.service.rate import rated_subjects, score_ratings
from rubric_engine.service.sources import connect, one_rubric


def run(
    rubric: options.OneRubric,
    ratings: Annotated[
        list[Path],
        typer.Argument(help="Files saved by a rating page, or tables with SubjectID, Rater and a column per key."),
    ],
    out: options.RunOut,
    subjects: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep the rated texts too, and let rules fill their leaves.")
    ] = None,
    catalog: options.CatalogFolder = None,
    stack: options.OptionalStack = None,
    batch: Annotated[str | None, typer.Option(metavar="ID", help="The BatchID.")] = None,
    id_column: subject_options.IdColumn = None,
    rater_column: subject_options.RaterColumn = None,
    rater: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Who rated a table with no such column. Default: the file's name."),
    ] = None,
    sheet: subject_options.SheetName = None,
    subjects_id_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of --subjects that holds each ID.")
    ] = None,
    text_column: subject_options.TextColumn = None,
    messages_column: subject_options.MessagesColumn = None,
    images_column: subject_options.ImagesColumn = None,
    files_column: subject_options.FilesColumn = None,
    input_column: subject_options.InputColumn = None,
    reference_column: subject_options.ReferenceColumn = None,
    tags_column: subject_options.TagsColumn = None,
    data_columns: subject_options.DataColumns = None,
    context_column: subject_options.ContextColumn = None,
    meta_columns: subject_options.MetaColumns = None,
    group_column: subject_options.GroupColumn = None,
    each_turn: subject_options.EachTurn = False,
    subjects_sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of --subjects to read.")] = None,
    allow_unread: Annotated[
        bool, typer.Option("--allow-unread", help="Let a subject pass though some of it could not be read.")
    ] = False,
) -> None:
    """Add one evaluation per subject and rater to a folder. --stack stores them there too, and completes Drafts."""
    columns = SubjectColumns(
        subjects_id_column,
        text_column,
        input_column,
        reference_column,
        tags_column,
        data_columns,
        subjects_sheet,
        messages_column,
        images_column,
        files_column,
        context_column,
        group_column,
        meta_columns,
        each_turn,
    )
    if subjects is None and columns != SubjectColumns():
        raise InvalidInput("--each-turn, or an option for the subjects' columns or sheet, goes with --subjects.")
    client = connect(stack) if stack else None
    version = one_rubric(rubric, catalog, client)
    rater_name = None if rater is None else parse_name(rater.strip(), "--rater")
    rated = read_rating_files(ratings, version, TableOptions(id_column, rater_column, sheet, rater_name), note)
    known = rated_subjects(subjects, columns, rated, note) if subjects else {}
    if client and not subjects:
        known = reviewed_subjects(client, version, rated)
    batch_id = None if batch is None else parse_name(batch, "--batch")
    print_summary(score_ratings(version, rated, known, out, note, client, batch_id, allow_unread))
    note(f"Wrote {out}.")
