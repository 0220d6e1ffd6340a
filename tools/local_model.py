"""A real chat model on this machine: SmolLM2 served by Ollama, both kept in the user's cache."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tools import conda
from tools.paths import CACHE
from tools.processes import Server, free_port, listening, run_logged


@dataclass(frozen=True)
class LocalModel:
    name: str
    repository: str
    download: str


JUDGE = LocalModel("smollm2-1.7b", "HuggingFaceTB/SmolLM2-1.7B-Instruct", "3.4 GB")
FORMAT_ONLY = LocalModel("smollm2-135m", "HuggingFaceTB/SmolLM2-135M-Instruct", "270 MB")


def start(model: LocalModel, folder: Path) -> str:
    """Serve the model until `stop`, and give its base URL."""
    ollama, port = conda.ollama(), free_port()
    host = f"127.0.0.1:{port}"
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(CACHE),
        "OLLAMA_HOST": host,
        "OLLAMA_MODELS": str(CACHE / "ollama-models"),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_KEEP_ALIVE": "1h",
    }
    Server(folder, "ollama").start([ollama, "serve"], env, listening(port))
    if subprocess.run([ollama, "show", model.name], env=env, capture_output=True, check=False).returncode:
        _import_weights(model, env, folder)
    return f"http://{host}/v1"


def stop(folder: Path) -> None:
    Server(folder, "ollama").stop()


@contextmanager
def serving(model: LocalModel, folder: Path) -> Iterator[str]:
    try:
        yield start(model, folder)
    finally:
        stop(folder)


def _import_weights(model: LocalModel, env: dict[str, str], folder: Path) -> None:
    from huggingface_hub import snapshot_download

    print(f"Downloading {model.repository} from Hugging Face ({model.download}) into {CACHE}", file=sys.stderr)
    weights = CACHE / "downloads" / model.name
    files = ["model.safetensors", "config.json", "generation_config.json", "tokenizer*.json", "special_tokens_map.json"]
    snapshot_download(model.repository, local_dir=weights, allow_patterns=files)
    shutil.copy(Path(__file__).with_name("Modelfile"), weights)
    print("Converting it to 8 bits for Ollama", file=sys.stderr)
    run_logged(
        [conda.ollama(), "create", model.name, "-f", "Modelfile", "-q", "q8_0"], env, folder / "import.log", weights
    )
    shutil.rmtree(weights)
