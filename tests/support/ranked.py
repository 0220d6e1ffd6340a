"""Tables of votes and runs of preferences, made with no model."""

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.preference import (
    AnswerEvidence,
    ComparedAnswer,
    CriterionPreference,
    OrderChoice,
    OrderResult,
    Preference,
)
from rubric_engine.judging.prompt_run import Error
from rubric_engine.judging.run_store import RunHeading
from rubric_engine.local.run_writer import writing_run
from rubric_engine.records import now
from rubric_engine.subjects.subject import Subject
from tests.support.made_runs import version

HELPFUL = version({"Key": "helpful", "Name": "Helps the user"}, {"Key": "brief"})


def votes_file(path, rows, header="SubjectID,A,B,Winner"):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return path


def record(a, b, wins, ties, losses):
    """Rows of votes, each on a subject of its own."""
    return [(f"{a}{b}{at}", a, b, winner) for at, winner in enumerate([a] * wins + ["Tie"] * ties + [b] * losses)]


def preferences_folder(folder, pairs, rubric=HELPFUL, model="judge", question="Question {}"):
    """A pair is its subject, two systems, and the choice with each of them first. A choice of None is a failure."""
    with writing_run(folder, RunHeading(command="prefer", started_at=now())) as writer:
        for position, (subject_id, a, b, *choices) in enumerate(pairs):
            texts = {name: f"The answer of {name} to {subject_id}." for name in (a, b)}
            answers = [Subject(id=subject_id, text=texts[name], input=question.format(subject_id)) for name in (a, b)]
            preference = _preference(dict(zip((a, b), answers, strict=True)), choices)
            evaluation = Evaluation(
                evaluation_id=f"e{position}",
                subject_id=subject_id,
                subject_hash=answers[0].content_hash,
                status="Failed" if None in choices else "Submitted",
                error=Error(code="TimedOut", message="No reply in 60 s.") if None in choices else None,
                rubric=rubric.ref,
                models=[model],
                created_at=now(),
                preference=preference,
            )
            writer.add_subject(position, answers[1])
            writer.add(position, evaluation, answers[0], rubric)
    return folder


def _preference(answers, choices):
    winner = None if None in choices else choices[0] if choices[0] == choices[1] else "Tie"
    quotes = [AnswerEvidence(system=name, quote=name, start=14, end=14 + len(name)) for name in answers]
    orders = [
        OrderChoice(first=first, winner=choice, rationale=f"Seen with {first} first.", evidence=quotes)
        for first, choice in zip(answers, choices, strict=True)
    ]
    a, b = (
        ComparedAnswer(system=n, subject_hash=each.content_hash, length=len(each.text)) for n, each in answers.items()
    )
    return Preference(
        a=a,
        b=b,
        question=answers[a.system].input,
        winner=winner,
        decided_by="Judge",
        orders=[OrderResult(first=each.first, winner=each.winner, margin=None) for each in orders],
        criteria=[
            CriterionPreference(key="helpful", weight=0.5, winner=winner, decided_by="Judge", orders=orders),
            CriterionPreference(key="brief", weight=0.5, winner="Tie", decided_by="Rule", rationale="Both are brief."),
        ],
    )
