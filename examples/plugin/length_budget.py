"""A custom evaluator: each criterion is met if the text fits the number of words allowed for it."""

from rubric_engine import BaseRubricEvaluator, Candidate, InvalidInput, RubricContext, RubricResult


class LengthBudget(BaseRubricEvaluator):
    """Its settings are `Extensions: {MaxWords: {KEY: NUMBER}}`."""

    evaluator_name = "LengthBudget"
    evaluator_type = "External"
    prompt_roles = ()

    def evaluate_rubric(self, context: RubricContext) -> RubricResult:
        budgets = context.settings.extensions.get("MaxWords")
        if not isinstance(budgets, dict):
            raise InvalidInput("Extensions.MaxWords should give each key its number of words.")
        words = len(context.subject.text.split())
        candidates = [
            Candidate(key=key, level="Met" if words <= most else "Not met", rationale=f"{words} words of {most}.")
            for key, most in budgets.items()
            if isinstance(most, int)
        ]
        return self.evaluate(context.version, candidates)
