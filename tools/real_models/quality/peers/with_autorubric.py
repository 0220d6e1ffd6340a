"""autorubric's binary or ordinal criterion, with its own prompts and its shuffling of the options."""

import asyncio
import json
import os
from pathlib import Path
from typing import Any

from autorubric import Criterion, CriterionOption, LLMConfig, Rubric
from autorubric.graders import CriterionGrader

task = json.loads(Path("task.json").read_text())
model = LLMConfig(
    model=f"openai/{task['model']}",
    api_base=os.environ["OPENAI_BASE_URL"],
    temperature=0,
    max_tokens=task["max_tokens"],
    timeout=1800,
    max_parallel_requests=task["slots"],
)
grader = CriterionGrader(judge_model_config=model, seed=0)


def criterion(question: str) -> Any:
    if not task["scale"]:
        return Criterion(name="criterion", requirement=question)
    top = len(task["levels"]) - 1
    options = [CriterionOption(label=level, value=step / top) for step, level in enumerate(task["levels"])]
    requirement = f"{question} Rate it from {task['scale']}."
    return Criterion(name="overall", requirement=requirement, options=options, scale_type="ordinal")


def level_in(report: Any) -> str | None:
    if report.error:
        return None
    if not task["scale"]:
        return {"MET": "Met", "UNMET": "Not met"}.get(report.final_verdict.value)
    verdict = report.final_multi_choice_verdict
    return None if verdict is None or verdict.na else verdict.selected_label


async def judge(case: dict[str, str]) -> dict[str, object]:
    query = case["input"] and f"{task['instructions']}\n\n{case['input']}"
    graded = await Rubric([criterion(case["question"])]).grade(to_grade=case["text"], grader=grader, query=query)
    [report] = graded.report
    usage = graded.token_usage
    return {
        "level": level_in(report),
        "input_tokens": usage.prompt_tokens if usage else 0,
        "output_tokens": usage.completion_tokens if usage else 0,
    }


async def main() -> list[dict[str, object]]:
    return await asyncio.gather(*map(judge, task["cases"]))


Path("answers.json").write_text(json.dumps(asyncio.run(main())))
