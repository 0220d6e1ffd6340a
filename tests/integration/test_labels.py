"""`Meta`, `Group` and turns, through the commands that judge, report and rate."""

import csv
import json

import pytest

from tests.support.cli import rubric
from tests.support.drivers import lines, simple


@pytest.fixture
def command(model, tmp_path):
    model.script = lambda asked: asked.answer(
        lambda _: {
            "level": "Met" if "Good" in asked.subject.rpartition("<text ")[2] else "Not met",
            "rationale": "=1+1",
        }
    )
    (tmp_path / "rubric.json").write_text(json.dumps(simple("a")))

    def run(words, code=0):
        done = rubric(*words.split(), cwd=tmp_path, env={"OPENAI_BASE_URL": model.url, "RUBRIC_MODEL": "scripted"})
        assert done.returncode == code, done.stderr
        return " ".join((done.stdout + done.stderr).split())

    return run


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_summaries_are_sliced_by_meta_and_the_csv_has_it(command, model, tmp_path):
    (tmp_path / "a.csv").write_text("ID,Text,model,tier,user\n1,Good,@big,1,=ann\n2,Bad,small,1,bo\n3,Good!,,2,bo\n")
    evaluate = "evaluate rubric.json a.csv --out run --meta-column model --meta-column tier --group-column user"
    assert "model" in command(f"{evaluate} --by modle", code=2)
    assert model.calls == 0
    assert "Pass rate small 1 1 0.000 0.0% (none) 1 1 1.000 100.0% @big 1" in command(f"{evaluate} --by model")

    command("report run --out a.md --by tier")
    assert "| `1` | 2 | 0 | 50" in (tmp_path / "a.md").read_text().partition("By `tier`")[2]
    assert "Markdown" in command("report run --out report.csv --by tier", code=2)
    command("report run --out report.csv")
    wanted = {"Group": "'=ann", "Meta.model": "'@big", "Meta.tier": "1", "Score.a": "1.0", "Reason.a": "'=1+1"}
    assert rows_of(tmp_path / "report.csv")[0].items() >= wanted.items()


def test_the_summaries_count_subjects_with_unread_material(command, tmp_path):
    unread = {"ID": "1", "Text": "Good", "Unread": [{"Place": "Files", "Reason": "an archive"}]}
    (tmp_path / "a.jsonl").write_text(f'{json.dumps(unread)}\n{{"ID": "2", "Text": "Good"}}\n')
    printed = command("evaluate rubric.json a.jsonl --out run")
    assert "With unread material 1" in printed
    assert "Unread material in 1 subject: an archive" in printed
    command("report run --out a.md")
    assert "| With unread material | 1 |" in (tmp_path / "a.md").read_text()


def test_raters_see_turns_and_passages_but_no_meta_and_their_ratings_pair_after_it_changes(command, model, tmp_path):
    def write(**labels):
        said = zip(["user", "assistant"] * 2, ["Why?", "Good", "How?", "Bad"], strict=True)
        subject = {"ID": "c", "Messages": [{"role": role, "content": text} for role, text in said]}
        (tmp_path / "a.jsonl").write_text(json.dumps(subject | {"Context": ["A passage."]} | labels))

    write(Meta={"model": "hidden"})
    command("sheet rubric.json a.jsonl --each-turn --out sheet.csv")
    assert "hidden" not in (tmp_path / "sheet.csv").read_text()
    rows = [row | {"a": level} for row, level in zip(rows_of(tmp_path / "sheet.csv"), ["Met", "Not met"], strict=True)]
    assert [(row["SubjectID"], row["Context"]) for row in rows] == [(name, "[0] A passage.") for name in ("c#1", "c#2")]
    with (tmp_path / "sheet.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])

    command("evaluate rubric.json a.jsonl --each-turn --out run")
    write(Meta={"model": "other"}, Group="ann")
    assert "not used" not in command("score rubric.json sheet.csv --subjects a.jsonl --each-turn --out people")
    judged, rated = (lines(tmp_path / name / "evaluations.jsonl") for name in ("run", "people"))
    assert [(each["SubjectHash"], each["Passed"]) for each in rated] == [
        (each["SubjectHash"], each["Passed"]) for each in judged
    ]
    assert [(each["Meta"], each["Group"]) for each in rated] == [({"model": "other"}, "ann")] * 2
