"""`rubric trend` on a large run, in which one criterion falls near the end, so that the page has examples to find."""

import json
import random
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from rubric_engine.local.run_folder import EVALUATIONS
from tools.bench.measure import measure
from tools.bench.report import RUBRIC, VERSION, write_run

START = datetime(2026, 11, 1, tzinfo=UTC)
PERIOD = timedelta(days=30)
FALLS_AT = 0.9
FALLING = next(iter(VERSION.rubric.leaves))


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
        print(f"page {len(page) / 1e6:.2f} MB")
        _report_alarms(folder)


def _report_alarms(folder: Path) -> None:
    """The planted fall must be found. A run this long may raise a false alarm too, whose rate `drift` measures."""
    printed = subprocess.run([RUBRIC, "trend", "run", "--json"], cwd=folder, capture_output=True, check=True).stdout
    alarms = json.loads(printed)["Alarms"]
    fell_at = START + FALLS_AT * PERIOD
    found = [alarm for alarm in alarms if alarm["Key"] == FALLING and datetime.fromisoformat(alarm["At"]) > fell_at]
    if not found:
        raise SystemExit(f"No alarm names the fall of {FALLING}.")
    print(f"alarms: {len(found)} for the fall, {len(alarms) - len(found)} false")


def _spread_over_time(path: Path) -> None:
    chance = random.Random(1)
    timed = path.with_suffix(".timed")
    with path.open() as lines, timed.open("w") as file:
        for evaluation in map(json.loads, lines):
            share = chance.random()
            evaluation["Time"] = (START + share * PERIOD).isoformat()
            for result in evaluation["Criteria"]:
                if result["Key"] == FALLING and share > FALLS_AT and chance.random() < 0.2:
                    result |= {"Level": "Not met", "NormalizedScore": 0.0}
            print(json.dumps(evaluation), file=file)
    timed.replace(path)
