"""Sends made-up support replies to a stack as live traffic. Part of the way through, most of them turn rude.

python examples/production/send_traffic.py STACK
"""

import random
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta

from rubric_engine import RubricEngine, Skipped

REPLIES = 260
RUDE_FROM = 130
AT_ONCE = 20


def reply(number: int) -> str:
    chance = random.Random(number)
    is_polite = chance.random() < (0.97 if number < RUDE_FROM else 0.2)
    sentences = ["Sorry for the wait." if is_polite else "You should have ordered earlier."]
    if chance.random() < 0.9:
        sentences.append(f"Order {4000 + number} will arrive in {chance.randint(2, 9)} days.")
    if chance.random() < 0.8:
        sentences.append("Write to us if it does not.")
    return " ".join(sentences)


def outcome(engine: RubricEngine, evaluation_id: str | None) -> str:
    if evaluation_id is None:
        return "not sampled"
    try:
        status = engine.get(evaluation_id, timeout=120).status
    except Skipped:
        return "over budget"
    return "judged" if status == "Submitted" else status


def main(stack: str) -> None:
    engine = RubricEngine(stack=stack, link="live-replies")
    start = datetime.now(UTC) - timedelta(minutes=REPLIES)
    subjects = [
        {"ID": f"ticket-{number}", "Text": reply(number), "Time": start + timedelta(minutes=number)}
        for number in range(REPLIES)
    ]
    outcomes: Counter[str] = Counter()
    for first in range(0, REPLIES, AT_ONCE):
        ids = [engine.submit(None, subject) for subject in subjects[first : first + AT_ONCE]]
        # A real service would not wait. This does, to spread its traffic out and to count it.
        outcomes.update(outcome(engine, each) for each in ids)
    print(", ".join(f"{count} {name}" for name, count in sorted(outcomes.items())))


if __name__ == "__main__":
    main(sys.argv[1])
