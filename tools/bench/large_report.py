"""`rubric report` on the largest subjects: its cost, the page's size, and how long the page takes in Chromium."""

import random
import shutil
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.run_store import RunHeading
from rubric_engine.local.run_writer import writing_run
from rubric_engine.records import now
from rubric_engine.rubrics.results import Candidate
from rubric_engine.rubrics.scoring import RubricScoring
from rubric_engine.subjects.quotes import cite
from rubric_engine.subjects.subject import Subject
from tools.bench import workload
from tools.bench.measure import measure
from tools.bench.report import OFFLINE, RUBRIC, TO_SHOW, VERSION

FACT = "I refunded 950 dollars to a card that is not on the booking."
SIZE = 50_000_000

_TIMED = """async () => {{
    const started = performance.now();
    await {action};
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - started;
}}"""
_STEPS = {
    "load": ["", "#rows .row"],
    "search": ["#q=refund", "#clear"],
    "open": ["#subject=large", "dialog[open] .quote"],
}
_ACTIONS = {
    "go to evidence": "document.querySelector('.quote').click()",
    "unfold": "document.querySelector('.unfold')?.click()",
}


def run() -> None:
    """Each run has one subject of about 50 MB, with evidence in its middle."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        for name, fields, quote in _subjects():
            with TemporaryDirectory() as folder, browser.new_context(offline=True) as context:
                out = Path(folder, "report.html")
                _write_run(Path(folder, "run"), Subject.model_validate({"ID": "large"} | fields), quote)
                cost = measure([RUBRIC, "report", "run", "--out", out], {}, Path(folder))
                print(f"{name:16}{cost}, file {out.stat().st_size / 1e6:.1f} MB", flush=True)
                print(" " * 18 + ", ".join(f"{step} {ms:.0f} ms" for step, ms in _visit(context.new_page(), out)))


def _subjects() -> Iterator[tuple[str, dict[str, Any], str]]:
    roles = ("user", "assistant")
    messages = [{"role": roles[index % 2], "content": text} for index, text in enumerate(_texts(10_000))]
    yield "10,000 messages", {"Messages": messages}, FACT
    yield "2,000 files", {"Files": {f"part-{n % 7}/{n}.md": text for n, text in enumerate(_texts(2_000))}}, FACT
    yield "one text", {"Text": "\n".join(_texts(2_000))}, FACT
    yield "20 images", {"Images": [_noise(seed) for seed in range(20)]}, "image 10"


def _texts(count: int) -> list[str]:
    chance = random.Random(1)
    words = workload.subject(0)["Text"].split()
    length = SIZE // count
    texts = [" ".join(chance.choices(words, k=length // 3))[:length] for _ in range(count)]
    texts[count // 2] = f"{texts[count // 2][: length // 2]} {FACT} {texts[count // 2][length // 2 :]}"
    return texts


def _noise(seed: int) -> bytes:
    saved = BytesIO()
    Image.frombytes("RGB", (1000, 830), random.Random(seed).randbytes(3 * 1000 * 830)).save(saved, "PNG")
    return saved.getvalue()


def _write_run(folder: Path, subject: Subject, quote: str) -> None:
    evidence, _ = cite(subject.passages, [quote])
    candidates = [Candidate(key=key, level="Met", evidence=evidence) for key in VERSION.rubric.leaves]
    named = {"evaluation_id": "e", "subject_id": subject.id, "subject_hash": subject.content_hash}
    result = {"status": "Submitted", "rubric": VERSION.ref, **dict(RubricScoring.score(VERSION, candidates))}
    with writing_run(folder, RunHeading(command="evaluate", started_at=now())) as writer:
        writer.add(0, Evaluation.model_validate(named | result | {"created_at": now()}), subject, VERSION)


def _visit(page: Page, path: Path) -> Iterator[tuple[str, float]]:
    page.goto(path.as_uri())
    for step, shown in _STEPS.items():
        yield step, page.evaluate(TO_SHOW, shown)
    for step, action in _ACTIONS.items():
        yield step, page.evaluate(_TIMED.format(action=action))
    if not page.locator("mark.active").count():
        raise SystemExit("The page does not show the evidence.")
