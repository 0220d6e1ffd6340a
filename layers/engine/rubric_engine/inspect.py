"""A rubric as a scorer for Inspect, the evaluation framework."""

import logging
import math
import os
from collections.abc import Iterator, Mapping
from typing import Any

from rubric_engine.errors import InvalidInput
from rubric_engine.evaluators.rule_checks.view import lone_reply
from rubric_engine.files.subjects.given import context_and_labels
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.service.engine import RubricEngine
from rubric_engine.service.row_rubrics import RowRubrics
from rubric_engine.service.sources import GivenRubric
from rubric_engine.stats.outcomes import is_disqualified

try:
    from inspect_ai.model import ChatMessage, Content
    from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, mean, metric, scorer, stderr
    from inspect_ai.solver import TaskState
except ModuleNotFoundError as error:
    if (error.name or "").partition(".")[0] != "inspect_ai":
        raise
    raise ModuleNotFoundError(
        "rubric_engine.inspect needs the package inspect-ai. Run: pip install inspect-ai", name="inspect_ai"
    ) from None

__all__ = ["rubric_scorer"]

GivenEngine = RubricEngine | Mapping[str, Any] | None

_logger = logging.getLogger("rubric_engine")


def rubric_scorer(rubric: GivenRubric, engine: GivenEngine = None, context_column: str | None = None) -> Scorer:
    """Scores each sample's answer, or an agent's whole run, from 0 to 1, and explains it with the feedback.

    A failed gate gives 0, and a judge's failure is unscored. The metrics are `mean`, `stderr` and `pass_rate`.
    `engine` may also be a dict of `RubricEngine`'s arguments, which a log can hold for `inspect score` to use again.
    `context_column` is the key of a sample's metadata that holds retrieved passages, unless that is called `Context`.
    """
    # Inspect would log only the last part of a Path.
    return _registered(os.fspath(rubric) if isinstance(rubric, os.PathLike) else rubric, engine, context_column)


def _make_scorer(rubric: GivenRubric, engine: GivenEngine = None, context_column: str | None = None) -> Scorer:
    judge = _engine_from(engine)
    rubrics = RowRubrics(judge, rubric)

    async def score(state: TaskState, target: Target) -> Score:
        answer = state.output.completion
        own_rubric = rubrics.own(state.metadata.get("rubric"))
        judged = _judged_of(state, own_rubric or (rubrics.named.rubric if rubrics.named else None))
        subject = judged | {"Input": _input_of(state), "Reference": "\n".join(target) or None}
        columns = context_and_labels(state.metadata, context_column)
        subject |= {field: state.metadata[name] for field, name in columns.items()}
        return _score_of(await judge.aevaluate(own_rubric or rubrics.named, subject), answer)

    return score


def _make_pass_rate() -> Metric:
    def pass_rate(scores: list[SampleScore]) -> float:
        """NaN where no threshold gives a verdict."""
        verdicts = [(each.score.metadata or {}).get("evaluation", {}).get("Passed") for each in scores]
        return math.nan if not verdicts or None in verdicts else sum(verdicts) / len(verdicts)

    return pass_rate


# A score that is reduced over epochs keeps the verdict of the first alone.
_pass_rate = metric("pass_rate", scores="unreduced")(_make_pass_rate)
_registered = scorer(metrics=[mean(), stderr(), _pass_rate()], name="rubric_scorer")(_make_scorer)


def _engine_from(given: object) -> RubricEngine:
    if isinstance(given, RubricEngine):
        return given
    if given is None or isinstance(given, Mapping):
        return RubricEngine(**(given or {}))
    raise InvalidInput(
        "engine: should be a RubricEngine or a dict of its arguments. "
        'A log holds only the dict, so to score one again give a dict such as {"model": NAME}.'
    )


def _judged_of(state: TaskState, rubric: Rubric | None) -> dict[str, Any]:
    """One reply in words is a lone reply. Anything more is a transcript, less the turns that the data set wrote."""
    answer = state.output.completion
    messages = [each for each in state.messages if each.source != "input" or each.role in {"system", "user"}]
    turns = [each for each in messages if each.role in {"assistant", "tool"}]
    is_last_said = bool(turns) and turns[-1].role == "assistant" and turns[-1].text.strip() == answer.strip()
    if not turns or (len(turns) == 1 and is_last_said and _is_only_words(turns[0])):
        return lone_reply(answer, rubric)
    transcript = list(map(_message_of, messages))
    if answer and not is_last_said:
        transcript.append({"role": "assistant", "content": answer})
    return {"Messages": transcript}


def _is_only_words(message: ChatMessage) -> bool:
    kinds = {part.type for part in message.content_list}
    return not getattr(message, "tool_calls", None) and kinds <= {"text", "reasoning"}


def _message_of(message: ChatMessage) -> dict[str, Any]:
    content = [block for part in message.content_list for block in _blocks_of(part)]
    fields: dict[str, Any] = {"role": message.role}
    if message.role == "assistant":
        calls = message.tool_calls or ()
        fields["tool_calls"] = [{"id": each.id, "name": each.function, "arguments": each.arguments} for each in calls]
    if message.role == "tool":
        content += [{"type": "text", "text": message.error.message}] if message.error else []
        fields |= {"tool_call_id": message.tool_call_id, "name": message.function, "is_error": bool(message.error)}
    return fields | {"content": content or ""}


def _blocks_of(part: Content) -> Iterator[dict[str, Any]]:
    """A kind that is not known here goes to the transcript's reader as it is, so that it is never dropped unseen."""
    if part.type == "text":
        yield {"type": "text", "text": part.text}
    elif part.type == "reasoning":
        yield {"type": "reasoning", "text": (part.summary if part.redacted else part.reasoning or part.summary) or ""}
    elif part.type == "image":
        yield {"type": "image_url", "image_url": {"url": part.image}}
    elif part.type == "tool_use":
        yield {"type": "tool_use", "id": part.id, "name": part.name or part.tool_type, "input": part.arguments}
        result = "\n".join(filter(None, [part.result, part.error]))
        yield {"type": "tool_result", "tool_use_id": part.id, "content": result, "is_error": bool(part.error)}
    else:
        yield part.model_dump(mode="json", exclude_none=True)


def _input_of(state: TaskState) -> str | list[dict[str, Any]]:
    if isinstance(state.input, str):
        return state.input
    return [
        {"role": each.role, "content": each.text} if _is_only_words(each) and each.role != "tool" else _message_of(each)
        for each in state.input
    ]


def _score_of(evaluation: Evaluation, answer: str) -> Score:
    metadata = {"evaluation": evaluation.model_dump(mode="json")}
    explained: dict[str, Any] = {"answer": answer, "explanation": evaluation.feedback, "metadata": metadata}
    value = 0.0 if is_disqualified(evaluation) else evaluation.score
    failure = evaluation.error.exception() if evaluation.error else evaluation.failure
    if failure:
        what = "is unscored" if value is None else "failed a gate"
        _logger.warning("A sample %s, and the judge failed on it. %s: %s", what, failure.code, failure)
    return Score.unscored(reason="grader_failed", **explained) if value is None else Score(value=value, **explained)
