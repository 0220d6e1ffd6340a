"""Where the tools keep and find things."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LOCAL = ROOT / ".local"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rubric-engine"
HOOKS = ROOT / "tools" / "hooks"
SAM = LOCAL / "sam" / "bin" / "sam"
UV = LOCAL / "uv" / "bin" / "uv"
