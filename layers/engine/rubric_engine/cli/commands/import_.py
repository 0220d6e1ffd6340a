"""`rubric import`"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import typer

from rubric_engine.cli.subject_options import IdColumn, SheetName, TextColumn
from rubric_engine.cli.terminal import BAD_INPUT, note
from rubric_engine.errors import InvalidInput
from rubric_engine.files.documents import to_yaml
from rubric_engine.files.importers import autorubric, healthbench, matrix, paperbench, prometheus, promptfoo
from rubric_engine.files.importers.conversion import Conversion
from rubric_engine.files.subjects.checked import checked_subjects
from rubric_engine.files.subjects.rows import SubjectColumns
from rubric_engine.files.tables.reading import JSON_LINES
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.service import import_traces
from rubric_engine.subjects.subject import Subject
from rubric_engine.whole_files import replacing

Format = Literal[
    "autorubric", "biggen", "exchanges", "healthbench", "matrix", "otel", "paperbench", "prometheus", "promptfoo"
]

_DOCUMENTS = {
    "autorubric": autorubric.convert,
    "paperbench": paperbench.convert,
    "prometheus": prometheus.convert,
    "promptfoo": promptfoo.convert,
}
_SUBJECTS = {
    "biggen": prometheus.convert_records,
    "healthbench": healthbench.convert,
    "prometheus": prometheus.convert_records,
    "promptfoo": promptfoo.convert_tests,
}
_ONLY_SUBJECTS = {"biggen", "healthbench"}


def run(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The other tool's file.")],
    source: Annotated[Format, typer.Option("--format", case_sensitive=False, help="The format of FILE.")],
    out: Annotated[Path, typer.Option(help="The rubric to write (.yaml or .json), or the subjects (.jsonl).")],
    name: Annotated[str | None, typer.Option(help="The rubric's name. It also picks one of a Canvas file's.")] = None,
    worst_first: Annotated[bool, typer.Option("--worst-first", help="matrix: levels run from worst to best.")] = False,
    responses: Annotated[Path | None, typer.Option(help="For subjects: a table of each one's ID and Text.")] = None,
    id_column: IdColumn = None,
    text_column: TextColumn = None,
    sheet: SheetName = None,
    level: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="matrix: a column that is a level. Repeat it for each.")
    ] = None,
) -> None:
    """Convert a rubric from another tool's format, or traces into subjects. What is not carried over is reported."""
    if source in import_traces.FORMATS:
        if name or worst_first or responses or id_column or text_column or sheet or level:
            raise InvalidInput(f"--format {source} takes no option but --out.")
        _import_traces(file, source, out)
        return

    as_subjects = source in _ONLY_SUBJECTS or out.suffix.lower() in JSON_LINES
    for option, given, needs, met in (
        ("--responses", responses, "--format healthbench, or another --out of JSON Lines", as_subjects),
        ("--level", level, "--format matrix", source == "matrix"),
        ("--worst-first", worst_first, "--format matrix", source == "matrix"),
        ("--id-column or --text-column", id_column or text_column, "--responses", responses),
        ("--sheet", sheet, "--format matrix or --responses", source == "matrix" or responses),
        ("An --out of JSON Lines", as_subjects, "--format healthbench, biggen or promptfoo", source in _SUBJECTS),
    ):
        if given and not met:
            raise InvalidInput(f"{option} goes with {needs}.")
    if out.exists() and any(out.samefile(each) for each in (file, responses) if each):
        raise InvalidInput(f"{out}: that would overwrite a file being imported. Choose another --out.")

    conversion = Conversion(file, name, worst_first, level or ())
    if as_subjects:
        columns = SubjectColumns(id=id_column, text=text_column, sheet=sheet)
        texts = _responses(responses, columns) if responses else None
        wrote = _write_subjects(_SUBJECTS[source](conversion, texts), out, conversion)
    else:
        rubric = matrix.convert(conversion, sheet) if source == "matrix" else _DOCUMENTS[source](conversion)
        wrote = _write_rubric(rubric, out)
    for each in conversion.notes:
        note(f"Note: {each}")
    note(wrote)


def _import_traces(file: Path, source: str, out: Path) -> None:
    done = import_traces.import_traces(file, source, out)
    for error in done.errors:
        note(f"Error: {error}")
    if done.faults > len(done.errors):
        note(f"Error: and {done.faults - len(done.errors):,} more.")
    for each in done.notes():
        note(f"Note: {each}")
    if not done.written:
        raise InvalidInput(f"{file}: there is no conversation to import, so nothing was written.")

    subjects = f"{done.written:,} subject{'s' * (done.written > 1)}"
    note(f"Wrote {out}: {subjects}. To judge: rubric evaluate RUBRIC {out} --out DIR")
    if done.faults:
        note(f"What the errors name was left out. Every other {done.noun} with content was written.")
        raise typer.Exit(BAD_INPUT)


def _responses(path: Path, columns: SubjectColumns) -> dict[str, str]:
    with checked_subjects(path, columns) as responses:
        for each in responses.notes:
            note(f"Note: {each}")
        return {each.id: each.text for each in responses}


def _write_rubric(rubric: Rubric, out: Path) -> str:
    data = rubric.brief()
    text = json.dumps(data, indent=2, ensure_ascii=False) + "\n" if out.suffix.lower() == ".json" else to_yaml(data)
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as file:
        file.write(text)
    return f"Wrote {out}: {rubric.name!r}, with {len(rubric.leaves):,} criteria to judge."


def _write_subjects(subjects: Iterable[Subject], out: Path, conversion: Conversion) -> str:
    if out.suffix.lower() in (".yaml", ".yml", ".csv", ".tsv", ".xlsx"):
        raise InvalidInput(f"{out}: these examples become subjects in JSON Lines. End --out with .jsonl.")
    count = 0
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as file:
        for subject in subjects:
            file.write(subject.model_dump_json(exclude_defaults=True) + "\n")
            count += 1
        if not count:
            raise InvalidInput(" ".join([f"{conversion.path}: there is no example to import.", *conversion.notes[:5]]))
    return (
        f"Wrote {out}: {count:,} subjects, each with its own rubric. To judge them: rubric evaluate - {out} --out DIR"
    )
