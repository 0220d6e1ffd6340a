"""`rubric report` on a large run in each format, and the page of 10,000 subjects in Chromium."""

import json
import random
import shutil
import statistics
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from playwright.sync_api import Page, sync_playwright

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.prompt_run import Error, Message, PromptRun, Reply, Usage
from rubric_engine.judging.run_store import RunHeading
from rubric_engine.local import run_folder
from rubric_engine.records import now
from rubric_engine.rubrics.results import Candidate, Evidence
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.rubrics.scoring import RubricScoring
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.subjects.subject import Subject
from tools.bench import workload
from tools.bench.measure import measure

RUBRIC = Path(sys.executable).with_name("rubric")
VERSION = RubricVersion(rubric=Rubric.model_validate(workload.RUBRIC))
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]
KINDS_OF_RESULT = 200

# Goes to an address and gives the milliseconds until the page has drawn and painted what the selector names.
TO_SHOW = """async ([address, selector]) => {
    const started = address ? performance.now() : 0;
    const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    if (address) location.hash = address;
    do await painted();
    while (!document.querySelector(selector) || document.querySelector("#count").textContent.startsWith("Searching"));
    return performance.now() - started;
}"""
STEPS = {
    "open": ("", "#rows .row"),
    "wait for first search": ("#q=parcel", "#rows .hit"),
    "search, common words": ("#q=refund+parcel", "#rows .hit"),
    "search, no match": ("#q=refunding", "#rows:empty"),
    "two filters": ("#tag=team-3&outcome=BelowThreshold", "#chips .filter"),
    "a filter that most meet": ("#outcome=Passed", "#rows .chip.good"),
    "sort by subject": ("#sort=name", "#chips:empty"),
    "open a subject": ("#subject=9000", "dialog[open] .result"),
}


def run() -> None:
    """Subjects of 2 KB by 8 criteria, each with a rationale and a quote, and one call for each subject."""
    with TemporaryDirectory() as name:
        formats(Path(name), 100_000)
    with TemporaryDirectory() as name:
        in_browser(Path(name), 10_000)


def formats(folder: Path, count: int) -> None:
    write_run(folder / "run", count)
    for suffix in ("html", "md", "csv", "xml"):
        out = folder / f"report.{suffix}"
        cost = measure([RUBRIC, "report", "run", "--out", out], {}, folder)
        print(f"{count:,} evaluations as {suffix:4} {cost}, file {out.stat().st_size / 1e6:.1f} MB", flush=True)


def in_browser(folder: Path, count: int) -> None:
    """Medians of five."""
    write_run(folder / "run", count)
    measure([RUBRIC, "report", "run", "--out", "report.html"], {}, folder)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        visits = []
        for _ in range(5):
            with browser.new_context(offline=True) as context:
                visits.append(_visit(context.new_page(), folder / "report.html"))
    for step in visits[0]:
        print(f"page of {count:,}: {step:24} {statistics.median(visit[step] for visit in visits):6.0f} ms")


def _visit(page: Page, path: Path) -> dict[str, float]:
    page.goto(path.as_uri())
    return {step: page.evaluate(TO_SHOW, list(shown)) for step, shown in STEPS.items()}


def write_run(folder: Path, count: int) -> None:
    """A run folder written as JSON lines, which takes seconds where judging would take minutes."""
    folder.mkdir()
    heading = RunHeading(command="evaluate", started_at=now(), finished_at=now(), evaluations=count, min_pass_rate=0.9)
    (folder / run_folder.RUN).write_text(heading.model_dump_json())
    (folder / run_folder.RUBRICS).write_text(VERSION.model_dump_json() + "\n")
    results = [_evaluation(seed) for seed in range(KINDS_OF_RESULT)]
    call = _prompt_run()
    with (
        (folder / run_folder.SUBJECTS).open("w") as subjects,
        (folder / run_folder.EVALUATIONS).open("w") as evaluations,
        (folder / run_folder.PROMPT_RUNS).open("w") as prompt_runs,
    ):
        for number in range(count):
            subject = Subject.model_validate(workload.subject(number) | {"Tags": [f"team-{number % 7}"]})
            ids = {"EvaluationID": f"e{number:031}", "SubjectID": subject.id}
            links = {"SubjectHash": subject.content_hash, "PromptRunIDs": [f"p{number:031}"]}
            messages = [call["Messages"][0], {"Role": "user", "Content": subject.text}]
            print(subject.model_dump_json(exclude_defaults=True), file=subjects)
            print(json.dumps(_made_unique(results[number % KINDS_OF_RESULT], number) | ids | links), file=evaluations)
            print(json.dumps(call | ids | {"PromptRunID": f"p{number:031}", "Messages": messages}), file=prompt_runs)


def _made_unique(evaluation: dict[str, Any], number: int) -> dict[str, Any]:
    """The page keeps equal details once, which a real run would not let it."""
    criteria = [each | {"Rationale": f"{each['Rationale']} ({number})"} for each in evaluation["Criteria"]]
    return evaluation | {"Criteria": criteria}


def _evaluation(seed: int) -> dict[str, Any]:
    """One in a hundred is a judge's failure."""
    chance = random.Random(seed)
    candidates = [
        Candidate(
            key=key,
            level="Met" if chance.random() < 0.85 else "Not met",
            rationale=workload.subject(chance.randrange(1000))["Text"][:120],
            evidence=[Evidence(quote="Thank you.", start=0, end=10)],
            confidence=0.9,
        )
        for key in VERSION.rubric.leaves
    ]
    result = {"status": "Submitted", **dict(RubricScoring.score(VERSION, candidates))}
    if seed % 100 == 99:
        result = {"status": "Failed", "error": Error(code="TimedOut", message="No reply in 60 s.")}
    usage = Usage(calls=1, input_tokens=1000, output_tokens=400, cost_usd=0.0004)
    common = {"evaluation_id": "", "rubric": VERSION.ref, "models": ["bench"], "usage": usage, "created_at": now()}
    return Evaluation.model_validate(common | result).model_dump(mode="json")


def _prompt_run() -> dict[str, Any]:
    return PromptRun(
        prompt_run_id="",
        evaluation_id="",
        subject_id="",
        call_id="",
        model_id="bench",
        model="bench",
        messages=[Message(role="system", content=json.dumps(workload.RUBRIC))],
        reply=Reply(content=workload.subject(0)["Text"][:1500]),
        started_at=now(),
        latency_ms=300,
    ).model_dump(mode="json")
