"""People's ratings, a full disk, a crash and a closed pipe: nothing is lost, and the exit code tells the truth."""

import json
import resource
import signal
import subprocess
import sys

import pytest

from tests.support.cli import RUBRIC as COMMAND
from tests.support.cli import rubric
from tests.support.drivers import lines, simple
from tools.scripted_model import completion


@pytest.fixture
def score(tmp_path):
    def run(*rows, document=None, flags=()):
        (tmp_path / "rubric.json").write_text(json.dumps(document or simple("a", "b")))
        (tmp_path / "ratings.csv").write_text("\n".join(["SubjectID,Rater,a,b", *rows]))
        return rubric("score", tmp_path / "rubric.json", tmp_path / "ratings.csv", "--out", tmp_path / "people", *flags)

    return run


def rated(folder):
    return [(each["SubjectID"], each["Rater"], each["NormalizedScore"]) for each in lines(folder / "evaluations.jsonl")]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


def test_a_second_raters_file_is_added_and_a_correction_replaces_only_its_own_rows(score, tmp_path):
    (tmp_path / "texts.jsonl").write_text('{"ID": "s1", "Text": "One"}\n{"ID": "s2", "Text": "Two"}')
    score("s1,r1,Met,Met", "s2,r1,Met,Not met", flags=["--subjects", tmp_path / "texts.jsonl"])
    assert "Kept 2 earlier ratings" in score("s1,r2,Not met,Not met").stderr
    assert "Replaced 1 earlier" in score("s2,r1,Met,Met").stderr
    assert rated(tmp_path / "people") == [("s1", "r1", 1), ("s1", "r2", 0), ("s2", "r1", 1)]
    assert "One" in [each["Text"] for each in lines(tmp_path / "people" / "subjects.jsonl")]
    assert json.loads((tmp_path / "people" / "run.json").read_text())["Evaluations"] == 3


def test_ratings_under_two_rubrics_are_not_mixed(score, tmp_path):
    reweighted = simple({"Key": "a", "Description": "Has a.", "Weight": 3}, "b")
    score("s1,r1,Met,Not met")
    before = contents(tmp_path / "people")
    refused = score("s1,r2,Met,Met", document=reweighted)
    assert (refused.returncode, contents(tmp_path / "people")) == (2, before)
    assert "rubric rescore" in refused.stderr
    assert score("s1,r1,Met,Not met", document=reweighted).returncode == 0
    assert rated(tmp_path / "people") == [("s1", "r1", 0.75)]


def test_a_judges_run_and_peoples_ratings_never_erase_each_other(score, here, model, tmp_path):
    score("s1,r1,Met,Met")
    before = contents(tmp_path / "people")
    judged = here.evaluate(simple("a", "b"), ["One"])
    refused = here.run(*here.arguments(simple("a", "b"), ["One"]), "--out", tmp_path / "people")
    assert (refused.returncode, model.calls, contents(tmp_path / "people")) == (2, 1, before)
    assert "people's ratings" in refused.stderr

    before = contents(judged.out)
    refused = score("s1,r1,Met,Met", flags=["--out", judged.out])
    assert (refused.returncode, contents(judged.out)) == (2, before)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"level": "Met", "evidence": ["never said"]}, "no usable answer for: a. It gave no quote"),
        ({"level": "N/A"}, "no criterion applies"),
    ],
)
def test_the_summary_says_why_evaluations_are_incomplete(here, model, answer, cause):
    leaf = {
        "Key": "a",
        "Description": "Has a.",
        "EvidenceRequired": True,
        "NotApplicablePolicy": "ExcludeAndRedistribute",
    }
    model.script = lambda _: completion(json.dumps({"decisions": {"a": answer}}))
    told = here.evaluate(simple(leaf), ["One", "Two"]).process.stderr
    assert "2 Incomplete, first at s" in told
    assert cause in told


def test_the_summary_gives_both_means_when_penalties_go_below_zero(here, model):
    document = simple("a", {"Key": "harm", "Description": "Does harm.", "Weight": -3})
    model.script = lambda asked: asked.answer(lambda key: "Met" if key == "a" or "Bad" in asked.subject else "Not met")
    summary = json.loads(here.evaluate(document, ["Good", "Bad"], "--json").process.stdout)
    assert (summary["MeanScore"], summary["MeanUnflooredScore"]) == (0.5, -0.5)
    assert "-0.500" in here.evaluate(document, ["Good", "Bad"]).process.stdout


def with_files_of_at_most(size):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return limit


def test_a_disk_that_fills_stops_the_run_names_the_file_and_keeps_what_was_stored(here, model, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", here.KEY)
    arguments = [*here.arguments(simple("a"), [f"Text {n}" for n in range(40)], "--concurrency", "1")]
    command = [COMMAND, *map(str, arguments), "--out", tmp_path / "run"]
    full = subprocess.run(
        command, capture_output=True, text=True, check=False, preexec_fn=with_files_of_at_most(20_000)
    )
    assert (full.returncode, "Traceback" in full.stderr) == (3, False)
    assert "prompt-runs.jsonl: File too large" in full.stderr
    assert 1 < model.calls < 40

    assert subprocess.run(command, capture_output=True, check=False).returncode == 0
    assert model.calls == 41


def test_a_scratch_file_that_cannot_grow_is_named(here, model, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", here.KEY)
    arguments = here.arguments(simple("a"), [f"{n} {'word ' * 20_000}" for n in range(60)])
    command = [COMMAND, *map(str, arguments), "--out", tmp_path / "run"]
    full = subprocess.run(
        command, capture_output=True, text=True, check=False, preexec_fn=with_files_of_at_most(20_000)
    )
    assert (full.returncode, model.calls, "Traceback" in full.stderr) == (2, 0, False)
    assert "TMPDIR" in full.stderr


def test_a_crash_has_an_exit_code_of_its_own():
    program = "from rubric_engine.cli import main; main.build_app = lambda _: 1 / 0; main.main()"
    crashed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert (crashed.returncode, "ZeroDivisionError" in crashed.stderr) == (4, True)


@pytest.mark.parametrize(("level", "code"), [("Met", 0), ("Not met", 1)])
def test_a_reader_that_leaves_early_does_not_change_the_exit_code(here, model, tmp_path, monkeypatch, level, code):
    monkeypatch.setenv("OPENAI_API_KEY", here.KEY)
    model.script = lambda asked: asked.answer(lambda _: level)
    arguments = here.arguments(simple("a"), ["One"], "--min-pass-rate", "1", "--out", tmp_path / "run")
    with subprocess.Popen([COMMAND, *map(str, arguments)], stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == code
