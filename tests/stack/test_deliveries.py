"""Messages that come twice, together, broken or under a used id."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from rubric_engine import BaseRubricEvaluator, Candidate, register_evaluator
from rubric_engine.aws.steps.judge import JudgeWorker
from rubric_engine.aws.steps.runtime import QueueMessage
from rubric_engine.evaluators import registry
from rubric_engine.records import now
from tests.support.deliveries import PER_CRITERION, claim_without_starting, hold, sqs_event, task
from tests.support.drivers import eventually, simple
from tools.scripted_model import failure


def test_one_message_delivered_many_times_at_once_gives_one_set_of_calls(stack, model):
    request = stack.request(simple("a", "b"), Settings=PER_CRITERION)
    with ThreadPoolExecutor(3) as pool:
        results = list(
            pool.map(lambda _: stack.local.invoke("IntakeFunction", sqs_event(request, message_id="m")), range(3))
        )
    evaluation = stack.result(request["RequestID"])
    stack.local.invoke("IntakeFunction", sqs_event(request))
    assert results == [{"batchItemFailures": []}] * 3
    assert (stack.result(request["RequestID"]), evaluation["Attempt"], model.calls) == (evaluation, 1, 2)


def test_a_call_delivered_again_during_or_after_its_write_is_not_repeated(stack, model, monkeypatch):
    request, release = stack.request(simple("a")), hold(model)
    claim_without_starting(stack, request, monkeypatch)
    with ThreadPoolExecutor(2) as pool:
        deliveries = [pool.submit(stack.local.invoke, "JudgeFunction", sqs_event(task(request))) for _ in range(2)]
        eventually(lambda: model.calls)
        time.sleep(1.5)
        release.set()
    assert [each.result() for each in deliveries] == [{"batchItemFailures": []}] * 2
    # Those workers never returned a live token, as if they had died after the write. Redelivery finishes the job.
    assert (stack.judge(request)["NormalizedScore"], model.calls) == (1, 1)


def test_a_custom_evaluator_delivered_twice_at_once_runs_once(stack, monkeypatch):
    started, release = [], threading.Event()
    monkeypatch.setattr(registry, "_registered", dict(registry._registered))

    @register_evaluator
    class Slow(BaseRubricEvaluator):
        evaluator_name, prompt_roles = "Slow", ()

        def evaluate_rubric(self, context):
            started.append(context.subject.id)
            release.wait(60)
            return self.evaluate(context.version, [Candidate(key="a", level="Met")])

    request = stack.request(simple("a"), Evaluator="Slow")
    claim_without_starting(stack, request, monkeypatch)
    message = QueueMessage("twice", json.dumps(task(request)), now())
    with ThreadPoolExecutor(2) as pool:
        deliveries = [
            pool.submit(JudgeWorker(stack.local.stack, None, lambda: 300_000).receive, message) for _ in range(2)
        ]
        eventually(lambda: started)
        time.sleep(1.5)
        release.set()
    assert [each.result() for each in deliveries] == [None, None]
    assert (started, stack.result(request["RequestID"])["NormalizedScore"]) == (["s"], 1)


def test_a_batch_of_good_broken_good_finishes_both_and_records_the_bad_one_once(stack, model):
    first, last = stack.request(simple("a")), stack.request(simple("a"))
    event = sqs_event(first, "{", last)
    assert [stack.local.invoke("IntakeFunction", event) for _ in range(2)] == [{"batchItemFailures": []}] * 2
    assert [stack.result(each["RequestID"])["Outcome"] for each in (first, last)] == ["Passed", "Passed"]
    bad = stack.result(event["Records"][1]["messageId"])
    assert (bad["Error"]["Code"], bad["Attempt"], model.calls) == ("InvalidRequest", 1, 2)


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"Subject": {"ID": "s"}}, "InvalidRequest", "Subject: Text is required"),
        ({"Subject": {"ID": "s", "Text": "t", "Reference": "\ud800"}}, "InvalidRequest", "lone surrogate"),
        ({"Subject": {"ID": "s", "S3Key": "jobs/x.json"}}, "InvalidRequest", "under subjects/"),
        ({"Subject": {"ID": "s", "S3Key": "subjects/absent"}}, "InvalidSubject", "no such object"),
        ({"Settings": {"BaseURL": "http://127.0.0.1:1"}}, "InvalidRequest", "Settings.BaseURL: unknown field"),
        ({"Settings": {"Samples": 99}}, "LimitExceeded", "1 to 25"),
        ({"Settings": {"ModelID": "defualt"}}, "UnknownName", "Did you mean 'default'"),
        ({"Rubric": simple({"Key": "a", "Weight": "heavy"})}, "InvalidRequest", "Rubric.Criteria[a].Weight"),
        ({"Evaluator": "Deterministic"}, "EvaluatorRefused", "needs a Rule"),
    ],
)
def test_a_request_that_can_never_succeed_fails_at_once_with_its_place(stack, model, change, code, words):
    evaluation = stack.judge(stack.request(simple("a")) | change)
    assert (evaluation["Error"]["Code"], evaluation["BatchID"], model.calls) == (code, stack.batch, 0)
    assert words in evaluation["Error"]["Message"]


def test_a_used_id_with_other_content_fails_under_the_message_id(stack):
    request = stack.request(simple("a"))
    first = stack.judge(request)
    message_id = stack.send(request | {"Subject": {"ID": "s", "Text": "Other."}})
    assert stack.result(message_id)["Error"]["Code"] == "RequestIDConflict"
    assert stack.result(request["RequestID"]) == first
    assert "can never succeed" in stack.run("retry", message_id).stderr


def test_only_a_newly_sent_copy_retries_a_failed_evaluation(stack, model):
    model.script = lambda _: failure(400, code="content_filter")
    request = stack.request(simple("a"))
    original = sqs_event(request)
    stack.local.invoke("IntakeFunction", original)
    assert stack.result(request["RequestID"])["Status"] == "Failed"
    model.reset()
    stack.local.invoke("IntakeFunction", original)
    assert stack.client.require(request["RequestID"]).attempt == 1
    stack.send(request)
    assert stack.result(request["RequestID"], 2)["Outcome"] == "Passed"
