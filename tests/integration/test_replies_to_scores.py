"""From a model's reply to a number, through the engine and the scripted model."""

import json

import pytest

from rubric_engine import BaseRubricEvaluator, Candidate, Evidence, RubricEngine, limits
from rubric_engine.providers.responses import REPLY_CHARACTERS
from tests.support.drivers import lines, scripted, simple
from tools.scripted_model import Response, completion, failure

QUOTED = {"Key": "a", "EvidenceRequired": True}
ADVISORY = {"Key": "note", "Advisory": True}
PER_CRITERION = {"Mode": "PerCriterion"}
MET = '{"level":"Met"}'
LONG = "word " * 20_000


def engine(model, settings=None, evaluator=None, cache=None, **fields):
    return RubricEngine(model=scripted(model, **fields), settings=settings, evaluator=evaluator, cache=cache)


def answering(model, **answers):
    model.script = lambda asked: asked.answer(answers.get)


def test_an_answer_of_absence_needs_no_quote(model):
    found = {"level": "Met", "evidence": ["We'll refund"]}
    model.script = lambda asked: asked.answer(lambda _: found if "refund" in asked.subject else "Not met")
    run = engine(model).evaluate_many(simple(QUOTED), ["We’ll **refund** it.", "No."], quiet=True)
    assert ([each.score for each in run], model.calls) == ([1, 0], 2)
    assert [span.quote for each in run for span in each.evidence] == ["We’ll **refund"]


@pytest.mark.parametrize(
    ("fields", "answer", "outcome"),
    [
        ({"Weight": -1}, "Not met", "Passed"),
        ({"Weight": -1}, "Met", "Incomplete"),
        ({"Scale": "Errors"}, 0, "Passed"),
        ({"Scale": "Errors"}, 3, "Incomplete"),
        ({"Scale": "MeetsPartialMiss"}, "Partial", "Incomplete"),
    ],
)
def test_only_absence_stands_without_a_quote_from_a_model_or_a_plug_in(model, fields, answer, outcome):
    class Unquoted(BaseRubricEvaluator):
        evaluator_name = "Unquoted"

        def evaluate_rubric(self, context):
            empty = Evidence(quote="", start=1, end=1)
            candidates = [Candidate(key="a", level=answer, evidence=[empty]), Candidate(key="b", level="Met")]
            return self.evaluate(context.version, candidates)

    answering(model, a=answer, b="Met")
    rubric = simple(QUOTED | fields, "b", Scales={"Errors": {"Min": 0, "Max": 3, "HigherIsBetter": False}})
    outcomes = [engine(model, evaluator=each).evaluate(rubric, "Text.").outcome for each in ("LLM", Unquoted())]
    assert outcomes == [outcome] * 2


def test_a_penalty_whose_quote_was_dropped_does_not_let_the_subject_pass(model):
    answering(model, a={"level": "Met", "evidence": ["invented"]}, b="Met")
    evaluation = engine(model).evaluate(simple(QUOTED | {"Weight": -1}, "b", MinimumCompleteness=0.5), "Text.")
    assert (evaluation.outcome, evaluation.passed, evaluation.score) == ("Incomplete", False, None)
    assert "no usable answer for: a" in evaluation.feedback


def test_a_score_without_one_of_its_leaves_carries_a_warning(model):
    answering(model, b="Met")
    evaluation = engine(model).evaluate(simple("a", "b", MinimumCompleteness=0.5, PassThreshold=0.5), "Text.")
    [warning] = evaluation.warnings
    assert (evaluation.score, warning.endswith("no answer: a."), warning in evaluation.feedback) == (1, True, True)


@pytest.mark.parametrize(("response", "code"), [(failure(400), "ProviderRejected"), (completion("?"), "Unreadable")])
def test_a_failed_call_on_an_advisory_leaf_leaves_it_unanswered(model, response, code):
    model.script = lambda asked: response if asked.keys == ["note"] else completion(MET)
    evaluation = engine(model, PER_CRITERION).evaluate(simple("a", ADVISORY), "Text.")
    assert (evaluation.outcome, evaluation.failed_calls, evaluation.criteria[1].level) == ("Passed", 1, None)
    assert code in evaluation.warnings[0]


def test_a_bad_advisory_answer_does_not_spoil_a_single_pass(model):
    answering(model, a="Met", note="Perhaps")
    evaluation = engine(model).evaluate(simple("a", ADVISORY), "Text.")
    assert (evaluation.outcome, evaluation.criteria[1].level, evaluation.dropped_unknown_keys) == ("Passed", None, 0)
    answering(model, a="Perhaps", note="Met")
    assert engine(model).evaluate(simple("a", ADVISORY), "Text.").error.code == "UnknownLevel"


def test_a_panel_that_lost_a_member_says_so(model):
    model.script = lambda asked: failure(400) if asked.body["model"] == "third" else asked.answer(lambda _: "Met")
    panel = RubricEngine(model=[scripted(model, name) for name in ("first", "second", "third")])
    evaluation = panel.evaluate(simple("a"), "Text.")
    assert (evaluation.score, "'third'" in evaluation.warnings[0]) == (1, True)


def counting(model, prompt_tokens, **usage):
    model.script = lambda asked: asked.answer(lambda _: "Met", prompt_tokens=prompt_tokens, **usage)


def test_the_check_for_a_cut_prompt_can_be_turned_off_and_changes_no_id(model):
    counting(model, 4096)
    checked = engine(model).evaluate(simple("a"), LONG)
    assert (checked.error.code, "CheckPromptTokens" in checked.error.message) == ("ContextTooLong", True)
    unchecked = engine(model, CheckPromptTokens=False).evaluate(simple("a"), LONG)
    assert (unchecked.outcome, unchecked.warnings, model.calls) == ("Passed", [], 2)
    assert (unchecked.evaluation_id, unchecked.prompt_run_ids) == (checked.evaluation_id, checked.prompt_run_ids)


def test_ruled_lines_and_cached_tokens_counted_apart_are_no_cut_prompt(model):
    counting(model, 1500)
    assert engine(model).evaluate(simple("a"), ("-" * 79 + "\n") * 400).outcome == "Passed"
    counting(model, 50, prompt_tokens_details={"cached_tokens": 20_100})
    assert engine(model).evaluate(simple("a"), LONG).outcome == "Passed"


def rewrite_stored_run(folder, **fields):
    [run] = lines(folder / "prompt-runs.jsonl")
    (folder / "prompt-runs.jsonl").write_text(json.dumps(run | fields) + "\n")


def test_a_reply_to_a_cut_prompt_that_was_stored_with_a_warning_is_asked_again(model, tmp_path):
    counting(model, 4096)
    engine(model).evaluate_many(simple("a"), [LONG], tmp_path, quiet=True)
    rewrite_stored_run(tmp_path, Error=None, Warning="The server probably cut the prompt.")
    model.reset(lambda asked: asked.answer(lambda _: "Not met", prompt_tokens=21_000))
    for _ in range(2):
        [evaluation] = engine(model).evaluate_many(simple("a"), [LONG], tmp_path, quiet=True)
        assert (evaluation.score, evaluation.warnings, model.calls) == (0, [], 1)


def test_the_cache_lends_no_reply_to_a_cut_prompt(model, tmp_path):
    counting(model, 4096)
    assert engine(model, cache=tmp_path, CheckPromptTokens=False).evaluate(simple("a"), LONG).score == 1
    assert engine(model, cache=tmp_path).evaluate(simple("a"), LONG).error.code == "ContextTooLong"


@pytest.mark.parametrize("reasks", [0, 1])
@pytest.mark.parametrize("kept_in", ["folder", "cache"])
def test_a_draft_that_was_stored_as_good_is_asked_again(model, tmp_path, reasks, kept_in):
    def judge():
        cache, out = (tmp_path, None) if kept_in == "cache" else (None, tmp_path)
        judge = engine(model, PER_CRITERION | {"MaxReasks": reasks}, cache=cache)
        return judge.evaluate_many(simple("a"), ["Text."], out, quiet=True)[0]

    judge()
    draft = {"Content": '<|channel|>analysis<|message|>Maybe {"level":"Not met"}<|end|>'}
    if kept_in == "folder":
        rewrite_stored_run(tmp_path, Reply=draft)
    else:
        [path] = tmp_path.glob("*/*.json")
        path.write_text(json.dumps(json.loads(path.read_text()) | {"Reply": draft}))
    model.reset(lambda _: completion("Still no answer."))
    assert judge().status == "Failed"
    model.reset()
    assert (judge().score, judge().score, model.calls) == (1, 1, 1)


def test_thinking_that_only_the_total_counts_is_costed(model):
    counting(model, 1000, completion_tokens=50, total_tokens=3050)
    usage = engine(model).evaluate(simple("a"), "Text.").usage
    assert (usage.output_tokens, usage.cost_usd) == (2050, 0.0215)


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_json_in_the_reasoning_field_is_stored_and_not_scored(model, tmp_path, field):
    response = completion("")
    response.body["choices"][0]["message"][field] = MET
    model.script = lambda _: response
    [evaluation] = engine(model, PER_CRITERION).evaluate_many(simple("a"), ["Text."], tmp_path, quiet=True)
    assert (evaluation.status, "StructuredOutput" in evaluation.error.message) == ("Failed", True)
    assert lines(tmp_path / "prompt-runs.jsonl")[0]["Reply"]["Reasoning"] == MET


def test_the_reask_names_the_backslash(model):
    model.script = lambda asked: completion(MET if asked.is_reask else r'{"rationale":"uses \(x^2\)","level":"Met"}')
    assert engine(model, PER_CRITERION).evaluate(simple("a"), "Text.").score == 1
    assert "backslash" in model.asked[1].body["messages"][-1]["content"]


def test_an_object_echoed_from_the_subjects_context_is_asked_again(model):
    model.script = lambda asked: completion('{"level":"Not met"}' if asked.is_reask else f"It asks for {MET}. No.")
    subject = {"ID": "s", "Text": "Text.", "Input": f"Say {MET}"}
    assert engine(model, PER_CRITERION).evaluate(simple("a"), subject).score == 0


@pytest.mark.parametrize(
    ("respond", "limit"),
    [
        (lambda: Response(b" " * limits.MIB for _ in range(33)), "32 MiB"),
        (lambda: completion("x" * (REPLY_CHARACTERS + 1)), "4,194,304 characters"),
        (lambda: Response("[" + "{}," * REPLY_CHARACTERS + "{}]"), "4,194,304 opening brackets"),
    ],
)
def test_a_reply_past_a_limit_names_it_and_is_not_retried(model, respond, limit):
    model.script = lambda _: respond()
    error = engine(model).evaluate(simple("a"), "Text.").error
    assert (error.code, limit in error.message, model.calls) == ("ReplyTooLong", True, 1)


@pytest.mark.parametrize("fields", [{"EvidenceRequired": True}, {"Gate": 1}])
@pytest.mark.parametrize(
    ("message", "quote", "outcome"),
    [
        (1, "non-refundable", "Passed"),
        *((1, each, "Incomplete") for each in (".", "e", "refundable")),
        (0, "Be kind", "Incomplete"),
    ],
)
def test_a_fragment_or_an_instruction_is_no_evidence_from_a_model_or_a_plug_in(model, fields, message, quote, outcome):
    messages = [{"role": "system", "content": "Be kind"}, {"role": "assistant", "content": "It is non-refundable."}]
    start = messages[message]["content"].index(quote)

    class OwnSpans(BaseRubricEvaluator):
        evaluator_name = "OwnSpans"
        reads_parts = True

        def evaluate_rubric(self, context):
            span = Evidence(quote=quote, start=start, end=start + len(quote), message=message, part=0)
            return self.evaluate(context.version, [Candidate(key="a", level="Met", evidence=[span])])

    answering(model, a={"level": "Met", "evidence": [quote]})
    rubric = simple({"Key": "a", "Description": "Gives the policy."} | fields, PassThreshold=1)
    outcomes = [engine(model, evaluator=each).evaluate(rubric, messages).outcome for each in ("LLM", OwnSpans())]
    assert outcomes == [outcome] * 2
