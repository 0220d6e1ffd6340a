"""autorubric, with its own limit on calls in flight."""

import asyncio
import json
import os
from pathlib import Path

from autorubric import LLMConfig, Rubric
from autorubric.graders import CriterionGrader

criteria = json.loads(Path("rubric.json").read_text())["Criteria"]
texts = [json.loads(line)["Text"] for line in Path("input.jsonl").read_text().splitlines()]
rubric = Rubric.from_dict([{"weight": 1, "requirement": each["Description"]} for each in criteria])
model = LLMConfig(model="openai/bench", api_base=os.environ["OPENAI_BASE_URL"], max_parallel_requests=32)


async def main() -> None:
    grader = CriterionGrader(judge_model_config=model)
    reports = await asyncio.gather(*(rubric.grade(to_grade=text, grader=grader) for text in texts))
    assert all(report.score == 1 for report in reports)


asyncio.run(main())
