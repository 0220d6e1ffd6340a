"""The registry of providers."""

import subprocess
import sys

import pytest

from rubric_engine.judging.model import PROVIDER_SETTINGS, PROVIDERS, Model, fields_for_name, provider_named_in
from rubric_engine.providers.base import api_of

# A provider that the engine has never heard of: one module, and one line in the registry.
ECHO = """
import json
from rubric_engine.judging.completion import Completion
from rubric_engine.judging.prices import Prices
from rubric_engine.judging.prompt_run import Reply
from rubric_engine.providers.base import ProviderAPI

class Echo(ProviderAPI):
    prefix = "echo:"
    settings = own_parameters = frozenset()

    def with_environment(self, model):
        return model

    def list_prices(self, model):
        return Prices(input=1, output=2)

    def request_shown(self, call):
        return {}

    def make_sender(self):
        return self

    async def send(self, call, access):
        decisions = {key: {"evidence": [], "rationale": call.model.provider_name, "level": "Met"} for key in call.keys}
        return Completion(Reply(content=json.dumps({"decisions": decisions})), input_tokens=10**6, output_tokens=0)

PROVIDER = Echo()
"""
JUDGE_WITH_ECHO = """
import importlib.util, sys
spec = importlib.util.find_spec("rubric_engine.judging.model")
source = spec.loader.get_source(spec.name).replace("PROVIDERS = {", 'PROVIDERS = {"Echo": "echo",', 1)
sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
exec(source, vars(module))

from rubric_engine import RubricEngine
evaluation = RubricEngine(model="echo:one").evaluate({"Name": "R", "Criteria": [{"Key": "a"}]}, "Hello")
print(evaluation.outcome, evaluation.usage.cost_usd, {"openai", "boto3"} & sys.modules.keys())
"""


@pytest.mark.parametrize("name", PROVIDERS)
def test_each_provider_takes_its_own_settings_and_refuses_the_rest(name):
    api = api_of(Model(name="m", provider=name))
    values = {"region": "eu-west-1", "api_key_env": "KEY", "api_key_secret": "s/k", "logprobs": True, "cache_key": True}
    assert values.keys() == set(PROVIDER_SETTINGS) >= api.settings
    Model(name="m", provider=name, **{each: values[each] for each in api.settings})
    for each in api.unused_settings:
        with pytest.raises(ValueError, match=f"does not go with Provider: {name}"):
            Model(name="m", provider=name, **{each: values[each]})


def test_only_a_registered_prefix_chooses_a_provider():
    assert [provider_named_in(name) for name in ("bedrock:a:0", "bedrock", "llama3:8b")] == ["Bedrock", None, None]
    assert fields_for_name("bedrock:a:0")["Model"] == "a:0"
    assert fields_for_name("llama3:8b") == {"Name": "llama3:8b"}


def test_a_new_provider_is_one_module_and_one_line(tmp_path):
    (tmp_path / "echo.py").write_text(ECHO)
    done = subprocess.run([sys.executable, "-c", JUDGE_WITH_ECHO], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.strip() == "Scored 1.0 set()", done.stderr
