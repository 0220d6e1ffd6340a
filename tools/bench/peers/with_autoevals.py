"""autoevals, in a thread pool."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai
from autoevals import LLMClassifier

client = openai.OpenAI()
texts = [json.loads(line)["Text"] for line in Path("input.jsonl").read_text().splitlines()]
scorers = [
    LLMClassifier(each["Key"], each["Description"] + "\n{{output}}", {"Met": 1, "Not met": 0}, "bench", client=client)
    for each in json.loads(Path("rubric.json").read_text())["Criteria"]
]
with ThreadPoolExecutor(32) as pool:
    asked = [pool.submit(scorer.eval, output=text) for text in texts for scorer in scorers]
assert all(each.result().score == 1 for each in asked)
