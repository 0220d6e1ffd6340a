"""Inspect's `model_graded_qa`, as it ships, or with the `instructions` that it takes for a scale of one's own."""

import json
from pathlib import Path
from typing import Any

from inspect_ai import Task
from inspect_ai import eval as run_task
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, ModelOutput, get_model
from inspect_ai.scorer import model_graded_qa
from inspect_ai.solver import Generate, Solver, TaskState, solver

task = json.loads(Path("task.json").read_text())
LEVELS = {level: level for level in task["levels"]} if task["scale"] else {"I": "Not met", "C": "Met"}
INSTRUCTIONS = (
    f"First, reason briefly about the criterion. Then end with 'GRADE: $NUMBER', where NUMBER is from {task['scale']}."
)


@solver  # type: ignore[untyped-decorator]
def recorded() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state.output = ModelOutput.from_content("recorded", task["cases"][state.sample_id - 1]["text"])
        return state

    return solve


def answer_of(sample: Any) -> dict[str, object]:
    [score] = sample.scores.values()
    [usage] = sample.model_usage.values()
    return {
        "level": LEVELS.get(score.value),
        "input_tokens": usage.total_tokens - usage.output_tokens,
        "output_tokens": usage.output_tokens,
    }


def sample_of(number: int, case: dict[str, str]) -> Any:
    asked = f"{task['instructions']}\n\n{case['input']}" if case["input"] else "Write a recipe."
    return Sample(id=number, input=asked, target=case["question"])


config = GenerateConfig(temperature=0, max_tokens=task["max_tokens"], max_connections=task["slots"])
model = get_model(f"openai-api/openai/{task['model']}", config=config, client_timeout=1800)
samples = [sample_of(*each) for each in enumerate(task["cases"], 1)]
own_scale = {"instructions": INSTRUCTIONS, "grade_pattern": r"(?is).*GRADE\s*:\s*(\d)"} if task["scale"] else {}
scorer = model_graded_qa(model=model, **own_scale)
[log] = run_task(
    Task(dataset=samples, solver=recorded(), scorer=scorer), model=model, display="none", log_dir="inspect"
)
in_order = sorted(log.samples, key=lambda sample: sample.id)
Path("answers.json").write_text(json.dumps(list(map(answer_of, in_order))))
