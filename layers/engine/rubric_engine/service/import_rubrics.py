"""Importing another tool's rubric: as a rubric file, or as subjects that each have their own."""

import json
from collections.abc import Callable
from pathlib import Path

from rubric_engine.errors import InvalidInput
from rubric_engine.files.documents import to_yaml
from rubric_engine.files.importers import autorubric, matrix, promptfoo
from rubric_engine.files.importers.benchmarks import (
    convert_biggen,
    convert_healthbench,
    convert_paperbench,
    convert_prometheus,
)
from rubric_engine.files.importers.conversion import Conversion, Responses, response_in
from rubric_engine.files.opening import new_file
from rubric_engine.files.subjects.checked import checked_subjects
from rubric_engine.files.subjects.rows import SubjectColumns
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.spelling import spell

_TO_A_RUBRIC = {
    "autorubric": autorubric.convert,
    "paperbench": convert_paperbench,
    "prometheus": convert_prometheus,
    "promptfoo": promptfoo.convert,
}
TO_SUBJECTS = {
    "biggen": convert_biggen,
    "healthbench": convert_healthbench,
    "prometheus": convert_biggen,
    "promptfoo": promptfoo.convert_tests,
}
ONLY_SUBJECTS = TO_SUBJECTS.keys() - _TO_A_RUBRIC.keys()


def import_rubric(conversion: Conversion, source: str, out: Path, sheet: str | None) -> Rubric:
    """`out` gets JSON if it is named so, and otherwise YAML."""
    _refuse_to_overwrite(out, conversion.path)
    rubric = matrix.convert(conversion, sheet) if source == "matrix" else _TO_A_RUBRIC[source](conversion)
    data = rubric.brief()
    text = json.dumps(data, indent=2, ensure_ascii=False) + "\n" if out.suffix.lower() == ".json" else to_yaml(data)
    with new_file(out) as file:
        file.write(text.encode())
    return rubric


def import_subjects(
    conversion: Conversion,
    source: str,
    out: Path,
    responses: Path | None,
    columns: SubjectColumns,
    tell: Callable[[str], None],
) -> int:
    """Gives how many it wrote. `columns` are those of the `responses`, and `tell` is given any note on that file."""
    _refuse_to_overwrite(out, conversion.path, responses)
    if out.suffix.lower() in (".yaml", ".yml", ".csv", ".tsv", ".xlsx"):
        raise InvalidInput(f"{out}: these examples become subjects in JSON Lines. End ", spell("out"), " with .jsonl.")
    subjects = TO_SUBJECTS[source](conversion, _read_responses(responses, columns, tell) if responses else None)
    count = 0
    with new_file(out) as file:
        for subject in subjects:
            file.write(subject.model_dump_json(exclude_defaults=True).encode() + b"\n")
            count += 1
        if not count:
            raise InvalidInput(" ".join([f"{conversion.path}: there is no example to import.", *conversion.notes[:5]]))
    return count


def _read_responses(path: Path, columns: SubjectColumns, tell: Callable[[str], None]) -> Responses:
    with checked_subjects(path, columns) as rows:
        for note in rows.notes:
            tell(note)
        return {each.id: response_in(each, path) for each in rows}


def _refuse_to_overwrite(out: Path, *imported: Path | None) -> None:
    if out.exists() and any(out.samefile(each) for each in imported if each):
        raise InvalidInput(f"{out}: that would overwrite a file being imported. Choose another ", spell("out"), ".")
