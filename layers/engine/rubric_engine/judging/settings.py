"""How an evaluation is to be run, and links, which give a set of settings a name."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator

from rubric_engine import limits
from rubric_engine.errors import LimitExceeded
from rubric_engine.judging.monitor import Monitor
from rubric_engine.records import Count, Fraction, Json, Name, Record, is_empty, is_none, omitted_at, omitted_if_empty

Mode = Literal["SinglePass", "PerCriterion"]

_PROMPT_FIELDS = [(f"{prefix}prompt_id", f"{prefix}prompt_name") for prefix in ("", "system_", "criterion_")]


class CutPoints(Record):
    """`From` gives each level the lowest `ExpectedScore` that earns it. The hashes are of the judge they fit."""

    from_: dict[Name, Fraction] = Field(alias="From")
    models_hash: Name | None = None
    prompts_hash: Name | None = None

    @field_validator("from_")
    @classmethod
    def _check_cuts(cls, cuts: dict[str, float]) -> dict[str, float]:
        if 0 not in cuts.values():
            raise ValueError("one level should start from 0")
        if len(set(cuts.values())) < len(cuts):
            raise ValueError("two levels start from the same score")
        return cuts


class Settings(Record):
    """A prompt's ID wins over its name."""

    mode: Mode = "SinglePass"
    samples: Count = 1
    early_stop: bool = False
    share_subject: bool = Field(default=False, exclude_if=is_empty)
    level_first: bool = Field(default=False, exclude_if=is_empty)
    no_fallback: bool = Field(default=False, exclude_if=is_empty)
    judge_empty: bool = Field(default=False, exclude_if=is_empty)
    allow_unread: bool = Field(default=False, exclude_if=is_empty)
    max_reasks: Annotated[Count, Field(ge=0, le=limits.REASKS)] = 1
    pass_threshold: Fraction | None = None
    prompt_id: Name | None = None
    prompt_name: Name | None = None
    system_prompt_id: Name | None = None
    system_prompt_name: Name | None = None
    criterion_prompt_id: Name | None = None
    criterion_prompt_name: Name | None = None
    model_id: Name | Annotated[list[Name], Field(min_length=1)] | None = None
    model_selection: Literal["Evaluator", "Judge"] = "Evaluator"
    decision_model_id: Name | None = None
    confidence_threshold: Fraction = 0.8
    max_turns: Annotated[Count, Field(ge=1, le=limits.TURNS)] = omitted_at(12)
    context_tokens: Annotated[Count, Field(ge=1, le=limits.CONTEXT_TOKENS)] = omitted_at(24_000)
    min_coverage: Fraction = omitted_at(1.0)
    cut_points: dict[Name, CutPoints] = omitted_if_empty(dict)
    extensions: dict[str, Json] = {}

    @field_validator("samples")
    @classmethod
    def _check_samples(cls, samples: int) -> int:
        if not 1 <= samples <= limits.SAMPLES:
            raise LimitExceeded(f"Samples is {samples}, outside the limit of 1 to {limits.SAMPLES}")
        return samples

    @field_validator("model_id")
    @classmethod
    def _check_panel(cls, names: str | list[str] | None) -> str | list[str] | None:
        if isinstance(names, list) and len(set(names)) < len(names):
            raise ValueError("lists a model twice; use Samples to ask one model more than once")
        return names

    @property
    def model_ids(self) -> list[str]:
        return [self.model_id] if isinstance(self.model_id, str) else self.model_id or []

    def over(self, base: Self) -> Self:
        """These settings laid over others. Naming a prompt here sets aside the other's ID for it too."""
        changes = {name: getattr(self, name) for name in self.model_fields_set}
        for pair in _PROMPT_FIELDS:
            if any(changes.get(name) for name in pair):
                changes |= {name: getattr(self, name) for name in pair}
        return base.replace(**changes | {"extensions": base.extensions | self.extensions})


class Link(Record):
    """A named rubric, evaluator and settings. A request's own settings override the link's.

    With a `Monitor`, a request that names it and sets `Sampled` is live traffic.
    """

    name: Name
    rubric: Name
    evaluator: Name = "LLM"
    settings: Settings = Field(default_factory=Settings)
    monitor: Monitor | None = Field(default=None, exclude_if=is_none)
