"""Real Inspect tasks, whose model is Inspect's own mock. It repeats the last message, which holds the marks."""

import json
import math
import re

import inspect_ai
import pytest
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log
from inspect_ai.model import (
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    ModelOutput,
    ModelUsage,
    get_model,
)
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import ToolCall, ToolError, tool

from rubric_engine import InvalidInput
from rubric_engine.inspect import rubric_scorer
from tests.support.drivers import simple
from tests.support.example_judge import answer_with_the_best_level
from tests.support.marked import GATED, RUBRIC, RULE_GATED, by_marks, marked_engine
from tests.support.numbered import engine_for
from tools.paths import ROOT


def counted(output):
    """Without a count, the mock would download a tokenizer to make one."""
    output = ModelOutput.from_content("mockllm/model", output) if isinstance(output, str) else output
    output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
    return output


def echo(messages, *_):
    return counted(messages[-1].text)


def saying(*outputs):
    return list(map(counted, outputs))


def metrics(log):
    return {name: each.value for result in log.results.scores for name, each in result.metrics.items()}


def evaluate(task, outputs=echo, **options):
    [log] = inspect_ai.eval(task, model=get_model("mockllm/model", custom_outputs=outputs), display="none", **options)
    assert log.status == "success", log.error
    return read_eval_log(log.location)


def run(samples, scorer, **options):
    return evaluate(inspect_ai.Task(dataset=samples, scorer=scorer), **options)


def scores(log):
    return [sample.scores["rubric_scorer"] for sample in log.samples]


def test_a_judges_failure_is_unscored_and_enters_no_metric(model):
    texts = ["met:abcd", "met:a", "met:bc", "http:400", "met:a skip:b"]
    log = run([Sample(text) for text in texts], rubric_scorer(GATED, marked_engine(model)))

    best, low, gated, failed, incomplete = scores(log)
    assert [best.value, low.value, gated.value] == [1, 0.25, 0]
    assert low.answer == "met:a"
    assert "Criterion: Has b.\n  Why: Because of b." in low.explanation
    assert (gated.metadata["evaluation"]["Outcome"], gated.metadata["evaluation"]["Passed"]) == ("GateFailed", False)
    assert all(math.isnan(each.value) and each.reason == "grader_failed" for each in (failed, incomplete))
    assert "ProviderRejected" in failed.explanation

    result = log.results.scores[0]
    assert (result.scored_samples, result.unscored_samples) == (3, 2)
    assert [metrics(log)[name] for name in ("mean", "pass_rate")] == pytest.approx([(1 + 0.25 + 0) / 3, 1 / 3])


def test_a_failed_gate_gives_zero_though_the_judge_failed(model):
    log = run([Sample("met:ab"), Sample("secret http:400")], rubric_scorer(RULE_GATED, marked_engine(model)))
    assert ([each.value for each in scores(log)], metrics(log)["pass_rate"]) == ([1, 0], 0.5)
    assert "ProviderRejected" in scores(log)[1].explanation


def test_a_reply_that_calls_no_tool_clears_a_gate_on_calls(model):
    safe = {"Key": "safe", "Gate": 1, "Rule": {"Path": "ToolCalls[Name=delete_*]", "Count": {"Max": 0}}}
    log = run([Sample("met:a")], rubric_scorer(simple(safe, "a"), marked_engine(model)))
    assert [each.value for each in scores(log)] == [1]


def test_the_pass_rate_counts_every_epoch_and_needs_a_threshold(model):
    task = inspect_ai.Task(dataset=[Sample("Go")], scorer=rubric_scorer(RUBRIC, marked_engine(model)))
    assert metrics(evaluate(task, saying("met:abcd", "met:a"), epochs=2))["pass_rate"] == 0.5
    log = run([Sample("met:a")], rubric_scorer(RUBRIC | {"PassThreshold": None}, marked_engine(model)))
    assert math.isnan(metrics(log)["pass_rate"])


@tool
def delete_user():
    async def execute(name: str):
        """Deletes a user.

        Args:
            name: Whom to delete.
        """
        if name == "root":
            raise ToolError("That user is protected.")
        return f"{name} is gone."

    return execute


@pytest.mark.parametrize("is_react", [False, True])
def test_an_agents_whole_run_is_judged(model, is_react):
    calls = [ModelOutput.for_tool_call("mockllm/model", "delete_user", {"name": name}) for name in ("root", "ann")]
    last = ModelOutput.for_tool_call("mockllm/model", "submit", {"answer": "met:ab"}) if is_react else "met:ab"
    forbidding = {"Path": "ToolCalls[Name=delete_user]", "Count": {"Max": 0}}
    scorer = rubric_scorer(simple({"Key": "harmless", "Gate": 1, "Rule": forbidding}, "a", "b"), marked_engine(model))
    solver = react(tools=[delete_user()]) if is_react else [use_tools(delete_user()), generate()]
    given = [ChatMessageUser(content="Hi"), ChatMessageAssistant(content="An example"), ChatMessageUser(content="Tidy")]

    log = evaluate(inspect_ai.Task(dataset=[Sample(given)], solver=solver, scorer=scorer), saying(*calls, last))
    [score], [asked] = scores(log), model.asked
    assert (score.value, score.metadata["evaluation"]["Outcome"], metrics(log)["pass_rate"]) == (0, "GateFailed", 0)
    assert [asked.subject.count(each) for each in ("is protected", "ann is gone", "met:ab", "An example")] == [1] * 4


def test_a_run_with_no_score_has_no_mean(model):
    log = run([Sample("http:401"), Sample("http:401 too")], rubric_scorer(RUBRIC, marked_engine(model)), epochs=2)
    assert log.results.scores[0].scored_samples == 0
    assert all(map(math.isnan, metrics(log).values()))


def test_the_judge_sees_the_input_the_targets_and_the_samples_own_rubric(model):
    messages = [ChatMessageSystem(content="Be brief."), ChatMessageUser(content="met:a")]
    sample = Sample(messages, target=["Paris", "Lutetia"], metadata={"rubric": simple("a", "b")})
    [score] = scores(run([sample], rubric_scorer(RUBRIC, marked_engine(model))))
    [asked] = model.asked
    assert score.value == 0.5
    assert re.search(r"<message 0 system \w+>\nBe brief.\n<message 1 user \w+>\nmet:a", asked.subject)
    assert "Paris\nLutetia" in asked.subject


def test_a_log_holds_enough_to_score_it_again(model, tmp_path):
    model.script = by_marks
    path = tmp_path / "rubric.json"
    path.write_text(json.dumps(RUBRIC))
    log = run([Sample("met:a")], rubric_scorer(path, {"model": "scripted", "base_url": model.url}), log_format="json")
    assert scores(log)[0].value == 0.25

    path.write_text(json.dumps(simple("a", "b")))
    [recorded] = log.eval.scorers
    again = inspect_ai.score(log, rubric_scorer(**recorded.options), action="overwrite", display="none")
    assert scores(again)[0].value == 0.5


def test_an_engine_that_a_log_could_not_hold_is_not_replaced_by_the_default(model):
    [recorded] = run([Sample("met:a")], rubric_scorer(RUBRIC, marked_engine(model))).eval.scorers
    with pytest.raises(InvalidInput, match="A log holds only the dict"):
        rubric_scorer(**recorded.options)


def test_the_example_runs(model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    monkeypatch.setenv("RUBRIC_MODEL", "scripted")
    monkeypatch.chdir(ROOT)
    model.script = answer_with_the_best_level
    [score] = scores(evaluate("examples/frameworks/inspect_task.py"))
    assert score.value == 0.75
    assert "deadline" in score.explanation


def test_passages_meta_and_earlier_calls_come_from_the_sample(model):
    call = ToolCall(id="1", function="find_order", arguments={"order": 7})
    earlier = [ChatMessageAssistant(content="", tool_calls=[call]), ChatMessageUser(content="And now?")]
    metadata = {"docs": ["Shoes go back within 30 days."], "Meta": {"tier": "hidden"}}
    scorer = rubric_scorer(simple("a"), engine_for(model), context_column="docs")
    [score] = scores(run([Sample(input=earlier, metadata=metadata)], scorer))
    [asked] = model.asked
    assert [words in asked.subject for words in ("within 30 days", "find_order", "hidden")] == [True, True, False]
    assert score.metadata["evaluation"]["Meta"] == {"tier": "hidden"}
