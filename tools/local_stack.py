"""The real template, deployed by the real SAM CLI to ministack on loopback. `make up` and `make down` run this."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import boto3
import yaml

from rubric_engine.aws.catalog import TableCatalog
from rubric_engine.aws.stack import Stack
from rubric_engine.judging.model import DEFAULT_MODEL, Model
from tools import local_model
from tools.paths import LOCAL, ROOT
from tools.processes import Server, free_port, listening, run_logged

STACK_NAME = "rubric-local"
REGION = "us-east-1"
SAM = LOCAL / "sam" / "bin" / "sam"
HOOKS = ROOT / "tools" / "hooks"
UV = LOCAL / "uv" / "bin" / "uv"


class LocalStack:
    """All that belongs to one stack is in its folder, so that several can run at once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.emulator = Server(folder, "ministack")
        self._built = folder / "build"

    @property
    def endpoint(self) -> str:
        return (self.folder / "endpoint").read_text()

    @property
    def env(self) -> dict[str, str]:
        """Points the AWS tools at the emulator, and at nothing else."""
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_REGION": REGION,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
            "SAM_CLI_TELEMETRY": "0",
            "RUBRIC_STACK": STACK_NAME,
        }

    @property
    def recording(self) -> dict[str, str]:
        """Makes a process that has `HOOKS` on its path note its AWS calls."""
        log = str(self.folder / "aws-calls.jsonl")
        return {"BOTOCORE_EXPERIMENTAL__PLUGINS": "recorder=aws_call_recorder", "AWS_CALL_LOG": log}

    def enter(self) -> None:
        """Point this process at the emulator, whatever AWS settings it inherited."""
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            del os.environ[name]
        os.environ.update(self.env)

    def up(self, model: Model, key: str = "", cap: int = 4, built: Path | None = None, **extra_env: str) -> None:
        """Start the emulator and deploy a new build, or the one in `built`. `extra_env` reaches its functions."""
        port = free_port()
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "endpoint").write_text(f"http://127.0.0.1:{port}")
        (self.folder / "tmp").mkdir(exist_ok=True)
        self.enter()
        emulator_env = {
            "PATH": os.environ["PATH"],
            "TMPDIR": str(self.folder / "tmp"),
            "BIND_HOST": "127.0.0.1",
            "MINISTACK_HOST": "127.0.0.1",
            "GATEWAY_PORT": str(port),
            "SFTP_ENABLED": "0",
            "IOT_MTLS_ENABLED": "0",
            "DOCKER_HOST": f"unix://{self.folder}/no-docker.sock",
        }
        trust = {name: os.environ[name] for name in ("SSL_CERT_FILE", "SSL_CERT_DIR") if name in os.environ}
        command = [LOCAL / "ministack" / "bin" / "python", HOOKS / "run_ministack.py"]
        env = self.env | trust | emulator_env | dict(extra_env)
        self.emulator.start(command, env, listening(port))
        if built:
            self._built = built
        else:
            build(self._built, {"LAYER_FOR_HOST": "1"})
        self.deploy(ModelName=model.provider_name, ModelBaseUrl=model.base_url, ModelApiKey=key, MaxConcurrentCalls=cap)
        secret = f"{STACK_NAME}/default" if key else None
        self.publish(model.replace(name=DEFAULT_MODEL, model=model.provider_name, api_key_secret=secret))

    def deploy(self, **parameters: object) -> None:
        """The parameters go through a private file, so that a key never shows in the list of processes."""
        overrides = self.folder / "parameters.yaml"
        overrides.touch(0o600)
        overrides.write_text(yaml.safe_dump({name: str(value) for name, value in parameters.items() if value}))
        self.client("s3").create_bucket(Bucket="sam-artifacts")
        command: list[str | Path] = [SAM, "deploy", "--template-file", self._built / "template.yaml"]
        command += ["--stack-name", STACK_NAME, "--s3-bucket", "sam-artifacts", "--capabilities", "CAPABILITY_IAM"]
        command += ["--no-fail-on-empty-changeset", "--parameter-overrides", f"file://{overrides}"]
        try:
            run_logged(
                command, os.environ | self.env | {"SAM_CLI_POLL_DELAY": "0.3"}, self.folder / "deploy.log", self.folder
            )
        finally:
            overrides.unlink()

    def down(self) -> None:
        self.emulator.stop()
        for name in ("tmp", "build"):
            shutil.rmtree(self.folder / name, ignore_errors=True)

    def client(self, service: Any) -> Any:
        session = boto3.Session("test", "test", region_name=REGION)
        return session.client(service, endpoint_url=self.endpoint)

    @cached_property
    def stack(self) -> Stack:
        return Stack.named(STACK_NAME)

    @cached_property
    def resources(self) -> dict[str, str]:
        """Physical ids by logical id."""
        found = self.client("cloudformation").describe_stack_resources(StackName=STACK_NAME)["StackResources"]
        return {each["LogicalResourceId"]: each["PhysicalResourceId"] for each in found}

    def publish(self, *models: Model) -> None:
        for model in models:
            TableCatalog(self.stack).publish(model)

    def invoke(self, function: str, event: object) -> Any:
        reply = self.client("lambda").invoke(FunctionName=self.resources[function], Payload=json.dumps(event))
        result = json.loads(reply["Payload"].read() or "null")
        if reply.get("FunctionError"):
            raise RuntimeError(f"{function} failed: {result}")
        return result

    def hide_messages_for(self, seconds: int) -> None:
        """Shorten every queue's visibility timeout, so that the message of a worker that died comes back soon."""
        for queue in ("RequestQueue", "CallQueue", "DeadRequests", "DeadCalls"):
            attributes = {"VisibilityTimeout": str(seconds)}
            self.client("sqs").set_queue_attributes(QueueUrl=self.resources[queue], Attributes=attributes)


def build(folder: Path, extra_env: Mapping[str, str]) -> None:
    """`sam build`, with uv as the installer and with the Python that the emulator uses."""
    path = os.pathsep.join([str(Path(sys.executable).parent), str(UV.parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "SAM_CLI_TELEMETRY": "0", "AWS_EC2_METADATA_DISABLED": "true", **extra_env}
    run_logged([SAM, "build", "--build-dir", folder, "--region", REGION], env, folder.with_suffix(".log"), ROOT)


def choose_model(folder: Path) -> tuple[Model, str]:
    """The provider that the environment names, with its key; else the local model, which is started."""
    key, base_url = os.environ.get("OPENAI_API_KEY", ""), os.environ.get("OPENAI_BASE_URL")
    # A shell that sourced `.local/env` still names the local model of that time, which is no provider.
    if (key or base_url) and (base_url is None or base_url != os.environ.get("RUBRIC_LOCAL_MODEL_URL")):
        defaults = yaml.load((ROOT / "template.yaml").read_text(), yaml.BaseLoader)["Parameters"]
        name = os.environ.get("RUBRIC_MODEL") or defaults["ModelName"]["Default"]
        model = Model(name=name, base_url=base_url or defaults["ModelBaseUrl"]["Default"])
        print(f"Using {model.name} at {model.base_url}", file=sys.stderr)
        return model, key
    print(f"Using {local_model.JUDGE.repository}. It is for trying things out, not for decisions.", file=sys.stderr)
    base_url = local_model.start(local_model.JUDGE, folder)
    settings = {"Logprobs": True, "Parameters": {"temperature": 0}, "TimeoutSeconds": 280}
    prices = {"Prices": {"Input": 0, "Output": 0}}
    return Model.model_validate({"Name": local_model.JUDGE.name, "BaseURL": base_url, **settings, **prices}), ""


def start(local: LocalStack) -> Model:
    model, key = choose_model(local.folder)
    print("Starting ministack, then building and deploying template.yaml with the SAM CLI", file=sys.stderr)
    # The local model answers one call at a time, so more in flight would only wait there.
    local.up(model, key, cap=2 if model.name == local_model.JUDGE.name else 4)
    return model


def stop(local: LocalStack) -> None:
    local.down()
    local_model.stop(local.folder)
    Server(local.folder, "relay").stop()


def main(action: str) -> None:
    local, exports = LocalStack(LOCAL / "stack"), LOCAL / "env"
    stop(local)
    exports.unlink(missing_ok=True)
    if action == "down":
        return
    try:
        model = start(local)
    except BaseException:
        stop(local)
        raise
    values = local.env | {"OPENAI_BASE_URL": model.base_url or "", "RUBRIC_MODEL": model.name}
    if Server(local.folder, "ollama").process():
        values["RUBRIC_LOCAL_MODEL_URL"] = values["OPENAI_BASE_URL"]
    lines = ["unset AWS_PROFILE AWS_DEFAULT_PROFILE AWS_SESSION_TOKEN $(env | grep -o '^AWS_ENDPOINT_URL_[A-Z0-9_]*')"]
    lines += [f"export {name}={shlex.quote(value)}" for name, value in values.items()]
    lines.append(f'export PATH={shlex.quote(f"{ROOT}/.venv/bin")}:"$PATH":{shlex.quote(str(SAM.parent))}')
    exports.write_text("\n".join(lines) + "\n")
    print("The local stack is up. Run `. .local/env` to use it, and `make down` to stop it.", file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1])
