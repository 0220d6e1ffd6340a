"""`summarize`, and that every way of showing a run gives its figures."""

import csv
import json
import re
import subprocess
import sys
from statistics import fmean

import pytest

from rubric_engine import InvalidInput, RunFolder, Subject
from rubric_engine.analysis import RunSummary, summarize
from rubric_engine.analysis.runs import open_run
from rubric_engine.analysis.summaries import write_report
from rubric_engine.judging.prompt_run import Error
from rubric_engine.local.run_writer import retire
from rubric_engine.stats.facts.comparability import SubjectIndex
from tests.support.cli import rubric
from tests.support.made_runs import MadeRun, version
from tests.support.numbered import RUBRIC, by_number, engine_for, text

WITH_A_PENALTY = version({"Key": "right"}, {"Key": "harm", "Weight": -2}, PassThreshold=0.5)


@pytest.fixture
def engine(model):
    model.script = by_number()
    return engine_for(model)


def rows(*numbers):
    return [{"ID": f"s{each}", "Text": text(each), "Tags": ["t"], "Meta": {"odd": each % 2}} for each in numbers]


def test_every_output_gives_the_same_figures_with_raters_failures_and_penalties(tmp_path):
    made = MadeRun(WITH_A_PENALTY)
    for rater in ("ann", "bo", "cy"):
        made.add("good", {"right": "Met", "harm": "Not met"}, rater=rater)
    made.add("harmful", {"right": "Met", "harm": "Met"}, rater="ann").add("failed")
    folder = made.write(tmp_path / "run")
    (tmp_path / "rubric.json").write_text(WITH_A_PENALTY.rubric.model_dump_json(exclude_defaults=True))
    wanted = {"Evaluations": 5, "Scored": 4, "Failed": 1, "MeanScore": 0.5, "MeanUnflooredScore": 0, "PassRate": 0.6}

    summary = summarize(folder)
    figures = summary.model_dump(mode="json")
    assert figures.items() >= wanted.items()

    again = ("rescore", folder, tmp_path / "rubric.json", "--out")
    printed = json.loads(rubric(*again, tmp_path / "a", "--json").stdout)
    assert printed.items() >= wanted.items()
    assert printed == summarize(tmp_path / "a").model_dump(mode="json")
    terminal = " ".join(rubric(*again, tmp_path / "b").stdout.split())
    assert "Evaluations 5 Mean score 0.500 over 4 scored Mean, with scores below zero 0.000" in terminal
    assert "Pass rate 60.0% (3 of 5)" in terminal

    write_report(folder, tmp_path / "r.md")
    markdown = (tmp_path / "r.md").read_text()
    assert markdown == summary._repr_markdown_()
    for row in ("Evaluations | 5 ", "Mean score | 0.500", "below zero | 0.000", "rate | 60.0%", "Judge failed | 1 "):
        assert row in markdown

    write_report(folder, tmp_path / "r.csv")
    table = list(csv.DictReader((tmp_path / "r.csv").read_text("utf-8-sig").splitlines()))
    scored = [[row for row in table if row["SubjectID"] == name] for name in ("good", "harmful")]
    for column, figure in {"NormalizedScore": "MeanScore", "UnflooredScore": "MeanUnflooredScore"}.items():
        assert fmean(fmean(float(row[column]) for row in each) for each in scored) == wanted[figure]
    assert fmean(row["Passed"] == "True" for row in table) == wanted["PassRate"]

    summary.to_html(tmp_path / "r.html")
    page = json.loads(re.search(r'id="data">(.*?)</script>', (tmp_path / "r.html").read_text())[1])
    assert page["Summary"] == figures


def test_score_prints_the_mean_over_subjects(tmp_path):
    (tmp_path / "rubric.json").write_text(json.dumps({"Name": "R", "Criteria": [{"Key": "a"}]}))
    (tmp_path / "r.csv").write_text("SubjectID,Rater,a\ns1,ann,Met\ns1,bo,Met\ns1,cy,Met\ns2,ann,Not met\n")
    printed = rubric("score", "rubric.json", "r.csv", "--out", "people", cwd=tmp_path).stdout
    assert ("0.500 over 4 scored" in printed, summarize(tmp_path / "people").mean_score) == (True, 0.5)


@pytest.mark.parametrize("has_folder", [False, True])
def test_a_run_and_its_folder_give_the_summary_that_the_run_counted(engine, tmp_path, has_folder):
    run = engine.evaluate_many(RUBRIC, rows(10, 21, 30), tmp_path / "run" if has_folder else None)
    for given in (run, run.path, str(run.path), RunFolder(run.path)) if has_folder else (run,):
        assert summarize(given).model_dump_json() == run.summary.model_dump_json()
    sliced = summarize(run, by="odd")
    assert [(each.value, each.mean_score) for each in sliced.slices] == [("0", 0.2), ("1", 0.21)]
    assert (sliced.slices, [each.value for each in sliced.tags]) == (run.by("odd"), ["t"])
    assert sliced.to_html(tmp_path / "pages" / "r.html") == []
    assert (tmp_path / "pages" / "r.html").read_text().startswith("<!doctype html>")


def test_a_run_finds_its_folder_from_another_working_directory(engine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = engine.evaluate_many(RUBRIC, rows(10, 20), "A")
    monkeypatch.chdir(tmp_path / "A")
    assert (summarize(run).mean_score, run.path) == (0.15, tmp_path / "A")


def test_a_run_keeps_its_subjects_after_another_has_replaced_it_in_its_folder(engine, tmp_path):
    first = engine.evaluate_many(RUBRIC, rows(10, 20), tmp_path)
    engine.evaluate_many(RUBRIC, rows(90), tmp_path, replace=True)
    assert summarize(first).model_dump() == first.summary.model_dump()
    assert [each.id for each in open_run(first).subjects()] == ["s10", "s20"]


def test_what_cannot_be_summarized_or_shown_is_refused(tmp_path):
    folder = MadeRun.of("15").write(tmp_path / "run")
    with pytest.raises(InvalidInput, match="not list"):
        summarize([folder])
    with pytest.raises(InvalidInput, match="model"):
        summarize(folder, by="model")
    summary = summarize(folder)
    with pytest.raises(InvalidInput, match="needs the runs"):
        RunSummary.model_validate_json(summary.model_dump_json()).to_html(tmp_path / "r.html")
    retire(folder, next(RunFolder(folder).evaluations()).evaluation_id, None)
    with pytest.raises(InvalidInput, match="changed"):
        summary.to_html(tmp_path / "r.html")
    assert not (tmp_path / "r.html").exists()
    assert (summarize(folder).retired, summarize(folder).pass_rate) == (1, 1)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [('"Submitted"', '"Done"', "Status"), ('"FormatVersion":1', '"FormatVersion":2', "later"), ("[]", "[", "line 1")],
)
def test_a_damaged_evaluation_is_refused(tmp_path, old, new, said):
    path = MadeRun.of("5").write(tmp_path) / "evaluations.jsonl"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InvalidInput, match=said):
        summarize(tmp_path)


def made_of(**fields_of):
    """Twelve subjects, of which the first six pass. Each field is a function of a subject's number."""
    made = MadeRun()
    for number in range(12):
        subject = Subject(id=f"s{number}", text="t", **{name: value(number) for name, value in fields_of.items()})
        made.add(subject, {"quality": "5" if number < 6 else "1"})
    return made


@pytest.mark.parametrize(
    ("fields_of", "groups"),
    [
        ({"input": lambda number: f"Question {number // 3}"}, 4),
        ({"input": str, "group": lambda number: f"user {number // 3}"}, 4),
        ({"input": lambda _: "One fixed prompt"}, 12),
    ],
)
def test_intervals_count_groups(tmp_path, fields_of, groups):
    summary = summarize(made_of(**fields_of).write(tmp_path / "grouped"))
    alike = summarize(MadeRun.of("51" * (groups // 2)).write(tmp_path / "alike"))
    assert summary.groups == groups
    assert summary.mean_score_interval == summary.criteria[0].mean == alike.mean_score_interval
    assert summary.pass_rate_interval == alike.pass_rate_interval


def test_subjects_that_either_run_relates_are_of_one_group():
    first = made_of(group=lambda number: str(number // 2)).facts()
    second = made_of(group=lambda number: str((number + 1) // 2 if number < 6 else number)).facts()
    assert SubjectIndex([first, MadeRun.of("1" * 12).facts()]).groups.tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]
    assert SubjectIndex([first, second]).groups.tolist() == [0] * 6 + [1, 1, 2, 2, 3, 3]


def test_the_cost_limit_is_not_blamed_on_the_judge(tmp_path):
    made = MadeRun.of("5").add("late", error=Error(code="CostLimitReached", message="The limit is $1."))
    summary = summarize(made.write(tmp_path))
    assert (summary.failed, summary.cut_short, summary.pass_rate) == (1, 1, 0.5)
    assert "| Stopped at the cost limit | 1 |" in summary.to_markdown()
    assert "judge fail" not in summary.to_markdown().lower()


def test_a_summary_needs_no_numpy(tmp_path):
    program = "import sys; sys.modules['numpy'] = None; from rubric_engine.analysis import summarize as s; "
    program += "print(s(sys.argv[1]).mean_score)"
    command = [sys.executable, "-c", program, MadeRun.of("15").write(tmp_path)]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "0.5\n"
