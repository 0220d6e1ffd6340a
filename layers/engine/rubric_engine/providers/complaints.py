"""What a provider says when it will not take a call, and the kinds of complaint that all of them share."""

import json
import math
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any, Self

from rubric_engine import errors
from rubric_engine.judging.call import Call
from rubric_engine.judging.model import Model
from rubric_engine.subjects.credentials import redact

Mask = Callable[[str], str]

_TOO_LONG = re.compile(
    r"context.(length|window|size|limit)|maximum context|(prompt|input|string) (is )?too long|too many (input )?tok"
    r"|input token count|exceeds the maximum number of tokens"
)
_FILTERED = re.compile(r"content.(filter|policy|management)|responsibleai|moderation|flagged|prohibited.content")
_SCHEMA_REFUSED = re.compile(
    r"invalid (json.?)?schema|grammar is too large|union types|schemas? (is too|contains too|has too|produces)"
    r"|too many (enum|object propert|optional param)|at most [\d,]+ (enum|propert)|not allowed in string literals"
    r"|output_config\.format\.schema"
)
# A gateway, or Bedrock itself, puts words of its own before the model's.
_PASSED_ON = re.compile(r"(?:[\w.]*(?:Error|Exception)(?::| -) |The model returned the following errors: )*")
_ECHO_MAY_START = re.compile(r""":\s|(?<!\w)['"`]""")
_LONGEST_OWN_WORDS = 400


@dataclass(frozen=True)
class Complaint:
    """`said` is fit to show. `clues` are what its kind is told from, in lower case."""

    model: Model
    status: int
    said: str
    clues: str
    fields: Mapping[str, Any]

    @classmethod
    def of(cls, status: int, body: bytes, model: Model, mask: Mask) -> Self:
        """`status` may be 200: some providers put the error in the body."""
        fields = _error_fields(body)
        message = str(fields.get("message") or fields.get("Message") or "")
        detail = mask(message).rstrip(".")
        said = f"Model {model.name!r}: HTTP {status}{f': {detail}' if detail else ''}."
        codes = [str(fields.get(name) or "")[:100] for name in ("code", "type", "param")]
        clues = " ".join([_own_words(message, mask), *codes]).lower()
        if status < 400 and re.fullmatch(r"[45]\d\d", str(fields.get("code"))):
            status = int(fields["code"])
        return cls(model, status, said, clues, fields)

    def mentions(self, pattern: str | re.Pattern[str]) -> bool:
        return re.search(pattern, self.clues) is not None

    @property
    def is_about_length(self) -> bool:
        return self.status == 413 or self.mentions(_TOO_LONG)

    @property
    def is_about_content(self) -> bool:
        return self.mentions(_FILTERED)

    @property
    def is_about_the_schema(self) -> bool:
        """Ask this first. Such a complaint quotes the rubric's keys, which may read like any other kind."""
        return self.status in {400, 422} and self.mentions(_SCHEMA_REFUSED)

    def too_long(self) -> errors.ContextTooLong:
        return errors.ContextTooLong(f"{self.said} {errors.ContextTooLong.CURE}")

    def schema_refused(self) -> errors.SchemaRefused:
        return errors.SchemaRefused(f"{self.said} Simplify the schema, or set the model's StructuredOutput to None.")

    def bad_setting(self, cures: Mapping[str, str]) -> errors.BadModelSetting | None:
        """If it names one of the model's parameters, or matches the pattern before one of these cures."""
        for name in self.model.parameters:
            if self.mentions(rf"\b{re.escape(name.lower())}\b"):
                return errors.BadModelSetting(f"{self.said} Change or remove {name!r} in the model's Parameters.")
        cure = next((cure for pattern, cure in cures.items() if self.mentions(pattern)), None)
        return errors.BadModelSetting(f"{self.said} {cure}") if cure else None


def mask_for(call: Call, hidden: list[str]) -> Mask:
    """Leaves the subject and the secrets out of a provider's words."""
    texts = [message.content or "" for message in call.messages[1:] or call.messages]
    return partial(redact, private=[*hidden, *texts])


def _own_words(message: str, mask: Mask) -> str:
    """What the provider says, less what it echoes, so that a subject's words cannot choose the kind of error.

    An echo follows a colon or an opening quote. What comes before is read unmasked, even if the subject says the same.
    """
    preamble = _PASSED_ON.match(message, 0, _LONGEST_OWN_WORDS)
    opening = _ECHO_MAY_START.search(message, preamble.end() if preamble else 0, _LONGEST_OWN_WORDS)
    end = opening.start() if opening else _LONGEST_OWN_WORDS
    return f"{message[:end]} {mask(message[end:])}"


def _error_fields(body: bytes) -> Mapping[str, Any]:
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    match data[0] if isinstance(data, list) and data else data:
        case {"error": error} | {"detail": error} if error:
            pass
        case {"choices": [{"error": error}, *_]} if error:
            pass
        case {"message": _} | {"Message": _} | {"__type": _} as error:
            pass
        case _:
            return {}
    return error if isinstance(error, dict) else {"message": error}


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds to wait, from `Retry-After` as a number or a date, or from `retry-after-ms`."""
    for name, read in (
        ("retry-after-ms", lambda value: float(value) / 1000),
        ("retry-after", float),
        ("retry-after", lambda value: parsedate_to_datetime(value).timestamp() - time.time()),
    ):
        with suppress(KeyError, ValueError, OverflowError):
            seconds = read(headers[name])
            if math.isfinite(seconds):
                return max(0.0, float(seconds))
    return None
