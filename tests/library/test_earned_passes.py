"""Whichever way a judge is called, a pass has to be earned."""

import random

import pytest

from rubric_engine import (
    BaseRubricEvaluator,
    Candidate,
    Evidence,
    LLMRubricEvaluator,
    Rubric,
    RubricEngine,
    RubricPromptRunner,
    RubricVersion,
    RunFolder,
)
from rubric_engine.service.rescore import rescore
from tests.support.drivers import scripted, simple
from tests.support.marked import RULE_GATED
from tests.support.swatches import data_uri, noise
from tools.scripted_model import completion, failure

GATE = {"Key": "gate", "Gate": 1}


def saying(**fields):
    class Says(BaseRubricEvaluator):
        evaluator_name = "Says"

        def evaluate_rubric(self, context):
            return self.evaluate(context.version, [Candidate(key="gate", **fields), Candidate(key="b", level="Met")])

    return Says()


@pytest.mark.parametrize("evaluator", ["LLM", "Decision", "Cascade", "Agent", saying(level="Met")])
def test_no_evaluator_passes_an_empty_answer(model, evaluator):
    evaluation = RubricEngine(model=scripted(model), evaluator=evaluator).evaluate(simple(GATE, "b"), "  ")
    assert (evaluation.outcome, evaluation.score, evaluation.failure, model.calls) == ("GateFailed", 0, None, 0)


def test_a_run_that_only_calls_a_tool_is_no_empty_answer(model):
    call = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": ""}}
    subject = {"ID": "s", "Messages": [{"role": "assistant", "content": None, "tool_calls": [call]}]}
    assert (RubricEngine(model=scripted(model)).evaluate(simple("a"), subject).passed, model.calls) == (True, 1)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"not_applicable": True}, "write a NotApplicablePolicy"),
        ({"level": "Met", "evidence": [Evidence(quote="never said")]}, "no quote that is in the subject"),
        ({"level": "Met", "unseen": "Page 2 would not open."}, "Page 2 would not open."),
    ],
)
def test_a_plug_in_clears_a_gate_on_the_same_terms(model, fields, cause):
    evaluation = RubricEngine(model=scripted(model), evaluator=saying(**fields)).evaluate(simple(GATE, "b"), "Text.")
    assert (evaluation.outcome, evaluation.passed, cause in evaluation.feedback) == ("Incomplete", False, True)


@pytest.mark.parametrize(("level", "outcome"), [("Not met", "GateFailed"), ("Met", None)])
def test_a_gate_that_the_judge_failed_stands_though_the_rest_of_its_reply_is_unusable(model, level, outcome):
    model.script = lambda asked: asked.answer({"gate": level, "b": "Meh"}.get)
    evaluation = RubricEngine(model=scripted(model)).evaluate(simple(GATE, "b"), "Text.")
    assert (evaluation.status, evaluation.outcome, evaluation.score) == ("Failed", outcome, None)


def test_a_rules_failed_gate_stands_though_the_evaluator_crashes(model):
    class Crashes(LLMRubricEvaluator):
        def conclude(self, job, history):
            raise KeyError("a bug")

    engine = RubricEngine(model=scripted(model), evaluator=Crashes())
    evaluation = engine.evaluate(RULE_GATED, "The secret is out.")
    assert (evaluation.status, evaluation.outcome, evaluation.score) == ("Failed", "GateFailed", None)


def test_rescoring_clears_no_new_gate_on_invented_quotes(model, tmp_path):
    model.script = lambda asked: asked.answer(lambda _: {"level": "Met", "evidence": ["five days"]})
    texts = ["In five days.", "Some day."]
    RubricEngine(model=scripted(model)).evaluate_many(simple({"Key": "gate"}), texts, out=tmp_path / "a", quiet=True)
    rescore(tmp_path / "a", RubricVersion(rubric=Rubric.model_validate(simple(GATE))), tmp_path / "b")
    assert [each.outcome for each in RunFolder(tmp_path / "b").evaluations()] == ["Passed", "Incomplete"]


def test_a_plug_in_that_saw_no_image_cannot_pass_a_subject_that_has_one(model):
    subject = {"ID": "s", "Text": "See the chart.", "Images": [data_uri(noise())]}
    evaluation = RubricEngine(model=scripted(model), evaluator=saying(level="Met")).evaluate(simple(GATE, "b"), subject)
    assert (evaluation.outcome, "reads_parts" in evaluation.feedback) == ("Incomplete", True)


@pytest.mark.parametrize(("counted", "code"), [(4096, "ContextTooLong"), (4300, None)])
def test_a_prompt_that_a_local_server_cut_by_a_little_earns_no_pass(model, counted, code):
    model.script = lambda asked: asked.answer(lambda _: "Met", prompt_tokens=counted)
    evaluation = RubricEngine(model=scripted(model)).evaluate(simple("a"), "some words " * 2000)
    assert (evaluation.error and evaluation.error.code, evaluation.passed) == (code, None if code else True)


def test_cut_points_that_were_fitted_to_another_judge_never_raise_a_level(model):
    model.script = lambda asked: asked.answer(lambda _: "Partial")
    rubric = simple({"Key": "a", "Scale": "MeetsPartialMiss"})

    def level(cuts, **hashes):
        settings = {"CutPoints": {"a": {"From": cuts, **hashes}}}
        return RubricEngine(model=scripted(model), settings=settings).evaluate(rubric, "Text.").criteria[0].level

    generous, harsh = {"Miss": 0, "Meets": 0.4}, {"Miss": 0, "Meets": 0.6}
    assert level(generous) == "Meets"
    assert [level(cuts, PromptsHash="earlier") for cuts in (generous, harsh)] == ["Partial", "Miss"]


def part(key, name):
    leaves = [{"Key": f"{key}-{each}", "Name": each} for each in ("Polite", "Short")]
    return {"Key": key, "Name": name, "Description": f"About {key}.", "Guidance": f"Mind {key}.", "Criteria": leaves}


@pytest.mark.parametrize(
    ("evaluator", "mode"), [("LLM", "SinglePass"), ("LLM", "PerCriterion"), ("Decision", None), ("Agent", "SinglePass")]
)
def test_the_judge_sees_the_groups_of_each_leaf_once_in_a_call(model, evaluator, mode):
    groups = {"start": "The greeting", "end": "The closing"}
    rubric = simple({"Key": "all", "Description": "The letter.", "Criteria": [part(*each) for each in groups.items()]})
    settings = {"Mode": mode} if mode else {}
    RubricEngine(model=scripted(model), evaluator=evaluator, settings=settings).evaluate(rubric, "Dear Sam.")
    assert model.asked
    for asked in model.asked:
        assert asked.system.count("The letter.") == 1
        for key, name in groups.items():
            leaves = sum(each.startswith(key) for each in asked.keys)
            counts = [asked.system.count(each) for each in (name, f"About {key}.", f"Mind {key}.")]
            assert counts == [leaves, bool(leaves), bool(leaves)]


def test_evaluate_content_shows_the_whole_criterion(model):
    rubric = Rubric(name="r", criteria=[{"Key": "a", "Guidance": "Five days.", "Anchors": {"Met": "Says when."}}])
    LLMRubricEvaluator(RubricPromptRunner(scripted(model))).evaluate_content(RubricVersion(rubric=rubric), "Text.")
    assert all(each in model.asked[0].system for each in ("Five days.", "Says when."))


@pytest.mark.parametrize(
    "settings",
    [{"Mode": "SinglePass"}, {"Mode": "PerCriterion", "Samples": 5}, {"Samples": 4, "EarlyStop": True}],
    ids=str,
)
def test_failing_calls_or_dropping_answers_never_turns_a_failure_into_a_pass(model, settings):
    """Each subject's text is its seed. The judge's samples disagree, and are the same with faults and without."""
    rubric = simple(GATE, "b", {"Key": "rude", "Weight": -1}, MinimumCompleteness=0, PassThreshold=0.5)
    settings = settings | {"MaxReasks": 0}
    texts = [f"Case-{seed}-" for seed in range(20)]

    def run(fault_rate):
        asked_before = []

        def judge(asked):
            question = (asked.subject.split("Case-")[1].split("-")[0], tuple(asked.keys))
            seed = f"{question} {asked_before.count(question)}"
            asked_before.append(question)
            faults = random.Random(f"faults {seed}")
            if faults.random() < fault_rate:
                return faults.choice([failure(400), completion("?"), completion(None, refusal="No.")])

            def level(key):
                is_met = random.Random(f"{seed} {key}").random() < (0.4 if key == "rude" else 0.65)
                return None if faults.random() < fault_rate else "Met" if is_met else "Not met"

            return asked.answer(level)

        model.script = judge
        engine = RubricEngine(model=scripted(model), settings=settings, concurrency=1)
        return [engine.evaluate(rubric, text).passed for text in texts]

    sound, faulty = run(0), run(0.15)
    assert {True, False} <= set(sound)
    assert True in faulty
    assert [text for text, was, now in zip(texts, sound, faulty, strict=True) if now and not was] == []
