import json
import re
import subprocess
import sys

import pytest

from tests.support.cli import rubric
from tests.support.drivers import lines, simple
from tools.paths import ROOT
from tools.processes import free_port
from tools.scripted_model import failure

RUBRIC, SUBJECTS = ROOT / "examples/every-field.yaml", ROOT / "examples/subjects.jsonl"


@pytest.mark.parametrize("arguments", [["--help"], ["validate", str(RUBRIC)]])
def test_help_and_validate_import_nothing_heavy(arguments):
    program = "import atexit, sys; atexit.register(lambda: print(*sys.modules));"
    program += "from rubric_engine.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True, check=True)
    assert not {"openai", "boto3", "scipy", "numpy", "jinja2"} & set(done.stdout.split())


def test_preview_prints_the_exact_messages_and_calls_nothing(here, model):
    here.evaluate(simple("a", "b"), ["Some text."], "--mode", "PerCriterion", "--concurrency", "1")
    arguments = [here.folder / "rubric.json", here.folder / "input.jsonl", "--mode", "PerCriterion", *here.flags]
    bodies = json.loads(here.run("preview", *arguments, "--json").stdout)
    shown, sent = (
        re.sub(r"\b[0-9a-f]{12}\b", "", json.dumps(each)) for each in (bodies, [a.body for a in model.asked])
    )
    assert (shown, model.calls) == (sent, 2)
    assert model.asked[0].system in here.run("preview", *arguments).stdout


def test_preview_reads_a_table_as_evaluate_does(here, model):
    (table := here.folder / "t.csv").write_text("n,answer,question,gold,lang,note\n1,Yes.,Is it?,It is.,fr,aside\n")
    (here.folder / "r.json").write_text(json.dumps(simple("a")))
    arguments = [here.folder / "r.json", table, "--id-column", "n", "--text-column", "answer", *here.flags]
    arguments += ["--input-column", "question", "--reference-column", "gold", "--data-column", "lang"]
    here.run("evaluate", *arguments, "--out", here.folder / "run")
    previewed = here.run("preview", *arguments, "--json")
    [body] = json.loads(previewed.stdout)
    shown, sent = (
        re.sub(r"\b[0-9a-f]{12}\b", "", text) for text in (body["messages"][1]["content"], model.asked[0].subject)
    )
    assert (shown, "Is it?" in shown, "columns not used: 'note'" in previewed.stderr) == (sent, True, True)


def test_flags_and_the_environment_choose_the_model(here, model):
    here.flags = []
    assert "No model is chosen" in here.evaluate(simple("a")).process.stderr
    here.env = {"RUBRIC_MODEL": "hosted"}
    assert "Set OPENAI_API_KEY" in here.evaluate(simple("a")).process.stderr
    here.env |= {"OPENAI_BASE_URL": model.url}
    assert "needs the prices" in here.evaluate(simple("a"), ["x"], "--max-cost", "1").process.stderr
    assert here.evaluate(simple("a")).one["Usage"]["CostUSD"] is None
    here.env = {}
    flags = ["--model", "other", "--base-url", model.url, "--logprobs", "--mode", "PerCriterion", "--limit", "1"]
    assert (
        len(here.evaluate(simple("a"), ["x", "y"], *flags, "--model-set", "Parameters.temperature=0").evaluations) == 1
    )
    assert [(a.body["model"], a.body.get("logprobs"), a.body.get("temperature")) for a in model.asked] == [
        ("hosted", None, None),
        ("other", True, 0),
    ]
    assert "probabilities" not in str(model.asked[1].body)


def test_a_failure_outranks_a_failed_gate_and_enters_no_mean(here, model):
    model.script = lambda asked: (
        failure(400, code="content_filter") if "odd" in asked.subject else asked.answer(lambda _: "Met")
    )
    subjects = [{"ID": "\x1b[2J[red]", "Text": "fine"}, "odd"]
    done = here.evaluate(simple("a"), subjects, "--min-pass-rate", "0.9").process
    assert done.returncode == 3
    assert all(
        words in done.stdout
        for words in ("1.000 over 1 scored", "50.0% (1 of 2)", "Failed: ContentFiltered", "\\u001b[2J[red]")
    )


def test_a_wrong_address_stops_the_run(here):
    finished = here.evaluate(simple("a"), map(str, range(200)), "--base-url", f"http://127.0.0.1:{free_port()}/v1")
    assert {each["Error"]["Code"] for each in finished.evaluations} == {"ProviderUnreachable"}
    assert len(finished.prompt_runs) < 200


def test_the_pool_keeps_to_its_size(here, model):
    assert (
        here.evaluate(simple("a", "b"), map(str, range(40)), "--mode", "PerCriterion", "--concurrency", "3").code == 0
    )
    assert (model.calls, model.most_in_flight <= 3) == (80, True)


def test_a_folder_of_the_users_own_files_is_never_overwritten(here):
    (here.folder / "run").mkdir()
    (here.folder / "run" / "subjects.jsonl").write_text("mine")
    assert "would overwrite" in here.evaluate(simple("a")).process.stderr
    assert (here.folder / "run" / "subjects.jsonl").read_text() == "mine"


def test_a_missing_file_is_one_plain_line(tmp_path):
    for arguments in (
        ["validate", "absent.yaml"],
        ["evaluate", RUBRIC, "absent.jsonl", "--out", tmp_path, "--model", "m"],
    ):
        done = rubric(*arguments)
        assert (
            done.returncode,
            done.stdout,
            re.fullmatch(r"Error: absent\.\w+: No such file.*\n", done.stderr) is not None,
        ) == (2, "", True)


def test_ratings_with_subjects_let_rules_fill_their_leaves(tmp_path):
    (tmp_path / "r.csv").write_text("SubjectID,Rater,tone,apology\ngood,rater-1,Polite,Met\n")
    arguments = [
        "score",
        ROOT / "examples/catalog/rubrics/support-reply.yaml",
        tmp_path / "r.csv",
        "--out",
        tmp_path / "run",
    ]
    outcomes = []
    for more in ([], ["--subjects", SUBJECTS]):
        rubric(*arguments, *more)
        outcomes += [each["Outcome"] for each in lines(tmp_path / "run" / "evaluations.jsonl")]
    assert outcomes == ["Incomplete", "Passed"]


def test_doctor_checks_this_machines_model(here, model):
    assert here.run("doctor", *here.flags).returncode == 0
    model.script = lambda _: failure(404)
    done = here.run("doctor", *here.flags)
    assert (done.returncode, "Check the model name 'scripted'" in done.stdout) == (1, True)
