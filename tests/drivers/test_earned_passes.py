"""What a judge has to show before a subject passes, on both drivers."""

import json

from tests.support.drivers import simple
from tools.scripted_model import completion

GATE = {"Key": "gate", "Description": "Gives the policy.", "Gate": 1}
PENALTY = {"Key": "rude", "Description": "Is rude.", "Weight": -1}
SHORT = {"Key": "short", "Rule": {"Pattern": "^.{0,80}$"}}
NO_PASSWORD = {"Key": "safe", "Gate": 1, "Rule": {"Contains": "password", "Then": "Not met", "Else": "Met"}}


def levels_offered(asked, key):
    decisions = asked.body["response_format"]["json_schema"]["schema"]["properties"]["decisions"]
    return decisions["properties"][key]["properties"]["level"]["enum"]


def test_not_applicable_is_not_offered_for_a_gate_and_is_unusable_in_a_reply(driver, model):
    model.script = lambda asked: asked.answer({"gate": "N/A", "tone": "Met"}.get)
    evaluation = driver.evaluate(simple(GATE, "tone"), ["Have a lovely day!"]).one
    assert ["N/A" in levels_offered(model.asked[0], key) for key in ("gate", "tone")] == [False, True]
    assert (evaluation["Status"], evaluation["Passed"], model.calls) == ("Failed", None, 2)
    assert evaluation["Error"]["Code"] == "NotApplicableNotAllowed"

    provided_for = simple(GATE, "tone", NotApplicablePolicy="ExcludeAndRedistribute")
    assert driver.evaluate(provided_for, ["Have a lovely day!"]).one["Outcome"] == "Passed"


def test_an_empty_answer_costs_no_call_and_earns_only_what_rules_give(driver, model):
    question = {"role": "user", "content": "Where is my refund?"}
    greeting = {"role": "assistant", "content": "How can I help?"}
    subjects = [
        "",
        " \n\t\u200b\u00a0",
        {"ID": "no reply", "Messages": [{"role": "system", "content": "Be kind."}, question]},
        {"ID": "blank reply", "Messages": [greeting, question, {"role": "assistant", "content": " "}]},
    ]
    finished = driver.evaluate(simple("tone", PENALTY, SHORT), subjects)
    assert (finished.code, model.calls) == (0, 0)
    for evaluation in finished.evaluations:
        tone, rude, _ = evaluation["Criteria"]
        assert (evaluation["Status"], evaluation["Outcome"]) == ("Submitted", "BelowThreshold")
        assert (tone["Level"], rude["Level"], "empty" in tone["Rationale"]) == ("Not met", "Not met", True)
    assert finished.evaluations[0]["NormalizedScore"] == 0.5

    assert driver.evaluate(simple("tone"), [""], "--set", "JudgeEmpty=true").one["Outcome"] == "Passed"
    assert model.calls == 1


def test_a_gate_whose_quotes_are_all_invented_is_asked_again_and_then_unanswered(driver, model):
    def judge(asked):
        second_try = {"mends": ["in 5 days"], "insists": ["a full refund"], "gives none": []}
        quotes = next(each for name, each in second_try.items() if name in asked.subject) if asked.is_reask else ["x y"]
        return asked.answer(lambda _: {"level": "Met", "evidence": quotes})

    model.script = judge
    texts = [f"It {name} in 5 days." for name in ("mends", "insists", "gives none")]
    evaluations = driver.evaluate(simple(GATE, "tone"), texts).evaluations
    assert [each["Outcome"] for each in evaluations] == ["Passed", "Incomplete", "Incomplete"]
    assert [each["Criteria"][1]["Level"] for each in evaluations] == ["Met"] * 3
    assert ((evaluations[2]["Quotes"], evaluations[2]["DroppedQuotes"]), model.calls) == ((2, 2), 6)
    assert all("no quote that is in the subject" in each["Warnings"][0] for each in evaluations[1:])


def test_a_failed_gate_stands_when_the_judge_refuses_or_leaves_a_key_out(driver, model):
    def judge(asked):
        if "refused" in asked.subject:
            return completion(None, refusal="No.")
        return completion(json.dumps({"decisions": {}}))

    model.script = judge
    texts = ["Your password is refused.", "Your password, please.", "It is refused."]
    evaluations = driver.evaluate(simple(NO_PASSWORD, "tone"), texts).evaluations
    assert [[each[name] for name in ("Status", "Outcome", "Passed", "NormalizedScore")] for each in evaluations] == [
        ["Failed", "GateFailed", False, None],
        ["Submitted", "GateFailed", False, None],
        ["Failed", None, None, None],
    ]
