from rubric_engine import RubricEngine

engine = RubricEngine()
evaluation = engine.evaluate("examples/catalog/rubrics/support-reply.yaml", "Your refund will arrive in 5 days.")
print(evaluation.feedback)
