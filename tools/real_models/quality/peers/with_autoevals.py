"""autoevals' `LLMClassifier`, with the chain of thought that it has by default."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import openai
from autoevals import LLMClassifier

task = json.loads(Path("task.json").read_text())
LEVELS = {level: level for level in task["levels"]} if task["scale"] else {"No": "Not met", "Yes": "Met"}


def template(question: str) -> str:
    if task["scale"]:
        return f"{question} Rate it from {task['scale']}.\n\nRecipe:\n{{{{output}}}}"
    shown = "Input:\n{{{input}}}\n\nReply:\n{{{output}}}"
    return f"{task['instructions']}\n\n{shown}\n\nIs this true of the reply? {question}"


def judge(case: dict[str, str]) -> dict[str, object]:
    answer: dict[str, Any] = {"level": None, "input_tokens": 0, "output_tokens": 0}

    def count_tokens(response: Any) -> None:
        usage = json.loads(response.read()).get("usage", {})
        answer["input_tokens"] += usage.get("prompt_tokens", 0)
        answer["output_tokens"] += usage.get("completion_tokens", 0)

    client = openai.OpenAI(
        timeout=1800, http_client=openai.DefaultHttpxClient(event_hooks={"response": [count_tokens]})
    )
    scores = {choice: step / (len(LEVELS) - 1) for step, choice in enumerate(LEVELS)}
    settings = {"client": client, "temperature": 0, "max_tokens": task["max_tokens"]}
    scorer = LLMClassifier("criterion", template(case["question"]), scores, task["model"], **settings)
    try:
        answer["level"] = LEVELS[scorer.eval(output=case["text"], input=case["input"]).metadata["choice"]]
    except (ValueError, KeyError, AttributeError, TypeError) as error:
        answer["error"] = repr(error)[:200]
    return answer


with ThreadPoolExecutor(task["slots"]) as pool:
    Path("answers.json").write_text(json.dumps(list(pool.map(judge, task["cases"]))))
