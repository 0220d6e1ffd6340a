"""Models as the environment describes them, for the library and the CLI."""

import os

from rubric_engine.judging.catalog import Catalog, MemoryCatalog
from rubric_engine.judging.model import DEFAULT_MODEL, Model
from rubric_engine.parsing import parse


def with_environment(model: Model) -> Model:
    """A record with no base URL uses `OPENAI_BASE_URL` and `OPENAI_API_KEY`. No other is sent that key unasked."""
    if model.base_url:
        return model
    fields = {"BaseURL": os.environ.get("OPENAI_BASE_URL") or None, "ApiKeyEnv": model.api_key_env or "OPENAI_API_KEY"}
    return parse(Model, model.brief() | fields, "OPENAI_BASE_URL")


def environment_catalog(catalog: Catalog | None = None, default: Model | str | None = None) -> MemoryCatalog:
    """A catalog whose default model is `default`, else the one that `RUBRIC_MODEL` names, else its own."""
    entries = catalog.everything() if catalog else []
    default = default or os.environ.get("RUBRIC_MODEL")
    if default and isinstance(default, str):
        listed = (entry for entry in entries if isinstance(entry, Model) and entry.name == default)
        default = next(listed, None) or parse(Model, {"Name": default}, "RUBRIC_MODEL")
    if isinstance(default, Model):
        entries += [default, default.replace(name=DEFAULT_MODEL, model=default.provider_name)]
    return MemoryCatalog(with_environment(entry) if isinstance(entry, Model) else entry for entry in entries)
