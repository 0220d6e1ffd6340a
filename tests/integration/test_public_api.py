"""A program that follows a release's manual keeps working. Lines are only ever added to `public-api.txt`.

To add what is new: python -m tests.integration.test_public_api
"""

import inspect
import re

import typer
import yaml
from pydantic import BaseModel

import rubric_engine
from rubric_engine import analysis, errors
from rubric_engine.cli.main import build_app
from rubric_engine.judging.request import Request
from rubric_engine.rewards import RubricReward
from rubric_engine.testing import assert_passes
from tools.paths import ROOT

SNAPSHOT = ROOT / "tests" / "fixtures" / "public-api.txt"


def signature(name, function):
    yield name
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        place = "keyword" if each.kind is each.KEYWORD_ONLY else position
        yield f"{name} {place} {each.name}{' required' if each.default is each.empty else f'={each.default!r}'}"


def fields(name, schema):
    for owner, model in {name: schema, **schema.get("$defs", {})}.items():
        for field, spec in model.get("properties", {}).items():
            yield f"field {owner}.{field}{' required' if field in model.get('required', ()) else ''}"
            yield from (f"field {owner}.{field} may be {value}" for value in spec.get("enum", ()))


def is_in_the_manual(method, manual):
    """A method that no page shows is free to change."""
    return method == "__init__" or re.search(rf"[.`]{method}\b|def {method}\(", manual)


def library():
    manual = "\n".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*/*.md")])
    exported = {name: getattr(package, name) for package in (rubric_engine, analysis) for name in package.__all__}
    for name, thing in (exported | {"assert_passes": assert_passes, "RubricReward": RubricReward}).items():
        if not inspect.isclass(thing):
            yield from signature(f"call {name}", thing)
            continue
        if issubclass(thing, BaseModel):
            yield from fields(name, thing.model_json_schema())
        for member, function in inspect.getmembers(thing, inspect.isfunction):
            if function.__module__.startswith("rubric_engine") and is_in_the_manual(member, manual):
                yield from signature(f"call {name}.{member}", function)
    for name, kind in inspect.getmembers(errors, lambda each: inspect.isclass(each) and issubclass(each, Exception)):
        yield from (f"error {name} is {base.__name__}" for base in kind.__mro__[1:-2])


def current():
    lines = {*library(), *fields("Request", Request.model_json_schema())}
    for name, command in typer.main.get_command(build_app()).commands.items():
        lines.add(f"rubric {name}")
        for position, each in enumerate(command.params):
            spellings = each.opts if each.param_type_name == "option" else [f"argument {position}"]
            lines |= {f"rubric {name} {flag}{' required' if each.required else ''}" for flag in spellings}
    template = yaml.load((ROOT / "template.yaml").read_text(), yaml.BaseLoader)
    return lines | {f"stack {part} {name}" for part in ("Parameters", "Outputs") for name in template[part]}


def test_nothing_released_has_gone_and_nothing_new_is_unlisted():
    released, now = set(SNAPSHOT.read_text().splitlines()), current()
    assert sorted(line for line in released - now if line.removesuffix(" required") not in now) == []
    assert sorted(now - released) == []


if __name__ == "__main__":
    SNAPSHOT.touch()
    SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(current() | set(SNAPSHOT.read_text().splitlines()))))
