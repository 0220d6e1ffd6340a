"""Messages name fields, and each way in spells them."""

import ast
import pickle
import re
from functools import cache
from pathlib import Path

import pytest
import typer

import rubric_engine
from rubric_engine.cli.main import COMMANDS, build_app
from rubric_engine.cli.terminal import as_option
from rubric_engine.errors import InvalidInput, InvalidSubject
from rubric_engine.spelling import renamed, spell, spelled_by

PACKAGE = Path(rubric_engine.__file__).parent
WHOLE_COMMAND = re.compile(rf"rubric ({'|'.join(COMMANDS)}) [^`\n]*?(`|\. |$)", re.MULTILINE)


@cache
def options():
    commands = typer.main.get_command(build_app()).commands.values()
    return {name for command in commands for each in command.params for name in each.opts if name.startswith("--")}


@cache
def nodes_outside_the_cli():
    paths = [path for path in PACKAGE.rglob("*.py") if path.relative_to(PACKAGE).parts[0] != "cli"]
    texts = {path.relative_to(PACKAGE): path.read_text(encoding="utf-8") for path in paths}
    trees = {path: ast.parse(text) for path, text in texts.items() if "--" in text or "spell(" in text}
    return [(path, node) for path, tree in trees.items() for node in ast.walk(tree)]


def strings_in(node):
    """Those that are its direct children, less docstrings, with the values in an f-string blanked."""
    for child in [] if isinstance(node, ast.Expr | ast.JoinedStr) else ast.iter_child_nodes(node):
        if isinstance(child, ast.JoinedStr):
            yield "".join(each.value if isinstance(each, ast.Constant) else "X" for each in child.values)
        elif isinstance(child, ast.Constant) and isinstance(child.value, str):
            yield child.value


def test_no_module_outside_the_cli_names_an_option_except_in_a_whole_command():
    named = [
        f"{path}: {word}"
        for path, node in nodes_outside_the_cli()
        for text in strings_in(node)
        for word in re.findall(r"--[a-zX][\w-]*", WHOLE_COMMAND.sub("", text))
        if word in options() or word == "--X-column"
    ]
    assert named == []


def test_every_field_that_a_message_names_is_an_option_of_some_command():
    fields = {
        node.args[0].value
        for _, node in nodes_outside_the_cli()
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "spell"
        if isinstance(node.args[0], ast.Constant)
    }
    assert "max_cost" in fields
    assert {as_option(field, None) for field in fields} - options() == set()


@pytest.mark.parametrize(
    ("field", "value", "in_python", "in_a_shell"),
    [
        ("max_cost", None, "`max_cost`", "--max-cost"),
        ("id_column", None, 'columns={"id": ...}', "--id-column"),
        ("format", "otel", "format='otel'", "--format otel"),
        ("model_settings", {"A": {"B": ...}}, 'model_settings={"A": {"B": ...}}', "--model-set A.B=..."),
    ],
)
def test_each_way_in_spells_a_field_in_its_own_way(field, value, in_python, in_a_shell):
    with spelled_by(as_option):
        assert spell(field, value) == in_a_shell
    assert spell(field, value) == in_python


def test_a_users_text_is_never_respelled():
    with spelled_by(as_option), renamed(sheet="subjects_sheet"):
        error = InvalidInput("--sheet `sheet` {sheet}: see ", spell("sheet"))
    assert str(error) == "--sheet `sheet` {sheet}: see --subjects-sheet"


def test_an_error_keeps_its_fields_when_it_is_wrapped_and_pickled():
    inner = InvalidInput("Give ", spell("out"), " or ", spell("stack"), ".")
    error = pickle.loads(pickle.dumps(InvalidSubject("line 2: ", inner)))
    assert (str(error), error.fields) == ("line 2: Give `out` or `stack`.", ("out", "stack"))
