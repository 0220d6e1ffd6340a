"""What `make up` makes of the key in its environment."""

import pytest

from tools import local_model, services
from tools.local_stack import LocalStack


@pytest.mark.parametrize("base_url", [None, "http://127.0.0.1:9/v1"])
@pytest.mark.parametrize("key", ["none", "", " ", "sk-real"])
def test_the_default_model_names_a_secret_only_if_the_template_makes_one(key, base_url, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    if base_url:
        monkeypatch.setenv("OPENAI_BASE_URL", base_url)
    local, deployed, published = LocalStack(tmp_path), {}, []
    monkeypatch.setattr(local_model, "start", lambda *_: "http://127.0.0.1:8/v1")
    monkeypatch.setattr("tools.local_stack.build", lambda *_: None)
    monkeypatch.setattr(local, "start", lambda _: None)
    monkeypatch.setattr(local, "deploy", deployed.update)
    monkeypatch.setattr(local, "publish", published.append)
    services.start(local)
    [model] = published
    if key == "sk-real":
        assert (deployed["ModelApiKey"], model.api_key_secret) == (key, "rubric-local/default")
    else:
        assert (deployed["ModelApiKey"], model.api_key_secret) == ("none", None)
        assert model.base_url == (base_url or "http://127.0.0.1:8/v1")
