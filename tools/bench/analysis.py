"""Time and memory of a summary, `compare` and `agreement` on run folders of 100,000 evaluations each."""

import json
import os
import random
import sys
import tempfile
from pathlib import Path
from typing import Any

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.run_store import RunHeading
from rubric_engine.judging.settings import Settings
from rubric_engine.local.run_folder import EVALUATIONS, RUBRICS, RUN, SUBJECTS
from rubric_engine.prompts.prompt import shipped_prompts
from rubric_engine.records import now
from rubric_engine.rubrics.results import Candidate, Evidence
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.rubrics.scoring import RubricScoring
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.subjects.subject import Subject
from tools.bench import workload
from tools.bench.measure import measure

EVALUATIONS_IN_A_RUN = 100_000
MOST_MEGABYTES = 300
MOST_SECONDS = 15
MOST_SECONDS_FOR_AGREEMENT = 120

_DISTINCT_RESULTS = 2000
_GATED = [workload.CRITERIA[0] | {"Gate": 1}]
_GRADED = [each | {"Scale": "Likert5" if number % 2 else "Percentage"} for number, each in enumerate(workload.CRITERIA)]
_VERSION = RubricVersion(rubric=Rubric.model_validate(workload.RUBRIC | {"Criteria": _GATED + _GRADED[1:]}))


def _result(draw: random.Random, is_human: bool) -> str:
    """An evaluation as JSON, less its opening brace and the fields that name its subject."""
    explained: dict[str, Any] = {
        "rationale": "The reply meets the criterion, as the quoted words show.",
        "evidence": [Evidence(quote="Thank you.", start=0, end=10)],
    }
    candidates = []
    for key, leaf in _VERSION.rubric.leaves.items():
        labels = leaf.scale.labels
        answer: dict[str, Any] = {"level": draw.choice(labels)} if labels else {"value": draw.uniform(0, 100)}
        candidates.append(Candidate(key=key, expected_score=draw.random(), **answer, **explained))
    evaluation = Evaluation(
        evaluation_id="",
        status="Submitted",
        rubric=_VERSION.ref,
        evaluator_name="Human" if is_human else "LLM",
        evaluator_type="Human" if is_human else "AIPrompt",
        settings=Settings(),
        prompts=[] if is_human else [prompt.ref for prompt in shipped_prompts().values()],
        models=[] if is_human else ["bench"],
        created_at=now(),
        **dict(RubricScoring.score(_VERSION, candidates)),
    )
    return evaluation.model_dump_json(exclude={"evaluation_id", "subject_id", "subject_hash", "rater"})[1:]


def write_run(folder: Path, evaluations: int, raters: int = 0) -> None:
    """With no raters, a judge's run. Lines are put together as text, which is far quicker than scoring each."""
    draw = random.Random(folder.name)
    results = [_result(draw, raters > 0) for _ in range(min(evaluations, _DISTINCT_RESULTS))]
    names: list[str | None] = [f"rater-{number}" for number in range(raters)] or [None]
    folder.mkdir()
    with (folder / EVALUATIONS).open("w") as lines, (folder / SUBJECTS).open("w") as subjects:
        for number in range(evaluations // len(names)):
            subject = Subject(id=f"subject-{number:08}", input=f"Question {number}", text="Thank you. " * 50)
            subjects.write(subject.model_dump_json(exclude_defaults=True) + "\n")
            for name in names:
                own = {"EvaluationID": f"{number}-{name}", "SubjectID": subject.id, "Rater": name}
                opening = json.dumps(own | {"SubjectHash": subject.content_hash})[:-1]
                lines.write(f"{opening},{draw.choice(results)}\n")
    (folder / RUBRICS).write_text(_VERSION.model_dump_json(exclude_defaults=True) + "\n")
    heading = RunHeading(command="evaluate", started_at=now(), finished_at=now(), evaluations=evaluations)
    (folder / RUN).write_text(heading.model_dump_json())


def run() -> None:
    print(f"{EVALUATIONS_IN_A_RUN:,} evaluations of 8 criteria a run; target {MOST_MEGABYTES} MB")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, raters in {"base": 0, "new": 0, "people": 1, "panel": 4}.items():
            write_run(folder / name, EVALUATIONS_IN_A_RUN, raters)
        for words, seconds in {
            "report base --out summary.md": MOST_SECONDS,
            "compare base new --json --out gate.md": MOST_SECONDS,
            "agreement base people --json": MOST_SECONDS_FOR_AGREEMENT,
            "agreement base people --against new --json --out page.html": MOST_SECONDS_FOR_AGREEMENT,
            "agreement panel --json --out page.html": MOST_SECONDS_FOR_AGREEMENT,
        }.items():
            cost = measure([Path(sys.executable).with_name("rubric"), *words.split()], os.environ, folder)
            is_met = cost.megabytes < MOST_MEGABYTES and cost.wall < seconds
            print(f"  {words:60} {cost} target {seconds} s {'met' if is_met else 'MISSED'}", flush=True)
