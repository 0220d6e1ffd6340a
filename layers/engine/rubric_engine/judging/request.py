"""The request: the body of a message on the stack's queue."""

from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from rubric_engine.judging.pair import SystemName
from rubric_engine.judging.settings import Settings
from rubric_engine.prompts.prompt import SHIPPED_NAMES, PromptRef
from rubric_engine.records import Name, Record, Text, digest
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.subjects.labels import Group, Meta, SpanID, Time, TraceID
from rubric_engine.subjects.subject import Subject

SUBJECTS_PREFIX = "subjects/"
MOST_REUSED = 32


class StoredSubject(Record):
    """A subject in the stack's bucket. A `.json` object holds a subject's fields; any other holds its `Text`."""

    id: Name
    s3_key: Annotated[Text, Field(max_length=1024)]
    tags: tuple[Text, ...] = ()
    meta: Meta = {}
    group: Group = None
    time: Time = None
    trace_id: TraceID = None
    span_id: SpanID = None

    @field_validator("s3_key")
    @classmethod
    def _check_key(cls, key: str) -> str:
        if not key.startswith(SUBJECTS_PREFIX) or ".." in key.split("/"):
            raise ValueError(f"should be under {SUBJECTS_PREFIX}")
        return key


def _subject_kind(value: Any) -> str:
    stored = isinstance(value, StoredSubject) or (isinstance(value, dict) and value.keys() & {"S3Key", "s3_key"})
    return "stored" if stored else "inline"


def _rubric_kind(value: Any) -> str:
    return "inline" if isinstance(value, dict | Rubric) else "named"


SentSubject = Annotated[
    Annotated[Subject, Tag("inline")] | Annotated[StoredSubject, Tag("stored")], Discriminator(_subject_kind)
]


class Against(Record):
    """Another system's answer to the request's subject."""

    system: SystemName
    subject: SentSubject


class Request(Record):
    """`Rubric` is `name`, `name@1.2.0` or a whole rubric. A link, or the subject's own rubric, may stand in for it.

    `Prompts` pins revisions, so that a prompt that is pushed during a run changes nothing in it.
    `FromLink` names a link whose rubric, evaluator and settings the sender has already spelt out.
    With `Against` it asks for a preference, and `System` names the one whose answer is the `Subject`.
    """

    request_id: Name | None = None
    batch_id: Name | None = None
    rubric: (
        Annotated[Annotated[Text, Tag("named")] | Annotated[Rubric, Tag("inline")], Discriminator(_rubric_kind)] | None
    ) = None
    link: Name | None = None
    subject: SentSubject
    system: SystemName | None = None
    against: Against | None = None
    evaluator: Name | None = None
    settings: Settings = Field(default_factory=Settings)
    rater: Name | None = None
    reuses: Annotated[list[Name], Field(max_length=MOST_REUSED)] = []
    prompts: Annotated[list[PromptRef], Field(max_length=len(SHIPPED_NAMES))] = []
    from_link: Name | None = None
    sampled: bool = False

    @model_validator(mode="after")
    def _check_rubric(self) -> Self:
        if self.rubric is None and self.link is None and isinstance(self.subject, Subject) and not self.subject.rubric:
            raise ValueError("Rubric or Link is required")
        if self.sampled and self.link_name is None:
            raise ValueError("Sampled needs a Link, whose Monitor says what to do with live traffic")
        if (self.system is None) != (self.against is None):
            raise ValueError("a preference needs both System and Against")
        if self.against and self.against.system == self.system:
            raise ValueError("System and Against.System should name two different systems")
        if self.against and (self.sampled or self.rater):
            raise ValueError(f"{'Sampled' if self.sampled else 'Rater'} does not apply to a preference")
        return self

    @property
    def link_name(self) -> str | None:
        return self.link or self.from_link

    @property
    def fingerprint(self) -> str:
        """Equal for two copies of one request. `Reuses`, `Prompts`, `FromLink`, `Meta` and `Group` may differ."""
        settings = self.settings.model_dump(mode="json", exclude_unset=bool(self.link), exclude_defaults=not self.link)
        subject = self.subject.replace(meta={}, group=None)
        against = self.against and self.against.replace(subject=self.against.subject.replace(meta={}, group=None))
        lasting = self.replace(subject=subject, against=against, request_id=None, reuses=[], prompts=[], from_link=None)
        return digest(lasting.brief() | {"Settings": settings})
