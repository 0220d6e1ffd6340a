"""Files that hold credentials. Some names say so, some leave it to the content, and a key may be in any file."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from rubric_engine import limits
from rubric_engine.subjects.credentials import has_the_form_of_a_key, is_secret_name

LARGEST_SETTINGS = limits.MIB

_FOLDERS = {".ssh", ".gnupg", ".env", ".envs", ".secrets", ".git"}
_WITHIN_A_FOLDER = {
    (".codex", "auth.json"),
    (".config", "gcloud"),
    (".config", "gh"),
    (".docker", "config.json"),
    ("huggingface", "stored_tokens"),
    ("huggingface", "token"),
}
_NAME = re.compile(
    r"""\.env([._~-].*)? | .+\.env | env\.local | \.envrc | \.dev\.vars | \.secrets | \.credentials(\.json|\.toml)?
    | [._]netrc | \.pypirc | \.pgpass | \.my\.cnf | \.s3cfg | \.boto | \.htpasswd | \.git-credentials | \.vault-token
    | id_(rsa|dsa|ecdsa|ed25519)(_sk)? | .+\.(pem|key|p12|pfx|jks|keystore|ppk) | .+\.tfstate(\.backup)?
    | (terraform|.+\.auto)\.tfvars(\.json)? | client_secret.*\.json | \.\w+_history""",
    re.VERBOSE | re.DOTALL,
)
_LIST_OF_SECRETS = re.compile(r"\.?secrets\.(ya?ml|json|toml)")
_AN_EXAMPLE = re.compile(r"\.env.*[._-](example|sample|template|dist)(\.md|\.txt)?")
_CODE = r"\.([cm]?[jt]s|py|rb|go)"
_ABOUT_THE_ENVIRONMENT = re.compile(rf"\.env(\..*)?({_CODE}|\.md|\.schema(\.json)?)")
_SETTINGS = re.compile(
    r"""credentials(\.json|\.toml|\.ya?ml)? | (token|auth|local\.settings|\.?mcp)\.json | (.+\.)?kubeconfig(\.ya?ml)?
    | admin\.conf | pip\.(conf|ini) | .+\.tfvars(\.json)? | \.(npmrc|yarnrc(\.yml)?|terraformrc|sentryclirc|flaskenv)
    | \.gitmodules""",
    re.VERBOSE,
)
# A home folder keeps logins in these, and a repository keeps what it deploys.
_CLOUD_FOLDERS = {".aws", ".azure", ".kube"}
_DEPLOYED = re.compile(rf".+(\.(json|ya?ml|md|sh|ps1|tf|bicep)|{_CODE})")
# In these, "password" is followed by a label or an explanation.
_TRANSLATIONS = {"locale", "locales", "i18n", "l10n", "lang", "translations"}
_DESCRIPTIONS = {*_TRANSLATIONS, "schema", "schemas", "doc", "docs", "templates", "workflows"}

_PRIVATE_KEY = re.compile(
    rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
    rb"(?>(?:(?!-----).){0,200}?[A-Za-z0-9+/]{60})(?:(?!\.\.\.)[^-]){0,20000}+-----END ",
    re.DOTALL,
)
_FIRST_LINE_OF_A_KEY = re.compile(rb"\s*-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\r?\n")
_AGE_KEY = re.compile(rb"AGE-SECRET-KEY-1[0-9A-Z]{58}")

_SETTING = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]++)["']?(?:[ \t]*+=[ \t]*+|[ \t]*+:\s*+|[ \t](?=["']))"""
    r"""(?=(?P<quote>["']?)(?P<value>[^\n"']{0,200}))"""
)
_NAME_THEN_VALUE = re.compile(r"""\bname["']?\s*:\s*["']?([\w-]+)["',\s]+value["']?\s*:""", re.IGNORECASE)
_OPTION_THEN_VALUE = re.compile(r'"--([\w-]+)"\s*,')
_OTHER_SECRET_NAME = re.compile(r"(.*[_-])?(pass|pw|pat|key-data)|.*authident", re.IGNORECASE)
_PASSWORD_IN_A_URL = re.compile(r"://[^\s/:@]*+:([^\s/@]++)@")
_NO_VALUE = re.compile(
    r"(bearer |basic |token )?(\$[{(]|(?-i:\$[A-Z_]+\b)|\{\{|%\w+%|<|your[ _-])|[{\[]|# |(- )?[\w-]+:(\s|$)"
    r"|(true|false|null|none|string|required|optional|read|write)?[\s,;]*$",
    re.IGNORECASE,
)
_RANDOM = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]*+\d)(?=[A-Z0-9]*+[a-z])(?=[a-z0-9]*+[A-Z])[A-Za-z0-9]{32}")
_ONE_WORD = re.compile(r"""\s*[^\s{\["'#=]+=*\s*""")


def is_named_as_secret(path: Sequence[str]) -> bool:
    """Whatever it holds."""
    *folders, name = steps = [step.lower() for step in path]
    if not _FOLDERS.isdisjoint(folders) or not _WITHIN_A_FOLDER.isdisjoint(pairwise(steps)):
        return True
    if not _CLOUD_FOLDERS.isdisjoint(folders) and not _DEPLOYED.fullmatch(name):
        return True
    if _LIST_OF_SECRETS.fullmatch(name):
        return not _is_in(_DESCRIPTIONS, path)
    return bool(_NAME.fullmatch(name)) and not (_AN_EXAMPLE.fullmatch(name) or _ABOUT_THE_ENVIRONMENT.fullmatch(name))


def may_hold_a_login(path: Sequence[str]) -> bool:
    """Whether source files have such a name too, so that `holds_a_login` has to decide."""
    *folders, name = (step.lower() for step in path)
    is_listed = any(names.fullmatch(name) for names in (_SETTINGS, _LIST_OF_SECRETS, _ABOUT_THE_ENVIRONMENT))
    return (is_listed or not _CLOUD_FOLDERS.isdisjoint(folders)) and not _AN_EXAMPLE.fullmatch(name)


def holds_a_login(path: Sequence[str], content: bytes) -> bool:
    """Whether it has a password. Ask only if it `may_hold_a_login`, since much ordinary source would match."""
    if len(content) > LARGEST_SETTINGS:
        return True
    text = content.decode(errors="replace")
    if has_the_form_of_a_key(text) or _RANDOM.search(text):
        return True
    if path[-1].lower() == "credentials" and _ONE_WORD.fullmatch(text):
        return True
    is_code = text.startswith("#!") or re.search(rf"{_CODE}$", path[-1])
    values = [
        found["value"].strip()
        for found in _SETTING.finditer(_OPTION_THEN_VALUE.sub(r"\1:", _NAME_THEN_VALUE.sub(r"\1:", text)))
        if (is_secret_name(found["name"]) or _OTHER_SECRET_NAME.fullmatch(found["name"]))
        and found["name"] != "key"  # As in a selector or a tag.
        and (found["quote"] or not is_code or re.fullmatch(r"[\w-]*\d[\w-]*", found["value"]))
    ]
    if _is_in(_DESCRIPTIONS, path):
        values = [value for value in values if " " not in value]
    if _is_in(_TRANSLATIONS, path):
        values = [value for value in values if re.search(r"\d", value)]
    return not all(map(_NO_VALUE.match, [*values, *_PASSWORD_IN_A_URL.findall(text)]))


def holds_a_whole_key(content: bytes, own_keys: Iterable[str]) -> bool:
    """A private key or one of `own_keys`, in a file of any name. To mention one is not to hold it."""
    if _FIRST_LINE_OF_A_KEY.match(content) or _PRIVATE_KEY.search(content) or _AGE_KEY.search(content):
        return True
    return any(key.encode(errors="replace") in content for key in own_keys)


def _is_in(folders: set[str], path: Sequence[str]) -> bool:
    return any(folder.lower() in folders for folder in path[-3:-1])
