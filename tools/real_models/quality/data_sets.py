"""The rated data. Each set has a first half, on which prompts are tuned, and a held-out one, which is reported."""

import csv
import json
import os
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from statistics import fmean, median_low
from typing import Any

import yaml

from rubric_engine import Subject
from rubric_engine.stats.alignment.halves import split
from rubric_engine.stats.alignment.ratings import Rated

SEED = 0  # That of `align` when none is given.


@dataclass(frozen=True)
class Item:
    """`ratings` gives each key's raters their levels, counted from 0. Items of one `group` are resampled together."""

    id: str
    text: str
    input: str | None
    group: str
    ratings: Mapping[str, Mapping[str, int]]

    def mean(self, key: str) -> float:
        return fmean(self.ratings[key].values())

    def consensus(self, key: str) -> int:
        return median_low(self.ratings[key].values())

    @property
    def subject(self) -> dict[str, str | None]:
        return {"ID": self.id, "Text": self.text, "Input": self.input}


@dataclass(frozen=True)
class DataSet:
    """Every criterion has these `levels`, worst first. `scale` words them for a tool that has no scales of its own."""

    rubric: Mapping[str, Any]
    levels: Sequence[str]
    scale: str | None
    first: list[Item]
    held_out: list[Item]

    @property
    def questions(self) -> dict[str, str]:
        return {criterion["Key"]: criterion["Description"] for criterion in self.rubric["Criteria"]}

    def half(self, name: str) -> list[Item]:
        return {"first": self.first, "held-out": self.held_out, "all": self.first + self.held_out}[name]

    def write_inputs(self, folder: Path) -> None:
        """As `rubric score` and `rubric align` take them."""
        items, keys = self.half("all"), list(self.questions)
        (folder / "rubric.json").write_text(json.dumps(self.rubric))
        (folder / "subjects.json").write_text(json.dumps([each.subject for each in items]))
        rows = [
            (each.id, rater, *(self.levels[each.ratings[key][rater]] for key in keys))
            for each in items
            for rater in each.ratings[keys[0]]
        ]
        with (folder / "ratings.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("ID", "Rater", *keys), *rows])


def recipes() -> DataSet:
    """52 recipes of Stein et al. (DMR 2023, CC BY 4.0), each rated 1 to 6 by 15 or more crowd workers."""
    key, levels = "overall", [str(level) for level in range(1, 7)]
    anchors = {"1": "very badly written", "6": "very well written"}
    question = {"Key": key, "Description": "Overall, how well written is the recipe?", "Scale": "Six"}
    rubric = {
        "Name": "Recipes",
        "NotApplicablePolicy": "NotAllowed",
        "Scales": {"Six": {"Levels": {level: step / 5 for step, level in enumerate(levels)}}},
        "Criteria": [question | {"Anchors": anchors}],
    }
    items = []
    for row in map(json.loads, _read("recipes.jsonl").splitlines()):
        ratings = {str(rater): level - 1 for rater, level in zip(row["raters"], row["human"][key], strict=True)}
        items.append(Item(row["id"], row["text"], None, row["id"], {key: ratings}))

    as_align_splits = split([Rated(Subject(id=each.id, text=each.text), {}) for each in items], SEED)
    held_out = {each.id for each in as_align_splits.held_out}
    halves = ([each for each in items if (each.id in held_out) == side] for side in (False, True))
    return DataSet(rubric, levels, f"1 ({anchors['1']}) to 6 ({anchors['6']})", *halves)


def tutoring() -> DataSet:
    """Nine tutors' replies in each of 12 lessons, from MRBench (Maurya et al., 2025, CC BY-SA 4.0).

    A lesson is in one half only. A half takes its lessons in turn, so that any sample from its start covers them all.
    """
    rubric, levels = yaml.safe_load(_read("tutoring/rubric.yaml")), ["Not met", "Met"]
    rated = {row["SubjectID"]: row for row in csv.DictReader(_read("tutoring/ratings.csv").splitlines())}
    by_lesson: dict[str, list[Item]] = {}
    for row in map(json.loads, _read("tutoring/replies.jsonl").splitlines()):
        people, lesson = rated[row["ID"]], row["Input"]
        ratings = {each["Key"]: {people["Rater"]: levels.index(people[each["Key"]])} for each in rubric["Criteria"]}
        by_lesson.setdefault(lesson, []).append(Item(row["ID"], row["Text"], lesson, lesson, ratings))

    chance = random.Random(SEED)
    lessons = [chance.sample(items, len(items)) for items in chance.sample(list(by_lesson.values()), len(by_lesson))]
    halves = ([each for turn in zip_longest(*lessons[side::2]) for each in turn if each] for side in (0, 1))
    return DataSet(rubric, levels, None, *halves)


def _read(name: str) -> str:
    path = Path(os.environ.get("OUTSIDE_DATA", ""), name)
    if not path.is_file():
        raise SystemExit(f"Set OUTSIDE_DATA to a folder that holds {name}. docs/real-models.md gives its form.")
    return path.read_text("utf-8")


DATA_SETS: dict[str, Callable[[], DataSet]] = {"tutoring": tutoring, "recipes": recipes}
