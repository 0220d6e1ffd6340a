"""The judges that are compared. Each gives a verdict for each item, and keeps it so that a rerun goes on."""

import json
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from rubric_engine import Evaluation, RubricEngine
from rubric_engine.aws.stack import chunks
from tools import local_model
from tools.paths import ROOT
from tools.real_models.quality.data_sets import DataSet, Item

MODEL = local_model.JUDGE
SLOTS = 4
MOST_OUTPUT_TOKENS = 400
"""For each criterion that a call asks about."""
_ITEMS_IN_A_PROCESS = 4


@dataclass(frozen=True)
class Verdict:
    """By key: the level, counted from 0, and what the tool would rank by. A key that failed is in neither."""

    id: str
    levels: dict[str, int]
    scores: dict[str, float]
    input_tokens: int
    output_tokens: int
    quotes: int | None = None
    invented_quotes: int | None = None

    @classmethod
    def of(cls, evaluation: Evaluation, data: DataSet) -> "Verdict":
        answered = [each for each in evaluation.criteria if each.level]
        return cls(
            id=evaluation.subject_id or "",
            levels={each.key: data.levels.index(each.level) for each in answered},
            scores={each.key: each.expected_score or 0.0 for each in answered},
            input_tokens=evaluation.usage.input_tokens,
            output_tokens=evaluation.usage.output_tokens,
            quotes=len(evaluation.evidence) + evaluation.dropped_quotes,
            invented_quotes=evaluation.dropped_quotes,
        )


@dataclass(frozen=True)
class Ours:
    """It keeps only its replies, so that a changed prompt is never given an earlier one's verdicts."""

    evaluator: str
    logprobs: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)

    def verdicts(self, data: DataSet, items: Sequence[Item], url: str, folder: Path) -> list[Verdict]:
        parameters = {"temperature": 0, "max_tokens": MOST_OUTPUT_TOKENS * len(data.questions)}
        engine = RubricEngine(
            model=MODEL.as_served,
            base_url=url,
            model_settings={"Parameters": parameters, "TimeoutSeconds": 1800, "Logprobs": self.logprobs},
            evaluator=self.evaluator,
            settings=self.settings,
            concurrency=SLOTS,
            cache=folder / "replies",
        )
        evaluations = engine.evaluate_many(data.rubric, [each.subject for each in items], quiet=True)
        return [Verdict.of(each, data) for each in evaluations]


@dataclass(frozen=True)
class Peer:
    """A program in `peers/`, run by the Python of an environment that has its library."""

    program: str
    environment: str

    def verdicts(self, data: DataSet, items: Sequence[Item], url: str, folder: Path) -> list[Verdict]:
        kept = folder / f"{self.program}.jsonl"
        kept.touch()
        known = {fields["id"]: Verdict(**fields) for fields in map(json.loads, kept.read_text().splitlines())}
        with kept.open("a") as file:
            for some in chunks([each for each in items if each.id not in known], _ITEMS_IN_A_PROCESS):
                for verdict in self._judge(data, some, url, folder):
                    print(json.dumps(asdict(verdict)), file=file, flush=True)
                    known[verdict.id] = verdict
        return [known[each.id] for each in items]

    def _judge(self, data: DataSet, items: Sequence[Item], url: str, folder: Path) -> Iterator[Verdict]:
        """The program answers each case, which is one criterion of one item, with a level or None, and its tokens."""
        # The server then finds each item in the slot that read it for the criterion before.
        asked = [(each, key) for some in chunks(items, SLOTS) for key in data.questions for each in some]
        task = {
            "model": MODEL.as_served,
            "slots": SLOTS,
            "max_tokens": MOST_OUTPUT_TOKENS,
            "instructions": data.rubric.get("Instructions"),
            "scale": data.scale,
            "levels": data.levels,
            "cases": [{"input": each.input, "text": each.text, "question": data.questions[key]} for each, key in asked],
        }
        (folder / "task.json").write_text(json.dumps(task))
        env = os.environ | {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        command = [ROOT / self.environment / "bin" / "python", Path(__file__).with_name("peers") / f"{self.program}.py"]
        subprocess.run(command, env=env, cwd=folder, check=True)

        answers = list(zip(asked, json.loads((folder / "answers.json").read_text()), strict=True))
        for item in items:
            own = {key: answer for (each, key), answer in answers if each is item}
            levels = {key: data.levels.index(answer["level"]) for key, answer in own.items() if answer["level"]}
            tokens = [sum(answer[name] for answer in own.values()) for name in ("input_tokens", "output_tokens")]
            yield Verdict(item.id, levels, dict(levels), *tokens)


CONTENDERS: dict[str, Ours | Peer] = {
    "ours-default": Ours("LLM"),
    "ours-decision": Ours("Decision", logprobs=True),
    "ours-decision-shared": Ours("Decision", logprobs=True, settings={"ShareSubject": True}),
    "ours-level-first": Ours("LLM", logprobs=True, settings={"Mode": "PerCriterion", "LevelFirst": True}),
    "bare": Peer("bare", ".venv"),
    "autoevals": Peer("with_autoevals", ".local/autoevals"),
    "autorubric": Peer("with_autorubric", ".local/autorubric"),
    "inspect": Peer("with_inspect", ".local/frameworks"),
}
