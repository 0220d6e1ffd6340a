"""Taking an evaluation in a run folder out of analysis."""

from pathlib import Path

from rubric_engine.errors import unknown_name
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.local import run_folder as files
from rubric_engine.local.run_folder import RunFolder, read_records
from rubric_engine.local.run_writer import locked, replace_lines


def retire(folder: Path, evaluation_id: str, reason: str | None, successor_id: str | None = None) -> Evaluation:
    """Withdraw or supersede an evaluation in a run folder. It stays so if the same run is made again."""
    source = RunFolder(folder)

    def find(wanted: str) -> Evaluation:
        for each in source.evaluations():
            if each.evaluation_id == wanted:
                return each
        raise unknown_name("evaluation", wanted, (each.evaluation_id for each in source.evaluations()))

    with locked(folder):
        retired = find(evaluation_id).retired(reason, find(successor_id) if successor_id else None)
        on_record = [*read_records(folder / files.RETIRED, Evaluation), retired]
        replace_lines(folder / files.RETIRED, (each.model_dump_json() for each in on_record))
        changed = (retired if each.evaluation_id == evaluation_id else each for each in source.evaluations())
        replace_lines(folder / files.EVALUATIONS, (each.model_dump_json() for each in changed))
    return retired
