"""Model records: which chat model to ask, where, and at what price."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, ValidationInfo, field_validator, model_validator

from rubric_engine.judging.headers import (
    HeaderValue,
    SecretName,
    SecretSource,
    VariableName,
    check_headers,
    refuse_written_keys,
)
from rubric_engine.judging.prices import Prices as Prices
from rubric_engine.records import (
    Json,
    Name,
    Number,
    Record,
    Text,
    digest,
    is_empty,
    is_incoming,
    is_none,
    omitted_at,
    pascal_case,
)
from rubric_engine.subjects.credentials import HIDDEN, url_has_a_key, with_keys_hidden

DEFAULT_MODEL = "default"
BEDROCK_PREFIX = "bedrock:"

ProviderName = Literal["OpenAI", "Bedrock"]
FIELDS_OF_OTHERS: dict[ProviderName, tuple[str, ...]] = {
    "OpenAI": ("region",),
    "Bedrock": ("api_key_env", "api_key_secret", "logprobs", "cache_key"),
}
"""For each provider, the fields that it has no use for."""

_SET_BY_THE_ENGINE = {
    "OpenAI": {"model", "messages", "stream", "response_format"},
    "Bedrock": {"model", "messages", "stream", "response_format", "modelId", "system", "toolConfig"},
}
_WHERE_A_KEY_GOES = "Name a key with ApiKeyEnv or ApiKeySecret, or as a header's Env or Secret"
_TAKE_NO_SCHEMA = ("amazon.nova",)


class Model(Record):
    """A chat model on Bedrock or behind an OpenAI-compatible endpoint.

    `Model` is the provider's name for it, by default `Name`.
    """

    name: Name
    model: Name | None = None
    provider: ProviderName = Field(default="OpenAI", exclude_if=lambda name: name == "OpenAI")
    region: Name | None = Field(default=None, exclude_if=is_none)
    base_url: Text | None = None
    api_key_env: VariableName | None = None
    api_key_secret: SecretName | None = None
    headers: dict[Text, HeaderValue] = Field(default={}, exclude_if=is_empty)
    fallbacks: list[Name] = Field(default=[], exclude_if=is_empty)
    structured_output: Literal["JsonSchema", "Tool", "JsonObject", "None"] = "JsonSchema"
    logprobs: bool = False
    parameters: dict[str, Json] = {}
    service_tier: Name | None = Field(default=None, exclude_if=is_none)
    prices: Prices | None = None
    cache_key: bool = False
    cache_breakpoint: bool = False
    check_prompt_tokens: bool = omitted_at(True)
    timeout_seconds: Annotated[Number, Field(gt=0, le=3600)] = 120.0
    retry_seconds: Annotated[Number, Field(ge=0, le=3600)] = 120.0

    @field_validator("base_url")
    @classmethod
    def _check_url(cls, url: str | None, info: ValidationInfo) -> str | None:
        if url is None:
            return None
        url = url.strip()
        if is_incoming(info) and url_has_a_key(url):
            raise ValueError(
                f"should hold no user name, key or query, because it is stored with every run. {_WHERE_A_KEY_GOES}"
            )
        if not _names_a_host(url):
            raise ValueError("should start with http:// or https:// and name a host, with a number for any port")
        return url.rstrip("/")

    @field_validator("fallbacks", mode="before")
    @classmethod
    def _one_or_more(cls, names: object) -> object:
        """A flag gives them as `a,b`."""
        return [name.strip() for name in names.split(",")] if isinstance(names, str) else names

    @field_validator("headers")
    @classmethod
    def _check_headers(
        cls, headers: dict[str, str | SecretSource], info: ValidationInfo
    ) -> dict[str, str | SecretSource]:
        check_headers(headers)
        if is_incoming(info):
            refuse_written_keys(headers)
        return headers

    @field_validator("parameters")
    @classmethod
    def _refuse_keys_in_parameters(cls, parameters: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        for name, value in parameters.items() if is_incoming(info) else ():
            if with_keys_hidden(name, value) != value:
                raise ValueError(f"{name} holds a secret, and a record is stored with every run. {_WHERE_A_KEY_GOES}")
        return parameters

    @model_validator(mode="after")
    def _check_parameters(self) -> Self:
        if taken := sorted(_SET_BY_THE_ENGINE[self.provider] & self.parameters.keys()):
            raise ValueError(f"Parameters cannot set {taken[0]!r}; the engine does")
        return self

    @model_validator(mode="after")
    def _check_provider(self) -> Self:
        for name in FIELDS_OF_OTHERS[self.provider]:
            if getattr(self, name):
                raise ValueError(f"{pascal_case(name)} does not go with Provider: {self.provider}")
        for name in self.headers if self.provider == "Bedrock" else ():
            if name.lower() == "authorization" or name.lower().startswith("x-amz-"):
                raise ValueError(f"Headers cannot set {name}; on Bedrock it belongs to the request's signature")
        return self

    @property
    def provider_name(self) -> str:
        return self.model or self.name

    @cached_property
    def host(self) -> str:
        """Empty if there is no base URL."""
        return urlsplit(self.base_url or "").hostname or ""

    @property
    def plain_headers(self) -> dict[str, str]:
        return {name: value.strip() for name, value in self.headers.items() if isinstance(value, str)}

    @property
    def secret_headers(self) -> dict[str, SecretSource]:
        return {name: value for name, value in self.headers.items() if isinstance(value, SecretSource)}

    def without_keys(self) -> Self:
        """For storing again a record that was stored with a key in it. It then tells of a model, and reaches none."""
        url = self.base_url
        if url and url_has_a_key(url):
            url = f"{urlsplit(url).scheme}://{urlsplit(url).netloc.rpartition('@')[2]}/{HIDDEN}"
        return self.replace(
            base_url=url,
            api_key_env=with_keys_hidden("", self.api_key_env),
            api_key_secret=with_keys_hidden("", self.api_key_secret),
            headers={name: with_keys_hidden(name, value) for name, value in self.headers.items()},
            parameters=with_keys_hidden("", self.parameters),
        )

    def parameters_for(self, sample: int) -> dict[str, Any]:
        """Under one seed, every sample would be the same."""
        seed = self.parameters.get("seed")
        return self.parameters | {"seed": seed + sample - 1} if isinstance(seed, int) else self.parameters

    @cached_property
    def fingerprint(self) -> str:
        """All that can change a reply. Prices, secrets, checks, timeouts, fallbacks, region and tier cannot."""
        is_plain = self.provider == "OpenAI" and not self.plain_headers
        more = () if is_plain else (self.provider, self.plain_headers)
        return digest(self.provider_name, self.base_url, self.structured_output, self.logprobs, self.parameters, *more)


def _names_a_host(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in {"http", "https"} and bool(parts.hostname) and parts.port != 0
    except ValueError:  # Its message would repeat part of the address.
        return False


def fields_for_name(name: str) -> dict[str, str]:
    """The record of a model that is only named: the provider's own name for it, or `bedrock:MODEL_ID`."""
    if not name.startswith(BEDROCK_PREFIX):
        return {"Name": name}
    model_id = name.removeprefix(BEDROCK_PREFIX).strip()
    structure = "Tool" if any(family in model_id for family in _TAKE_NO_SCHEMA) else "JsonSchema"
    return {"Name": name, "Model": model_id, "Provider": "Bedrock", "StructuredOutput": structure}
