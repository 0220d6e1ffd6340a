"""Subjects whose text says their true level, people who rate them so, and a judge that is too generous."""

import json
import re

from rubric_engine.prompts.prompt import shipped_prompts
from tests.support.cli import rubric
from tests.support.drivers import simple
from tools.scripted_model import completion

RATED_RUBRIC = simple({"Key": "quality", "Description": "Is well made.", "Scale": "Likert5"})
_GREETING = {"Key": "greeting", "Name": "The greeting", "Description": "Its first line.", "Guidance": "A name helps."}
_CLOSING = {"Key": "closing", "Name": "The closing", "Description": "Its last line."}
_PARTS = [
    _GREETING | {"Criteria": [{"Key": "hello", "Name": "Polite"}]},
    _CLOSING | {"Criteria": [{"Key": "bye", "Name": "Polite"}]},
]
LETTER = {"Name": "r", "Criteria": [{"Key": "all", "Name": "The letter", "Guidance": "All of it.", "Criteria": _PARTS}]}


def marked_subjects(count=40):
    return [{"ID": f"s{number}", "Text": f"mark-{number}-end grade {1 + number % 4}"} for number in range(count)]


WITH_EXAMPLES = shipped_prompts()["Examples"].template.splitlines()[0]
"""A prompt holds this only if it shows examples."""


def true_level(text):
    return int(re.findall(r"grade (\d)", text)[-1])


def asks_for_a_draft(asked):
    return '"guidance"' in asked.system


def generous(asked, cured_by=None):
    """One level too high, unless its prompt holds `cured_by`. Without that, its errors then look like noise."""
    if asks_for_a_draft(asked):
        return completion(json.dumps({"guidance": f"Count the stitches. {len(asked.subject)}"}))
    level = true_level(asked.subject)
    if cured_by is None:
        return asked.answer(lambda _: str(level + 1))
    return asked.answer(lambda _: str(level) if cured_by in asked.system else "5")


def write_rated(folder, subjects, level_of=true_level, document=RATED_RUBRIC):
    """Gives the first three arguments of `align`."""
    folder.mkdir(exist_ok=True)
    paths = [folder / name for name in ("rated-rubric.json", "rated.jsonl", "people")]
    paths[0].write_text(json.dumps(document))
    paths[1].write_text("".join(json.dumps(each) + "\n" for each in subjects))
    rows = [f"{each['ID']},rater-a,{level_of(each['Text'])},note-{each['ID']}-end" for each in subjects]
    (folder / "ratings.csv").write_text("\n".join(["ID,Rater,quality,Comment", *rows]))
    done = rubric("score", paths[0], folder / "ratings.csv", "--subjects", paths[1], "--out", paths[2])
    assert done.returncode == 0, done.stderr
    return paths
