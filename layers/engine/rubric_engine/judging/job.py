"""The job: all that one evaluation needs, frozen, so that no later edit changes work under way."""

import secrets
from collections.abc import Iterable
from datetime import datetime
from functools import cached_property
from typing import Any, Self

from pydantic import Field

from rubric_engine.judging.evaluation import Evaluation, Status
from rubric_engine.judging.monitor import Monitor
from rubric_engine.judging.pair import Pair
from rubric_engine.judging.prompt_run import Error, Message
from rubric_engine.judging.settings import Settings
from rubric_engine.judging.setup import Setup
from rubric_engine.memo import Memo
from rubric_engine.prompts.prompt import Prompt, Role, shipped_prompts
from rubric_engine.prompts.renderer import Renderer, context_frame, context_guide, frame, parts_guide
from rubric_engine.prompts.template_data import CriterionData
from rubric_engine.records import FORMAT_VERSION, Record, digest, is_none, now
from rubric_engine.rubrics.results import Candidate, Scores
from rubric_engine.rubrics.rubric import effective_threshold
from rubric_engine.rubrics.scoring import RubricScoring
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.subjects.subject import Subject
from rubric_engine.subjects.unread import all_unread, why_unseen, with_unread_accepted

_renderers: Memo[Renderer] = Memo(16)


class Job(Record):
    """`criteria` is a library caller's own template data; if given, only those leaves are asked.

    Only live traffic has a `monitor`, which is its link's as it stood when the request arrived.
    With a `pair`, the subject is compared with another answer, and is not scored.
    """

    format_version: int = FORMAT_VERSION
    evaluation_id: str
    attempt: int = 1
    batch_id: str | None = None
    rater: str | None = None
    version: RubricVersion
    subject: Subject
    setup: Setup
    nonce: str
    created_at: datetime
    criteria: list[CriterionData] | None = None
    link: str | None = Field(default=None, exclude_if=is_none)
    monitor: Monitor | None = Field(default=None, exclude_if=is_none)
    pair: Pair | None = Field(default=None, exclude_if=is_none)

    @classmethod
    def freeze(cls, version: RubricVersion, subject: Subject, setup: Setup, **fields: Any) -> Self:
        """Unless one is given, the evaluation's id is derived from all that goes into it."""
        nonce, pair = secrets.token_hex(6), fields.get("pair")
        while any(nonce in part for part in (*subject.texts, *(pair.other.texts if pair else ()))):
            nonce = secrets.token_hex(6)
        if "evaluation_id" not in fields:
            given = subject.unlabelled.brief() if subject.is_plain else subject.content_hash
            content = (given, version.ref.content_hash, version.version, setup.fingerprint)
            marks = (*subject.provenance_marks, *subject.message_marks, *subject.unread_files)
            fields["evaluation_id"] = digest(*content, fields.get("batch_id"), *marks, *(pair.marks if pair else ()))
        return cls(version=version, subject=subject, setup=setup, nonce=nonce, created_at=now(), **fields)

    @property
    def settings(self) -> Settings:
        return self.setup.settings

    @property
    def subjects(self) -> tuple[Subject, ...]:
        """Its subject, and in a pair the other answer."""
        return (self.subject, self.pair.other) if self.pair else (self.subject,)

    def with_subjects(self, subject: Subject, *other: Subject) -> Self:
        """A copy with these in place of `subjects`."""
        return self.replace(subject=subject, pair=self.pair and self.pair.replace(other=other[0]))

    @property
    def texts(self) -> list[str]:
        """Every piece of the user's text in its subjects."""
        return [text for subject in self.subjects for text in subject.texts]

    @cached_property
    def is_empty_answer(self) -> bool:
        """Whether there is nothing to judge, so that no model is asked."""
        return self.subject.is_empty and not self.settings.judge_empty

    @cached_property
    def ruled_subject(self) -> Subject:
        """What rules are applied to. It has nothing unread if the user has accepted that."""
        if self.settings.allow_unread:
            return with_unread_accepted(self.subject)
        unread = all_unread(self.subject)
        return self.subject if unread == self.subject.unread else self.subject.replace(unread=unread)

    def score(self, candidates: Iterable[Candidate]) -> Scores:
        """Whatever is unread could change any judge's answer. A rule knows for itself whether it could."""
        if self.ruled_subject.unread:
            cause, judged = why_unseen(self.ruled_subject.unread), self.version.rubric.judged_keys
            candidates = [each.replace(unseen=cause) if each.key in judged else each for each in candidates]
        return RubricScoring.score(self.version, candidates, self.settings.pass_threshold)

    @cached_property
    def judged_keys(self) -> tuple[str, ...]:
        """The leaves that are put to a model."""
        if self.is_empty_answer:
            return ()
        keys = self.version.rubric.judged_keys
        if self.criteria is None:
            return keys
        given = {each["Key"] for each in self.criteria}
        return tuple(key for key in keys if key in given)

    @cached_property
    def renderer(self) -> Renderer:
        if self.criteria is not None:
            return Renderer(self.version.rubric, self.setup.prompts, self.criteria)
        key = (self.version.ref.content_hash, self.setup.prompts_hash)
        return _renderers.get(key, lambda: Renderer(self.version.rubric, self.setup.prompts))

    @cached_property
    def subject_message(self) -> Message:
        shown = self.subject.shown_lines(self.nonce)
        passages = shown.pop("Context", None)
        framed = frame(self.setup.prompts["Frame"], shown, self.nonce)
        if passages:
            framed = [*context_frame(self.prompt("Context"), passages, self.nonce), "\n\n", *framed]
        if self.subject.is_plain:
            return Message(role="user", content="".join(framed))
        return Message.showing("".join([self.guide_to_parts, "\n", *framed]), self.subject.images, self.nonce)

    @cached_property
    def guide_to_parts(self) -> str:
        """How to read and cite a subject that is more than text."""
        has_messages = any(each.messages is not None for each in self.subjects)
        has_files = any(each.files is not None for each in self.subjects)
        has_images = any(image.is_judged for each in self.subjects for image in each.images)
        return parts_guide(self.prompt("Parts"), has_messages, has_files, has_images)

    def with_guide_to_context(self, system: str) -> str:
        """An agent's system message, which says nothing of passages unless the subject has some."""
        return f"{system}\n{context_guide(self.prompt('Context'))}" if self.subject.context else system

    def prompt(self, role: Role) -> Prompt:
        return self.setup.prompts.get(role) or shipped_prompts()[role]

    @cached_property
    def message_hash(self) -> str:
        """Of the subject's message, less the nonce."""
        guide = [] if self.subject.is_plain else [self.guide_to_parts]
        guide += [self.prompt("Context").template] if self.subject.context else []
        subject = self.subject
        return digest(self.setup.prompts["Frame"].template, subject.fingerprint, *guide, *subject.message_marks)

    @cached_property
    def run_id_prefix(self) -> str:
        return digest(self.evaluation_id)[:12]

    def evaluation(self, status: Status, **fields: Any) -> Evaluation:
        first_models = [model.name for model in self.setup.first_models]
        if self.pair and "preference" not in fields:
            fields["preference"] = self.pair.undecided(self.subject)
        evaluation = Evaluation(
            evaluation_id=self.evaluation_id,
            attempt=self.attempt,
            batch_id=self.batch_id,
            subject_id=self.subject.id,
            subject_hash=self.subject.content_hash,
            rater=self.rater,
            status=status,
            rubric=self.version.ref,
            evaluator_name=self.setup.evaluator_name,
            evaluator_type=self.setup.evaluator_type,
            settings=self.settings,
            prompts=[prompt.ref for prompt in self.setup.prompts.values()],
            models=list(dict.fromkeys([*first_models, *fields.get("fallbacks", ())])),
            created_at=self.created_at,
            finished_at=None if status in {"Running", "Draft"} else now(),
            unread=[each for subject in self.subjects for each in all_unread(subject)],
            meta=self.subject.meta,
            group=self.subject.group,
            time=self.subject.time,
            trace_id=self.subject.trace_id,
            span_id=self.subject.span_id,
            **fields,
        )
        return self._as_live(evaluation, self.monitor) if self.monitor else evaluation

    def failed(self, error: Error, candidates: Iterable[Candidate] = (), **fields: Any) -> Evaluation:
        """It has no score. If the answers that are known fail a gate, that stands."""
        known = Scores() if self.pair else self.score(candidates)
        if any(each.gate_failed for each in known.criteria):
            fields |= known.model_dump(include={"passed", "completeness", "rationale"}, by_alias=False)
            fields |= {"outcome": "GateFailed", "criteria": known.criteria, "evidence": known.evidence}
        return self.evaluation("Failed", error=error, **fields)

    def _as_live(self, evaluation: Evaluation, monitor: Monitor) -> Evaluation:
        live = evaluation.replace(link=self.link, sampled=True, models_hash=self.setup.models_hash)
        if not evaluation.is_scored:
            return live
        threshold = effective_threshold(self.version.rubric, self.settings.pass_threshold)
        least_confidence = self.settings.confidence_threshold
        return live.replace(
            review=monitor.review_of(self.link or "", self.subject.id, evaluation, threshold, least_confidence)
        )
