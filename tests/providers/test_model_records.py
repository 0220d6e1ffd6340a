"""A model's record: its headers, its prices and what enters a call's id. No call is made."""

import json

import pytest
from genai_prices import Usage, calc_price

from rubric_engine import Model
from rubric_engine.errors import InvalidInput
from rubric_engine.judging.call import Call
from rubric_engine.judging.model import with_list_prices
from rubric_engine.judging.prompt_run import Message
from rubric_engine.parsing import parse
from tests.support.cli import rubric
from tests.support.providers import RUBRIC

CLAUDE = {"Provider": "Bedrock", "Model": "us.anthropic.claude-sonnet-4-6"}


def record(**fields):
    return parse(Model, {"Name": "gpt-6-luna"} | fields, "m.yaml")


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        ({"X-Team": "hush\r\nX-Admin: 1"}, "one line of ASCII"),
        ({"X-Team": "hush é"}, "one line of ASCII"),
        ({"X-Team: hush": "1"}, "letters, digits and hyphens"),
        ({"Host": "hush"}, "the engine does"),
        ({"X-Team": "1", "x-team": "2"}, "twice"),
        ({"Authorization": "Bearer hush"}, "Env: VARIABLE"),
        ({"x-portkey-api-key": "hush"}, "Env: VARIABLE"),
        ({"X-Team": {}}, "an Env, a Secret or both"),
        ({"X-Team": {"Variable": "KEY"}}, "unknown field"),
    ],
)
def test_a_bad_header_is_refused_without_showing_its_value(headers, cause):
    with pytest.raises(InvalidInput, match=cause) as refused:
        record(Headers=headers)
    assert "hush" not in str(refused.value)


def test_only_what_can_change_a_reply_changes_a_calls_id():
    same = [{}, {"ServiceTier": "flex"}, {"Headers": {"X-Key": {"Env": "KEY"}}}, {"Prices": {"Input": 1, "Output": 1}}]
    assert len({record(**fields).fingerprint for fields in same}) == 1
    others = [{}, {"Provider": "Bedrock"}, {"Headers": {"X-Route": "a"}}, {"Headers": {"X-Route": "b"}}]
    assert len({record(**fields).fingerprint for fields in others}) == 4


def test_a_models_fields_survive_the_trip_to_a_worker():
    plain = Call(id="c", model=record(), messages=[Message(role="user", content="x")])
    stored = plain.model_dump(mode="json")
    assert "CacheKey" not in stored
    assert "EndsPrefix" not in stored["Messages"][0]
    model = with_list_prices(record(ServiceTier="flex", Headers={"A": "1", "B": {"Secret": "s/b"}}))
    full = plain.replace(model=model, cache_key="k", messages=[Message(role="user", content="x", ends_prefix=True)])
    assert Call.model_validate_json(full.model_dump_json()).model_dump() == full.model_dump()
    assert record(**model.brief()).prices == model.prices


@pytest.mark.parametrize("tokens", [20_000, 272_000, 272_001])
@pytest.mark.parametrize(
    ("fields", "provider", "tier"),
    [
        ({}, "openai", None),
        ({"BaseURL": "https://api.openai.com/v1"}, "openai", "flex"),
        ({}, "openai", "priority"),
        ({"BaseURL": "https://team.openai.azure.com/openai/v1"}, "azure", None),
        (CLAUDE, "aws", None),
        (CLAUDE | {"BaseURL": "https://vpce-1.bedrock-runtime.us-east-1.vpce.amazonaws.com"}, "aws", None),
    ],
)
def test_list_prices_cost_a_call_as_the_list_itself_does(fields, provider, tier, tokens):
    model = with_list_prices(record(**fields))
    usage = Usage(input_tokens=tokens, output_tokens=300, cache_read_tokens=5000, cache_write_tokens=2000)
    context = {"service_tier": tier} if tier else None
    theirs = calc_price(usage, model.provider_name, provider_id=provider, price_context=context).total_price
    assert model.prices.for_tier(tier).cost(tokens, 300, 5000, 2000) == pytest.approx(float(theirs))
    assert model.prices.source.startswith("genai-prices ")


@pytest.mark.parametrize(
    "fields",
    [
        {"BaseURL": "http://127.0.0.1:11434/v1"},
        {"BaseURL": "https://localhost/v1"},
        {"BaseURL": "https://gateway.example/v1"},
        CLAUDE | {"BaseURL": "http://127.0.0.1:4566"},
        {"Model": "no-such-model"},
    ],
)
def test_a_local_server_or_an_unknown_model_has_no_list_prices(fields):
    assert with_list_prices(record(**fields)).prices is None


def test_a_records_own_prices_win():
    model = record(Prices={"Input": 7, "Output": 8})
    assert with_list_prices(model) is model


def test_a_dry_run_and_a_cost_limit_use_list_prices_and_say_so(tmp_path):
    (tmp_path / "rubric.json").write_text(json.dumps(RUBRIC))
    (tmp_path / "subjects.jsonl").write_text('{"ID": "s", "Text": "x"}')
    flags = ["--model", "gpt-6-luna", "--model-set", "ServiceTier=flex", "--max-cost", "1", "--dry-run", "--json"]
    done = rubric("evaluate", "rubric.json", "subjects.jsonl", *flags, cwd=tmp_path)
    assert "costed at list prices" in done.stderr
    estimate = json.loads(done.stdout)
    flex = with_list_prices(record()).prices.tiers["flex"]
    assert estimate["CostUSD"] == pytest.approx(flex.cost(estimate["InputTokens"], estimate["OutputTokens"]), abs=1e-6)
