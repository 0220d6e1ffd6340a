"""Turns the flags of the commands that judge into settings and changes to model records."""

from collections.abc import Iterable
from typing import Any, get_args

from rubric_engine.errors import InvalidInput, unknown_name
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
        flags["mode"] = _mode_named(mode)
    flags["model_id"] = models[0] if models and len(models) == 1 else models or None
    given = {pascal_case(name): value for name, value in flags.items() if value is not None and value is not False}
    return parse(Settings, assignments(more, "--set") | given, "Settings")


def _mode_named(given: str) -> str:
    """`per-criterion` and `per_criterion` are both `PerCriterion`."""
    modes: dict[str, str] = {each.lower(): each for each in get_args(Mode)}
    letters = given.lower().replace("-", "").replace("_", "")
    if letters not in modes:
        raise unknown_name("mode", given, modes.values())
    return modes[letters]
