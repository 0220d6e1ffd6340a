"""A rubric as an assertion, for pytest or any other test runner."""

from rubric_engine.errors import InvalidInput
from rubric_engine.files.subjects.given import GivenSubject
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.rubrics.rubric import effective_threshold
from rubric_engine.service.engine import RubricEngine
from rubric_engine.service.evaluate.estimate import Preview
from rubric_engine.service.sources import GivenRubric

__all__ = ["assert_passes"]


def assert_passes(rubric: GivenRubric, subject: GivenSubject, engine: RubricEngine | None = None) -> Evaluation:
    """Judge the subject, and give its evaluation if it passes.

    One that does not pass raises `AssertionError` with the feedback. A judge's failure raises a `RubricError`.
    """
    __tracebackhide__ = True
    engine = engine or RubricEngine()
    _require_a_way_to_fail(engine.preview(rubric, subject))

    evaluation = engine.evaluate(rubric, subject)
    failure = evaluation.failure
    if failure:
        raise failure
    if evaluation.outcome not in {"Passed", "Scored"}:
        raise AssertionError(evaluation.feedback)
    return evaluation


def _require_a_way_to_fail(preview: Preview) -> None:
    __tracebackhide__ = True
    rubric = preview.rubric
    has_threshold = effective_threshold(rubric, preview.settings.pass_threshold) is not None
    has_gate = any(criterion.gate is not None and not is_advisory for criterion, is_advisory in rubric.walk())
    if not has_threshold and not has_gate:
        raise InvalidInput(
            f"The rubric {rubric.name!r} has no PassThreshold and no Gate, so every subject would pass. "
            'Add one, or give the engine settings={"PassThreshold": 0.8}.'
        )
