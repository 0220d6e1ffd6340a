"""Programs from conda-forge, installed in the user's cache."""

import asyncio
import sys
from collections.abc import Sequence
from pathlib import Path

from tools.paths import CACHE

# The CUDA builds for Linux are gigabytes.
_FOR_THE_CPU = " cpu*" if sys.platform == "linux" else ""


def install(name: str, *specs: str, size: str) -> Path:
    """The prefix that holds the packages, which are downloaded on first use."""
    prefix = CACHE / name
    if not (prefix / ".installed").exists():
        print(f"Downloading {name} from conda-forge (about {size}) into {CACHE}", file=sys.stderr)
        asyncio.run(_install(specs, prefix))
        (prefix / ".installed").touch()
    return prefix


def ollama() -> Path:
    return install("ollama-0.24.0", f"ollama ==0.24.0{_FOR_THE_CPU}", size="80 MB") / "bin" / "ollama"


def llama_quantize() -> Path:
    return install("llama.cpp-9222", f"llama.cpp ==9222{_FOR_THE_CPU}", size="200 MB") / "bin" / "llama-quantize"


def converter_python() -> Path:
    """A Python with what llama.cpp's converter imports."""
    specs = ["python 3.12.*", f"pytorch ==2.13.0{_FOR_THE_CPU}", "transformers ==4.57.6", "sentencepiece", "pip"]
    return install("pytorch-2.13.0", *specs, size="400 MB") / "bin" / "python"


def lambda_python() -> Path:
    """The Python that the functions run on."""
    return install("python-3.13", "python 3.13.* *_cp313", size="60 MB") / "bin" / "python3.13"


def node_programs() -> Path:
    """The folder that holds `node` and `npm`."""
    return install("nodejs-24.16.0", "nodejs ==24.16.0", size="40 MB") / "bin"


async def _install(specs: Sequence[str], prefix: Path) -> None:
    import rattler

    gateway, machine = rattler.Gateway(cache_dir=CACHE / "conda"), rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, gateway=gateway, virtual_packages=machine)
    await rattler.install(records, prefix, cache_dir=CACHE / "conda", show_progress=False)
