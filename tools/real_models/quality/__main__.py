import argparse
import signal
import subprocess
import sys
from pathlib import Path

from rubric_engine import RunFolder
from tools import local_model
from tools.paths import ROOT
from tools.real_models.quality import figures
from tools.real_models.quality.contenders import CONTENDERS, MODEL, MOST_OUTPUT_TOKENS, SLOTS, Verdict
from tools.real_models.quality.data_sets import DATA_SETS, DataSet

ALIGNED = "ours-aligned"


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="How well judges on one real model agree with people.")
    parser.add_argument("--data", nargs="+", choices=list(DATA_SETS), default=list(DATA_SETS))
    parser.add_argument("--only", nargs="+", choices=[*CONTENDERS, ALIGNED], default=[*CONTENDERS, ALIGNED])
    parser.add_argument("--half", choices=["first", "held-out", "all"], default="held-out", help="Try ideas on first")
    parser.add_argument("--sample", type=int, help="Judge only so many of each half's items")
    parser.add_argument("--threads", type=int, default=0, help="For the model; 0 takes every core")
    parser.add_argument("--out", type=Path, default=ROOT / "runs" / "bench-quality", help="A rerun resumes from it")
    return parser.parse_args()


def aligned_verdicts(data: DataSet, url: str, folder: Path) -> dict[str, Verdict]:
    """Of the held-out half, after `rubric align` with every method."""
    data.write_inputs(folder)
    judge = ["--evaluator", "Decision", "--logprobs", "--model", MODEL.as_served, "--base-url", url]
    settings = ["Parameters.temperature=0", f"Parameters.max_tokens={MOST_OUTPUT_TOKENS}", "TimeoutSeconds=1800"]
    judge += [*(f"--model-set={each}" for each in settings), "--concurrency", "1", "--cache", "replies"]
    for command in (
        ["score", "rubric.json", "ratings.csv", "--subjects", "subjects.json", "--out", "people"],
        ["align", "rubric.json", "subjects.json", "people", "--out", "aligned", *judge],
    ):
        shown = None if command[0] == "align" else subprocess.DEVNULL
        subprocess.run([str(Path(sys.executable).with_name("rubric")), *command], cwd=folder, check=True, stdout=shown)
    verdicts = (Verdict.of(each, data) for each in RunFolder(folder / "aligned" / "alignment" / "after").evaluations())
    return {each.id: each for each in verdicts}


def table(data_name: str, chosen: argparse.Namespace, url: str, folder: Path) -> str:
    data = DATA_SETS[data_name]()
    items = data.half(chosen.half)[: chosen.sample]
    folder.mkdir(exist_ok=True)
    rows = [figures.HEADINGS, ["---"] * len(figures.HEADINGS)]
    for name in chosen.only:
        print(f"Judging {data_name} with {name}", file=sys.stderr, flush=True)
        if name != ALIGNED:
            rows.append(figures.row(name, data, items, CONTENDERS[name].verdicts(data, items, url, folder)))
        elif (data_name, chosen.half) == ("recipes", "held-out"):  # Only these are split as `align` splits them.
            aligned = aligned_verdicts(data, url, folder)
            rows.append(figures.row(name, data, items, [aligned[each.id] for each in items]))
    heading = f"\n{MODEL.repository}, {data_name}, {len(items)} items ({chosen.half})"
    return "\n".join([heading, *(f"| {' | '.join(row)} |" for row in rows)])


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    chosen = options()
    folder = chosen.out.resolve()
    with local_model.serving(MODEL, folder, local_model.kept_port(folder), chosen.threads, SLOTS) as url:
        for name in chosen.data:
            print(table(name, chosen, url, folder / name), flush=True)


if __name__ == "__main__":
    main()
