import runpy
import shutil

import pytest

from rubric_engine.errors import InvalidInput, NotScored, ProviderRejected, RubricError
from rubric_engine.testing import assert_passes
from tests.support.drivers import simple
from tests.support.example_judge import answer_with_the_best_level
from tests.support.marked import GATED, RUBRIC, marked_engine
from tools.paths import ROOT

NO_THRESHOLD = {"PassThreshold": None}


@pytest.fixture
def engine(model):
    return marked_engine(model)


def test_a_pass_gives_the_evaluation(engine):
    assert assert_passes(RUBRIC, "met:abc", engine).score == 0.75


def test_a_low_score_fails_with_the_feedback_at_the_callers_line(engine):
    with pytest.raises(AssertionError, match=r"Score 0.5 of 1: below the threshold \(0.6 passes\)") as raised:
        assert_passes(RUBRIC, "met:ab", engine)
    assert "Criterion: Has c.\n  Why: Because of c." in str(raised.value)
    assert not isinstance(raised.value, RubricError)
    assert [entry.path.name for entry in raised.traceback.filter(raised)] == ["test_assert_passes.py"]


def test_gates_alone_decide_when_there_is_no_threshold(engine):
    assert assert_passes(GATED | NO_THRESHOLD, "met:a", engine).outcome == "Scored"
    with pytest.raises(AssertionError, match="failed a gate"):
        assert_passes(GATED | NO_THRESHOLD, "met:bcd", engine)


def test_a_criterion_that_has_to_apply_fails_the_test(engine):
    with pytest.raises(AssertionError, match="has to apply"):
        assert_passes(RUBRIC | {"NotApplicablePolicy": "FailEvaluation"}, "na:abcd", engine)


@pytest.mark.parametrize(
    ("rubric", "subject", "error"),
    [
        (RUBRIC, "http:400", ProviderRejected),
        (RUBRIC, "met:abc skip:d", NotScored),
        (GATED | {"MinimumCompleteness": 0.5}, "met:bcd skip:a", NotScored),
    ],
)
def test_a_judges_failure_is_no_failed_assertion(engine, rubric, subject, error):
    with pytest.raises(error):
        assert_passes(rubric, subject, engine)


@pytest.mark.parametrize(
    ("rubric", "subject"),
    [
        (RUBRIC | NO_THRESHOLD, "met:a"),
        (RUBRIC, {"Text": "met:a", "Rubric": RUBRIC | NO_THRESHOLD}),
    ],
)
def test_a_rubric_that_can_fail_nothing_is_refused_before_any_call(engine, model, rubric, subject):
    with pytest.raises(InvalidInput, match="no PassThreshold and no Gate"):
        assert_passes(rubric, subject, engine)
    assert model.calls == 0


def test_the_engines_threshold_counts(model):
    engine = marked_engine(model, settings={"PassThreshold": 0.9})
    with pytest.raises(AssertionError, match=r"0\.9 passes"):
        assert_passes(RUBRIC | NO_THRESHOLD, "met:abc", engine)


def test_the_environments_model_is_the_default_and_the_example_pays_once(model, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    monkeypatch.setenv("RUBRIC_MODEL", "scripted")
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples").parent)
    assert assert_passes(simple("a"), "Anything").score == 1

    model.reset(answer_with_the_best_level)
    for _ in range(2):
        runpy.run_path("examples/frameworks/test_replies.py")["test_a_late_refund_gets_an_apology_and_a_date"]()
    assert model.calls == 1
