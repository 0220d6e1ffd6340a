import csv
import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from rubric_engine.analysis import agreement, compare
from rubric_engine.rubrics.results import Candidate
from rubric_engine.subjects.subject import Subject
from tests.support.cli import rubric
from tests.support.made_runs import PERCENT, MadeRun, version

AWKWARD = '=1+1 <b>&"\x1b[31m\x00]]>'
RECIPE_ALPHAS = {
    "grammar": 0.415127,
    "fluency": 0.432398,
    "verbosity": 0.399142,
    "structure": 0.398558,
    "success": 0.362716,
    "overall": 0.435101,
}


@pytest.fixture
def mixed(tmp_path):
    run = MadeRun(version({"Key": "quality", "Scale": "Likert5"}, {"Key": "kind"}, PassThreshold=0.6))
    run.add(Subject(id="good", text="Hello", tags=["a", "b"]), {"quality": "5", "kind": "Met"})
    run.add(AWKWARD, {"quality": Candidate(key="quality", level="1", rationale=AWKWARD), "kind": "Met"})
    run.add("failed").add("partial", {"quality": "5"}).add("draft", {}, status="Draft")
    return run.add("old", {"quality": "5", "kind": "Met"}, status="Superseded").write(tmp_path / "run")


def test_csv_keeps_text_as_text_and_gives_failures_no_score(mixed, tmp_path):
    done = rubric("report", mixed, "--out", tmp_path / "new" / "run.CSV")
    with (tmp_path / "new" / "run.CSV").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["SubjectID"], row["NormalizedScore"], row["Criteria.quality"]) for row in rows] == [
        ("good", "1.0", "5"),
        (r"""'=1+1 <b>&"\u001b[31m\u0000]]>""", "0.5", "1"),
        ("failed", "", ""),
        ("partial", "", "5"),
        ("draft", "", ""),
    ]
    assert (rows[0]["Tags"], rows[2]["ErrorCode"]) == ("a, b", "TimedOut")
    assert "left out: 1" in done.stderr


def test_junit_tells_low_scores_from_judge_failures(mixed, tmp_path):
    rubric("report", mixed, "--out", tmp_path / "run.xml")
    suite = ElementTree.parse(tmp_path / "run.xml").find("testsuite")
    assert suite.attrib == {"name": "run", "tests": "5", "failures": "1", "errors": "2", "skipped": "1"}
    assert [case[0].tag for case in suite] == ["system-out", "failure", "error", "error", "skipped"]
    assert suite[1].get("name") == r'=1+1 <b>&"\u001b[31m\u0000]]>'
    assert suite[1][0].get("message") == "BelowThreshold, score 0.5, threshold 0.6"


def test_an_unknown_suffix_is_refused(mixed, tmp_path):
    done = rubric("report", mixed, "--out", tmp_path / "run.pdf")
    assert (done.returncode, ".html, .csv or .xml" in done.stderr) == (2, True)


def test_a_plain_install_reports_and_names_the_extra_for_the_rest(mixed, tmp_path):
    def without_extras(*arguments):
        hide = "import sys; sys.modules.update(dict.fromkeys(['numpy', 'scipy', 'sklearn', 'krippendorff']))"
        command = [sys.executable, "-c", f"{hide}; from rubric_engine.cli.main import main; main()", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert without_extras("report", mixed, "--out", tmp_path / "run.html").returncode == 0
    done = without_extras("agreement", mixed)
    assert (done.returncode, done.stderr.count("\n"), "'stats' extra" in done.stderr) == (2, 1, True)


@pytest.mark.parametrize(
    ("new", "flags", "code", "said"),
    [
        (MadeRun.of("2" * 12), ["--fail-if-worse"], 1, "Worse: the mean score moved by -0.500"),
        (MadeRun.of("2" * 11).add("s11"), [], 0, "Scored  Failed  s11"),
        (MadeRun.of("2" * 11).add("s11"), ["--fail-if-worse"], 3, "judge failures left 1"),
        (MadeRun().add("s0"), ["--fail-if-worse"], 3, "Too few subjects"),
        (MadeRun.of("5" * 11), ["--fail-if-worse"], 3, "accept fewer with --min-coverage"),
        (MadeRun.of("5" * 11), ["--fail-if-worse", "--min-coverage", 0.9], 0, "Better"),
        (MadeRun.of("345" * 4).add(AWKWARD), ["--fail-if-worse"], 0, "is not ruled out"),
        (MadeRun.of("44", PERCENT), [], 2, "score differently"),
        (MadeRun().add("other", {"quality": "1"}), [], 2, "no subject in common"),
    ],
)
def test_compare_exit_codes(tmp_path, new, flags, code, said):
    done = rubric("compare", MadeRun.of("4" * 12).write(tmp_path / "base"), new.write(tmp_path / "new"), *flags)
    assert done.returncode == code
    assert said in done.stdout + done.stderr
    assert "\x1b" not in done.stdout


def test_compare_checks_each_condition_and_writes_its_summary_when_it_fails(tmp_path):
    gated = version({"Key": "quality", "Scale": "Likert5", "Gate": 0.5})
    runs = [MadeRun.of("4" * 12, gated).write(tmp_path / "base"), MadeRun.of("2" * 9, gated).write(tmp_path / "new")]
    conditions = ["--criterion", "quality", "--max-new-gate-failures", "8", "--min-coverage", "0.8"]
    done = rubric("compare", *runs, *conditions, "--json", "--out", tmp_path / "for" / "pr.md")
    found = json.loads(done.stdout)
    assert (done.returncode, found["Result"]) == (1, "Failed")
    assert [check["Passed"] for check in found["Checks"]] == [False] * 3
    assert "--min-coverage 0.8: 9 of the base's 12 subjects are paired." in done.stderr
    assert (tmp_path / "for" / "pr.md").read_text().startswith("## The release gate failed")


def test_a_summary_that_is_not_markdown_is_refused_and_overwrites_nothing(mixed):
    before = (mixed / "run.json").read_text()
    done = rubric("compare", mixed, mixed, "--out", mixed / "run.json")
    assert (done.returncode, "should end in .md" in done.stderr) == (2, True)
    assert (mixed / "run.json").read_text() == before


def test_a_folder_that_lost_lines_is_warned_of(tmp_path):
    run = MadeRun.of("345" * 3).write(tmp_path / "run")
    lines = (run / "evaluations.jsonl").read_text().splitlines(keepends=True)
    (run / "evaluations.jsonl").write_text("".join(lines[:7]))
    (run / "rubrics.jsonl").unlink()
    for found in (compare(run, run), agreement(run)):
        assert "lacks a rubric" in found.warnings[0]
        assert "holds 7 evaluations, but its run wrote 9" in found.warnings[1]


def test_agreement_on_a_pass_fail_rubric_shows_each_criterion_by_label(tmp_path):
    run = MadeRun(version({"Key": "kind"}, {"Key": "true"}))
    for subject, rater, level in [("s", "a", "Met"), ("s", "b", "Not met"), ("t", "a", "Met"), ("t", "b", "Met")]:
        run.add(subject, {"kind": level, "true": "Met"}, rater=rater)
    printed = " ".join(rubric("agreement", run.write(tmp_path / "run")).stdout.split())
    assert "(kind) Not met Met Not met 0 0 Met 1 1" in printed
    assert "0.2-0.4" not in printed


def test_compare_as_json(mixed):
    found = json.loads(rubric("compare", mixed, mixed, "--json").stdout)
    assert (found["Worse"], found["Overall"]["Pairs"], found["Criteria"]["kind"]["Difference"]) == (False, 2, 0)


def test_agreement_shows_the_corrected_mean_and_its_condition(tmp_path):
    judge = MadeRun.of("23455" * 20).write(tmp_path / "judge")
    done = rubric("agreement", MadeRun.of("12345" * 10, rater="rater-1").write(tmp_path / "people"), judge)
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert any(line.startswith("Corrected, for subjects like these 100 0.500") for line in lines)
    assert "No People's alpha for any row: fewer than two subjects have two ratings." in lines
    assert "drawn at random: rubric sheet --sample N" in done.stderr


def test_the_recipe_ratings_give_their_published_alphas(outside_data, tmp_path):
    scales = {"Six": {"Min": 1, "Max": 6, "Step": 1}}
    run = MadeRun(version(*({"Key": key, "Scale": "Six"} for key in RECIPE_ALPHAS), Scales=scales))
    for recipe in map(json.loads, (outside_data / "recipes.jsonl").read_text().splitlines()):
        for index, rater in enumerate(recipe["raters"]):
            run.add(recipe["id"], {key: recipe["human"][key][index] for key in RECIPE_ALPHAS}, rater=f"rater-{rater}")
    found = json.loads(rubric("agreement", run.write(tmp_path / "run"), "--json").stdout)
    assert {key: figures["AlphaOrdinal"] for key, figures in found["Criteria"].items()} == RECIPE_ALPHAS
    assert found["Overall"]["Subjects"] == 52


@pytest.mark.parametrize(("count", "hidden"), [(50, []), (53, ["3"])])
def test_tables_show_fifty_criteria_and_count_the_rest(tmp_path, count, hidden):
    keys = [f"k{number}" for number in range(count)]
    (tmp_path / "r.json").write_text(json.dumps({"Name": "r", "Criteria": [{"Key": key} for key in keys]}))
    rows = [["SubjectID", "Rater", *keys], *([subject, rater, *["Met"] * count] for subject in "st" for rater in "ab")]
    (tmp_path / "t.csv").write_text("\n".join(map(",".join, rows)))
    rubric("score", "r.json", "t.csv", "--out", "run", cwd=tmp_path)
    for command in (["agreement", "run"], ["compare", "run", "run"]):
        printed = rubric(*command, cwd=tmp_path).stdout
        assert re.findall(r"^k\d+", printed, re.MULTILINE) == keys[:50]
        assert re.findall(r"--json gives the other (\d+) criteria", printed) == hidden
