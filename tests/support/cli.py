import os
import subprocess
import sys
from pathlib import Path

RUBRIC = Path(sys.executable).with_name("rubric")


def rubric(*arguments, env=None, cwd=None, timeout=150):
    """Run the real command, and check that it never shows a traceback."""
    command = [RUBRIC, *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | (env or {}), cwd=cwd, timeout=timeout, check=False
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done
