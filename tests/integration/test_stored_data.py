"""What a release stored opens whole in every later one. The files in `fixtures/format-1` are never made again."""

import json
import shutil

from rubric_engine import RunFolder
from rubric_engine.aws.client.stack_client import StackClient
from rubric_engine.aws.stack import Stack
from rubric_engine.judging.catalog import version_of
from tests.support.cli import rubric
from tests.support.drivers import lines
from tools.paths import ROOT

FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1"


def holds(opened, stored):
    """Whether all that was stored is still there. A later release may add fields."""
    if hasattr(opened, "model_dump"):
        opened = opened.model_dump(mode="json")
    if isinstance(stored, dict):
        return all(name in opened and holds(opened[name], value) for name, value in stored.items())
    if isinstance(stored, list):
        return len(opened) == len(stored) and all(map(holds, opened, stored))
    return opened == stored


def test_a_format_1_run_folder_opens_whole(tmp_path):
    path = shutil.copytree(FORMAT_1 / "run", tmp_path / "run")
    folder = RunFolder(path)
    assert holds(folder.heading, json.loads((path / "run.json").read_text()))
    opened = {
        "evaluations": folder.evaluations(),
        "prompt-runs": folder.prompt_runs(),
        "subjects": folder.subjects(),
        "rubrics": folder.rubrics().values(),
    }
    assert [name for name, records in opened.items() if not holds(list(records), lines(path / f"{name}.jsonl"))] == []
    assert [each.status for each in folder.evaluations()] == ["Submitted", "Withdrawn", "Failed"]
    assert all(folder.rubrics()[each.rubric.content_hash].ref == each.rubric for each in folder.evaluations())
    assert max(len(folder.content(message)) for run in folder.prompt_runs() for message in run.messages) > 8192
    assert rubric("report", path, "--out", tmp_path / "report.html").returncode == 0


def test_a_format_1_table_export_opens_whole(local):
    export, here = json.loads((FORMAT_1 / "stack.json").read_text()), local.stack
    tables = {field: f"format-1-{field}" for field in export["Tables"]}
    stack = Stack(here.names.replace(**tables, bucket="format-1"))
    stack.s3.create_bucket(Bucket="format-1")
    for key, body in export["Objects"].items():
        stack.put_object(key, body.encode())
    for field, items in export["Tables"].items():
        keys = here.dynamodb.describe_table(TableName=getattr(here.names, field))["Table"]["KeySchema"]
        types = [{"AttributeName": key["AttributeName"], "AttributeType": "S"} for key in keys]
        stack.dynamodb.create_table(
            TableName=tables[field], KeySchema=keys, AttributeDefinitions=types, BillingMode="PAY_PER_REQUEST"
        )
        for item in items:
            stack.dynamodb.put_item(TableName=tables[field], Item=item)

    client = StackClient(stack)
    runs = {item["PromptRunID"]["S"]: json.loads(item["Record"]["S"]) for item in export["Tables"]["prompt_runs_table"]}
    for item in export["Tables"]["evaluations_table"]:
        stored = client.require(item["EvaluationID"]["S"])
        [fetched] = client.fetch([stored], with_job=True)
        assert holds(fetched.evaluation, json.loads(item["Record"]["S"]))
        assert holds(client.job_of(stored), json.loads(export["Objects"][f"jobs/{stored.origin.job_id}.json"]))
        assert fetched.version.ref == fetched.evaluation.rubric
        for run in fetched.prompt_runs:
            assert holds(
                run, {name: value for name, value in runs.pop(run.prompt_run_id).items() if name != "Messages"}
            )
            assert all(message.content for message in run.messages)
    assert runs == {}
    assert [version_of(each) for each in client.catalog.history("rubric", "Support reply")] == ["1.0.0"]
    assert (len(client.catalog.everything()), client.catalog.link("support-agent").settings.mode) == (
        11,
        "PerCriterion",
    )
