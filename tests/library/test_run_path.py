"""Plug-ins, stored runs and hostile servers on the one run path."""

import gc
import itertools
import json
import os
import subprocess
import sys
import threading
import time
from importlib.metadata import version

import psutil
import pytest

from rubric_engine import InvalidInput, LLMRubricEvaluator, Rubric, RubricEngine, RubricPromptRunner, Settings, Subject
from rubric_engine.evaluators.drafter import GuidanceDrafter
from rubric_engine.evaluators.job_factory import JobFactory
from rubric_engine.evaluators.replies import json_answer
from rubric_engine.judging.history import CallHistory
from rubric_engine.prompts.renderer import Renderer
from tests.support.cli import RUBRIC as COMMAND
from tests.support.cli import rubric
from tests.support.drivers import eventually, lines, scripted, simple
from tests.support.numbered import RUBRIC, Asking, by_number, engine_for, points_of, text
from tools.scripted_model import Response, completion

ROWS = [{"ID": f"s{number}", "Text": text(number)} for number in range(1, 21)]


def test_a_plug_ins_cut_off_reply_is_asked_again(model, tmp_path):
    engine = engine_for(model, evaluator=Asking())
    model.script = lambda _: completion("1", finish_reason="length")
    assert engine.evaluate_many(RUBRIC, ROWS[11:12], tmp_path)[0].error.code == "Truncated"
    model.script = by_number()
    assert points_of(engine.evaluate_many(RUBRIC, ROWS[11:12], tmp_path)) == [12]


def test_a_plug_in_pays_once_for_one_question_and_keeps_its_records_when_run_again(model, tmp_path):
    model.script = by_number()
    engine = engine_for(model, evaluator=Asking(times=2))
    [first], [second] = (engine.evaluate_many(RUBRIC, ROWS[:1], tmp_path) for _ in range(2))
    assert (model.calls, len(first.prompt_run_ids), first.usage.calls) == (1, 1, 1)
    assert second.model_dump() == first.model_dump()


def test_a_plug_in_stops_at_the_cost_limit(model):
    model.script = by_number()
    run = engine_for(model, evaluator=Asking(), max_cost=0.004).evaluate_many(RUBRIC, ROWS)
    assert (run.summary.spent.cost_usd, run.summary.failed, run.summary.stopped.code) == (0.004, 18, "CostLimitReached")


@pytest.mark.parametrize("step", ["evaluate_rubric", "replay", "read", "conclude"])
def test_a_subclass_that_crashes_fails_only_that_evaluation(model, step):
    def crashing(self, given, *more):
        if given.subject.id == "s2":
            raise KeyError("missing")
        return getattr(LLMRubricEvaluator, step)(self, given, *more)

    model.script = by_number()
    subclass = type("Crashing", (LLMRubricEvaluator,), {step: crashing})
    run = engine_for(model, evaluator=subclass()).evaluate_many(RUBRIC, ROWS[:3])
    assert (points_of(run), run[1].error.code) == ([1, None, 3], "EvaluatorError")
    assert "KeyError" in run[1].error.message


def test_a_stored_prompt_run_with_an_unknown_field_is_read_and_a_later_format_is_refused(model, tmp_path):
    model.script = by_number()
    engine = engine_for(model)
    engine.evaluate_many(RUBRIC, ROWS[:1], tmp_path)
    log = tmp_path / "prompt-runs.jsonl"
    [stored] = lines(log)
    log.write_text(json.dumps(stored | {"Mood": "new", "Reply": stored["Reply"] | {"Tone": 1}}) + "\n")
    assert points_of(engine.evaluate_many(RUBRIC, ROWS[:1], tmp_path)) == [1]
    log.write_text(json.dumps(stored | {"FormatVersion": 99}) + "\n")
    with pytest.raises(InvalidInput, match=r"prompt-runs\.jsonl, line 1.*99"):
        engine.evaluate_many(RUBRIC, ROWS[:1], tmp_path)
    assert model.calls == 1


@pytest.mark.parametrize("status", [200, 500])
@pytest.mark.parametrize(("piece", "pause"), [(b" " * 2**20, 0), (b" ", 0.02)], ids=["endless", "trickling"])
def test_a_body_that_never_ends_is_left_and_its_socket_closed(model, status, piece, pause):
    sent = itertools.count()
    closed = threading.Event()

    def body():
        try:
            while True:
                next(sent)
                time.sleep(pause)
                yield piece
        finally:
            closed.set()

    model.script = lambda _: Response(body(), status)
    record = scripted(model, RetrySeconds=0, TimeoutSeconds=1 if pause else 60)
    evaluation = RubricEngine(model=record).evaluate(RUBRIC, "x")
    assert (evaluation.status, evaluation.error.code == "TimedOut") == ("Failed", bool(pause))
    assert closed.wait(30)
    assert next(sent) * len(piece) < 64 * 2**20
    port = model.asked[0].client_port
    eventually(lambda: port not in [each.laddr.port for each in psutil.Process().net_connections()])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
def test_64_calls_are_in_flight_within_two_gigabytes_of_address_space(here, model):
    all_there = threading.Barrier(64, timeout=60)
    model.script = lambda asked: all_there.wait() >= 0 and by_number()(asked)
    arguments = here.arguments(RUBRIC, map(text, range(64)), "--concurrency", "64")
    limited = ["sh", "-c", 'ulimit -v 2000000; exec "$@"', "-", COMMAND, *arguments]
    done = subprocess.run(limited, env=os.environ | here.env, capture_output=True, text=True)
    assert (done.returncode, model.most_in_flight) == (0, 64), done.stderr


def test_many_rubrics_leave_a_bounded_memory(model):
    engine = engine_for(model)
    for number in range(60):
        engine.preview(simple(f"key{number}"), "x")
    gc.collect()
    assert sum(type(each) is Renderer for each in gc.get_objects()) < 30


def test_the_version():
    assert rubric("--version").stdout == f"rubric-engine {version('rubric-engine')}\n"


@pytest.mark.parametrize("evaluator", ["LLM", "Cascade", "Agent"])
def test_each_reply_is_parsed_once(model, monkeypatch, evaluator):
    parsed, decode = [], json_answer.decode
    monkeypatch.setattr(json_answer, "decode", lambda source: parsed.append(source) or decode(source))
    evaluation = RubricEngine(model=scripted(model), evaluator=evaluator).evaluate(simple("a", "b"), "Text.")
    assert evaluation.status == "Submitted"
    assert len(parsed) == model.calls > 0


def test_a_draft_is_planned_ahead_and_comes_back_as_text_or_as_a_failure(model):
    runner = RubricPromptRunner(scripted(model))
    factory = JobFactory(runner.catalog, Rubric(**simple("a")), Settings(), GuidanceDrafter())
    job = factory.job(Subject(id="a", text="The cases."))
    assert len(factory.evaluator.next_calls(job, CallHistory(job))) == 1

    model.script = lambda _: completion('{"guidance": " Count the stitches. "}')
    written = runner.run_job(factory.evaluator, job)
    assert (written.text, written.score, written.criteria) == ("Count the stitches.", None, [])
    model.script = lambda _: completion('{"guidance": ""}')
    failed = runner.run_job(factory.evaluator, job)
    assert (failed.status, failed.error.code, hasattr(failed, "text")) == ("Failed", "UnreadableReply", False)
