"""Real models on this machine, served by Ollama, all kept in the user's cache."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tools import conda, gguf
from tools.paths import CACHE
from tools.processes import Server, free_port, listening, run_logged

_MODELFILES = Path(__file__).with_name("modelfiles")
_WEIGHTS_AND_SETTINGS = [
    "model*.safetensors",
    "model.safetensors.index.json",
    "config.json",
    "generation_config.json",
    "preprocessor_config.json",
    "tokenizer*.json",
    "special_tokens_map.json",
]


@dataclass(frozen=True)
class LocalModel:
    """With no `convert`, Ollama imports the weights as they are published, at 8 bits."""

    name: str
    repository: str
    download: str
    modelfile: str = "smollm2"
    convert: Callable[[Path, Path], None] | None = None

    @property
    def as_served(self) -> str:
        """Its name with the threads that `start` was given. The name is in each call's id, so it holds no count."""
        return f"{self.name}:served"


JUDGE = LocalModel("smollm2-1.7b", "HuggingFaceTB/SmolLM2-1.7B-Instruct", "3.4 GB")
FORMAT_ONLY = LocalModel("smollm2-135m", "HuggingFaceTB/SmolLM2-135M-Instruct", "270 MB")
AGENT = LocalModel("smollm3-3b", "HuggingFaceTB/SmolLM3-3B", "6.2 GB", "smollm3", gguf.at_four_bits)
VISION = LocalModel("smolvlm-256m", "HuggingFaceTB/SmolVLM-256M-Instruct", "520 MB", "smolvlm", gguf.with_projector)


def start(model: LocalModel, folder: Path, port: int | None = None, threads: int | None = None, slots: int = 1) -> str:
    """Serve the model until `stop`, and give its base URL. With `threads`, ask for it as `model.as_served`.

    It works on `slots` calls at once, which generates faster on a CPU.
    """
    ollama, port = conda.ollama(), port or free_port()
    host = f"127.0.0.1:{port}"
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(CACHE),
        "OLLAMA_HOST": host,
        "OLLAMA_MODELS": str(CACHE / "ollama-models"),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_KEEP_ALIVE": "1h",
        "OLLAMA_FLASH_ATTENTION": "0",  # On a CPU it is the slower way.
        "OLLAMA_NUM_PARALLEL": str(slots),
    }
    Server(folder, "ollama").start([ollama, "serve"], env, listening(port))
    if subprocess.run([ollama, "show", model.name], env=env, capture_output=True, check=False).returncode:
        _import_weights(model, env, folder)
    if threads is not None:
        lines = (_MODELFILES / model.modelfile).read_text().splitlines()
        settings = [line for line in lines if not line.startswith("FROM ")]
        served = [f"FROM {model.name}", *settings, f"PARAMETER num_thread {threads}"]
        (folder / "Modelfile").write_text("\n".join(served))
        run_logged([ollama, "create", model.as_served], env, folder / "import.log", folder)
    return f"http://{host}/v1"


def kept_port(folder: Path) -> int:
    """The base URL is in each call's id, so stored replies serve only on the port that gave them."""
    record = folder / "port"
    if not record.exists():
        folder.mkdir(parents=True, exist_ok=True)
        record.write_text(str(free_port()))
    return int(record.read_text())


def stop(folder: Path) -> None:
    Server(folder, "ollama").stop()


@contextmanager
def serving(
    model: LocalModel, folder: Path, port: int | None = None, threads: int | None = None, slots: int = 1
) -> Iterator[str]:
    try:
        yield start(model, folder, port, threads, slots)
    finally:
        stop(folder)


def _import_weights(model: LocalModel, env: dict[str, str], folder: Path) -> None:
    from huggingface_hub import snapshot_download

    print(f"Downloading {model.repository} from Hugging Face ({model.download}) into {CACHE}", file=sys.stderr)
    weights = CACHE / "downloads" / model.name
    snapshot_download(model.repository, local_dir=weights, allow_patterns=_WEIGHTS_AND_SETTINGS)
    shutil.copy(_MODELFILES / model.modelfile, weights / "Modelfile")
    print("Converting it for Ollama", file=sys.stderr)
    log = folder / "import.log"
    if model.convert:
        model.convert(weights, log)
    quantize = [] if model.convert else ["-q", "q8_0"]
    run_logged([conda.ollama(), "create", model.name, "-f", "Modelfile", *quantize], env, log, weights)
    shutil.rmtree(weights)
