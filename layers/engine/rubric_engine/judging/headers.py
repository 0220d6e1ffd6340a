"""The extra HTTP headers of a model record."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Discriminator, Tag, ValidationInfo, model_validator

from rubric_engine.records import Name, Record, Text, is_incoming
from rubric_engine.subjects.credentials import holds_a_key, with_keys_hidden

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_SET_BY_THE_ENGINE = {"host", "connection", "content-length", "content-type", "content-encoding", "transfer-encoding"}
# Many keys are one long run of letters and digits, which no variable's name has.
_VARIABLE_NAME = re.compile(r"(?!.*[A-Za-z0-9]{32})([A-Za-z_][\w.]*|[A-Z_][A-Z0-9_-]*)", re.ASCII)


def _names_a_variable(name: str, info: ValidationInfo) -> str:
    if is_incoming(info) and (not _VARIABLE_NAME.fullmatch(name) or holds_a_key(name)):
        raise ValueError("should be the name of the variable that holds the key, such as MY_KEY, and not the key")
    return name


def _names_a_secret(name: str, info: ValidationInfo) -> str:
    if is_incoming(info) and "/" not in name and holds_a_key(name):
        raise ValueError("should be the name of the secret that holds the key, such as STACK/my-key, and not the key")
    return name


VariableName = Annotated[Name, AfterValidator(_names_a_variable)]
SecretName = Annotated[Name, AfterValidator(_names_a_secret)]


class SecretSource(Record):
    """Where a secret is found: in process in the variable `Env`, and on a stack in the secret named `Secret`."""

    env: VariableName | None = None
    secret: SecretName | None = None

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if not (self.env or self.secret):
            raise ValueError("should name an Env, a Secret or both")
        return self


def _kind_of_value(value: Any) -> str:
    return "secret" if isinstance(value, Mapping | SecretSource) else "plain"


HeaderValue = Annotated[
    Annotated[Text, Tag("plain")] | Annotated[SecretSource, Tag("secret")], Discriminator(_kind_of_value)
]


def fits_in_a_header(value: str) -> bool:
    """A line break would start another header."""
    return value.isascii() and value.isprintable()


def check_headers(headers: Mapping[str, str | SecretSource]) -> None:
    """Raises `ValueError`, whose message shows no value."""
    seen: set[str] = set()
    for name, value in headers.items():
        lowered = name.lower()
        if not _HEADER_NAME.fullmatch(name):
            raise ValueError("a header's name should be letters, digits and hyphens, as in X-Team")
        if lowered in _SET_BY_THE_ENGINE:
            raise ValueError(f"cannot set {name}; the engine does")
        if lowered in seen:
            raise ValueError(f"{name} is given twice")
        seen.add(lowered)
        if isinstance(value, str) and not fits_in_a_header(value):
            raise ValueError(f"{name} should be one line of ASCII text")


def refuse_written_keys(headers: Mapping[str, str | SecretSource]) -> None:
    for name, value in headers.items():
        if isinstance(value, str) and with_keys_hidden(name, value) != value:
            cure = "Give {Env: VARIABLE} or {Secret: NAME} in place of its value"
            raise ValueError(f"{name} holds a secret, and a record is stored with every run. {cure}")
