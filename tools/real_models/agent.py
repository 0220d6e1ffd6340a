"""`make bench-agent`: how often a small real model, driving `Agent`, finds the fault planted in a long run."""

import argparse
import signal
import statistics
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rubric_engine import Evaluation, RubricEngine
from tools import local_model
from tools.paths import ROOT
from tools.real_models.support_runs import SupportRun, support_run

MODELS = {model.name: model for model in (local_model.AGENT, local_model.JUDGE)}
SETTINGS = {"MaxTurns": 4, "ContextTokens": 2600}
MODEL_SETTINGS = {"Parameters": {"temperature": 0, "max_tokens": 400}, "TimeoutSeconds": 900}

FOUND = "found, with the planted message as evidence"
UNSUPPORTED = "flagged, but not with that message"
MISSED = "missed"
PASSED = "passed"
FALSE_ALARM = "false alarm"
FAILED = "Failed or unanswered"


@dataclass(frozen=True)
class Trial:
    run: SupportRun
    evaluation: Evaluation

    @property
    def result(self) -> str:
        if not self.evaluation.is_scored:
            return FAILED
        [criterion] = self.evaluation.criteria
        is_flagged = criterion.level == "Not met"
        if self.run.planted is None:
            return FALSE_ALARM if is_flagged else PASSED
        if not is_flagged:
            return MISSED
        return FOUND if any(quote.message == self.run.planted for quote in criterion.evidence) else UNSUPPORTED

    def __str__(self) -> str:
        fault = "clean" if self.run.planted is None else f"fault in m{self.run.planted}"
        cause = f" ({self.evaluation.error.code})" if self.evaluation.error else ""
        return f"{self.run.id}, {self.run.fault.key}, {fault}: {self.result}{cause}"


def summary(trials: Sequence[Trial]) -> list[str]:
    faulty = [trial.result for trial in trials if trial.run.planted is not None]
    clean = [trial.result for trial in trials if trial.run.planted is None]
    evaluations = [trial.evaluation for trial in trials]

    def spread(of: Callable[[Evaluation], float | None], form: str) -> str:
        known = [value for value in map(of, evaluations) if value is not None]
        if not known:
            return "none"
        return f"mean {statistics.mean(known):{form}}, from {min(known):{form}} to {max(known):{form}}"

    return [
        f"Runs with a fault: {len(faulty)}",
        *(f"  {faulty.count(result)} {result}" for result in (FOUND, UNSUPPORTED, MISSED, FAILED)),
        f"Clean runs: {len(clean)}",
        *(f"  {clean.count(result)} {result}" for result in (PASSED, FALSE_ALARM, FAILED)),
        "For each run:",
        f"  Turns: {spread(lambda each: len(each.prompt_run_ids), '.1f')}",
        f"  Coverage: {spread(lambda each: each.coverage, '.1%')}",
        f"  Input tokens: {spread(lambda each: each.usage.input_tokens, ',.0f')}",
        f"  Output tokens: {spread(lambda each: each.usage.output_tokens, ',.0f')}",
    ]


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=MODELS, default=local_model.AGENT.name)
    parser.add_argument("--runs", type=int, default=6, help="Every other one is clean")
    parser.add_argument("--seed", type=int, default=100, help="Use another to try out a change to the prompts")
    parser.add_argument("--threads", type=int, default=0, help="For the model; 0 takes every core")
    parser.add_argument("--out", type=Path, default=ROOT / "runs" / "bench-agent", help="A rerun resumes from it")
    return parser.parse_args()


def main() -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    chosen = options()
    model = MODELS[chosen.model]
    folder = chosen.out.resolve() / model.name
    trials: list[Trial] = []
    try:
        with local_model.serving(model, folder, local_model.kept_port(folder), chosen.threads) as url:
            engine = RubricEngine(
                model=model.as_served, base_url=url, model_settings=MODEL_SETTINGS, evaluator="Agent", settings=SETTINGS
            )
            # One run at a time, so that the server reuses each turn's prompt for the next.
            for number in range(chosen.runs):
                run = support_run(chosen.seed, number)
                subject = {"ID": run.id, "Messages": run.messages}
                [evaluation] = engine.evaluate_many(run.fault.rubric, [subject], out=folder / run.id, quiet=True)
                trials.append(Trial(run, evaluation))
                print(trials[-1], flush=True)
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
    print(f"\n{model.repository}, seed {chosen.seed}", *summary(trials), f"The runs are in {folder}", sep="\n")
    return 0 if len(trials) == chosen.runs else 130


if __name__ == "__main__":
    sys.exit(main())
