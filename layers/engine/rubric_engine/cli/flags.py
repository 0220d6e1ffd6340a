"""Turns the flags of `evaluate` and `preview` into settings and model records."""

import os
from collections.abc import Iterable
from typing import Any, get_args

from rubric_engine.errors import InvalidInput, near_matches, unknown_name
from rubric_engine.judging.catalog import Catalog, MemoryCatalog, name_of
from rubric_engine.judging.environment import environment_catalog
from rubric_engine.judging.model import Model
from rubric_engine.judging.settings import Mode, Settings
from rubric_engine.parsing import parse
from rubric_engine.records import Unquoted, pascal_case


def assignments(pairs: Iterable[str] | None, flag: str) -> dict[str, Any]:
    """`A.b=1` becomes `{"A": {"b": 1}}`. The field decides whether its value is text or a number."""
    fields: dict[str, Any] = {}
    for pair in pairs or ():
        path, equals, value = pair.partition("=")
        first, *rest = path.split(".")
        *outer, last = [pascal_case(first) if first.islower() else first, *rest]
        place = fields
        for name in outer:
            place = place.setdefault(name, {}) if isinstance(place, dict) else place
        if not equals or not isinstance(place, dict) or last in place:
            raise InvalidInput(f"{flag} {path}: write each field once, as FIELD=VALUE")
        place[last] = Unquoted(value)
    return fields


def settings_from(more: Iterable[str] | None, mode: str | None, models: list[str] | None, **flags: object) -> Settings:
    """Only what was given is set, so that a link supplies the rest."""
    if mode is not None:
        modes = {each.lower(): each for each in get_args(Mode)}
        if (flags.setdefault("mode", modes.get(mode.lower().replace("-", "").replace("_", "")))) is None:
            raise unknown_name("mode", mode, modes.values())
    flags["model_id"] = models[0] if models and len(models) == 1 else models or None
    given = {pascal_case(name): value for name, value in flags.items() if value is not None and value is not False}
    return parse(Settings, assignments(more, "--set") | given, "Settings")


def local_catalog(catalog: Catalog, settings: Settings, changes: dict[str, Any]) -> Catalog:
    """The catalog with the environment's model, any that a flag names, and `changes` made to every model.

    A name that the catalog lacks is the provider's own, unless it looks like a slip and no base URL was given.
    """
    listed = [name_of(entry) for entry in catalog.entries("model")]
    entries = catalog.everything()
    for name in filter(None, [*settings.model_ids, settings.decision_model_id]):
        if name not in listed and ("BaseURL" in changes or not near_matches(name, listed)):
            entries.append(Model(name=name))
    whole = environment_catalog(MemoryCatalog(entries))
    models = [_changed(model, changes) for model in whole.entries("model") if isinstance(model, Model)]
    return MemoryCatalog([*entries, *models])


def _changed(model: Model, changes: dict[str, Any]) -> Model:
    fields = model.brief()
    for name, value in changes.items():
        old = fields.get(name)
        fields[name] = old | value if isinstance(old, dict) and isinstance(value, dict) else value
    return parse(Model, fields, f"Model {model.name!r}")


def check_keys(models: Iterable[Model]) -> None:
    """Other endpoints may need no key, so only a sure failure is refused."""
    for model in models:
        name = model.api_key_env
        if name and not os.environ.get(name) and (model.base_url is None or name != "OPENAI_API_KEY"):
            raise InvalidInput(f"The model {model.name!r} needs a key. Set {name}, or name another --base-url.")
