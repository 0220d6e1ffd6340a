"""Programs from conda-forge, installed in the user's cache."""

import asyncio
import sys
from pathlib import Path

from tools.paths import CACHE


def install(name: str, spec: str, size: str) -> Path:
    """The prefix that holds the package, which is downloaded on first use."""
    prefix = CACHE / name
    if not (prefix / ".installed").exists():
        print(f"Downloading {name} from conda-forge (about {size}) into {CACHE}", file=sys.stderr)
        asyncio.run(_install(spec, prefix))
        (prefix / ".installed").touch()
    return prefix


def ollama() -> Path:
    # The CUDA builds for Linux are gigabytes.
    build = " cpu*" if sys.platform == "linux" else ""
    return install("ollama-0.24.0", f"ollama ==0.24.0{build}", "80 MB") / "bin" / "ollama"


def lambda_python() -> Path:
    """The Python that the functions run on."""
    return install("python-3.13", "python 3.13.* *_cp313", "60 MB") / "bin" / "python3.13"


async def _install(spec: str, prefix: Path) -> None:
    import rattler

    gateway, machine = rattler.Gateway(cache_dir=CACHE / "conda"), rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [spec], gateway=gateway, virtual_packages=machine)
    await rattler.install(records, prefix, cache_dir=CACHE / "conda", show_progress=False)
