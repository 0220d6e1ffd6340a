"""What the release d034378 stored opens whole. Its own code wrote the fixture, which is never made again.

The judge was the scripted model, and a script filled in the rating page in Chromium.
"""

import base64
import csv
import json
import shutil

import pytest

from rubric_engine import RunFolder, load_catalog
from rubric_engine.analysis.link_trend import LinkTrend
from rubric_engine.aws.client.stack_client import StackClient
from rubric_engine.aws.stack import Stack
from rubric_engine.aws.steps.seed import handle_deploy, migrate_catalog
from rubric_engine.aws.tables.catalog import TableCatalog
from rubric_engine.aws.tables.drift import Baselines
from rubric_engine.aws.tables.items import DynamoTable
from rubric_engine.aws.tables.live_traffic import ObservationLog
from rubric_engine.judging.catalog import version_of
from rubric_engine.prompts.prompt import shipped_prompts
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.service.export import Selection, export
from tests.integration.test_stored_data import holds
from tests.support.cli import rubric
from tests.support.drivers import lines
from tools.paths import ROOT

RELEASE = ROOT / "tests" / "fixtures" / "release-d034378"
RUBRIC, SUBJECTS = RELEASE / "inputs" / "rubric.yaml", RELEASE / "inputs" / "subjects.jsonl"
JUDGED = {
    **dict.fromkeys(["text", "transcript", "image", "files", "gate-not-applicable", "empty"], "Passed"),
    "gate-failed": "GateFailed",
    "failed": None,
}
RATED = JUDGED | {"empty": "GateFailed", "failed": "Passed"}
LEVELS = {"accurate": "Met", "polite": "Met", "clear": "4", "blame": "Not met"}


def run(*arguments, code=0):
    done = rubric(*arguments)
    assert done.returncode == code, done.stderr
    return done.stdout


def outcomes(folder):
    return {each.subject_id: each.outcome for each in RunFolder(folder).evaluations()}


def require_hashes_unchanged(folder):
    subjects = {each.content_hash: each for each in folder.subjects()}
    for evaluation in folder.evaluations():
        subject = subjects[evaluation.subject_hash]
        assert subject.id == evaluation.subject_id
        assert all(len(image.data) == image.size for image in subject.images)
        version = folder.rubrics()[evaluation.rubric.content_hash]
        assert RubricVersion(rubric=version.rubric, version=version.version).ref == evaluation.rubric


@pytest.mark.parametrize(("name", "expected"), [("judged", JUDGED), ("agent", {"long": "Passed"}), ("people", RATED)])
def test_a_run_folder_opens_whole_with_its_hashes_and_outcomes(name, expected, tmp_path):
    path = RELEASE / name
    folder = RunFolder(path)
    assert holds(folder.heading, json.loads((path / "run.json").read_text()))
    opened = {
        "evaluations": folder.evaluations(),
        "prompt-runs": folder.prompt_runs(),
        "subjects": folder.subjects(),
        "rubrics": folder.rubrics().values(),
    }
    assert [file for file, records in opened.items() if not holds(list(records), lines(path / f"{file}.jsonl"))] == []
    assert all(folder.content(message) for each in folder.prompt_runs() for message in each.messages)
    require_hashes_unchanged(folder)
    assert outcomes(path) == expected

    run("report", path, "--out", tmp_path / "report.html")
    run("report", path, "--out", tmp_path / "report.csv")
    with (tmp_path / "report.csv").open(encoding="utf-8-sig") as file:
        assert {row["SubjectID"]: row["Outcome"] or None for row in csv.DictReader(file)} == expected


def test_an_agents_turns_and_coverage_are_kept():
    folder = RunFolder(RELEASE / "agent")
    [evaluation] = folder.evaluations()
    assert [each.turn for each in folder.prompt_runs()] == [1, 2, 3]
    assert (evaluation.passed, 0 < evaluation.coverage < 0.5) == (True, True)


def test_agreement_and_trend_read_the_stored_runs(tmp_path):
    page = ["--json", "--out", tmp_path / "page.html"]
    agreement = json.loads(run("agreement", RELEASE / "judged", RELEASE / "people", *page))
    assert agreement["Criteria"]["clear"]["MeanError"] == 0.25
    trend = json.loads(run("trend", RELEASE / "judged", *page))
    assert (trend["Evaluations"], trend["Failures"], trend["Alarms"]) == (8, 1, [])


@pytest.mark.parametrize("subjects", [SUBJECTS, RELEASE / "judged" / "subjects.jsonl"])
def test_a_saved_rating_file_is_scored_and_what_nobody_saw_is_incomplete(subjects, tmp_path):
    run("score", RUBRIC, RELEASE / "ratings" / "ratings-Rater-One.json", "--subjects", subjects, "--out", tmp_path)
    assert outcomes(tmp_path) == RATED | {"gate-not-applicable": "Incomplete", "files": "Incomplete"}  # font.bin

    def answers(folder):
        return [
            (each.subject_hash, each.rater, each.evidence, [result.level for result in each.criteria])
            for each in RunFolder(folder).evaluations()
        ]

    assert answers(tmp_path) == answers(RELEASE / "people")


def test_a_filled_in_sheet_joins_the_stored_ratings(tmp_path):
    people = shutil.copytree(RELEASE / "people", tmp_path / "people")
    with (RELEASE / "ratings" / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [row | LEVELS for row in csv.DictReader(file)]
    with (tmp_path / "filled.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    run("score", RUBRIC, tmp_path / "filled.csv", "--subjects", SUBJECTS, "--out", people)
    now = list(RunFolder(people).evaluations())
    assert holds(now[:8], lines(RELEASE / "people" / "evaluations.jsonl"))
    assert [each.rater for each in now[8:]] == ["rater-1"] * 8


def test_a_stored_run_can_be_run_again_and_keeps_its_replies(model, tmp_path):
    out = shutil.copytree(RELEASE / "judged", tmp_path / "run")
    model.script = lambda asked: asked.answer(LEVELS.get)
    run("evaluate", RUBRIC, SUBJECTS, "--out", out, "--model", "scripted", "--base-url", model.url)
    assert outcomes(out) == dict.fromkeys(JUDGED, "Passed") | {"empty": "GateFailed", "files": "Incomplete"}
    hashes = [[each.subject_hash for each in RunFolder(path).evaluations()] for path in (out, RELEASE / "judged")]
    assert hashes[0] == hashes[1]
    assert (out / "prompt-runs.jsonl").read_bytes().startswith((RELEASE / "judged" / "prompt-runs.jsonl").read_bytes())


def test_an_aligned_catalog_still_judges_with_its_examples_and_cut_points(model, tmp_path):
    catalog = RELEASE / "aligned"
    assert load_catalog(catalog).link("aligned").settings.cut_points["quality"].from_["2"] == 0.375
    (tmp_path / "new.jsonl").write_text('{"ID": "new", "Text": "New, grade 2"}')
    model.script = lambda asked: asked.answer(lambda _: "3")
    flags = ["--catalog", catalog, "--link", "aligned", "--base-url", model.url, "--out", tmp_path / "run"]
    run("evaluate", "-", tmp_path / "new.jsonl", *flags)
    [[quality]] = (each.criteria for each in RunFolder(tmp_path / "run").evaluations())
    assert (quality.level, quality.raw_level) == ("2", "3")
    assert "mark-12-end grade 1" in "".join(model.asked[0].texts)


def restored(here, prefix="d034378"):
    """The stored tables and bucket, beside those of the running stack and with its keys and indexes."""
    tables = {path.stem: f"{prefix}-{path.stem}" for path in (RELEASE / "stack").glob("*.jsonl")}
    stack, bucket = Stack(here.names.replace(**tables, bucket=prefix)), RELEASE / "stack" / "bucket"
    stack.s3.create_bucket(Bucket=prefix)
    for path in filter(lambda each: each.is_file(), bucket.rglob("*")):
        stack.put_object(path.relative_to(bucket).as_posix(), path.read_bytes())
    for field, name in tables.items():
        table = here.dynamodb.describe_table(TableName=getattr(here.names, field))["Table"]
        shape = {part: table[part] for part in ("KeySchema", "AttributeDefinitions")}
        if indexes := table.get("GlobalSecondaryIndexes"):
            parts = ("IndexName", "KeySchema", "Projection")
            shape["GlobalSecondaryIndexes"] = [{part: index[part] for part in parts} for index in indexes]
        stack.dynamodb.create_table(TableName=name, BillingMode="PAY_PER_REQUEST", **shape)
        for item in lines(RELEASE / "stack" / f"{field}.jsonl"):
            binary = {key: {"B": base64.b64decode(value["B"])} for key, value in item.items() if "B" in value}
            stack.dynamodb.put_item(TableName=name, Item=item | binary)
    return StackClient(stack)


def prompt_items(stack, kind):
    items = DynamoTable(stack, stack.names.catalog_table).query("#Kind = :kind", kind=kind)
    return {item["Name"]: item | {"Kind": None} for item in items}


def test_a_deploy_moves_a_stacks_later_prompts_in_with_the_rest_and_keeps_their_edits(local):
    stack = restored(local.stack, "migrated").stack
    table = DynamoTable(stack, stack.names.catalog_table)
    edited, shadowed, *others = prompt_items(stack, "later-prompt").values()
    table.put(edited | {"Kind": "later-prompt", "Template": f"Edited. {edited['Template']}"})
    table.put(shadowed | {"Kind": "prompt", "Template": "A user's own.", "Source": "User"})
    before = prompt_items(stack, "later-prompt") | prompt_items(stack, "prompt")

    deploy = {"RequestType": "Create", "ResourceProperties": {"Model": "m"}}
    for _ in range(2):
        assert handle_deploy(stack, deploy | {"ResourceType": "Custom::CatalogMigration"})["Status"] == "SUCCESS"
        assert (prompt_items(stack, "later-prompt"), prompt_items(stack, "prompt")) == ({}, before)
    assert handle_deploy(stack, deploy | {"ResourceType": "Custom::CatalogSeed"})["Status"] == "SUCCESS"

    catalog = TableCatalog(stack)
    assert catalog.prompt(edited["Name"]).template == f"Edited. {edited['Template']}"
    assert catalog.prompt(shadowed["Name"]).template == "A user's own."
    shipped = {prompt.name: prompt.template for prompt in shipped_prompts().values()}
    assert [catalog.prompt(each["Name"]).template for each in others] == [shipped[each["Name"]] for each in others]


def stored_records(table, having):
    items = lines(RELEASE / "stack" / f"{table}.jsonl")
    return {item[having]["S"]: json.loads(item["Record"]["S"]) for item in items if item.keys() >= {having, "Record"}}


def test_a_stacks_tables_and_bucket_open_whole(local, tmp_path):
    client = restored(local.stack)
    migrate_catalog(client.stack)
    runs = stored_records("prompt_runs_table", "PromptRunID")
    for evaluation_id, record in stored_records("evaluations_table", "EvaluationID").items():
        stored = client.require(evaluation_id)
        [fetched] = client.fetch([stored], with_job=True)
        assert holds(fetched.evaluation, record)
        assert (fetched.version.ref, fetched.subject.content_hash) == (fetched.evaluation.rubric, record["SubjectHash"])
        job = RELEASE / "stack" / "bucket" / "jobs" / f"{stored.origin.job_id}.json"
        assert holds(client.job_of(stored), json.loads(job.read_text()))
        for each in fetched.prompt_runs:
            assert holds(
                each, {name: value for name, value in runs.pop(each.prompt_run_id).items() if name != "Messages"}
            )
            assert all(message.content for message in each.messages)
    assert runs == {}

    for batch, expected in {"judged": JUDGED, "agent": {"long": "Passed"}}.items():
        export(client, Selection(batch=batch), tmp_path / batch)
        require_hashes_unchanged(RunFolder(tmp_path / batch))
        assert outcomes(tmp_path / batch) == expected

    assert [version_of(each) for each in client.catalog.history("rubric", "Support")] == ["1.0.0"]
    assert client.catalog.link("live").monitor.daily_budget_usd == 5
    assert len(client.catalog.everything()) == 15
    drafts = client.evaluations.get_many(list(client.evaluations.ids("Unsettled", "Draft"))).values()
    assert sorted(each.evaluation.subject_id for each in drafts) == ["gate-not-applicable", "text"]

    ledger = lines(RELEASE / "stack" / "live_traffic_table.jsonl")
    logged = [json.loads(item["Record"]["S"]) for item in ledger if item["Ledger"]["S"].startswith("log/")]
    assert holds(list(ObservationLog(client.stack, "live").after(0)), logged)
    baselines, key = Baselines(client.stack, "live"), ledger[0]["Entry"]["S"]
    assert (baselines.cursor().read, baselines.get(key).key) == (2, key)
    trend = LinkTrend(client, "live").trend(None)
    assert (trend.evaluations, [(day.judged, day.spent_usd) for day in trend.days]) == (2, [(2, 0.004)])
