"""Each evaluator from end to end, on both drivers."""

import os
from pathlib import Path

from tests.support.drivers import lines, simple

STEPS = {"Steps": {"Min": 0, "Max": 4, "Step": 1}}


def test_decision_asks_the_same_text_for_the_level_alone(driver, model):
    answers = {
        "a": {"level": "Met", "probabilities": {"Met": 0.8, "Not met": 0.2}},
        "steps": {"level": "3"},
        "share": {"level": "50", "probabilities": {"50": 0.5, "100": 0.5}},
    }
    model.script = lambda asked: asked.answer(answers.get)
    rubric = simple("a", {"Key": "steps", "Scale": "Steps"}, {"Key": "share", "Scale": "Percentage"}, Scales=STEPS)
    finished = driver.evaluate(rubric, ["x"], "--evaluator", "decision")
    assert [finished.one[f] for f in ("EvaluatorName", "NormalizedScore", "ExpectedScore", "Rationale")] == [
        "Decision",
        0.75,
        0.766667,
        "",
    ]
    asked = {each.keys[0]: each for each in model.asked}
    schemas = {key: each.body["response_format"]["json_schema"]["schema"]["properties"] for key, each in asked.items()}
    assert list(schemas["a"]) == ["level", "probabilities"]
    assert schemas["steps"]["level"]["enum"] == ["0", "1", "2", "3", "4", "N/A"]
    assert schemas["share"]["level"]["enum"] == ["0", "25", "50", "75", "100", "N/A"]
    question = "\n".join(asked["steps"].system.split("\n\n")[1].splitlines()[:2])
    assert question in driver.run("preview", driver.folder / "rubric.json").stdout


def test_evaluators_refuse_what_they_cannot_judge_before_any_call(driver, model):
    rubric = simple({"Key": "a", "EvidenceRequired": True})
    for name, why in [("Decision", "gives no evidence"), ("Deterministic", "needs a Rule"), ("Human", "never runs it")]:
        finished = driver.evaluate(rubric, ["x"], "--evaluator", name)
        assert (finished.code, why in finished.process.stderr, model.calls) == (2, True, 0)


def test_cascade_sends_on_only_what_is_unsure_or_needs_evidence(driver, model):
    quick = {"sure": 0.95, "unsure": 0.55}

    def choose(asked, key):
        if not asked.is_decision:
            return {"level": "Not met", "rationale": "Looked closer.", "evidence": ["text"]}
        return {"level": "Met"} | ({"probabilities": {"Met": quick[key]}} if key in quick else {})

    model.script = lambda asked: asked.answer(lambda key: choose(asked, key))
    rubric = simple("sure", "unsure", "silent", {"Key": "quoted", "EvidenceRequired": True})
    flags = ["--evaluator", "Cascade", "--set", f"DecisionModelID={driver.add_model('small')}"]
    finished = driver.evaluate(rubric, ["Some text."], *flags)
    assert [(each["Level"], each["AnsweredBy"], each["RoutingReason"]) for each in finished.one["Criteria"]] == [
        ("Met", "Decision", "Confident"),
        ("Not met", "LLM", "LowConfidence"),
        ("Not met", "LLM", "NoConfidence"),
        ("Not met", "LLM", "EvidenceRequired"),
    ]
    assert [each.body["model"] for each in model.asked] == ["small"] * 3 + ["scripted"]
    assert model.asked[-1].keys == ["unsure", "silent", "quoted"]


def test_a_panels_votes_share_one_median_and_name_their_models(driver, model):
    votes = {"first": "5", "second": "1", "third": "4"}
    model.script = lambda asked: asked.answer(lambda _: votes[asked.body["model"]])
    flags = [word for name in votes for word in ("--model", driver.add_model(name))]
    [criterion] = driver.evaluate(simple({"Key": "a", "Scale": "Likert5"}), ["x"], *flags).one["Criteria"]
    assert (criterion["Level"], dict(zip(criterion["SampleModels"], criterion["SampleLevels"], strict=True))) == (
        "4",
        votes,
    )


def test_a_rule_leaf_is_never_sent_to_the_model(driver, model):
    finished = driver.evaluate(simple("judged", {"Key": "ruled", "Rule": {"Contains": "zebra"}}))
    assert (finished.one["NormalizedScore"], finished.criteria["ruled"]["AnsweredBy"]) == (0.5, "Rule")
    assert "ruled" not in str(model.asked[0].body)


def test_the_same_answers_give_the_same_score_from_a_model_a_rule_and_a_person(driver, model):
    answers = {"a": "Meets", "b": "Partial", "c": "Meets"}
    criteria = [
        {"Key": key, "Scale": "MeetsPartialMiss", "Weight": weight}
        for key, weight in zip(answers, (3, 2, -1), strict=True)
    ]
    ruled = [each | {"Rule": {"Exists": True, "Then": answers[each["Key"]]}} for each in criteria]
    by_rule = driver.evaluate(simple(*ruled), ["x"], "--evaluator", "Deterministic").one
    assert model.calls == 0
    model.script = lambda asked: asked.answer(answers.get)
    by_model = driver.evaluate(simple(*criteria)).one
    (driver.folder / "ratings.csv").write_text("SubjectID,Rater,a,b,c\ns0,rater-1,Meets,Partial,Meets\n")
    driver.run(
        "score",
        driver.folder / "rubric.json",
        driver.folder / "ratings.csv",
        "--out",
        driver.folder / "people",
        *driver.flags,
    )
    [by_person] = lines(driver.folder / "people" / "evaluations.jsonl")
    assert [
        (each["EvaluatorType"], each["NormalizedScore"], each["Outcome"]) for each in (by_model, by_rule, by_person)
    ] == [(kind, 0.6, "Passed") for kind in ("AIPrompt", "Deterministic", "Human")]
    assert by_person["Rater"] == "rater-1"


def test_the_example_plugin_is_found_by_its_entry_point(driver, model, built):
    [wheel] = Path(built.PLUGINS).glob("*.whl")
    driver.env["PYTHONPATH"] = os.pathsep.join([os.environ["PYTHONPATH"], str(wheel)])
    listed = [line.split() for line in driver.run("evaluators").stdout.splitlines()]
    assert all(row in listed for row in (["LengthBudget", "External", "yes"], ["Human", "Human", "no"]))
    budgets = ["--set", "Extensions.MaxWords.a=2", "--set", "Extensions.MaxWords.b=9", "--set", "PassThreshold=0.5"]
    evaluation = driver.evaluate(simple("a", "b"), ["one two three"], "--evaluator", "lengthbudget", *budgets).one
    assert [evaluation[f] for f in ("EvaluatorType", "NormalizedScore", "Outcome")] == ["External", 0.5, "Passed"]
    failed = driver.evaluate(simple("a", "b"), ["x"], "--evaluator", "LengthBudget").one
    assert (failed["Status"], "MaxWords" in failed["Error"]["Message"], model.calls) == ("Failed", True, 0)


def test_a_withdrawn_evaluation_leaves_the_analysis_and_stays_on_record(driver, model):
    model.script = lambda asked: asked.answer(lambda _: "Met" if "good" in asked.subject else "Not met")
    first = driver.evaluate(simple("a"), ["good", "bad"], "--min-pass-rate", "0.9")
    bad = first.evaluations[1]
    assert first.code == 1
    where = [] if hasattr(driver, "local") else ["--run", first.out]
    assert driver.run("withdraw", bad["EvaluationID"], "--reason", "Wrong ticket.", *where).returncode == 0
    assert driver.run("withdraw", bad["EvaluationID"], *where).returncode == 2
    second = driver.evaluate(simple("a"), ["good", "bad"], "--min-pass-rate", "0.9")
    assert (second.code, model.calls) == (0, 2)
    assert second.evaluations[1] == bad | {"Status": "Withdrawn", "StatusReason": "Wrong ticket."}
