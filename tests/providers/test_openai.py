"""What is particular to OpenAI-compatible endpoints: their many spellings of an error, their schemas and caches."""

import json

import pytest

from rubric_engine import Model, RubricEngine
from rubric_engine.files.folder_catalog import load_catalog
from rubric_engine.judging.call import Call
from rubric_engine.judging.model import with_list_prices
from rubric_engine.judging.prompt_run import Message
from rubric_engine.providers.openai.request import request_body
from rubric_engine.providers.routing import request_shown
from rubric_engine.service.evaluate.estimate import first_calls
from rubric_engine.texts import PIECE_CHARACTERS
from tests.support.drivers import simple
from tests.support.providers import RUBRIC, complete, judge, met, record
from tools.paths import ROOT
from tools.scripted_model import Response, completion, failure

EXPLICIT = {"mode": "explicit"}
SHARING = [
    Message(role="system", content="Judge."),
    Message(role="user", content="The subject.", ends_prefix=True),
    Message(role="user", content="The criterion."),
]
PLAIN = [Message(role="system", content="Judge."), Message(role="user", content="The subject.")]


def choice(**fields):
    return Response({"choices": [fields]})


@pytest.mark.parametrize(
    ("message", "code", "cure"),
    [
        ('This model requires moderation. Your input was flagged for "violence".', "ContentFiltered", "flagged"),
        ("You are not allowed to request logprobs from this model", "BadModelSetting", "Logprobs to false"),
        ("Your project may not use this service_tier", "BadModelSetting", "ServiceTier"),
    ],
)
def test_a_403_for_one_text_or_setting_fails_only_that_call(model, message, code, cure):
    model.script = lambda asked: failure(403, message) if "odd" in asked.subject else met(asked)
    odd, *rest = RubricEngine(model=record(model), concurrency=1).evaluate_many(RUBRIC, ["odd", "1", "2"])
    assert (odd.error.code, cure in odd.error.message, [each.score for each in rest]) == (code, True, [1, 1])


def test_a_402_that_names_a_wait_is_retried(model):
    model.script = lambda asked: (
        met(asked) if model.calls > 1 else failure(402, "Insufficient credits", Retry_After="0")
    )
    assert (judge(model, RetrySeconds=30).score, model.calls) == (1, 2)


@pytest.mark.parametrize(
    ("response", "code"),
    [
        (failure(402, "Insufficient credits"), "QuotaExhausted"),
        (failure(403, "Budget limit exceeded"), "QuotaExhausted"),
        (failure(429, "Request too large for m on tokens per min (TPM): Limit 30000"), "ContextTooLong"),
        (failure(413, "Request too large for model `m`", "rate_limit_exceeded"), "ContextTooLong"),
        (failure(400, "The input token count (9) exceeds the maximum number of tokens allowed (8)."), "ContextTooLong"),
        (completion("", "content_filter: PROHIBITED_CONTENT"), "ContentFiltered"),
        (choice(finish_reason="content_filter: PROHIBITED_CONTENT"), "ContentFiltered"),
        (choice(finish_reason="SAFETY", message=None), "ContentFiltered"),
        (choice(error={"code": 400, "message": "Maximum context length is 8"}, message={}), "ContextTooLong"),
        (choice(error={"code": 403, "message": "Flagged by moderation"}, finish_reason="error"), "ContentFiltered"),
        (choice(error={"code": 402, "message": "No"}), "QuotaExhausted"),
    ],
)
def test_a_final_error_has_its_true_code_and_is_not_asked_again(model, response, code):
    model.script = lambda _: response
    assert (judge(model, RetrySeconds=30).error.code, model.calls) == (code, 1)


@pytest.mark.parametrize("gateway", ["", "litellm.BadRequestError: AnthropicException - "])
def test_a_subject_that_says_what_the_provider_says_does_not_change_the_code(model, gateway):
    model.script = lambda _: failure(400, f"{gateway}Your credit balance is too low to access the API.")
    error = judge(model, "Your credit balance is $12.50, with thanks.").error
    assert (error.code, "credit balance" in error.message) == ("QuotaExhausted", False)


def test_a_forced_tools_arguments_are_the_answer(model):
    answer = json.dumps({"decisions": {"a": {"level": "Met"}}})
    calls = [{"id": "0", "type": "function", "function": {"name": "judgment", "arguments": answer}}]
    model.script = lambda _: completion(answer.replace("Met", "Not met"), "tool_calls", tool_calls=calls)
    assert judge(model, StructuredOutput="Tool").score == 1
    assert model.asked[0].body["tool_choice"]["function"] == {"name": "judgment"}


def test_a_secret_header_can_stand_in_for_the_key(model, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", "Basic abcd")
    judge(model, Headers={"authorization": {"Env": "GATEWAY_KEY"}})
    assert model.asked[0].headers["authorization"] == "Basic abcd"


def spread(labels):
    return {label: position / (len(labels) - 1) for position, label in enumerate(labels)}


def scaled(*scales):
    criteria = [{"Key": f"k{n}", "Description": "Good.", "Scale": f"S{n}"} for n in range(len(scales))]
    return simple(*criteria, Scales={f"S{n}": {"Levels": spread(levels)} for n, levels in enumerate(scales)})


def schema_sent(rubric, mode="SinglePass", **fields):
    """Of the first call, as a preview shows it."""
    engine = RubricEngine(model={"Name": "m", "BaseURL": "http://127.0.0.1:1"} | fields, settings={"Mode": mode})
    [call, *_] = first_calls(engine._prepare_one(rubric, "x"))
    return request_shown(call).get("response_format", {}).get("json_schema", {}).get("schema")


@pytest.mark.parametrize("label", ['Says "sorry"', "Two\nlines"])
def test_a_label_that_a_schema_cannot_hold_loosens_its_scale_alone(model, label):
    rubric = scaled(["No", label], ["Bad", "Good"])
    model.script = lambda asked: asked.answer({"k0": label, "k1": "Good"}.get)
    evaluation = judge(model, rubric=rubric)
    assert (evaluation.score, "leaves out a scale's levels" in evaluation.warnings[0]) == (1, True)
    decisions = model.asked[0].body["response_format"]["json_schema"]["schema"]["properties"]["decisions"]
    levels = [each["properties"]["level"].get("enum") for each in decisions["properties"].values()]
    assert (levels[0], levels[1][:2]) == (None, ["Bad", "Good"])
    assert schema_sent(rubric, "PerCriterion") is None


def test_over_a_thousand_levels_are_left_out_of_the_schema():
    def scales(number):
        return scaled(*([f"{n}-{level}" for level in range(5)] for n in range(number)))

    assert ['"enum"' in json.dumps(schema_sent(scales(number))) for number in (166, 167)] == [True, False]
    assert len(schema_sent(scales(167))["$defs"]) == 167


def test_claude_gets_no_schema_with_over_16_unions():
    def numeric(number):
        return simple(*({"Key": f"k{n}", "Description": "Good.", "Scale": "Percentage"} for n in range(number)))

    assert [schema_sent(numeric(number), Model="claude-sonnet-4-6") is None for number in (16, 17)] == [False, True]
    assert schema_sent(numeric(17)) is not None


def test_azure_gets_no_schema_with_over_100_properties():
    azure = {"BaseURL": "https://team.openai.azure.com/openai/v1", "Prices": {"Input": 1, "Output": 1}}
    rubrics = [simple(*(f"k{n}" for n in range(number))) for number in (19, 20)]
    assert [schema_sent(rubric, **azure) is None for rubric in rubrics] == [False, True]


def cache_hints(model, messages, **fields):
    body = request_body(Call(id="c", model=with_list_prices(model), messages=messages, **fields))
    marked = ["prompt_cache_breakpoint" in json.dumps(message) for message in body["messages"]]
    return marked, body.get("prompt_cache_options"), body.get("prompt_cache_key")


def test_a_model_that_charges_for_cache_writes_caches_only_what_is_shared():
    example = load_catalog(ROOT / "examples" / "catalog").model("luna")
    assert example.prices.cost(1_000_000, 0, cache_written=1_000_000) == 0.125
    for model in (example, Model(name="gpt-6-luna")):
        assert cache_hints(model, PLAIN)[:2] == ([True, False], EXPLICIT)
        assert cache_hints(model, SHARING, cache_key="k") == ([True, True], EXPLICIT, "k")


def test_cache_hints_go_only_where_they_are_taken():
    local = Model(name="gpt-6-luna", base_url="http://127.0.0.1:1/v1")
    assert cache_hints(local, SHARING, cache_key="k") == ([False] * 2, None, None)
    assert cache_hints(Model(name="gpt-4o-mini"), SHARING, cache_key="k") == ([False] * 2, None, "k")
    asking = local.replace(cache_key=True, cache_breakpoint=True)
    assert cache_hints(asking, SHARING, cache_key="k") == ([True, True], EXPLICIT, "k")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("openai-chat", [("tool_calls", False, 75, 51), ("stop", True, 99, 25)]),
        ("openai-responses", ["BadResponse"]),
        ("anthropic", ["BadResponse"] * 2),
    ],
)
def test_recorded_replies_are_read_and_those_of_other_apis_are_not_taken_for_answers(
    model, outside_data, name, expected
):
    read = []
    for exchange in json.loads((outside_data / "transcripts" / f"exchange-{name}.json").read_text()):
        model.script = lambda _, exchange=exchange: Response(exchange["response"])
        got = complete(record(model), PLAIN)
        counts = (got.input_tokens, got.output_tokens)
        read.append(got.error.code if got.error else (got.reply.finish_reason, bool(got.reply.content), *counts))
    assert read == expected


def test_a_long_subject_is_sent_whole_with_its_length_and_again_after_a_redirect(model):
    text = 'A "caf\u00e9" \N{GRINNING FACE}\n' * (PIECE_CHARACTERS // 5)
    moved = Response("", 307, {"Location": f"{model.url}/moved"})
    model.script = lambda asked: met(asked) if model.calls > 1 else moved
    assert RubricEngine(model=record(model)).evaluate(RUBRIC, text).score == 1
    first, second = model.asked
    assert text in first.subject
    assert first.raw == second.raw == json.dumps(first.body, ensure_ascii=False).encode()
    assert "transfer-encoding" not in first.headers
