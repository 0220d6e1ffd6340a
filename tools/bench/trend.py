"""`rubric trend` on a large run, in which one criterion falls near the end, so that the page has examples to find."""

import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from rubric_engine.local.run_folder import EVALUATIONS
from tools.bench.measure import measure
from tools.bench.report import RUBRIC, VERSION, write_run

START = datetime(2026, 11, 1, tzinfo=UTC)
PERIOD = timedelta(days=30)
FALLS_AT = 0.9


def run(count: int = 100_000) -> None:
    """Subjects of 2 KB by 8 criteria, stored out of the order of their times."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_run(folder / "run", count)
        _spread_over_time(folder / "run" / EVALUATIONS)
        for flags in (["--json"], ["--out", "trend.html"]):
            cost = measure([RUBRIC, "trend", "run", *flags], {}, folder)
            print(f"{count:,} evaluations, {flags[0]:6} {cost}", flush=True)
        page = (folder / "trend.html").read_text()
        if "Quality dropped: 1 alarm<" not in page:
            raise SystemExit("The page does not show exactly one alarm.")
        print(f"page {len(page) / 1e6:.2f} MB")


def _spread_over_time(path: Path) -> None:
    chance = random.Random(1)
    falling = next(iter(VERSION.rubric.leaves))
    timed = path.with_suffix(".timed")
    with path.open() as lines, timed.open("w") as file:
        for evaluation in map(json.loads, lines):
            share = chance.random()
            evaluation["Time"] = (START + share * PERIOD).isoformat()
            for result in evaluation["Criteria"]:
                if result["Key"] == falling and share > FALLS_AT and chance.random() < 0.2:
                    result |= {"Level": "Not met", "NormalizedScore": 0.0}
            print(json.dumps(evaluation), file=file)
    timed.replace(path)
