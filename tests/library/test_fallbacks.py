"""When a fallback is asked, and when it never is."""

import pytest

from rubric_engine import InvalidInput, RubricEngine
from rubric_engine.judging import retries
from rubric_engine.judging.catalog import MemoryCatalog
from tests.support.drivers import scripted, simple
from tools.processes import free_port
from tools.scripted_model import completion, failure

NO_CREDIT = failure(429, "You exceeded your current quota", "insufficient_quota")


def engine_for(model, *fallbacks, first=None, **arguments):
    records = [scripted(model, name, RetrySeconds=0) for name in ("second", "third")]
    fields = {"Fallbacks": list(fallbacks or ["second"]), "RetrySeconds": 0} | (first or {})
    return RubricEngine(model=scripted(model, "first", **fields), catalog=MemoryCatalog(records), **arguments)


def failing(**faults):
    return lambda asked: faults.get(asked.body["model"]) or asked.answer(lambda _: "Met")


def order(model):
    return [each.body["model"] for each in model.asked]


@pytest.mark.parametrize("fault", [failure(503), failure(429), NO_CREDIT])
def test_each_is_asked_in_turn_and_the_run_goes_on(model, fault):
    model.script = failing(first=fault, second=fault)
    engine = engine_for(model, "second", "third", concurrency=1)
    summary = engine.evaluate_many(simple("a"), [f"s{number}" for number in range(30)], quiet=True).summary
    assert (summary.scored, summary.fallbacks, summary.stopped) == (30, {"third": 30}, None)
    assert [order(model).count(name) for name in ("first", "second", "third")] == [1, 1, 30]


def test_an_address_that_never_answers_does_not_stop_the_run(model):
    silent = {"BaseURL": f"http://127.0.0.1:{free_port()}/v1", "RetrySeconds": 3.2}
    evaluation = engine_for(model, first=silent).evaluate(simple("a"), "x")
    assert (evaluation.score, evaluation.fallbacks) == (1, {"second": 1})
    assert evaluation.usage.calls >= 4


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (completion("Hm."), "UnreadableReply"),
        (completion(None, refusal="No."), "Refused"),
        (completion("", finish_reason="content_filter"), "ContentFiltered"),
        (failure(400, "Too long", "context_length_exceeded"), "ContextTooLong"),
        (failure(401), "AuthenticationFailed"),
    ],
)
def test_the_models_own_answer_is_never_put_to_another(model, fault, code):
    model.script = failing(first=fault)
    evaluation = engine_for(model).evaluate(simple("a"), "x")
    assert (evaluation.error.code, set(order(model))) == (code, {"first"})


def test_if_all_are_down_the_evaluation_fails_for_the_last_cause(model):
    model.script = failing(first=failure(503), second=NO_CREDIT)
    run = engine_for(model).evaluate_many(simple("a"), ["x"], quiet=True)
    assert (run[0].score, run[0].fallbacks, run.summary.stopped.code) == (None, {}, "QuotaExhausted")


def test_after_a_rest_one_call_tries_the_first_model_without_retries(model, monkeypatch):
    engine = engine_for(model, first={"RetrySeconds": 1.2})
    model.script = failing(first=failure(503))
    engine.evaluate(simple("a"), "x")
    assert order(model) == ["first", "first", "second"]

    monkeypatch.setattr(retries, "COOLDOWN_SECONDS", 0)
    model.reset(failing(first=failure(503)))
    engine.evaluate(simple("a"), "y")
    assert order(model) == ["first", "second"]

    model.reset()
    engine.evaluate(simple("a"), "z")
    monkeypatch.undo()
    assert (engine.evaluate(simple("a"), "w").fallbacks, order(model)) == ({}, ["first", "first"])


@pytest.mark.parametrize("evaluator", ["LLM", "Decision", "Cascade", "Agent"])
def test_a_bad_reply_from_a_fallback_is_asked_again_and_a_cache_keeps_who_answered(model, evaluator, tmp_path):
    replies = [completion("Hm.")]
    model.script = lambda asked: (
        failure(503) if asked.body["model"] == "first" else replies.pop() if replies else asked.answer(lambda _: "Met")
    )
    first = engine_for(model, evaluator=evaluator, cache=tmp_path).evaluate(simple("a"), "x")
    model.reset()
    again = engine_for(model, evaluator=evaluator, cache=tmp_path).evaluate(simple("a"), "x")
    assert (first.score, first.criteria[0].sample_models) == (1, ["second"])
    assert (again.fallbacks, again.warnings, model.calls) == (first.fallbacks, first.warnings, 0)


def test_adding_a_fallback_changes_no_id(model):
    plain = RubricEngine(model=scripted(model, "first")).evaluate(simple("a"), "x")
    covered = engine_for(model).evaluate(simple("a"), "x")
    assert (covered.evaluation_id, covered.prompt_run_ids) == (plain.evaluation_id, plain.prompt_run_ids)


def test_a_fallback_is_checked_before_any_call(model, here):
    with pytest.raises(InvalidInput, match="Did you mean 'second'"):
        engine_for(model, "secnod").evaluate(simple("a"), "x")
    here.add_model("first", Fallbacks=["nowhere"])
    refused = here.run("validate", here.catalog)
    assert (refused.returncode, model.calls) == (2, 0)
    assert "first.json: There is no model 'nowhere'" in refused.stderr


def test_a_flag_names_fallbacks_as_the_provider_does(model, here):
    model.script = failing(big=failure(503), small=failure(503))
    flags = ["--model", "big", "--base-url", model.url, "--model-set", "Fallbacks=small,tiny"]
    finished = here.evaluate(simple("a"), ["x"], *flags, "--model-set", "RetrySeconds=0")
    assert (finished.one["Fallbacks"], order(model)) == ({"tiny": 1}, ["big", "small", "tiny"])


@pytest.mark.parametrize("broken", ["first", "second"])
def test_doctor_asks_the_model_and_its_fallback_each_on_its_own(model, here, broken):
    model.script = failing(**{broken: failure(503)})
    here.add_model("second")
    done = here.run("doctor", *here.flags, "--model", here.add_model("first", Fallbacks=["second"]))
    assert (done.returncode, order(model)) == (1, ["first", "second"])
    assert f"Model '{broken}': HTTP 503" in done.stdout
