"""The report's verdict, its Markdown, CSV and JUnit, and how its file is replaced."""

import csv
import errno
import os
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from rubric_engine.analysis.summaries import write_report
from rubric_engine.errors import InvalidInput
from rubric_engine.judging.prompt_run import Error
from rubric_engine.local.run_folder import RunFolder
from rubric_engine.local.run_writer import retire
from rubric_engine.rendering.pages.report import selection
from rubric_engine.rubrics.results import Candidate
from rubric_engine.subjects.subject import Subject
from tests.support.made_runs import MadeRun, version
from tests.support.report_runs import reported, support_run

CONTROLS = "a\x00b\x1b[31m\x07\x0c\x7f\x9b\uffff"
SPELLED_OUT = r"a\u0000b\u001b[31m\u0007\u000c\u007f\u009b\uffff"
HOSTILE = "@octocat #12 [a](https://example.com) ![i](x) <img src=x> | **b** `c` :tada:\n# h\n$x$ www.example.com"
STOPPED = {"Code": "BudgetExceeded", "Message": "Spent."}
SUFFIXES = [".html", ".md", ".csv", ".xml"]


def text_of(run, out, **heading):
    reported(run, out, **heading)
    return out.read_text("utf-8-sig")


def run_full_of(text):
    rubric = version({"Key": text, "Description": text}, Name=text, PassThreshold=0.5)
    answer = Candidate(key=text, level="Not met", rationale=text)
    run = MadeRun(rubric).add(Subject(id=text, text=text, tags=[text]), {text: answer}, warnings=[text])
    return run.add("failed", error=Error(code=text, message=text))


@pytest.mark.parametrize(
    ("run", "heading", "title"),
    [
        (MadeRun.of("5551"), {"MinPassRate": 0.75}, "✅ Met the required pass rate"),
        (MadeRun.of("5551"), {"MinPassRate": 0.76}, "❌ Missed the required pass rate"),
        (MadeRun.of("511").add("f"), {"MinPassRate": 0.75}, "❌ Missed the required pass rate"),
        (MadeRun.of("551").add("f"), {"MinPassRate": 0.75}, "⚠️ Missed the required pass rate, but not fully judged"),
        (MadeRun.of("555").add("f"), {"MinPassRate": 0.75}, "⚠️ Not fully judged, though the pass rate is met"),
        (MadeRun.of("555").add("i", {}), {"MinPassRate": 0}, "⚠️ Not fully judged, though the pass rate is met"),
        (MadeRun().add("f"), {"MinPassRate": 0}, "⚠️ No verdict: nothing was scored"),
        (MadeRun.of("55"), {}, "✅ 2 of 2 passed"),
        (MadeRun.of("51"), {}, "1 of 2 passed"),
        (MadeRun.of("55"), {"Stopped": STOPPED}, "⚠️ Not fully judged: 2 of 2 passed"),
        (MadeRun.of("55"), {"Evaluations": 3}, "⚠️ Not fully judged: 2 of 2 passed"),
        (MadeRun.of("5").add("d", {}, status="Draft"), {}, "⚠️ Not fully judged: 1 of 2 passed"),
        (MadeRun.of("5").add("w", {"quality": "1"}, status="Withdrawn"), {}, "✅ 1 of 1 passed"),
        (MadeRun.of(["Met"], version({"Key": "quality"})), {}, "1 scored"),
        (MadeRun.of(["Met", "Not met"], version({"Key": "quality", "Gate": 1})), {}, "1 of 2 failing"),
    ],
)
def test_the_verdict(tmp_path, run, heading, title):
    assert text_of(run, tmp_path / "r.md", **heading).splitlines()[0] == f"## {title}"


def test_a_near_miss_is_not_rounded_up_to_what_is_required(tmp_path):
    assert "66.67% passed (2 of 3), and 66.7% is required" in text_of(
        MadeRun.of("551"), tmp_path / "r.md", MinPassRate=0.667
    )


def test_the_summary_names_the_weakest_criteria_the_lowest_scores_and_the_failures(tmp_path):
    lines = text_of(support_run(), tmp_path / "r.md").splitlines()
    assert "| `Courtesy` | `It is polite.` | 1 of 30 | 1 |" in lines
    assert "| `Next step` | `It says what happens next.` | 6 of 30 | - |" in lines
    assert "| `s3` | Gate failed | 0.750 | `Courtesy` | `It sneers.` |" in lines
    assert "| `TimedOut` | 1 | `No reply in 60 s.` |" in lines


def test_a_subject_that_was_rated_often_enters_the_mean_once(tmp_path):
    run = MadeRun.of("51", rater="a").rate("5", rater="b").rate("5", rater="c")
    assert "| Mean score | 0.500 " in text_of(run, tmp_path / "r.md")


def test_users_text_is_only_ever_code_in_the_summary(tmp_path):
    text = text_of(run_full_of(HOSTILE), tmp_path / "r.md", Stopped={"Code": HOSTILE, "Message": HOSTILE})
    tokens = [child for token in MarkdownIt().enable("table").parse(text) for child in token.children or ()]
    assert {token.type for token in tokens} == {"text", "code_inline", "strong_open", "strong_close"}
    assert {token.type for token in tokens if "octocat" in token.content or "example" in token.content} == {
        "code_inline"
    }


def test_the_summary_of_the_longest_texts_fits_in_a_comment(tmp_path):
    names = [f"{number}" + "\x01" * 250 for number in range(30)]
    run = MadeRun(version(*({"Key": name, "Description": name} for name in names), PassThreshold=1))
    for name in names:
        answers = {key: Candidate(key=key, level="Not met", rationale=name) for key in names}
        run.add(Subject(id=name, text="t", tags=[name]), answers).add(name, error=Error(code=name, message=name))
    text = text_of(run, tmp_path / "r.md")
    assert (len(text) < 60_000, text.count("Left out for length")) == (True, 4)


def test_controls_are_spelled_out_in_the_csv(tmp_path):
    reported(run_full_of(f"={CONTROLS}"), tmp_path / "r.csv")
    with (tmp_path / "r.csv").open(encoding="utf-8-sig", newline="") as file:
        scored, failed = csv.DictReader(file)
    assert {scored["SubjectID"], scored["Tags"], scored["Rubric"], failed["ErrorMessage"]} == {f"'={SPELLED_OUT}"}
    assert scored["Rationale"] == f"'={SPELLED_OUT}: ={SPELLED_OUT}"
    assert scored[f"Criteria.={SPELLED_OUT}"] == "Not met"


def test_junit_is_valid_whatever_the_text(tmp_path):
    folder = run_full_of(f'{CONTROLS}"<&]]>').write(tmp_path / 'a"<\x1b')
    write_report(folder, tmp_path / "r.xml")
    suite = ElementTree.parse(tmp_path / "r.xml").find("testsuite")
    assert (suite.get("name"), suite[0].get("name")) == (r'a"<\u001b', f'{SPELLED_OUT}"<&]]>')


def test_csv_of_very_many_rubrics_has_one_column_for_the_answers(tmp_path):
    run = MadeRun()
    for subject in "ab":
        keys = [f"{subject}{number}" for number in range(1600)]
        run.add(subject, dict.fromkeys(keys, "Met"), version(*({"Key": key} for key in keys)))
    first, _ = csv.DictReader(text_of(run, tmp_path / "r.csv").splitlines(keepends=True))
    assert first["Criteria"].startswith("a0: Met\na1: Met\n")


def test_two_texts_under_one_id_keep_their_own_tags(tmp_path):
    run = MadeRun()
    for tag in ("old", "new"):
        run.add(Subject(id="s", text=tag, tags=[tag]), {"quality": "5"})
    assert [row["Tags"] for row in csv.DictReader(text_of(run, tmp_path / "r.csv").splitlines())] == ["old", "new"]


def test_large_texts_leave_room_for_fewer_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(selection, "MOST_CHARACTERS", 50_000)
    assert reported(support_run(), tmp_path / "r.html") == [
        "The page lists 32 of 33 evaluations, and its figures cover them all."
    ]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_full_disk_leaves_the_old_report(tmp_path, monkeypatch, suffix):
    folder, out = MadeRun.of("15").write(tmp_path / "run"), tmp_path / f"r{suffix}"
    out.write_text("old")

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=out.name):
        write_report(folder, out)
    assert (out.read_text(), set(tmp_path.iterdir())) == ("old", {folder, out})


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("name", ["evaluations.jsonl", "subjects.jsonl", "rubrics.jsonl"])
def test_a_file_that_was_cut_short_is_refused_and_leaves_the_old_report(tmp_path, name, suffix):
    folder = MadeRun().add(Subject(id="s", text="t"), {"quality": "5"}).write(tmp_path / "run")
    out = tmp_path / f"r{suffix}"
    out.write_text("old")
    (folder / name).write_bytes((folder / name).read_bytes()[:-5])
    with pytest.raises(InvalidInput, match=f"{name}, line 1"):
        write_report(folder, out)
    assert out.read_text() == "old"


def test_a_run_that_changes_while_it_is_read_is_refused(tmp_path):
    folder = MadeRun.of("15").write(tmp_path / "run")
    run = RunFolder(folder)
    retire(folder, next(run.evaluations()).evaluation_id, None)
    with pytest.raises(InvalidInput, match="changed while it was being read"):
        run.require_unchanged()
