"""Files in which credentials are kept by convention."""

import re
from collections.abc import Sequence
from itertools import pairwise

_FOLDERS = {".ssh", ".aws", ".azure", ".gnupg", ".kube", ".env", ".secrets", ".git"}
_WITHIN_A_FOLDER = {
    (".config", "gcloud"),
    (".config", "gh"),
    (".docker", "config.json"),
    (".streamlit", "secrets.toml"),
}
_NAME = re.compile(
    r"""\.env([._~-].*)? | .+\.env | \.envrc | \.dev\.vars | \.secrets
    | [._]netrc | \.pypirc | \.pgpass | \.my\.cnf | \.s3cfg | \.boto | \.htpasswd | \.git-credentials | \.vault-token
    | id_(rsa|dsa|ecdsa|ed25519)(_sk)? | .+\.(pem|key|p12|pfx|jks|keystore|ppk) | .+\.tfstate(\.backup)?
    | \.?credentials(\.json|\.toml)? | client_secret.*\.json | \.\w+_history""",
    re.VERBOSE | re.DOTALL,
)
_AN_EXAMPLE = re.compile(r"\.env.*[._-](example|sample|template|dist)")
_PRIVATE_KEY = re.compile(rb'(\s*|\s*\{.*"private_key"\s*:\s*")-----BEGIN [A-Z ]*PRIVATE KEY', re.DOTALL)
_REGISTRY_SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml")
_REGISTRY_LOGIN = re.compile(rb"auth(token|ident)?\W*[=:]|_password", re.IGNORECASE)


def is_named_as_secret(path: Sequence[str]) -> bool:
    *folders, name = steps = [step.lower() for step in path]
    if not _FOLDERS.isdisjoint(folders) or not _WITHIN_A_FOLDER.isdisjoint(pairwise(steps)):
        return True
    return bool(_NAME.fullmatch(name)) and not _AN_EXAMPLE.fullmatch(name)


def starts_as_secret(path: str, start: bytes) -> bool:
    """A private key may have any name, and a registry's settings hold a login only sometimes."""
    return bool(_REGISTRY_LOGIN.search(start) if path.endswith(_REGISTRY_SETTINGS) else _PRIVATE_KEY.match(start))
