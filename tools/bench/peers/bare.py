"""The floor for any tool on the SDK: a thread pool that checks nothing and records nothing."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai

client = openai.OpenAI()
criteria = json.loads(Path("rubric.json").read_text())["Criteria"]
texts = [json.loads(line)["Text"] for line in Path("input.jsonl").read_text().splitlines()]


def ask(criterion: dict[str, str], text: str) -> bool:
    system = f'Criterion "{criterion["Key"]}": {criterion["Description"]}'
    reply = client.chat.completions.create(
        model="bench", messages=[{"role": "system", "content": system}, {"role": "user", "content": text}]
    )
    return bool(json.loads(reply.choices[0].message.content or "")["level"] == "Met")


with ThreadPoolExecutor(32) as pool:
    asked = [pool.submit(ask, criterion, text) for text in texts for criterion in criteria]
assert all(each.result() for each in asked)
