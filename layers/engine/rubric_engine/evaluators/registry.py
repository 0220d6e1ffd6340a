"""Evaluators by name, in any letter case."""

from functools import cache
from typing import TypeVar, get_args

from rubric_engine.errors import InvalidInput, unknown_name
from rubric_engine.evaluators.agent.evaluator import AgentRubricEvaluator
from rubric_engine.evaluators.built_in import (
    CascadeRubricEvaluator,
    DecisionRubricEvaluator,
    DeterministicRubricEvaluator,
    LLMRubricEvaluator,
    StagedEvaluator,
)
from rubric_engine.evaluators.evaluator import Evaluator, Result
from rubric_engine.evaluators.human import HumanRubricEvaluator
from rubric_engine.evaluators.plugin import BaseRubricEvaluator, PluginAdapter
from rubric_engine.evaluators.preference.evaluator import PreferenceEvaluator
from rubric_engine.judging.evaluation import EvaluatorType

ENTRY_POINT_GROUP = "rubric_engine.evaluators"

E = TypeVar("E", bound=type[BaseRubricEvaluator])
_registered: dict[str, type[BaseRubricEvaluator]] = {}
_broken: dict[str, str] = {}
# These give no score, so they are no plug-ins and are not listed. A stack still finds them by name.
_unlisted = {PreferenceEvaluator.evaluator_name.casefold(): PreferenceEvaluator}


def register_evaluator(kind: E) -> E:
    """A class decorator that registers an evaluator under its `evaluator_name`.

    Args:
        kind: A subclass of `BaseRubricEvaluator` that can be built with no arguments.

    Raises:
        InvalidInput: It is no such subclass, has no name, or has the name of another evaluator.

    Example:
        @register_evaluator
        class Short(BaseRubricEvaluator):
            evaluator_name = "Short"
    """
    name = getattr(kind, "evaluator_name", None)
    if not issubclass(kind, BaseRubricEvaluator) or not name:
        raise InvalidInput(f"{kind.__name__} should subclass BaseRubricEvaluator and set evaluator_name.")
    if kind.evaluator_type not in get_args(EvaluatorType):
        raise unknown_name("evaluator type", kind.evaluator_type, get_args(EvaluatorType))
    other: type = _unlisted.get(name.casefold()) or _registered.get(name.casefold(), kind)
    if (other.__module__, other.__qualname__) != (kind.__module__, kind.__qualname__):
        raise InvalidInput(f"The evaluator name {name!r} is taken by {other.__module__}.{other.__qualname__}.")
    _registered[name.casefold()] = kind
    return kind


def registered_evaluators() -> list[type[BaseRubricEvaluator]]:
    """The class of every evaluator: built in, registered, or installed with an entry point."""
    _load_plugins()
    return list(_registered.values())


def broken_plugins() -> list[str]:
    """Why each entry point that failed to load did so. One broken plug-in stops no other evaluator."""
    _load_plugins()
    return list(_broken.values())


def create_evaluator(name: str) -> BaseRubricEvaluator:
    """Build the evaluator with this name, in any letter case.

    Raises:
        InvalidInput: There is none, or its plug-in failed to load.

    Example:
        result = create_evaluator("Cascade").evaluate_rubric(RubricContext(version, subject))
    """
    if name.casefold() not in _registered:
        _load_plugins()
    if kind := _registered.get(name.casefold()):
        return kind()
    if name.casefold() in _broken:
        raise InvalidInput(_broken[name.casefold()])
    raise unknown_name("evaluator", name, (kind.evaluator_name for kind in _registered.values()))


def as_evaluator(given: Evaluator[Result] | BaseRubricEvaluator | str) -> Evaluator[Result]:
    """In the shape that drivers know. This is the one place that tells a plug-in from any other evaluator."""
    if isinstance(given, str) and given.casefold() in _unlisted:
        return _unlisted[given.casefold()]()
    if isinstance(given, str):
        given = create_evaluator(given)
    if not isinstance(given, BaseRubricEvaluator):
        return given
    # A subclass with its own `evaluate_rubric` runs as a plug-in, or a driver would bypass that method.
    if isinstance(given, StagedEvaluator) and type(given).evaluate_rubric is StagedEvaluator.evaluate_rubric:
        return given
    return PluginAdapter(given)


@cache
def _load_plugins() -> None:
    from importlib.metadata import entry_points

    for point in entry_points(group=ENTRY_POINT_GROUP):
        try:
            register_evaluator(point.load())
        except Exception as error:  # noqa: BLE001 - importing a plug-in runs its code
            _broken[point.name.casefold()] = f"The plug-in {point.name!r} ({point.value}) failed to load: {error}"


for _built_in in (
    LLMRubricEvaluator,
    DecisionRubricEvaluator,
    CascadeRubricEvaluator,
    DeterministicRubricEvaluator,
    HumanRubricEvaluator,
    AgentRubricEvaluator,
):
    register_evaluator(_built_in)
