import json
import time
from datetime import UTC, datetime
from email.utils import formatdate
from itertools import pairwise

import pytest

from rubric_engine import Model, PromptRun
from rubric_engine.judging.call import Call
from rubric_engine.judging.prompt_run import Error, Message
from rubric_engine.judging.retries import next_try_at
from rubric_engine.providers.openai.request import request_body
from rubric_engine.providers.openai.response import classify
from rubric_engine.providers.responses import retry_after
from rubric_engine.subjects.credentials import redact

MODEL = Model(name="m")


def starts(code, retry_after_seconds=None, latency_ms=10, seed="a", queued=0):
    """When each try of a call that always fails would start."""
    tries, at = [], 0.0
    while at is not None:
        names = dict.fromkeys(("evaluation_id", "subject_id", "call_id", "model_id", "model"), "-")
        fields = {"messages": [], "latency_ms": latency_ms, "retry_after_seconds": retry_after_seconds}
        error, started = Error(code=code, message=""), datetime.fromtimestamp(at + queued, UTC)
        tries.append(PromptRun(prompt_run_id=f"{seed}{len(tries)}", started_at=started, error=error, **names, **fields))
        at = next_try_at(tries, MODEL)
    return [run.started_at.timestamp() for run in tries]


@pytest.mark.parametrize("hint", [None, 0, 1, 60])
@pytest.mark.parametrize("code", ["RateLimited", "ProviderUnavailable"])
def test_an_outage_of_a_minute_is_waited_out_and_a_longer_one_is_not(code, hint):
    for seed in "abcdefghij":
        times = starts(code, hint, seed=seed)
        assert 60 <= times[-1] <= 121
        assert all(later - earlier >= (hint or 0) for earlier, later in pairwise(times))


def test_waits_are_jittered():
    assert len({starts("RateLimited", 5, seed=seed)[1] for seed in "abcdef"}) == 6


def test_time_in_a_queue_does_not_use_up_the_deadline():
    assert len(starts("RateLimited", queued=3600)) == len(starts("RateLimited"))


def test_final_errors_and_hopeless_waits_get_one_try_and_timeouts_two():
    assert [len(starts(code)) for code in ("QuotaExhausted", "ContentFiltered", "Truncated")] == [1, 1, 1]
    assert (len(starts("RateLimited", 3600)), len(starts("TimedOut", latency_ms=120_000))) == (1, 2)


def test_retry_after_in_each_spelling():
    assert retry_after({"retry-after": "7"}) == 7
    assert retry_after({"retry-after-ms": "1500", "retry-after": "2"}) == 1.5
    assert retry_after({"retry-after": formatdate(time.time() + 3600, usegmt=True)}) == pytest.approx(3600, abs=60)
    assert [retry_after({"retry-after": value}) for value in ("soon", "nan", "-3")] == [None, None, 0]


@pytest.mark.parametrize(
    ("status", "body", "code"),
    [
        (400, [{"error": {"code": 400, "message": "API key not valid."}}], "AuthenticationFailed"),
        (429, {"error": {"message": "Rate limit reached. See https://host/account/billing"}}, "RateLimited"),
        (400, {"object": "error", "message": "This model's maximum context length is 4096"}, "ContextTooLong"),
        (404, {"error": "model 'x' not found"}, "UnknownModel"),
        (200, {"error": {"code": 429, "message": "Slow down"}}, "RateLimited"),
        (200, {"error": {"code": "insufficient_quota"}}, "QuotaExhausted"),
        (200, {"choices": []}, "BadResponse"),
        (503, {"error": {"message": "The content filter service is unavailable"}}, "ProviderUnavailable"),
        (422, {"detail": "No."}, "ProviderRejected"),
    ],
)
def test_errors_in_other_providers_shapes(status, body, code):
    assert classify(status, json.dumps(body).encode(), MODEL, str).code == code


def test_an_echoed_subject_is_left_out_and_cannot_choose_the_kind_of_error():
    subject = "My card says insufficient_quota for account 4111 1111."
    body = json.dumps({"error": {"message": f"Bad input: {subject}"}}).encode()
    error = classify(400, body, MODEL, lambda message: redact(message, [subject]))
    assert (error.code, str(error)) == ("ProviderRejected", "Model 'm': HTTP 400: Bad input: [...].")


def body(sample=1, **fields):
    messages = [Message(role="system", content="s"), Message(role="user", content="u")]
    return request_body(
        Call(id="c", model=Model(name="m", **fields), messages=messages, reply_schema={}, sample=sample)
    )


def test_nothing_optional_is_sent_unasked():
    assert list(body()) == ["model", "messages", "response_format"]
    assert body()["response_format"]["json_schema"]["strict"] is True
    assert body(structured_output="JsonObject")["response_format"] == {"type": "json_object"}
    assert list(body(structured_output="None")) == ["model", "messages"]


def test_cache_hints_mark_the_system_message():
    sent = body(cache_key=True, cache_breakpoint=True)
    assert sent["prompt_cache_key"] == body(2, cache_key=True)["prompt_cache_key"]
    assert sent["messages"][0]["content"] == [
        {"type": "text", "text": "s", "prompt_cache_breakpoint": {"mode": "explicit"}}
    ]


def test_cached_and_cache_written_tokens_have_their_own_prices():
    prices = Model(name="m", prices={"Input": 1, "CachedInput": 0.1, "CacheWrite": 1.25, "Output": 10}).prices
    assert prices.cost(1000, 100, cached=500, cache_written=400) == (100 + 50 + 500 + 1000) / 1e6
