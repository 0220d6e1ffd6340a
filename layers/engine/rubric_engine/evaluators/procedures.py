"""The one place that tells the two kinds of evaluator apart."""

from rubric_engine.evaluators.base import BaseRubricEvaluator
from rubric_engine.evaluators.failures import failed_with_rules
from rubric_engine.evaluators.plugin_adapter import PluginProcedure
from rubric_engine.evaluators.staged import StagedEvaluator
from rubric_engine.judging.procedure import PlannedProcedure, Procedure


def procedure_of(evaluator: BaseRubricEvaluator) -> Procedure:
    """A subclass with its own `evaluate_rubric` runs as a plug-in, or a driver would bypass that method."""
    if isinstance(evaluator, StagedEvaluator) and type(evaluator).evaluate_rubric is StagedEvaluator.evaluate_rubric:
        return PlannedProcedure(evaluator, failed_with_rules)
    return PluginProcedure(evaluator)
