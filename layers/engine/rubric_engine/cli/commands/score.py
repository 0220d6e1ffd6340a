"""`rubric score`"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from rubric_engine.cli import options, subject_options
from rubric_engine.cli.summary import print_summary, print_systems
from rubric_engine.cli.terminal import note
from rubric_engine.errors import InvalidInput
from rubric_engine.files.ratings.reading import TableOptions, read_rating_files
from rubric_engine.files.ratings.saved import holds_choices
from rubric_engine.files.subjects.rows import SubjectColumns
from rubric_engine.parsing import parse_name
from rubric_engine.service.choices import AnswerFiles, score_choices
from rubric_engine.service.drafts import reviewed_subjects
from rubric_engine.service.rate import rated_subjects, score_ratings
from rubric_engine.service.sources import connect, one_rubric
from rubric_engine.stats.preference_summary import PreferenceSummary


def run(
    rubric: options.OneRubric,
    ratings: Annotated[
        list[Path],
        typer.Argument(help="Files saved by a rating page, or tables with SubjectID, Rater and a column per key."),
    ],
    out: options.RunOut,
    subjects: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="Keep the rated texts too, and let rules fill their leaves. For pairs, each system's."
        ),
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
    system_column: subject_options.SystemColumn = None,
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
    if not subjects and columns != SubjectColumns():
        raise InvalidInput("--each-turn, or an option for the subjects' columns or sheet, goes with --subjects.")
    client = connect(stack) if stack else None
    version = one_rubric(rubric, catalog, client)
    rater_name = None if rater is None else parse_name(rater.strip(), "--rater")
    tables = TableOptions(id_column, rater_column, sheet, rater_name)
    batch_id = None if batch is None else parse_name(batch, "--batch")
    if any(map(holds_choices, ratings)):
        if tables != TableOptions():
            raise InvalidInput("--id-column, --rater-column, --rater and --sheet are for tables, and not for choices.")
        answers = AnswerFiles(subjects or [], columns, system_column)
        _show_choices(score_choices(version, ratings, answers, out, note, batch_id, allow_unread), out, bool(stack))
        return
    if len(subjects or ()) > 1 or system_column:
        raise InvalidInput(
            "Several --subjects, or --system-column, go with the files that a page of pairs saves. A table of votes "
            "needs no scoring: give it to `rubric agreement` or `rubric rank`."
        )
    rated = read_rating_files(ratings, version, tables, note)
    known = rated_subjects(subjects[0], columns, rated, note) if subjects else {}
    if client and not subjects:
        known = reviewed_subjects(client, version, rated)
    print_summary(score_ratings(version, rated, known, out, note, client, batch_id, allow_unread))
    note(f"Wrote {out}.")


def _show_choices(summary: PreferenceSummary, out: Path, has_stack: bool) -> None:
    print_systems(summary)
    if has_stack:
        note("The stack gave only the rubric. Choices are kept in the folder alone.")
    folder = shlex.quote(str(out))
    note(f"Wrote {out}. Next: rubric rank {folder}, or rubric agreement JUDGE_DIR {folder}")
