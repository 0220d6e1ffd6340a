"""From the queue to the table, with all that queues and workers do wrong."""

import json
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from rubric_engine.aws.intake import Intake
from rubric_engine.aws.runtime import QueueMessage
from rubric_engine.aws.workflow import MOST_ROUNDS, MOST_SLICES, Workflow
from rubric_engine.records import now
from tests.support.drivers import eventually, simple
from tools.paths import ROOT
from tools.scripted_model import completion, failure

PER_CRITERION = {"Mode": "PerCriterion"}


def sqs_event(*bodies, message_id=None):
    sent = {"SentTimestamp": str(int(time.time() * 1000))}
    texts = [body if isinstance(body, str) else json.dumps(body) for body in bodies]
    records = [{"messageId": message_id or str(uuid.uuid4()), "body": text, "attributes": sent} for text in texts]
    return {"Records": [record | {"eventSource": "aws:sqs"} for record in records]}


def task(request, slices=1, number=1):
    state = {"EvaluationID": request["RequestID"], "Attempt": 1, "Number": number, "Slices": list(range(slices))}
    return {"Round": state, "Token": "stale"}


def claim_without_starting(stack, request, monkeypatch):
    """As if intake died between its claim and StartExecution."""
    with monkeypatch.context() as patched:
        patched.setattr(Workflow, "start", lambda *_: None)
        Intake(stack.local.stack).receive(QueueMessage("first", json.dumps(request), now()))
    assert stack.client.require(request["RequestID"]).status == "Running"


def map_items(history):
    return sum("sqs" in str(event.get("taskScheduledEventDetails")) for event in history)


def hold(model, only=lambda asked: True):
    release = threading.Event()
    model.script = lambda asked: (only(asked) and release.wait(60), asked.answer(lambda _: "Met"))[1]
    return release


def test_four_criteria_by_three_samples_overlap_in_the_map_and_match_the_run_in_process(stack, here, model):
    levels, together = ["Miss", "Partial", "Meets"], threading.Barrier(2)

    def script(asked):
        together.wait(60)
        return asked.answer(lambda key: levels[(ord(key) * asked.body["seed"]) % 3])

    model.script = script
    rubric = simple(*({"Key": key, "Scale": "MeetsPartialMiss"} for key in "abcd"))
    flags = ["--mode", "PerCriterion", "--samples", "3", "--model", "seeded"]
    for driver in (stack, here):
        driver.add_model("seeded", Parameters={"seed": 7})
    remote, in_process = stack.evaluate(rubric, ["x"], *flags), here.evaluate(rubric, ["x"], *flags)
    assert Counter((run["Criterion"], run["Sample"]) for run in remote.prompt_runs) == {
        (k, n): 1 for k in "abcd" for n in (1, 2, 3)
    }
    assert map_items(stack.history(remote.one["EvaluationID"])) == 12
    own = dict.fromkeys(("EvaluationID", "BatchID", "CreatedAt", "FinishedAt", "PromptRunIDs"))
    assert remote.one | own == in_process.one | own
    assert json.loads(stack.run("get", remote.one["EvaluationID"]).stdout) == remote.one
    assert stack.run("get", "no-such-id").returncode == 2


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
        ({"Subject": {"ID": "s", "Text": "\ud800"}}, "InvalidRequest", "lone surrogate"),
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


def test_a_failure_event_after_the_success_changes_nothing(stack):
    request = stack.request(simple("a"))
    evaluation = stack.judge(request)
    detail = {"status": "FAILED", "input": json.dumps(task(request)["Round"])}
    stack.local.invoke("RecoverFunction", {"source": "aws.states", "detail": detail})
    assert stack.result(request["RequestID"]) == evaluation


def test_an_aborted_execution_fails_with_the_cause_and_retry_pays_only_for_the_rest(stack, model):
    request, release = (
        stack.request(simple("a", "b"), Settings=PER_CRITERION),
        hold(model, lambda asked: asked.keys == ["b"]),
    )
    stack.send(request)
    eventually(lambda: model.calls == 2 and stack.client._runs.of(request["RequestID"]))
    stack.local.stack.step_functions.stop_execution(executionArn=stack.execution(request["RequestID"]))
    failed = stack.result(request["RequestID"])
    release.set()
    assert (failed["Error"]["Code"], "ABORTED" in failed["Error"]["Message"], failed["Usage"]["Calls"]) == (
        "ExecutionFailed",
        True,
        1,
    )
    assert stack.run("retry", "--batch", stack.batch).returncode == 0
    assert (stack.result(request["RequestID"], 2)["NormalizedScore"], model.calls) == (1, 2)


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


def test_dead_letters_become_failed_evaluations_that_can_be_retried(stack, model, monkeypatch):
    never_taken, never_judged = stack.request(simple("a")), stack.request(simple("a"))
    stack.send(never_taken, "DeadRequests")
    claim_without_starting(stack, never_judged, monkeypatch)
    stack.send(task(never_judged), "DeadCalls")
    ids = [never_taken["RequestID"], never_judged["RequestID"]]
    assert [stack.result(each)["Error"]["Code"] for each in ids] == ["DeadLettered"] * 2
    assert stack.run("retry", *ids).returncode == 0
    assert [stack.result(each, 2)["Outcome"] for each in ids] == ["Passed"] * 2


def test_the_sweep_starts_what_never_started_and_fails_what_ended_unheard(stack, model, monkeypatch):
    unstarted, unheard = stack.request(simple("a")), stack.request(simple("a"))
    for request in (unstarted, unheard):
        claim_without_starting(stack, request, monkeypatch)
    # An execution under the right name that ends without concluding, and whose end raises no event.
    name, machine = stack.execution(unheard["RequestID"]).rpartition(":")[2], stack.local.stack.names.state_machine_arn
    state = task(unheard)["Round"] | {"EvaluationID": "another"}
    stack.local.stack.step_functions.start_execution(stateMachineArn=machine, name=name, input=json.dumps(state))
    stack.history(unheard["RequestID"])
    stack.local.invoke("RecoverFunction", {"OlderThanSeconds": 0})
    assert stack.result(unstarted["RequestID"])["Outcome"] == "Passed"
    assert stack.result(unheard["RequestID"])["Error"]["Code"] == "ExecutionFailed"


def test_the_last_round_fails_the_evaluation(stack, monkeypatch):
    request = stack.request(simple("a"))
    claim_without_starting(stack, request, monkeypatch)
    assert stack.local.invoke("AdvanceFunction", task(request, number=MOST_ROUNDS)) == {"NextRound": None}
    assert stack.result(request["RequestID"])["Error"]["Code"] == "TooManyRounds"


def test_a_burst_stays_under_the_cap_and_each_result_raises_an_event(stack, model):
    sqs, events = stack.local.client("sqs"), stack.local.client("events")
    queue = sqs.create_queue(QueueName=stack.batch)["QueueUrl"]
    arn = sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    events.put_rule(
        Name=stack.batch, EventPattern=json.dumps({"source": ["rubric-engine"], "detail": {"BatchID": [stack.batch]}})
    )
    events.put_targets(Rule=stack.batch, Targets=[{"Id": "queue", "Arn": arn}])
    model.script = lambda asked: time.sleep(0.1) or asked.answer(lambda _: "Met")
    requests = [stack.request(simple("a", "b", "c"), Settings=PER_CRITERION) for _ in range(40)]
    stack.client.send([json.dumps(each) for each in (*requests, stack.request("No such rubric"))])
    assert {stack.result(each["RequestID"])["Outcome"] for each in requests} == {"Passed"}
    assert (model.calls, 2 <= model.most_in_flight <= 4) == (120, True)
    heard = {}

    def listen():
        for message in sqs.receive_message(QueueUrl=queue, MaxNumberOfMessages=10).get("Messages", []):
            detail = json.loads(message["Body"])["detail"]
            heard[detail["EvaluationID"]] = (detail["Status"], detail["NormalizedScore"], detail["ErrorCode"])
        return len(heard) == 41

    eventually(listen)
    assert Counter(heard.values()) == {("Submitted", 1, None): 40, ("Failed", None, "UnknownName"): 1}


def test_three_hundred_criteria_by_three_samples_fit_within_aws_limits(stack, model):
    model.script = lambda asked: asked.answer(lambda _: {"level": "Met", "rationale": "r" * 1024})
    finished = stack.evaluate(simple(*map(str, range(300))), ["x"], "--mode", "PerCriterion", "--samples", "3")
    assert (finished.one["NormalizedScore"], len(finished.prompt_runs), model.calls) == (1, 900, 900)
    assert "RecordKey" in stack.client.require(finished.one["EvaluationID"]).item
    history = stack.history(finished.one["EvaluationID"])
    # State holds ids and one number per Map item, so the largest job's is this size but for a longer id.
    assert max(len(json.dumps(event, default=str)) for event in history) < 8 * 1024
    kinds = Counter(event["type"] for event in history)
    rounds, items = kinds["MapStateEntered"], map_items(history)
    assert items == MOST_SLICES * rounds
    # The emulator logs two events for an item where AWS logs eight, and a further round adds up to twelve.
    per_round = (len(history) - 2 * items) / rounds + 12 + 8 * MOST_SLICES
    assert MOST_ROUNDS * per_round < 25_000


def test_large_subjects_and_replies_go_through_the_bucket(stack, model):
    text = "日本語の文章" * 23_334
    reply = json.dumps({"decisions": {"a": {"level": "Met", "rationale": text}}}, ensure_ascii=False)
    model.script = lambda asked: completion(reply if asked.is_reask else "Nonsense", prompt_tokens=150_000)
    finished = stack.evaluate(simple("a"), [text])
    assert (finished.criteria["a"]["Rationale"], text in model.asked[0].subject) == (text, True)
    [body] = {run["Messages"][1]["ContentRef"] for run in finished.prompt_runs}
    assert (finished.out / body).read_text() == model.asked[0].subject
    heavier = stack.evaluate(simple({"Key": "a", "Description": "Has a.", "Weight": 2}), [text])
    assert (heavier.one["NormalizedScore"], model.calls) == (1, 2)

    stack.local.stack.put_object("subjects/plain.txt", "\ufeffPlain text.".encode())
    model.reset()
    assert (
        stack.judge(stack.request(simple("a"), Subject={"ID": "p", "S3Key": "subjects/plain.txt"}))["Outcome"]
        == "Passed"
    )
    assert "\nPlain text.\n" in model.asked[0].subject


def test_a_key_that_cannot_be_read_fails_the_evaluation_with_the_fix(stack, model):
    name = stack.add_model("keyless", ApiKeySecret="rubric-local/absent")
    error = stack.judge(stack.request(simple("a"), Settings={"ModelID": name}))["Error"]
    assert (error["Code"], "rubric-local/absent" in error["Message"], model.calls) == ("AuthenticationFailed", True, 0)


def test_the_sample_events_carry_a_job_to_its_result(stack, model):
    def sample(name):
        return json.loads((ROOT / "events" / f"{name}.json").read_text())

    for name in ("seed", "intake", "judge", "advance", "publish", "recover"):
        stack.local.invoke(f"{name.title()}Function", sample(name))
    assert (stack.result("sample-1")["NormalizedScore"], model.calls) == (1, 2)


def test_the_manuals_request_is_judged(stack, model):
    model.script = lambda asked: asked.answer({"tone": "Polite", "apology": "Met"}.get)
    assert stack.run("push", ROOT / "examples" / "catalog").returncode == 0
    evaluation = stack.judge(json.loads((ROOT / "examples" / "request.json").read_text()))
    assert (evaluation["Outcome"], evaluation["Rubric"]["Version"], model.calls) == ("Passed", "1.0.0", 6)
