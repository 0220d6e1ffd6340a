"""The judges that are compared. Each gives a verdict for each recipe, and keeps it so that a rerun goes on."""

import json
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from rubric_engine import Evaluation, RubricEngine
from rubric_engine.aws.batches import chunks
from tools import local_model
from tools.paths import ROOT
from tools.real_models.quality.recipes import LEVELS, QUESTION, RUBRIC, SCALE_IN_WORDS, Recipe

MODEL = local_model.JUDGE
SLOTS = 4
MOST_OUTPUT_TOKENS = 400
MODEL_SETTINGS = {"Parameters": {"temperature": 0, "max_tokens": MOST_OUTPUT_TOKENS}, "TimeoutSeconds": 1800}
_RECIPES_IN_A_PROCESS = 13


@dataclass(frozen=True)
class Verdict:
    """`level` is from 1 to 6, or None for a failure. `score` is what the tool would rank by."""

    id: str
    level: int | None
    score: float | None
    input_tokens: int
    output_tokens: int
    error: str | None = None

    @classmethod
    def of(cls, evaluation: Evaluation) -> "Verdict":
        level = evaluation.criteria[0].level if evaluation.is_scored else None
        usage = evaluation.usage
        return cls(
            id=evaluation.subject_id or "",
            level=int(level) if level else None,
            score=evaluation.expected_score if level else None,
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            error=evaluation.error.code if evaluation.error else None,
        )


@dataclass(frozen=True)
class Ours:
    evaluator: str
    logprobs: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)
    rubric: Mapping[str, Any] = field(default_factory=lambda: RUBRIC)

    def judge(self, recipes: Sequence[Recipe], url: str, folder: Path) -> Iterator[Verdict]:
        engine = RubricEngine(
            model=MODEL.as_served,
            base_url=url,
            model_settings=MODEL_SETTINGS | {"Logprobs": self.logprobs},
            evaluator=self.evaluator,
            settings=self.settings,
            concurrency=SLOTS,
            cache=folder / "replies",
        )
        subjects = [{"ID": each.id, "Text": each.text} for each in recipes]
        return map(Verdict.of, engine.evaluate_many(self.rubric, subjects, quiet=True))


@dataclass(frozen=True)
class Peer:
    """A program in `peers/`, run by the Python of an environment that has its library."""

    program: str
    environment: str

    def judge(self, recipes: Sequence[Recipe], url: str, folder: Path) -> Iterator[Verdict]:
        env = os.environ | {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        command = [ROOT / self.environment / "bin" / "python", Path(__file__).with_name("peers") / self.program]
        for some in chunks(recipes, _RECIPES_IN_A_PROCESS):
            task = {
                "model": MODEL.as_served,
                "slots": SLOTS,
                "max_tokens": MOST_OUTPUT_TOKENS,
                "question": QUESTION,
                "scale": SCALE_IN_WORDS,
                "levels": LEVELS,
                "texts": {each.id: each.text for each in some},
            }
            (folder / "task.json").write_text(json.dumps(task))
            subprocess.run(command, env=env, cwd=folder, check=True)
            for fields in json.loads((folder / "answers.json").read_text()):
                yield Verdict(score=fields["level"], **fields)


CONTENDERS: dict[str, Ours | Peer] = {
    "ours-decision": Ours("Decision", logprobs=True),
    "ours-decision-shared": Ours("Decision", logprobs=True, settings={"ShareSubject": True}),
    "ours-default": Ours("LLM"),
    "ours-level-first": Ours("LLM", logprobs=True, settings={"Mode": "PerCriterion", "LevelFirst": True}),
    "bare": Peer("bare.py", ".venv"),
    "autorubric": Peer("with_autorubric.py", ".local/autorubric"),
    "autoevals": Peer("with_autoevals.py", ".local/autoevals"),
    "inspect": Peer("with_inspect.py", ".local/frameworks"),
}


def verdicts_of(name: str, recipes: Sequence[Recipe], url: str, folder: Path) -> dict[str, Verdict]:
    kept = folder / f"{name}.jsonl"
    kept.touch()
    known = {fields["id"]: Verdict(**fields) for fields in map(json.loads, kept.read_text().splitlines())}
    if missing := [each for each in recipes if each.id not in known]:
        with kept.open("a") as file:
            for verdict in CONTENDERS[name].judge(missing, url, folder):
                print(json.dumps(asdict(verdict)), file=file, flush=True)
                known[verdict.id] = verdict
    return known
