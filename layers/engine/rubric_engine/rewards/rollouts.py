"""A trainer's prompts, completions and columns, as subjects."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rubric_engine.errors import InvalidInput, InvalidSubject
from rubric_engine.evaluators.rule_checks.view import lone_reply
from rubric_engine.files.subjects.given import context_and_labels, subject_of_fields
from rubric_engine.files.tables.rows import find_column
from rubric_engine.files.values import plain_value, without_nulls
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.service.row_rubrics import RowRubrics
from rubric_engine.subjects.parts import ReasoningPart, TextPart
from rubric_engine.subjects.subject import Subject


@dataclass(frozen=True)
class Rollout:
    """One completion with its row of the data set, as the trainer gave them. `more` is by a subject's field."""

    prompt: object
    completion: object
    reference: object
    rubric: object
    more: Mapping[str, object]


def trl_rollouts(
    prompts: Sequence[Any], completions: Sequence[Any], keywords: Mapping[str, Any], context_column: str | None
) -> list[Rollout]:
    """`keywords` holds the data set's columns, and TRL's own values."""
    if not isinstance(completions, list | tuple):
        raise InvalidInput(f"completions: should be a list, not {type(completions).__name__}")
    columns = {"prompts": prompts, "completions": completions}
    for field in ("reference", "rubric"):
        name = find_column(field, keywords, "the data set")
        columns[field] = keywords[name] if name else [None] * len(completions)
    more = {field: keywords[name] for field, name in context_and_labels(keywords, context_column).items()}

    for name, cells in (columns | more).items():
        if not isinstance(cells, list | tuple) or len(cells) != len(completions):
            raise InvalidInput(f"{name}: should be a list with one item for each of {len(completions):,} completions")
    rows = enumerate(zip(*columns.values(), strict=True))
    return [
        Rollout(prompt, completion, reference, rubric, {field: cells[row] for field, cells in more.items()})
        for row, (prompt, completion, reference, rubric) in rows
    ]


def verl_rollout(
    solution: object, ground_truth: object, extra_info: Mapping[str, Any] | None, context_column: str | None
) -> Rollout:
    """verl passes no prompt, so a data set has to repeat it in `extra_info`."""
    extra = plain_value(extra_info) or {}
    more = {field: extra[name] for field, name in context_and_labels(extra, context_column).items()}
    return Rollout(extra.get("prompt") or extra.get("question"), solution, ground_truth, extra.get("rubric"), more)


def subjects_of(rollouts: Sequence[Rollout], rubrics: RowRubrics) -> list[Subject]:
    """A row's rubric comes again with each of its completions, and is read once."""
    rubric_by_cell: dict[str, Rubric | None] = {}
    named = rubrics.named.rubric if rubrics.named else None
    subjects = []
    for number, rollout in enumerate(rollouts, 1):
        where = f"completion {number}"
        cell = repr(plain_value(rollout.rubric))
        if cell not in rubric_by_cell:
            rubric_by_cell[cell] = _own_rubric(rollout, rubrics, where)
        fields = {
            "ID": str(number),
            **_judged(plain_value(rollout.completion), rubric_by_cell[cell] or named, where),
            "Input": without_nulls(plain_value(rollout.prompt)),
            "Reference": _reference(plain_value(rollout.reference)),
            "Rubric": rubric_by_cell[cell],
            **{field: without_nulls(plain_value(value)) for field, value in rollout.more.items()},
        }
        subjects.append(subject_of_fields(fields, where))
    return subjects


def _own_rubric(rollout: Rollout, rubrics: RowRubrics, where: str) -> Rubric | None:
    try:
        return rubrics.own(rollout.rubric)
    except InvalidInput as error:
        raise type(error)(f"{where}: {error}") from None


def _judged(completion: object, rubric: Rubric | None, where: str) -> dict[str, Any]:
    """One message of the assistant's text is a lone reply. Anything more is judged as a transcript."""
    if isinstance(completion, str) or completion == []:
        return lone_reply(str(completion or ""), rubric)
    if not isinstance(completion, list):
        raise InvalidSubject(f"{where}: should be text or a list of chat messages, not {type(completion).__name__}")
    if len(completion) > 1 or not isinstance(completion[0], dict):
        return {"Messages": completion}

    read = subject_of_fields({"ID": "-", "Messages": [{"content": None} | completion[0]]}, where)
    [message, *more] = read.messages or []
    texts = [part.text for part in message.parts if isinstance(part, TextPart)]
    said = [part for part in message.parts if not isinstance(part, ReasoningPart)]
    is_only_text = message.role == "assistant" and len(texts) == len(said) and not (more or read.unread)
    return lone_reply("".join(texts), rubric) if is_only_text else {"Messages": completion}


def _reference(cell: object) -> str | None:
    """A ground truth is often a number, a list of accepted answers or an object."""
    return cell if cell is None or isinstance(cell, str) else json.dumps(cell, ensure_ascii=False, default=str)
