"""Models as the environment describes them, for the library and the CLI."""

import os

from rubric_engine.judging.catalog import Catalog, Entry, MemoryCatalog
from rubric_engine.judging.model import DEFAULT_MODEL, Model, fields_for_name, traits_of
from rubric_engine.parsing import parse


def with_environment(model: Model) -> Model:
    """Only a record with no base URL follows its provider's variables, so that no other is sent a key unasked."""
    return model if model.base_url else traits_of(model.provider).with_environment(model)


def with_default_model(entries: list[Entry], default: Model | str | None = None) -> list[Entry]:
    """The default model becomes `default`, else the one that `RUBRIC_MODEL` names, else it stays."""
    default = default or os.environ.get("RUBRIC_MODEL")
    if not default:
        return entries
    if isinstance(default, str):
        listed = (entry for entry in entries if isinstance(entry, Model) and entry.name == default)
        default = next(listed, None) or parse(Model, fields_for_name(default), "RUBRIC_MODEL")
    return [*entries, default, default.replace(name=DEFAULT_MODEL, model=default.provider_name)]


def environment_catalog(catalog: Catalog | None = None, default: Model | str | None = None) -> MemoryCatalog:
    entries = with_default_model(catalog.everything() if catalog else [], default)
    return MemoryCatalog(with_environment(entry) if isinstance(entry, Model) else entry for entry in entries)
