"""Simulated traffic with times, in which `polite` may fall part-way through."""

import random
from datetime import UTC, datetime, timedelta

from rubric_engine.rubrics.results import Candidate
from rubric_engine.subjects.subject import Subject
from tests.support.made_runs import MadeRun, quoted, version

START = datetime(2026, 11, 2, tzinfo=UTC)


def support_rubric(polite="polite"):
    return version(
        {"Key": polite, "Scale": "Binary", "Description": "The reply is courteous."},
        {"Key": "clear", "Scale": "Likert5"},
        {"Key": "leak", "Scale": "Binary", "Weight": -1},
        PassThreshold=0.6,
    )


def minutes_apart(number):
    return START + timedelta(minutes=10 * number)


def traffic(count, falls_at=None, time=minutes_apart, polite="polite", insult="Read the manual", fields=lambda _: {}):
    """Subjects s0, s1, ... The judge fails on every fiftieth, from s7."""
    chance = random.Random(5)
    run = MadeRun(support_rubric(polite))
    for number in range(count):
        is_polite = chance.random() < (0.9 if falls_at is None or number < falls_at else 0.45)
        words = "Thank you for asking" if is_polite else insult
        subject = Subject(id=f"s{number}", text=f"{words}. Order {number} has left the depot.")
        reason = {"rationale": f"It opens with: {words}", "evidence": [quoted(subject.text, words)]}
        answers = {
            polite: Candidate(key=polite, level="Met" if is_polite else "Not met", **reason),
            "clear": chance.choice("3445"),
            "leak": "Met" if chance.random() < 0.05 else "Not met",
        }
        run.add(subject, None if number % 50 == 7 else answers, time=time(number), **fields(number))
    return run
