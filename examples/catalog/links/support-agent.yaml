Name: support-agent
Rubric: Support reply
Evaluator: LLM
Settings:
  Mode: PerCriterion
  PromptName: Sceptical judge
