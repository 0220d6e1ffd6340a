"""`RubricEngine(stack=...)`, on the emulator."""

import asyncio
import pickle
import threading
import uuid

import pytest

from rubric_engine import InvalidInput, RubricEngine, RunFolder
from rubric_engine.analysis import StackBatch, summarize
from tests.support.drivers import eventually
from tests.support.numbered import RUBRIC, by_number, points_of, text
from tools.local_stack import STACK_NAME
from tools.scripted_model import failure


@pytest.fixture
def engine(local, model, monkeypatch):
    for name, value in local.env.items():
        monkeypatch.setenv(name, value)
    model.script = by_number()
    return RubricEngine(stack=STACK_NAME)


def unseen(number):
    return {"ID": uuid.uuid4().hex, "Text": f"{text(number)} {uuid.uuid4()}"}


def test_the_same_methods_go_through_the_queue(engine, model, tmp_path):
    async def gathered():
        return await asyncio.gather(*(engine.aevaluate(RUBRIC, unseen(number)) for number in (2, 3)))

    first = pickle.loads(pickle.dumps(engine)).evaluate(RUBRIC, unseen(1))
    assert (first.score, "Has a." in first.feedback) == (0.01, True)
    assert points_of(asyncio.run(gathered())) == [2, 3]

    subjects = [unseen(5), unseen(4)]
    run = engine.evaluate_many(RUBRIC, subjects, out=tmp_path / "run")
    assert (points_of(run), run.summary.spent.calls, len(list(RunFolder(run.path).prompt_runs()))) == ([5, 4], 2, 2)
    again = engine.evaluate_many(RUBRIC, subjects)
    assert (points_of(again), again.summary.spent.calls, model.calls) == ([5, 4], 0, 5)


def test_a_batch_is_summarized_straight_from_the_stack(engine, tmp_path):
    own_batch = RUBRIC | {"Name": uuid.uuid4().hex}  # Runs with one rubric and judge share a batch.
    run = engine.evaluate_many(own_batch, [unseen(number) | {"Tags": ["t"]} for number in (20, 60)])
    summary = summarize(StackBatch(STACK_NAME, run.summary.batch_id))
    assert summary.mean_score == 0.4
    assert summary.model_dump(exclude={"spent"}) == run.summary.model_dump(exclude={"spent"})
    assert summary.to_html(tmp_path / "r.html") == []
    with pytest.raises(InvalidInput, match="no evaluation with"):
        summarize(StackBatch(STACK_NAME, "unknown"))


def test_submit_does_not_wait_and_a_large_subject_goes_through_the_bucket(engine, model):
    release = threading.Event()
    subject = unseen(7)
    subject["Text"] += " " + "-" * 1_200_000
    model.script = lambda asked: release.wait(60) and asked.answer(lambda _: {"value": 7}, prompt_tokens=300_000)
    evaluation_id = engine.submit(RUBRIC, subject)
    waiting = engine.get(evaluation_id)
    release.set()
    assert (waiting.status, waiting.score) == ("Running", None)
    assert engine.get(evaluation_id, timeout=120).score == 0.07
    assert (engine.submit(RUBRIC, subject), model.calls) == (evaluation_id, 1)
    with pytest.raises(InvalidInput, match="no evaluation"):
        engine.get("unknown")


def test_a_failed_evaluation_is_sent_again_and_get_does_not_show_the_old_failure(engine, model):
    subject = unseen(9)
    model.script = lambda _: failure(400)
    assert engine.evaluate(RUBRIC, subject).status == "Failed"
    model.script = by_number()
    evaluation_id = engine.submit(RUBRIC, subject)
    assert engine.get(evaluation_id).status != "Failed"
    assert engine.get(evaluation_id, timeout=120).score == 0.09


def test_a_run_keeps_its_prompts_while_another_revision_is_pushed(engine, stack, model):
    name = f"Judge {uuid.uuid4().hex[:8]}"

    def push(words):
        stack.add("prompts", {"Name": name, "Template": words})

    push("First words.")
    release = threading.Event()
    model.script = lambda asked: release.wait(60) and by_number()(asked)
    pinning = RubricEngine(stack=STACK_NAME, settings={"PromptName": name}, concurrency=1)

    async def push_part_way():
        run = asyncio.create_task(pinning.aevaluate_many(RUBRIC, [unseen(1), unseen(2)]))
        await asyncio.to_thread(eventually, lambda: model.calls == 1)
        await asyncio.to_thread(push, "Second words.")
        release.set()
        return await run

    assert points_of(asyncio.run(push_part_way())) == [1, 2]
    assert pinning.evaluate(RUBRIC, unseen(3)).score == 0.03
    assert ["First words." in each.system for each in model.asked] == [True, True, False]
