"""The options that say where a table keeps each field, shared by every command that reads one."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer

from rubric_engine.files.subjects.rows import SubjectColumns


def _column(field: str, holds: str) -> Any:
    return typer.Option(f"--{field}-column", metavar="NAME", help=f"The column that holds {holds}.")


IdColumn = Annotated[str | None, _column("id", "each subject's ID")]
TextColumn = Annotated[str | None, _column("text", "the text to judge")]
MessagesColumn = Annotated[str | None, _column("messages", "a transcript to judge")]
ImagesColumn = Annotated[str | None, _column("images", "images to judge, as paths or data URIs")]
FilesColumn = Annotated[str | None, _column("files", "a deliverable to judge: a folder, or paths with their texts")]
InputColumn = Annotated[str | None, _column("input", "what the text answers")]
ReferenceColumn = Annotated[str | None, _column("reference", "a reference answer")]
TagsColumn = Annotated[str | None, _column("tags", "tags, separated by commas or semicolons")]
DataColumns = Annotated[list[str] | None, _column("data", "more context to show, under Data. May be repeated")]
ContextColumn = Annotated[str | None, _column("context", "retrieved passages, as text or a list")]
MetaColumns = Annotated[list[str] | None, _column("meta", "a value to slice by, unseen by the judge. May be repeated")]
GroupColumn = Annotated[str | None, _column("group", "what related subjects share, such as a conversation")]
EachTurn = Annotated[
    bool, typer.Option("--each-turn", help="Take each turn of the assistant in a transcript as a subject.")
]
SystemColumn = Annotated[str | None, _column("system", "each answer's system, in one table of several")]
RaterColumn = Annotated[str | None, _column("rater", "each rater's name")]
SheetName = Annotated[str | None, typer.Option("--sheet", metavar="NAME", help="The sheet of a workbook to read.")]


@dataclass(frozen=True)
class ColumnFlags:
    """All of a subject's, as a group for `with_option_groups`."""

    id_column: IdColumn = None
    text_column: TextColumn = None
    messages_column: MessagesColumn = None
    images_column: ImagesColumn = None
    files_column: FilesColumn = None
    input_column: InputColumn = None
    reference_column: ReferenceColumn = None
    tags_column: TagsColumn = None
    data_columns: DataColumns = None
    context_column: ContextColumn = None
    meta_columns: MetaColumns = None
    group_column: GroupColumn = None
    sheet: SheetName = None
    each_turn: EachTurn = False

    def named(self) -> SubjectColumns:
        return SubjectColumns(
            id=self.id_column,
            text=self.text_column,
            messages=self.messages_column,
            images=self.images_column,
            files=self.files_column,
            input=self.input_column,
            reference=self.reference_column,
            tags=self.tags_column,
            data=self.data_columns,
            context=self.context_column,
            meta=self.meta_columns,
            group=self.group_column,
            sheet=self.sheet,
            each_turn=self.each_turn,
        )
