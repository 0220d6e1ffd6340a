"""What is refused before a run's first call."""

from contextlib import suppress
from itertools import islice

from rubric_engine.errors import EvaluatorError, InvalidInput
from rubric_engine.evaluators.job_factory import JobFactory
from rubric_engine.judging.job import Job
from rubric_engine.judging.reuse.history import History
from rubric_engine.rubrics.rule_weaknesses import rule_weaknesses
from rubric_engine.subjects.subject import Subject

_MOST_WEAK_RULES_TOLD = 20


class RubricCheck:
    """Tries each rubric before the first call: the run's once, and every subject's own."""

    def __init__(self, factory: JobFactory, needs_threshold: bool = False) -> None:
        self._factory = factory
        self._needs_threshold = needs_threshold
        self._overriding: list[str] = []
        self._overrides = 0
        self.meta_names: dict[str, None] = {}
        self._weak_rules: dict[str, None] = {}
        if factory.version is not None:
            self._try(Subject(id="-", text="Trial"))

    def __call__(self, subject: Subject) -> None:
        self.meta_names |= dict.fromkeys(subject.meta)
        named = self._factory.version
        if subject.rubric is None and named is not None:
            return
        job = self._try(subject)
        if named is not None and job.version.ref.content_hash != named.ref.content_hash:
            self._overriding = self._overriding or [subject.id]
            self._overrides += 1

    @property
    def notes(self) -> list[str]:
        weak_rules = [f"Warning: {each}" for each in islice(self._weak_rules, _MOST_WEAK_RULES_TOLD)]
        return [*self._about_overrides(), *self._about_sharing(), *weak_rules]

    def _about_sharing(self) -> list[str]:
        setup = self._factory.setup
        has_a_call_for_each = setup.settings.mode == "PerCriterion" and setup.evaluator_type != "Agent"
        if not setup.settings.share_subject or has_a_call_for_each or setup.decision_models:
            return []
        return ["ShareSubject changes nothing here. It is for LLM in the mode PerCriterion, Decision and Cascade."]

    def _about_overrides(self) -> list[str]:
        named = self._factory.version
        if named is None or not self._overrides:
            return []
        others = f" and {self._overrides - 1:,} more" if self._overrides > 1 else ""
        return [f"A subject's own Rubric overrides {named.rubric.name!r} for {self._overriding[0]!r}{others}."]

    def _try(self, subject: Subject) -> Job:
        job = self._factory.job(subject)
        self._weak_rules |= dict.fromkeys(rule_weaknesses(job.version.rubric))
        # An evaluator's own crash is no fault of the input. It fails each evaluation in which it recurs.
        with suppress(EvaluatorError):
            self._factory.procedure.plan(job, History(job))
        if self._needs_threshold:
            _require_threshold(job)
        return job


def _require_threshold(job: Job) -> None:
    if job.version.rubric.pass_threshold is None and job.settings.pass_threshold is None:
        raise InvalidInput("--min-pass-rate needs a PassThreshold: without one, nothing passes.")
