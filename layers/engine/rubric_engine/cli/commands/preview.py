"""`rubric preview`"""

from pathlib import Path
from typing import Annotated

import typer

from rubric_engine.cli import options
from rubric_engine.cli.judge_options import PromptFlags
from rubric_engine.cli.option_groups import with_option_groups
from rubric_engine.cli.subject_options import ColumnFlags
from rubric_engine.cli.terminal import note, say, say_json
from rubric_engine.providers.routing import request_shown
from rubric_engine.service.evaluate.estimate import first_calls, options_for_preview
from rubric_engine.service.evaluate.session import Session
from rubric_engine.subjects.subject import Subject


@with_option_groups
def run(
    rubric: options.RubricArgument,
    subjects: Annotated[Path | None, typer.Argument(help="Show the first of these, not a placeholder.")] = None,
    *,
    judge: PromptFlags,
    as_json: Annotated[bool, typer.Option("--json", help="Print each whole request body, schema included.")] = False,
    columns: ColumnFlags,
) -> None:
    """Print the exact messages of an evaluation's first round. No model is asked."""
    chosen = options_for_preview(
        judge.settings(), judge.folder_catalog(), judge.stack, judge.evaluator, judge.link, judge.logprobs
    )
    session = Session(chosen)
    if subjects:
        batch = session.prepare(rubric, subjects, columns.named(), limit=1)
    else:
        batch = session.prepare_one(rubric, Subject(id="preview", text="(the subject's text)"))
    for remark in batch.notes:
        note(remark)

    calls = first_calls(batch)
    if as_json:
        return say_json([request_shown(call) for call in calls])
    for number, call in enumerate(calls, 1):
        for message in call.messages:
            say(f"--- call {number} of {len(calls)}, {message.role} ---\n{message.content}")
    if not calls:
        note("Rules answer every leaf, so no model would be asked.")
    return None
