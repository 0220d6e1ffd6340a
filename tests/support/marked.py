"""A judge that does what the text under judgement says, so that each subject has a known score."""

import re

from rubric_engine import RubricEngine
from tests.support.drivers import scripted, simple
from tools.scripted_model import failure

RUBRIC = simple("a", "b", "c", "d")
GATED = simple({"Key": "a", "Description": "Has a.", "Gate": 1}, "b", "c", "d")
NO_SECRET = {"Key": "clean", "Gate": 1, "Rule": {"Contains": "secret", "Then": "Not met", "Else": "Met"}}
RULE_GATED = simple(NO_SECRET, "a", "b")


def by_marks(asked):
    """`met:ab` meets a and b, `skip:a` leaves a unanswered, `na:a` finds it N/A, and `http:400` fails."""
    marks = dict(re.findall(r"\b(met|skip|na|http):(\w+)", asked.subject))
    if "http" in marks:
        return failure(int(marks["http"]))

    def choose(key):
        if key in marks.get("skip", ""):
            return None
        if key in marks.get("na", ""):
            return "N/A"
        return "Met" if key in marks.get("met", "") else "Not met"

    return asked.answer(choose)


def marked_engine(model, **options):
    model.script = by_marks
    return RubricEngine(model=scripted(model), **options)
