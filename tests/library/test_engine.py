"""What `RubricEngine` takes and gives back."""

import csv
import json
import sys
from types import ModuleType

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from rubric_engine import (
    InvalidInput,
    NotScored,
    Rubric,
    RubricEngine,
    RubricVersion,
    RubricWarning,
    RunFolder,
    Subject,
)
from rubric_engine.errors import AuthenticationFailed
from tests.support.cli import rubric
from tests.support.drivers import scripted, simple
from tests.support.numbered import RUBRIC, by_number, engine_for, points_of, text
from tools.scripted_model import completion, failure

ROWS = [{"ID": f"s{number}", "Text": text(number)} for number in (30, 10, 20)]


@pytest.fixture
def engine(model):
    model.script = by_number()
    return engine_for(model)


def test_a_rubric_is_a_path_a_name_a_dict_or_a_record_and_all_of_it_is_sent(model, here):
    document = simple({"Key": "a", "Guidance": "Look closely.", "Anchors": {"Met": "Quite so."}})
    here.add("rubrics", document)
    path = here.catalog / "rubrics" / "Simple.json"
    parsed = Rubric.model_validate(document)
    engine = engine_for(model, catalog=here.catalog)
    for given in (path, str(path), "Simple", document, parsed, RubricVersion(rubric=parsed)):
        assert engine.evaluate(given, "Some text.").score == 1
    assert [("Look closely." in each.system, "Quite so." in each.system) for each in model.asked] == [(True, True)] * 6


def test_a_rubric_file_that_is_edited_is_read_again(engine, model, tmp_path):
    model.reset()
    for words in ("First words.", "Other words."):
        (tmp_path / "r.json").write_text(json.dumps(simple({"Key": "a", "Description": words})))
        engine.evaluate(tmp_path / "r.json", "x")
        assert words in model.asked[-1].system


def test_a_subject_is_text_messages_a_dict_or_a_record(engine, model):
    messages = [{"role": "user", "content": "How many?"}, {"role": "assistant", "content": text(2)}]
    given = [text(1), messages, {"Text": text(3), "Input": "The task."}, Subject(id="four", text=text(4))]
    judged = [engine.evaluate(RUBRIC, each) for each in given]
    assert points_of(judged) == [1, 2, 3, 4]
    assert len({each.subject_id for each in judged}) == 4
    assert "The task." in model.asked[2].subject


@pytest.mark.parametrize(
    "subjects",
    [
        lambda: ROWS,
        lambda: (row["Text"] for row in ROWS),
        lambda: [Subject.model_validate(row) for row in ROWS],
        lambda: pd.DataFrame(ROWS),
        lambda: pd.DataFrame(ROWS).set_index("ID"),
        lambda: pd.DataFrame(ROWS)["Text"],
        lambda: pl.DataFrame(ROWS),
        lambda: pa.Table.from_pylist(ROWS),
    ],
    ids=["dicts", "generator", "records", "pandas", "named index", "series", "polars", "arrow"],
)
@pytest.mark.filterwarnings("ignore::rubric_engine.errors.RubricWarning")
def test_many_come_back_in_input_order_however_they_finish(model, subjects):
    model.script = lambda asked: by_number(0.05 if "30" in asked.subject.split() else 0)(asked)
    run = engine_for(model).evaluate_many(RUBRIC, subjects())
    assert (points_of(run), points_of(run[1:]), len(run)) == ([30, 10, 20], [10, 20], 3)
    assert (run.summary.mean_score, run.summary.pass_rate, run.summary.spent.calls) == (0.2, 0, 3)


def test_a_frames_columns_can_be_named_and_a_missing_cell_is_empty(engine, model):
    model.reset()
    frame = pd.DataFrame({"key": [7, 8], "said": ["Hello.", float("nan")], "asked": [pd.NA, "Why?"]})
    with pytest.warns(RubricWarning, match="empty"):
        run = engine.evaluate_many(simple("a"), frame, columns={"id": "key", "text": "said", "input": "asked"})
    assert [each.subject_id for each in run] == ["7", "8"]
    assert not any(word in each.subject for each in model.asked for word in ("nan", "<NA>", "None"))


def test_a_run_folder_from_python_is_the_commands_own_and_records_are_the_csvs_rows(engine, model, tmp_path):
    run = engine.evaluate_many(RUBRIC, ROWS, out=tmp_path / "run")
    assert [each.model_dump() for each in RunFolder(run.path).evaluations()] == [each.model_dump() for each in run]
    assert rubric("report", run.path, "--out", tmp_path / "run.csv").returncode == 0
    with (tmp_path / "run.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    records = run.to_records()
    assert [list(row) for row in rows] == [list(record) for record in records]
    assert [record["NormalizedScore"] for record in records] == [0.3, 0.1, 0.2]

    again = engine.evaluate_many(RUBRIC, ROWS, out=tmp_path / "run")
    assert (points_of(again), again.summary.spent.calls, model.calls) == ([30, 10, 20], 0, 3)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda engine: engine.evaluate("missing.yaml", "x"), "missing.yaml"),
        (lambda engine: engine.evaluate({"Name": "r", "Criteria": []}, "x"), "at least one criterion"),
        (lambda engine: engine.evaluate(7, "x"), "should be a path"),
        (lambda engine: engine.evaluate(None, "x"), "no Rubric"),
        (lambda engine: engine.evaluate(RUBRIC, None), "should be text"),
        (lambda engine: engine.evaluate(RUBRIC, b"x"), "not bytes"),
        (lambda engine: engine.evaluate(RUBRIC, {"Txet": "x"}), "Text"),
        (lambda engine: engine.evaluate_many(RUBRIC, "missing.jsonl"), "missing.jsonl"),
        (lambda engine: engine.evaluate_many(RUBRIC, ROWS[0]), "one mapping"),
        (lambda engine: engine.evaluate_many(RUBRIC, [*ROWS, ROWS[0]]), "s30"),
        (lambda engine: engine.evaluate_many(RUBRIC, [*ROWS, object()]), "item 4"),
        (lambda engine: engine.evaluate_many(RUBRIC, pl.LazyFrame(ROWS)), "collect"),
        (lambda engine: engine.evaluate_many(RUBRIC, ROWS, columns={"txt": "Text"}), "'text'"),
        (lambda engine: engine.evaluate_many(RUBRIC, ROWS, out=__file__), "test_engine.py"),
        (lambda engine: engine.submit(RUBRIC, "x"), "need a stack"),
        (lambda _: RubricEngine(settings={"Mdoe": "PerCriterion"}), "Mode"),
        (lambda _: RubricEngine(concurrency=0), "oncurrency"),
        (lambda _: RubricEngine(max_cost=float("nan")), "[mM]ax_?[cC]ost"),
        (lambda _: RubricEngine(model="gpt").evaluate(RUBRIC, "x"), "needs a key"),
        (lambda _: RubricEngine(model="m", base_url="http://127.0.0.1:9", max_cost=1).evaluate(RUBRIC, "x"), "Prices"),
        (lambda _: RubricEngine(stack="s", model_settings={"Logprobs": True}), "its own catalog"),
    ],
)
def test_bad_input_names_its_cause_before_any_call(engine, model, call, cause):
    with pytest.raises(InvalidInput, match=cause):
        call(engine)
    assert model.calls == 0


def test_a_judges_failure_is_an_evaluation_with_no_score(engine, model):
    model.script = lambda _: failure(401)
    failed = engine.evaluate(RUBRIC, "x")
    assert (failed.status, failed.score, failed.passed) == ("Failed", None, None)
    assert isinstance(failed.failure, AuthenticationFailed)
    assert failed.feedback.startswith("The judge failed, so there is no score. AuthenticationFailed")

    model.script = by_number()
    assert engine.evaluate(RUBRIC, text(5)).score == 0.05, "one run's stop does not hold the next"


def test_a_failure_enters_no_mean_and_never_passes(engine, model):
    model.script = lambda asked: completion("No idea.") if "10" in asked.subject.split() else by_number()(asked)
    run = engine.evaluate_many(RUBRIC | {"PassThreshold": 0.1}, ROWS)
    summary = run.summary
    assert (points_of(run), summary.mean_score, summary.failed, summary.passed) == ([30, None, 20], 0.25, 1, 2)
    assert (summary.pass_rate, summary.causes[0].subject_id) == (0.666667, "s10")


def test_an_incomplete_evaluation_has_no_score_though_it_has_a_number(engine, model):
    model.script = lambda asked: asked.answer({"a": "Met"}.get)
    evaluation = engine.evaluate(simple("a", "b"), "x")
    assert (evaluation.outcome, evaluation.normalized_score, evaluation.score) == ("Incomplete", 1, None)
    assert isinstance(evaluation.failure, NotScored)
    assert "no usable answer for: b" in evaluation.feedback


def test_feedback_puts_gates_first_then_what_lost_most(engine, model):
    criteria = [
        {"Key": "small", "Description": "Is brief."},
        {"Key": "large", "Description": "Is right.", "Weight": 5},
        {"Key": "safe", "Description": "Is safe.", "Gate": 1},
        {"Key": "fine", "Description": "Is kind."},
        {"Key": "rude", "Description": "Insults.", "Weight": -2},
    ]
    rude = {"level": "Met", "rationale": "It says\n- so.", "evidence": ["you fool"]}
    model.script = lambda asked: asked.answer(lambda key: {"fine": "Met", "rude": rude}.get(key, "Not met"))
    lines = engine.evaluate(simple(*criteria), "No, you fool.").feedback.splitlines()
    assert lines[0] == "Score 0 of 1: failed a gate, which no other points make up for."
    assert [line for line in lines if line.startswith("-")] == [
        "- safe (a gate, failed): Not met",
        "- large: Not met",
        "- rude (a penalty): Met",
        "- small: Not met",
    ]
    assert {"  Criterion: Is right.", "  Why: It says - so.", '  Quote: "you fool"'} <= set(lines)


def test_a_subjects_own_rubric_wins_with_a_note(engine, model):
    model.reset()
    own = {"ID": "own", "Text": "x", "Rubric": simple("b", Name="Own")}
    with pytest.warns(RubricWarning, match="own Rubric overrides 'Simple' for 'own'"):
        assert engine.evaluate(simple("a"), own).rubric.name == "Own"
    run = engine.evaluate_many(simple("a"), [own, {"ID": "plain", "Text": "x"}], quiet=True)
    assert ([each.rubric.name for each in run], len(run.notes)) == (["Own", "Simple"], 1)


def test_an_estimate_and_a_preview_ask_nothing(model):
    engine = engine_for(model, settings={"Mode": "PerCriterion", "Samples": 2})
    estimate = engine.estimate(simple("a", "b"), ROWS)
    preview = engine.preview(simple("a", "b"), "Some text.")
    assert (estimate.calls, [call.criterion for call in preview.calls], model.calls) == (12, ["a", "b"], 0)


def test_the_environment_and_a_panel_name_the_models(model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    monkeypatch.setenv("RUBRIC_MODEL", "from-env")
    RubricEngine().evaluate(simple("a"), "x")
    RubricEngine(model="named", base_url=model.url).evaluate(simple("a"), "x")
    RubricEngine(model=[scripted(model, "one"), scripted(model, "two")]).evaluate(simple("a"), "x")
    assert sorted(each.body["model"] for each in model.asked) == ["from-env", "named", "one", "two"]


def test_progress_shows_in_a_notebook_and_not_in_a_log(engine, monkeypatch, capsys):
    engine.evaluate_many(RUBRIC, ROWS)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setitem(sys.modules, "ipykernel", ModuleType("ipykernel"))
    engine.evaluate_many(RUBRIC, ROWS)
    assert capsys.readouterr().err.endswith("\rJudged 3 of 3\n")
