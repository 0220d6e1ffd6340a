import pytest

import rubric_engine
from rubric_engine import (
    BaseRubricEvaluator,
    Candidate,
    Evidence,
    LLMRubricEvaluator,
    PromptService,
    Rubric,
    RubricContext,
    RubricEngine,
    RubricPromptRunner,
    RubricVersion,
    Settings,
    Subject,
    create_evaluator,
    errors,
    register_evaluator,
)
from rubric_engine.evaluators import registry
from rubric_engine.evaluators.registry import as_evaluator
from tests.support.drivers import scripted, simple
from tools.scripted_model import completion, failure

CRITERIA = [{"Key": "a", "Description": "Has a.", "Guidance": "Look closely."}, {"Key": "b", "Scale": "Percentage"}]
VERSION = RubricVersion(rubric=Rubric.model_validate(simple(*CRITERIA)))
SUBJECT = Subject(id="s", text="A very private sentence.")


@pytest.fixture
def runner(model):
    model.script = lambda asked: asked.answer({"a": "Met", "b": {"value": 50}}.get)
    return RubricPromptRunner(scripted(model))


@pytest.fixture
def registered(monkeypatch):
    monkeypatch.setattr(registry, "_registered", dict(registry._registered))


def test_evaluate_rubric_builds_a_runner_from_the_context_and_records_every_run(runner, model):
    service = PromptService(runner)
    context = RubricContext(VERSION, SUBJECT, Settings(samples=2), service)
    result = LLMRubricEvaluator(mode="PerCriterion").evaluate_rubric(context)
    assert (result.normalized_score, model.calls) == (0.75, 4)
    assert sorted(result.prompt_run_ids) == sorted(run.prompt_run_id for run in service.prompt_runs)
    assert any("Look closely." in each.system for each in model.asked)


def test_the_environment_names_the_model_and_a_preview_calls_nothing(runner, model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    monkeypatch.setenv("RUBRIC_MODEL", "from-env")
    context = RubricContext(VERSION, SUBJECT)
    [[system, _]] = context.prompts.preview(context)
    assert model.calls == 0
    assert create_evaluator("llm").evaluate_rubric(context).usage.cost_usd is None
    assert (model.asked[0].body["model"], model.asked[0].system) == ("from-env", system.content)


def test_a_model_with_its_own_address_is_not_sent_the_openai_key(runner, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-private")
    LLMRubricEvaluator(runner).evaluate_content(VERSION, "x")
    assert "sk-private" not in str(model.asked[0].headers)


def test_evaluate_content_shows_the_whole_criteria_whether_or_not_it_is_given_them(runner, model):
    judge = LLMRubricEvaluator(runner)
    assert judge.evaluate_content(VERSION, "x").normalized_score == 0.75
    result = judge.evaluate_samples(VERSION, "x", 3, PromptService(runner).render_criteria(VERSION))
    assert result.criteria[1].sample_levels == [50, 50, 50]
    assert all(words in model.asked[0].system for words in ('"a"', "Has a.", "Not met", "0 to 100"))
    assert ["Look closely." in each.system for each in model.asked] == [True] * 4


def test_both_need_a_runner_and_say_so():
    for call in (lambda e: e.evaluate_content(VERSION, "x"), lambda e: e.evaluate_samples(VERSION, "x", 3)):
        with pytest.raises(errors.RunnerRequired, match="runner"):
            call(LLMRubricEvaluator())


def test_library_calls_raise_the_typed_error_once_reasks_are_spent(runner, model):
    model.script = lambda asked: asked.answer({"a": "Met", "b": {"value": 170}}.get)
    with pytest.raises(rubric_engine.ValueOutOfScale):
        LLMRubricEvaluator(runner).evaluate_content(VERSION, "x")
    assert model.calls == 2
    model.script = lambda _: failure(401)
    with pytest.raises(errors.AuthenticationFailed):
        LLMRubricEvaluator(runner).evaluate_content(VERSION, "x")
    with pytest.raises(errors.EvaluatorRefused):
        create_evaluator("Human").evaluate_rubric(RubricContext(VERSION, SUBJECT))


def test_a_large_rubrics_schema_shares_its_definitions(runner, model):
    model.reset()
    version = RubricVersion(rubric=Rubric.model_validate(simple(*map(str, range(600)))))
    assert LLMRubricEvaluator(runner).evaluate_content(version, "x").completeness == 1
    schema = model.asked[0].body["response_format"]["json_schema"]["schema"]
    assert (len(schema["$defs"]), len(schema["properties"]["decisions"]["required"])) == (1, 600)


def run_custom(runner, judge):
    @register_evaluator
    class Custom(BaseRubricEvaluator):
        evaluator_name = "Custom"
        evaluate_rubric = judge

    return RubricEngine(catalog=runner.catalog, evaluator="CUSTOM").evaluate(VERSION, SUBJECT)


def test_a_custom_evaluator_can_ask_the_model_and_is_held_to_the_scorer_and_to_true_quotes(runner, model, registered):
    model.script = lambda _: completion("Met")

    def judge(self, context):
        level = context.prompts.ask(context, "Say Met or Not met.").content
        quotes = [Evidence(quote="private"), Evidence(quote="made up")]
        result = self.evaluate(
            context.version, [Candidate(key="a", level=level, evidence=quotes), Candidate(key="b", value=0)]
        )
        return result.replace(normalized_score=1.0)

    evaluation = run_custom(runner, judge)
    assert (evaluation.normalized_score, evaluation.dropped_quotes, evaluation.usage.calls) == (0.5, 1, 1)
    assert [(span.start, span.end) for span in evaluation.evidence] == [(7, 14)]


@pytest.mark.parametrize("reason", ["length", "max_tokens", "MAX_TOKENS"])
def test_a_custom_evaluator_is_never_handed_a_reply_that_was_cut_off(runner, model, registered, reason):
    model.script = lambda _: completion("Met, unless", finish_reason=reason)
    evaluation = run_custom(runner, lambda self, context: context.prompts.ask(context, "Say Met or Not met."))
    assert (evaluation.error.code, evaluation.normalized_score) == ("Truncated", None)


def test_a_custom_evaluators_crash_is_a_failure_without_the_subjects_text(runner, registered):
    evaluation = run_custom(runner, lambda self, context: int(context.subject.text))
    assert (evaluation.error.code, evaluation.normalized_score) == ("EvaluatorError", None)
    assert ("ValueError" in evaluation.error.message, "private" in evaluation.error.message) == (True, False)


def test_a_name_cannot_be_taken_twice_and_an_override_is_never_bypassed(registered):
    class Wrapper(LLMRubricEvaluator):
        def evaluate_rubric(self, context):
            return super().evaluate_rubric(context)

    with pytest.raises(errors.InvalidInput, match="is taken"):
        register_evaluator(Wrapper)
    assert [as_evaluator(each).plans_ahead for each in (Wrapper(), LLMRubricEvaluator())] == [False, True]
