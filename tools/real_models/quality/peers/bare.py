"""The prompt that anyone would write first."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai

task = json.loads(Path("task.json").read_text())
client = openai.OpenAI(timeout=1800)
LEVELS = {level: level for level in task["levels"]} if task["scale"] else {"no": "Not met", "yes": "Met"}


def prompt(case: dict[str, str]) -> str:
    if task["scale"]:
        return f"{case['text']}\n\n{case['question']} Rate it from {task['scale']}. Reply with the number only."
    shown = f"{task['instructions']}\n\nInput:\n{case['input']}\n\nReply:\n{case['text']}"
    return f"{shown}\n\nIs this true of the reply? {case['question']} Answer Yes or No only."


def judge(case: dict[str, str]) -> dict[str, object]:
    reply = client.chat.completions.create(
        model=task["model"], messages=[{"role": "user", "content": prompt(case)}], temperature=0, max_tokens=16
    )
    answer = re.search(r"\d+|\b(yes|no)\b", (reply.choices[0].message.content or "").lower())
    assert reply.usage
    return {
        "level": answer and LEVELS.get(answer[0]),
        "input_tokens": reply.usage.prompt_tokens,
        "output_tokens": reply.usage.completion_tokens,
    }


with ThreadPoolExecutor(task["slots"]) as pool:
    Path("answers.json").write_text(json.dumps(list(pool.map(judge, task["cases"]))))
