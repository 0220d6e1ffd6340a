"""`make bench-prefer`: `rubric prefer` on the demo's local model, against the pairs that LLMBar's authors labelled."""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from rubric_engine import RunFolder
from rubric_engine.judging.preference import TIE, Preference
from rubric_engine.stats.intervals import grouped_rate_estimate
from tools import local_model
from tools.paths import ROOT

SYSTEMS = ("output_1", "output_2")
RUBRIC = {
    "Name": "Instruction following",
    "Criteria": [{"Key": "follows", "Description": "It does exactly what the input asks, and is correct."}],
}
MODEL_SETTINGS = ["Parameters.temperature=0", "Parameters.max_tokens=400", "TimeoutSeconds=900"]
SEED = 0

Pairs = dict[str, dict[str, Any]]


def options() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Any other option goes to `rubric prefer`.", allow_abbrev=False
    )
    default = Path(os.environ.get("OUTSIDE_DATA", ".")) / "pairs" / "llmbar-natural.json"
    parser.add_argument("--data", type=Path, default=default, help="LLMBar's Natural set; by default in OUTSIDE_DATA")
    parser.add_argument("--sample", type=int, metavar="N", help="N pairs at random. A larger sample holds a smaller")
    parser.add_argument("--threads", type=int, default=0, help="For the model; 0 takes every core")
    parser.add_argument("--out", type=Path, default=ROOT / "runs" / "bench-prefer", help="A rerun resumes from it")
    chosen, more = parser.parse_known_args()
    if not chosen.data.is_file():
        parser.error(f"there is no {chosen.data}. Give --data the Natural dataset.json of princeton-nlp/LLMBar.")
    if chosen.sample is not None and chosen.sample < 1:
        parser.error("--sample is 1 or more")
    return chosen, more


def sample_of(path: Path, size: int | None) -> Pairs:
    """By ID, which is the pair's position in the file."""
    pairs = list(enumerate(json.loads(path.read_text("utf-8"))))
    random.Random(SEED).shuffle(pairs)
    return {str(position): pair for position, pair in pairs[:size]}


def prefer(url: str, folder: Path, pairs: Pairs, more: list[str]) -> int:
    """One call at a time, so that the server reuses each one's prompt for the next."""
    (folder / "rubric.json").write_text(json.dumps(RUBRIC))
    for system in SYSTEMS:
        rows = ({"ID": name, "Input": pair["input"], "Text": pair[system]} for name, pair in pairs.items())
        (folder / f"{system}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    inputs = [folder / "rubric.json", *(folder / f"{system}.jsonl" for system in SYSTEMS)]
    model = ["--model", local_model.JUDGE.as_served, "--base-url", url, "--concurrency", "1"]
    model += [f"--model-set={setting}" for setting in MODEL_SETTINGS]
    command = [Path(sys.executable).with_name("rubric"), "prefer", *inputs, "--out", folder / "run", "--replace"]
    return subprocess.run([str(word) for word in (*command, *model, *more)], check=False).returncode


def figures(run: Path, pairs: Pairs) -> dict[str, list[tuple[str, bool]]]:
    """Each figure's trials, with the pair of each. A tie or a failure is wrong, since every pair has a winner."""
    judged: dict[str, Preference] = {
        str(each.subject_id): each.preference for each in RunFolder(run).evaluations() if each.preference
    }
    right = {name: SYSTEMS[int(pairs[name]["label"]) - 1] for name in judged}
    found = judged.items()
    return {
        "Accuracy, each order alone": [(at, o.winner == right[at]) for at, each in found for o in each.orders],
        "Accuracy, both orders together": [(at, each.winner == right[at]) for at, each in found],
        "Accuracy, where there is a winner": [(at, e.winner == right[at]) for at, e in found if e.winner in SYSTEMS],
        "Consistency": [(at, each.is_consistent) for at, each in found if each.is_consistent is not None],
        "First position wins": [(at, won) for at, each in found for won in each.first_position_wins],
        "Ties": [(at, each.winner == TIE) for at, each in found],
        "No result": [(at, each.winner is None) for at, each in found],
    }


def report(run: Path, pairs: Pairs) -> None:
    print(f"\nLLMBar Natural, {len(pairs)} pairs. The 95% intervals count a pair's two orders as related.")
    for name, trials in figures(run, pairs).items():
        if not trials:
            print(f"{name:36}none")
            continue
        groups, outcomes = zip(*trials, strict=True)
        rate = grouped_rate_estimate(outcomes, groups, len(trials))
        print(f"{name:36}{rate.value:6.1%}  ({rate.low:.1%} to {rate.high:.1%})  {sum(outcomes)} of {len(trials)}")


def main() -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    chosen, more = options()
    model, pairs = local_model.JUDGE, sample_of(chosen.data, chosen.sample)
    folder = chosen.out.resolve() / model.name
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with local_model.serving(model, folder, local_model.kept_port(folder), chosen.threads) as url:
            print(model.repository, file=sys.stderr)
            code = prefer(url, folder, pairs, more)
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        return 130
    if code not in (0, 3) or "--dry-run" in more:
        return code
    report(folder / "run", pairs)
    # A weak judge's unusable replies are a finding, and are counted above.
    return code if RunFolder(folder / "run").heading.stopped else 0


if __name__ == "__main__":
    sys.exit(main())
