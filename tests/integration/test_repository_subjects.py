"""A repository as a subject, through the commands that send, store and show it."""

import json

import pytest

from tests.support.cli import rubric
from tests.support.drivers import lines, simple
from tests.support.folders import SECRET, write
from tests.support.swatches import picture


@pytest.mark.parametrize(
    ("out", "ignored", "written"),
    [
        ("runs/first", "", ["report.html", "report.csv", "report.xml", "sheet.html", "sheet.csv", "sheet.xlsx"]),
        ("runs/first", "runs/\n*.csv\ncache", ["report.csv"]),
        (".", "", []),
    ],
)
def test_secrets_stay_out_and_our_own_output_inside_it_costs_no_second_call(here, model, out, ignored, written):
    repository = here.folder
    write(repository, {".env": SECRET, ".ssh/id_rsa": SECRET, ".gitignore": f".env\n{ignored}", "a.py": "1\n" * 9_000})
    write(repository, {"rubric.json": json.dumps(simple("a")), "s.jsonl": json.dumps({"ID": "r", "Files": "."})})
    (repository / "chart.png").write_bytes(picture("red"))

    def run(*arguments):
        done = rubric(*arguments, env=here.env, cwd=repository)
        assert done.returncode == 0, done.stderr
        return done

    def evaluate():
        done = run("evaluate", "rubric.json", "s.jsonl", "--out", out, "--cache", "cache", *here.flags)
        return done, lines(repository / out / "evaluations.jsonl")[0]["SubjectHash"]

    first, first_hash = evaluate()
    for name in written:
        command = ["report", out] if "report" in name else ["sheet", "rubric.json", "s.jsonl", "--rater", "ann"]
        run(*command, "--out", name)
    second, second_hash = evaluate()

    assert (model.calls, second_hash) == (1, first_hash)
    assert "'.ssh/id_rsa' (may hold secrets), '.env' (ignored by git)" in " ".join(first.stderr.split())
    assert "own runs, caches and reports" in " ".join(second.stderr.split())
    [asked] = model.asked
    assert (".ssh/id_rsa" in asked.subject, SECRET in json.dumps(asked.body)) == (True, False)
    holding = {path.name for path in repository.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()}
    assert holding == {".env", "id_rsa"}
