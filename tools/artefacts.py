"""Downloads and builds all that the tests need, so that the tests themselves reach no other host."""

import os
import shutil
import sys

from tools import conda, local_model
from tools.builds import build
from tools.paths import LOCAL, ROOT, UV
from tools.processes import run_logged

FOLDER = LOCAL / "artefacts"
FOR_AWS = FOLDER / "aws"
FOR_EMULATOR = FOLDER / "emulator"
PLUGINS = FOLDER / "plugins"
INSTALLS = {"wheel": FOLDER / "from-wheel", "git": FOLDER / "from-git"}


def build_for_aws() -> None:
    build(FOR_AWS, {"LAYER_PYTHON": str(conda.lambda_python())})


def _uv(*arguments: object) -> None:
    run_logged([UV, *map(str, arguments)], os.environ, FOLDER / "uv.log", ROOT)


def main() -> None:
    print("Building the layers, the wheel and the example plug-in", file=sys.stderr)
    shutil.rmtree(FOLDER, ignore_errors=True)
    with local_model.serving(local_model.FORMAT_ONLY, FOLDER):
        pass
    _uv("build", "--wheel", "--out-dir", PLUGINS, "examples/plugin")
    _uv("build", "--wheel", "--out-dir", FOLDER, ".")
    sources = {"wheel": next(FOLDER.glob("*.whl")), "git": f"git+{ROOT.as_uri()}"}
    for kind, venv in INSTALLS.items():
        _uv("venv", "--python", sys.executable, venv)
        _uv("pip", "install", "--python", venv, "--constraints", "requirements/dev.txt", sources[kind])
    build(FOR_EMULATOR, {"LAYER_FOR_HOST": "1", "LAYER_PLUGINS": str(PLUGINS)})
    build_for_aws()


if __name__ == "__main__":
    main()
