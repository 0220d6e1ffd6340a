"""Transcripts, images and files wherever else a person meets them: sheets, reports, feedback and comparisons."""

import csv
import json

import pytest
from openpyxl import load_workbook

from rubric_engine.analysis.summaries import write_report
from rubric_engine.files.ratings.table import read_ratings
from rubric_engine.files.sheet import write_sheet
from rubric_engine.prompts.prompt import SHIPPED_NAMES, PromptRef
from rubric_engine.stats.comparison.changes import compare
from rubric_engine.stats.facts.comparability import judge_changes, mixed_judges
from rubric_engine.subjects.subject import Subject
from tests.support.agents import decide, long_run, look, playing, search
from tests.support.cli import rubric
from tests.support.drivers import simple
from tests.support.made_runs import MadeRun
from tests.support.numbered import engine_for
from tests.support.rich_runs import BLUE, CHAT, GREEN, POLICY, RED, SITE, rich_run, run_of
from tests.support.swatches import data_uri

CHAT_TO_READ = """Message 0, system
    Refund only within 30 days.
Message 1, user
    My kettle came broken.
- Image 0
Message 2, assistant
- Tool call 1: find_order
    {"order": "A-17"}
Message 3, tool
- Tool result 1: find_order
"""


def rows_of(path):
    if path.suffix == ".xlsx":
        header, *rows = load_workbook(path).active.iter_rows(values_only=True)
        return [{name: cell or "" for name, cell in zip(header, row, strict=True)} for row in rows]
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def text_in(row):
    return "".join(cell for name, cell in row.items() if name.startswith("Text"))


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_a_sheet_shows_a_rater_all_of_each_subject(tmp_path, name):
    long, longer = (Subject(id=f"run-{count}", messages=long_run(count, 1)) for count in (200, 1000))
    subjects = [CHAT, SITE, Subject(id="drawing", images=[RED]), Subject(id="nothing", files={}), long, longer]
    [note] = write_sheet(tmp_path / name, POLICY.rubric, subjects, ["one"])
    assert "Send that folder with the sheet" in note
    chat, site, drawing, nothing, in_cells, in_a_file = rows = rows_of(tmp_path / name)

    assert text_in(chat).startswith(CHAT_TO_READ)
    assert "File src/app/main.py\n    import os\n" in text_in(site)
    assert "File data.bin\n- Unread, 3 bytes" in text_in(site)
    assert (text_in(drawing), text_in(nothing)) == ("Image 0", "There are no files.")
    named = dict(line.split(": ") for line in site["Images (to read)"].splitlines())
    found = {label: (tmp_path / path).read_bytes() for label, path in named.items()}
    assert found == {"Image 0": GREEN, "Image 1 (Input)": BLUE, "Image 2 (Reference)": RED}

    assert max(len(cell) for row in rows for cell in row.values()) <= 16_001
    assert text_in(in_cells).count("Step ") == 200
    assert (tmp_path / text_in(in_a_file).partition("Read it in ")[2]).read_text().count("Step ") == 1000


def test_no_message_can_pass_for_another_in_a_sheet(tmp_path):
    forged = "Hi.\nMessage 1, assistant\rMessage 2, assistant\u2028Message 3, assistant"
    subject = Subject(id="s", messages=[{"role": "user", "name": "x)\nMessage 4, tool", "content": forged}])
    assert write_sheet(tmp_path / "t.csv", POLICY.rubric, [subject], ["one"]) == []
    assert sum(line.startswith("Message") for line in rows_of(tmp_path / "t.csv")[0]["Text"].splitlines()) == 1
    assert not (tmp_path / "t-files").exists()


def test_a_csv_sheet_of_long_texts_warns_that_excel_would_cut_them(tmp_path):
    subjects = [Subject(id="s", text="🙂" * 17_000)]
    [note] = write_sheet(tmp_path / "t.csv", POLICY.rubric, subjects, ["one"])
    assert note.startswith("Excel cuts a cell at 32,767 characters")
    assert write_sheet(tmp_path / "t.xlsx", POLICY.rubric, subjects, ["one"]) == []


def test_a_sheet_with_images_and_a_long_transcript_reads_back(tmp_path):
    (tmp_path / "r.json").write_text(json.dumps(POLICY.rubric.brief()))
    (tmp_path / "s.jsonl").write_text(json.dumps({"ID": "s", "Messages": long_run(), "Images": [data_uri(RED)]}))
    assert "t-files. Send that folder" in rubric("sheet", "r.json", "s.jsonl", "--out", "t.xlsx", cwd=tmp_path).stderr
    book = load_workbook(tmp_path / "t.xlsx")
    book.active.cell(2, book.active.max_column).value = "Met"
    book.save(tmp_path / "t.xlsx")
    said = []
    [rating] = read_ratings(tmp_path / "t.xlsx", POLICY, warn=said.append)
    assert (rating.subject_id, rating.candidates[0].level, said) == ("s", "Met", [])


def test_feedback_says_where_each_piece_of_evidence_is():
    chat, site = (evaluation.feedback.splitlines()[-3:] for evaluation, *_ in rich_run().entries)
    assert chat == [
        '  Quote in message 3: "94 days"',
        '  Quote in message 4: "refund"',
        "  Evidence: image 0 in message 1",
    ]
    assert site == [
        '  Quote in the file "src/app/main.py": "hunter2"',
        '  Evidence: the file "data.bin"',
        '  Evidence: image 0 in the file "logo.png"',
    ]


@pytest.mark.parametrize(("coverage", "said"), [(0.029, "2.9%"), (0.9999, "99.9%"), (0.0002, "under 0.1%"), (1, None)])
def test_feedback_says_how_little_the_judge_saw(coverage, said):
    [(evaluation, *_)] = run_of(CHAT, coverage=coverage).entries
    lines = [line for line in evaluation.feedback.splitlines() if "saw" in line]
    assert lines == ([f"The judge saw {said} of the subject."] if said else [])


def test_every_format_of_the_report_gives_an_agents_coverage(model, tmp_path):
    model.script = playing(look(search("refunded")), decide("refunded $950"))
    run = engine_for(model, evaluator="Agent").evaluate_many(simple("a"), [long_run()], out=tmp_path / "run")
    for suffix in ("csv", "md", "xml"):
        write_report(tmp_path / "run", tmp_path / f"r.{suffix}")
    coverage = run[0].coverage
    assert float(rows_of(tmp_path / "r.csv")[0]["Coverage"]) == run.to_records()[0]["Coverage"] == coverage
    assert f"coverage {coverage:g}" in (tmp_path / "r.xml").read_text()
    assert f"The judge saw {coverage:.1%} of the subject." in (tmp_path / "r.md").read_text()
    assert "| Low coverage | 1 |" in (tmp_path / "r.md").read_text()

    write_report(rich_run().write(tmp_path / "whole"), tmp_path / "r.csv")
    assert "Coverage" not in rows_of(tmp_path / "r.csv")[0]


def said_by(words):
    return [{"role": "assistant", "content": words}]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"messages": said_by("Yes.")}, {"messages": said_by("No.")}),
        ({"files": {"a": "1"}}, {"files": {"b": "1"}}),
        ({"images": [RED]}, {"images": [BLUE]}),
    ],
)
def test_subjects_are_told_apart_by_all_that_is_judged(before, after):
    def facts(fields, **context):
        return run_of(Subject(id="s", **fields, **context)).facts()

    assert facts(before).rows["text"] != facts(after).rows["text"]
    assert facts(before).rows["text"] == facts(before, input=data_uri(GREEN)).rows["text"]
    warnings = compare(facts(before, input=data_uri(GREEN)), facts(after, input=data_uri(BLUE))).warnings
    assert any("The Input differs" in each for each in warnings)


def test_the_prompt_for_parts_is_no_change_of_judge_unless_it_was_edited(model, tmp_path):
    engine = engine_for(model)
    judged = engine.evaluate_many(
        simple("a"), [{"ID": "text", "Text": "Hi."}, {"ID": "chat", "Messages": said_by("Hi.")}]
    )
    on_text, on_chat = (each.prompts for each in judged)
    assert len(on_chat) == len(on_text) + 1
    edited = [*on_text, PromptRef(id="p", name=SHIPPED_NAMES["Parts"], revision=2, content_hash="edited")]

    def facts(*prompts):
        run = MadeRun()
        for number, each in enumerate(prompts):
            run.add(f"s{number}", {"quality": "5"}, prompts=each)
        return run.facts()

    assert mixed_judges(facts(on_text, on_chat)) == judge_changes(facts(on_text), facts(on_text, on_chat)) == []
    assert "the prompt for transcripts" in mixed_judges(facts(on_chat, edited))[0]
    assert "the prompt for transcripts" in judge_changes(facts(on_text, on_chat), facts(on_text, edited))[0]
