from rubric_engine import LLMRubricEvaluator, RubricPromptRunner, load_rubric

rubric = load_rubric("examples/catalog/rubrics/support-reply.yaml")
judge = LLMRubricEvaluator(RubricPromptRunner(), mode="PerCriterion")
result = judge.evaluate_content(rubric, "Sorry! Your refund will arrive within 5 days.")
print(result.normalized_score, result.outcome, result.rationale)
