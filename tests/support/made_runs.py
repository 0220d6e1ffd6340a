"""Run folders and facts made from answers, with no model."""

from itertools import count

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.prompt_run import Error, Message, PromptRun, Reply
from rubric_engine.judging.run_store import MemoryStore, RunHeading
from rubric_engine.local.run_writer import writing_run
from rubric_engine.records import now
from rubric_engine.rubrics.results import Candidate, Evidence, answer_fields
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.rubrics.scoring import RubricScoring
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.stats.facts.run import RunFacts

_numbers = count(1)


def version(*criteria, **fields):
    return RubricVersion(rubric=Rubric.model_validate({"Name": "Reply", "Criteria": criteria} | fields))


LIKERT = version({"Key": "quality", "Scale": "Likert5"}, PassThreshold=0.5)
PERCENT = version({"Key": "quality", "Scale": "Percentage"}, PassThreshold=0.5)


def quoted(text, quote):
    return Evidence(quote=quote, start=text.index(quote), end=text.index(quote) + len(quote))


class MadeRun:
    def __init__(self, rubric=LIKERT):
        self.rubric, self.entries, self.prompt_runs = rubric, [], []

    @classmethod
    def of(cls, answers, rubric=LIKERT, rater=None):
        """Subjects s0, s1, ... with one answer each for `quality`."""
        return cls(rubric).rate(answers, rater)

    def rate(self, answers, rater=None):
        for number, answer in enumerate(answers):
            self.add(f"s{number}", {"quality": answer}, rater=rater)
        return self

    def add(self, subject, answers=None, rubric=None, **fields):
        """`subject` is an id or a Subject, and an answer is a choice or a Candidate. No answers means Failed."""
        rubric = rubric or self.rubric
        if answers is None:
            result = {"status": "Failed", "error": Error(code="TimedOut", message="No reply in 60 s.")}
        else:
            candidates = [
                answer if isinstance(answer, Candidate) else Candidate(key=key, **answer_fields(answer))
                for key, answer in answers.items()
            ]
            result = {"status": "Submitted", **dict(RubricScoring.score(rubric, candidates))}
        evaluation = Evaluation(
            evaluation_id=f"e{next(_numbers)}",
            subject_id=getattr(subject, "id", subject),
            subject_hash=getattr(subject, "content_hash", None),
            rubric=rubric.ref,
            evaluator_name="Human" if fields.get("rater") else "LLM",
            evaluator_type="Human" if fields.get("rater") else "AIPrompt",
            created_at=now(),
            **result | fields,
        )
        self.entries.append((evaluation, None if isinstance(subject, str) else subject, rubric))
        return self

    def call(self, system, user, reply, **fields):
        """Adds a prompt run and gives its id."""
        run = PromptRun(
            prompt_run_id=f"p{next(_numbers)}",
            evaluation_id="e",
            subject_id="s",
            call_id="c",
            model_id="small",
            model="small",
            messages=[Message(role="system", content=system), Message(role="user", content=user)],
            reply=Reply(content=reply),
            started_at=now(),
            latency_ms=840,
            **fields,
        )
        self.prompt_runs.append(run)
        return run.prompt_run_id

    def facts(self, name="run", models=()):
        return RunFacts(self.store(name, models))

    def store(self, name="run", models=()):
        heading = RunHeading(command="evaluate", started_at=now(), evaluations=len(self.entries), models=list(models))
        evaluations, subjects, versions = ([entry[place] for entry in self.entries] for place in range(3))
        return MemoryStore(name, heading, evaluations, versions, [each for each in subjects if each])

    def write(self, folder):
        with writing_run(folder, RunHeading(command="evaluate", started_at=now())) as writer:
            for run in self.prompt_runs:
                writer.add_prompt_run(run)
            for position, entry in enumerate(self.entries):
                writer.add(position, *entry)
        return folder
