"""A key that is written into a model record is refused, and one that was stored is not copied to a run folder."""

import json
import shutil

import pytest

from rubric_engine import InvalidInput, Model, RubricEngine, RunFolder
from rubric_engine.aws.steps.seed import seed
from rubric_engine.aws.tables.catalog import TableCatalog
from rubric_engine.judging.catalog import MemoryCatalog
from rubric_engine.parsing import parse
from tests.support.drivers import scripted, simple
from tools.paths import ROOT

KEY = "hush0123456789hush"
URL = "http://127.0.0.1:8000/v1"
WITH_A_KEY = [
    {"BaseURL": f"http://:{KEY}@127.0.0.1/v1"},
    {"BaseURL": f"http://user:1/{KEY}@127.0.0.1/v1"},
    {"BaseURL": f"{URL}?code={KEY}"},
    {"BaseURL": f"{URL}#{KEY}"},
    {"BaseURL": f"{URL}/sk-{KEY}"},
    {"BaseURL": f"http://user:{KEY}"},
    *(
        {"Headers": {name: KEY}}
        for name in ("x-functions-key", "X-Portkey-Virtual-Key", "Cf-Access-Jwt", "X-Credentials", "XAdminToken2")
    ),
    {"Headers": {"X-Upstream": f"Bearer {KEY}"}},
    {"Headers": {"X-Upstream": f"https://me:{KEY}@127.0.0.1"}},
    {"Headers": {"X-Config": json.dumps({"targets": [{"api_key": KEY}]})}},
    {"Headers": {"X-Token": {"Env": f"sk-{KEY}"}}},
    {"Headers": {"X-Token": {"Secret": f"sk-{KEY}"}}},
    {"Parameters": {"api_key": KEY}},
    {"Parameters": {"aws_secret_access_key": KEY}},
    {"Parameters": {"extra_headers": {"Authorization": KEY}}},
    {"Parameters": {"fallbacks": [{"model": "other", "apiKey": KEY}]}},
    {"Parameters": {"data_sources": [{"authentication": {"type": "basic", "pass": KEY}}]}},
    {"Parameters": {"api_base": f"{URL}?api-key={KEY}"}},
    {"Parameters": {"user": f"sk-proj-{KEY}"}},
    {"ApiKeyEnv": f"sk-{KEY}"},
    {"ApiKeyEnv": KEY * 2},
    {"ApiKeySecret": f"sk-{KEY}"},
]
STORED_WITH_KEYS = {
    "Headers": {"x-functions-key": KEY, "X-Team": "evals"},
    "Parameters": {"api_key": KEY, "temperature": 0},
}


def files_with_the_key(folder):
    return [path for path in folder.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


@pytest.mark.parametrize("fields", WITH_A_KEY, ids=range(len(WITH_A_KEY)))
def test_a_key_in_a_record_is_refused_and_not_shown(fields):
    with pytest.raises(InvalidInput) as in_a_record:
        RubricEngine(model={"Name": "m"} | fields)
    with pytest.raises(InvalidInput) as in_settings:
        RubricEngine(model="m", model_settings=fields)
    with pytest.raises(ValueError, match=next(iter(fields))) as in_python:
        Model.model_validate({"Name": "m"} | fields)
    assert [each.value for each in (in_a_record, in_settings, in_python) if "hush" in str(each.value)] == []


@pytest.mark.parametrize("fields", [{"BaseURL": f"{URL}/{KEY}"}, {"Headers": {"X-Id": KEY}}, {"ApiKeyEnv": KEY}])
def test_a_key_from_the_environment_is_known_under_any_name(fields, monkeypatch):
    parse(Model, {"Name": "m"} | fields, "m.yaml")
    monkeypatch.setenv("GATEWAY_TOKEN", KEY)
    with pytest.raises(InvalidInput, match=r"key|secret"):
        parse(Model, {"Name": "m"} | fields, "m.yaml")


def test_ordinary_settings_are_not_taken_for_keys():
    fields = {
        "Name": "m",
        "BaseURL": "https://gateway.example/v1/0123456789abcdef0123456789abcdef/task-evals/openai",
        "ApiKeyEnv": "my_key_2",
        "ApiKeySecret": "rubric-engine/api-key",
        "Headers": {"X-Max-Tokens": "7", "X-Session-Id": "s1", "Idempotency-Key": "k", "X-Plan": "Basic plan"},
        "Parameters": {
            "max_tokens": 128_000,
            "prompt_cache_key": "evals",
            "stop": ["Key: ", "</s>"],
            "chat_template_kwargs": {"eos_token": "</s>"},
            "thinking": {"type": "enabled", "budget_tokens": 200_000},
            "data_sources": [{"authentication": {"type": "system_assigned_managed_identity"}}],
        },
    }
    assert parse(Model, fields, "m.yaml").without_keys().brief() == fields


def test_no_command_shows_or_stores_a_key_from_a_flag_the_environment_or_a_fallback(here, model):
    address = model.url.replace("//", f"//:{KEY}@")
    evaluate = here.arguments(simple("a"), ["Text"])
    preview = ["preview", *evaluate[1:3], "--json", *here.flags]
    done = [
        here.run(*evaluate, "--base-url", address),
        here.run(*evaluate, "--model-set", f"Headers.x-functions-key={KEY}"),
        here.run(*evaluate, "--model-set", f"Parameters.api_key={KEY}"),
    ]
    here.env["OPENAI_BASE_URL"] = address
    done.append(here.run(*evaluate, "--model", "another"))
    del here.env["OPENAI_BASE_URL"]
    here.add("models", {"Name": "spare", "BaseURL": model.url, "Parameters": {"api_key": KEY}})
    done += [here.run(*evaluate, "--model-set", "Fallbacks=spare"), here.run(*preview)]
    done.append(here.run("validate", here.catalog))
    assert [(each.returncode, KEY in each.stdout + each.stderr) for each in done] == [(2, False)] * 7
    assert all("stored with every run" in each.stderr for each in done)
    assert (model.calls, (here.folder / "run").exists()) == (0, False)


def test_a_run_that_was_stored_with_keys_opens_and_passes_none_on(here, model, tmp_path):
    release = ROOT / "tests" / "fixtures" / "release-d034378"
    inputs = [release / "inputs" / name for name in ("rubric.yaml", "subjects.jsonl")]
    old = shutil.copytree(release / "judged", tmp_path / "old")
    heading = json.loads((old / "run.json").read_text())
    heading["Models"][0] |= STORED_WITH_KEYS | {"BaseURL": f"http://:{KEY}@127.0.0.1:8000/v1"}
    (old / "run.json").write_text(json.dumps(heading))
    assert RunFolder(old).heading.models[0].parameters["api_key"] == KEY

    assert here.run("report", old, "--out", tmp_path / "report.html").returncode == 0
    here.run("rescore", old, inputs[0], "--out", tmp_path / "rescored")
    [copied] = RunFolder(tmp_path / "rescored").heading.models
    assert (copied.host, copied.headers["X-Team"], copied.parameters["temperature"]) == ("127.0.0.1", "evals", 0)
    assert files_with_the_key(tmp_path) == [old / "run.json"]

    here.run("evaluate", *inputs, "--out", old, *here.flags)
    assert ((old / "earlier" / "1").exists(), files_with_the_key(tmp_path)) == (True, [])


def test_a_stack_refuses_a_key_and_still_serves_a_model_that_was_stored_with_one(stack, model):
    record = scripted(model, "stored-with-keys").brief() | STORED_WITH_KEYS
    stack.write("models", "keyed", record)
    refused = stack.run("push", stack.catalog)
    assert (refused.returncode, stack.client.fresh_catalog().find("model", record["Name"])) == (2, None)
    shutil.rmtree(stack.catalog)

    TableCatalog(stack.local.stack).publish(Model.model_validate_json(json.dumps(record)))
    try:
        finished = stack.evaluate(simple("a"), ["Text"], "--model", record["Name"])
        assert (finished.one["Outcome"], model.asked[0].headers["x-functions-key"]) == ("Passed", KEY)
        assert "has a key written in its record" in finished.process.stderr
        assert (files_with_the_key(stack.folder), KEY in finished.process.stderr) == ([], False)
    finally:
        stack.add_model(record["Name"])


def test_a_deploy_can_take_a_key_out_of_the_address_and_cannot_put_one_in():
    published = []

    class Table(MemoryCatalog):
        def is_as_shipped(self, name):
            return False

        def publish(self, entry, source):
            published.append(entry)

    clean, keyed = ({"Model": "m", "BaseURL": url} for url in (URL, f"http://:{KEY}@127.0.0.1/v1"))
    seed(Table([]), clean, keyed)
    with pytest.raises(InvalidInput, match="stored with every run"):
        seed(Table([]), keyed, clean)
    assert [each.base_url for each in published] == [URL]
