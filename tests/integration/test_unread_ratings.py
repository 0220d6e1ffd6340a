"""Unread material holds back a person's rating as it does a judge's, in every command that reads the result."""

import json
from xml.etree import ElementTree

import pytest

from rubric_engine.analysis import agreement
from rubric_engine.analysis.summaries import write_report
from rubric_engine.errors import NotScored
from rubric_engine.evaluators.human import HumanRubricEvaluator
from rubric_engine.judging.settings import Settings
from rubric_engine.local.run_folder import RunFolder
from rubric_engine.rubrics.results import Candidate
from rubric_engine.service.align.people import opinions_in
from rubric_engine.service.rescore import rescore
from rubric_engine.subjects.subject import Subject
from rubric_engine.testing import assert_passes
from tests.support.cli import rubric
from tests.support.drivers import simple
from tests.support.made_runs import version
from tests.support.numbered import engine_for

SUBJECT = {"Text": "Hello.", "Unread": [{"Place": "Messages: message 1", "Reason": "sound is not read"}]}


def outcomes(folder):
    return [each.outcome for each in RunFolder(folder).evaluations()]


def test_a_rating_is_incomplete_unless_unread_is_allowed_and_stays_so(tmp_path):
    (tmp_path / "r.json").write_text(json.dumps({"Name": "Reply", "PassThreshold": 0.5, "Criteria": [{"Key": "a"}]}))
    (tmp_path / "s.json").write_text(json.dumps([SUBJECT | {"ID": name} for name in ("good", "bad")]))
    (tmp_path / "t.csv").write_text("SubjectID,Rater,a\ngood,ann,Met\ngood,bo,Met\nbad,ann,Not met\nbad,bo,Not met\n")
    held, allowed = tmp_path / "held", tmp_path / "allowed"
    score = ("score", "r.json", "t.csv", "--subjects", "s.json", "--out")

    assert "keeps 2 ratings from passing. Add --allow-unread" in rubric(*score, held, cwd=tmp_path).stderr
    assert outcomes(held) == ["Incomplete"] * 2 + ["BelowThreshold"] * 2
    rubric(*score, allowed, "--allow-unread", cwd=tmp_path)
    assert outcomes(allowed) == ["Passed"] * 2 + ["BelowThreshold"] * 2

    assert opinions_in(next(RunFolder(held).evaluations()))["a"].choice == "Met"
    assert agreement(held).criteria == agreement(allowed).criteria

    easier = version({"Key": "a"}, PassThreshold=0.1)
    for folder in (held, allowed):
        rescore(folder, easier, tmp_path / f"{folder.name}-again")
        assert outcomes(tmp_path / f"{folder.name}-again") == outcomes(folder)

    write_report(held, tmp_path / "r.xml")
    errors = ElementTree.parse(tmp_path / "r.xml").findall(".//error")
    assert ["sound is not read" in each.get("message") for each in errors] == [True, True]
    compared = rubric("compare", allowed, held, "--max-new-gate-failures", "0")
    assert (compared.returncode, "Failed or Incomplete" in compared.stdout + compared.stderr) == (3, True)


@pytest.mark.parametrize("own", [[], [Candidate(key="a", level="Met")]])
def test_a_rules_leaf_cannot_pass_whether_the_rule_or_the_person_answers_it(own):
    ruled = version({"Key": "a", "Rule": {"Contains": "password", "Then": "Not met", "Else": "Met"}}, PassThreshold=1)
    rated = (ruled, Subject(ID="s", **SUBJECT), "ann", own)
    assert HumanRubricEvaluator().rate(*rated).outcome == "Incomplete"
    assert HumanRubricEvaluator().rate(*rated, Settings(allow_unread=True)).outcome == "Passed"


@pytest.mark.filterwarnings("ignore:Unread material")
def test_assert_passes_says_what_is_unread(model):
    model.script = lambda asked: asked.answer(lambda key: {"level": "Met"})
    with pytest.raises(NotScored, match="sound is not read"):
        assert_passes(simple("a"), SUBJECT | {"ID": "s"}, engine_for(model))
