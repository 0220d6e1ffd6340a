"""What `sam build` and the packaging make, used as Lambda and a user would."""

import os
import subprocess

import pytest

from tests.support.documents import photo, plain_pdf, plain_word
from tests.support.drivers import lines, simple
from tools import conda
from tools.paths import ROOT

FUNCTIONS = sorted(path.parent.name for path in (ROOT / "functions").glob("*/handler.py"))
# `process_messages` imports its Powertools modules on first use.
PROGRAM = """
import sys
sys.path[:0] = sys.argv[1:]
import handler, aws_lambda_powertools.utilities.batch
assert callable(handler.handler) and sys.version_info[:2] == (3, 13)
print(*sys.modules)
"""
READING = """
import sys
sys.path[:0] = sys.argv[1:]
from rubric_engine.subjects.documents.process import read_document
document = read_document(sys.stdin.buffer.read())
print(document.stretches[0].text, len(document.pictures), *document.unread)
"""


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_handler_imports_from_the_built_layer_alone_and_only_judge_imports_openai(built, name):
    paths = [built.FOR_AWS / "EngineLayer" / "python", ROOT / "functions" / name]
    done = subprocess.run(
        [conda.lambda_python(), "-ISB", "-c", PROGRAM, *paths], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert ("openai" in done.stdout.split()) == (name == "judge")


def test_the_layer_serves_both_architectures_with_bytecode_and_is_under_lambdas_limit(built):
    files = [path for path in (built.FOR_AWS / "EngineLayer").rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 250 * 1024 * 1024 * 0.7
    compiled = {str(path) for path in files if path.suffix == ".so"}
    assert compiled
    assert compiled == {
        path.replace(a, b) for path in compiled for a, b in (("x86_64", "aarch64"), ("aarch64", "x86_64"))
    }
    assert all("x86_64" in path or "aarch64" in path for path in compiled)
    assert any(path.name == "scoring.cpython-313.pyc" for path in files)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_plain_install_evaluates_and_reports_outside_the_checkout(built, here, source):
    def run(*arguments):
        command = [built.INSTALLS[source] / "bin" / "rubric", *arguments]
        return subprocess.run(
            command, cwd=here.folder, env=os.environ | here.env, capture_output=True, text=True, check=False
        )

    assert run(*here.arguments(simple("a"), ["x"])).returncode == 0
    assert lines(here.folder / "run" / "evaluations.jsonl")[0]["Outcome"] == "Passed"
    assert [run(*each).returncode for each in (["report", "run", "--out", "r.html"], ["init", "new"])] == [0, 0]
    missing = run("agreement", "run")
    assert (missing.returncode, missing.stderr.count("\n"), "'stats' extra" in missing.stderr) == (2, 1, True)
    assert list(built.INSTALLS[source].glob("lib/*/site-packages/rubric_engine/py.typed"))


def test_documents_are_read_from_the_two_built_layers_alone_which_fit_in_a_function(built):
    layers = [built.FOR_AWS / name / "python" for name in ("EngineLayer", "DocumentsLayer")]
    files = [path for layer in layers for path in layer.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 250 * 1024 * 1024 * 0.9
    assert {path.parent.name for path in files if path.name == "libpdfium.so"} == {"aarch64", "x86_64"}
    for data in (plain_pdf(("Words.", photo())), plain_word("Words.", photo())):
        command = [conda.lambda_python(), "-ISB", "-c", READING, *layers]
        done = subprocess.run(command, input=data, capture_output=True, check=False)
        assert done.stdout.split() == [b"Words.", b"1"], done.stderr
