"""Runs and helpers that the tests of the report share."""

import json

from rubric_engine.analysis.summaries import write_report
from rubric_engine.judging.prompt_run import Error, Usage
from rubric_engine.rubrics.results import Candidate
from rubric_engine.subjects.subject import Subject
from tests.support.made_runs import MadeRun, quoted, version

SUPPORT = version(
    {"Key": "tone_v2", "Name": "Courtesy", "Description": "It is polite.", "Scale": "MeetsPartialMiss", "Gate": 0.5},
    {"Key": "step_v2", "Name": "Next step", "Description": "It says what happens next.", "Weight": 3},
    PassThreshold=0.7,
)
LONG_TEXT = "Dear customer.\n" + "Our terms apply.\n" * 3000 + "A zeppelin brings it.\n" + "More terms.\n" * 3000


def support_run():
    """s0 to s29: the odd are tagged, s3 fails its gate, and each fifth scores low. Then three with no score."""
    run = MadeRun(SUPPORT)
    for number in range(30):
        text = LONG_TEXT if number == 5 else f"Reply {number}. We will write again."
        subject = Subject(id=f"s{number}", text=text, input="Where is it?", tags=["odd"] if number % 2 else [])
        tone = Candidate(
            key="tone_v2",
            level="Miss" if number == 3 else "Meets",
            rationale="It sneers." if number == 3 else "It is kind.",
            evidence=[quoted(text, "A zeppelin" if number == 5 else "We will")],
            sample_levels=["Meets", "Partial" if number in (7, 8) else None, "Meets"],
        )
        answers = {"tone_v2": tone, "step_v2": "Met" if number % 5 else "Not met"}
        run.add(subject, answers, warnings=["The prompt was cut."] if number == 9 else [])
    run.add("timeout", error=Error(code="TimedOut", message="No reply in 60 s."), usage=Usage(calls=2, cost_usd=None))
    return run.add("partial", {"step_v2": "Met"}).add("draft", {}, status="Draft")


def reported(run, out, **heading):
    """Writes the run beside `out`, with these fields in its run.json, and reports on it. Gives the notes."""
    folder = run.write(out.parent / "run")
    stored = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(stored | heading))
    return write_report(folder, out)
