"""What an evaluator is given: the rubric version, the subject, the settings and the prompt service."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from rubric_engine.evaluators.planning.stages import JUDGMENT
from rubric_engine.evaluators.plugins.runner import RubricPromptRunner, recording_copy
from rubric_engine.evaluators.replies.reader import require_whole
from rubric_engine.judging.call import Call, call_id
from rubric_engine.judging.catalog import Catalog
from rubric_engine.judging.history import CallHistory
from rubric_engine.judging.job import Job
from rubric_engine.judging.model import DEFAULT_MODEL, Model
from rubric_engine.judging.procedure import Conclusion
from rubric_engine.judging.prompt_run import Message, PromptRun, Reply
from rubric_engine.judging.settings import Settings
from rubric_engine.judging.setup import Setup, look_up_setup, require_models
from rubric_engine.prompts.renderer import Renderer
from rubric_engine.prompts.template_data import CriterionData
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.subjects.subject import Subject


class _Evaluator(Protocol):
    def setup(self, catalog: Catalog, settings: Settings) -> Setup: ...


class PromptService:
    """Renders criteria, previews messages and runs calls. `prompt_runs` holds every run that it made.

    A driver passes the `job` that it froze, whose prompts and models then stand in for the catalog.
    """

    def __init__(self, runner: RubricPromptRunner | None = None, job: Job | None = None) -> None:
        self.prompt_runs: list[PromptRun] = []
        self._base, self._job = runner or RubricPromptRunner(), job

    def runner(self) -> RubricPromptRunner:
        """A runner that records its prompt runs here."""
        return recording_copy(self._base, self.prompt_runs.append)

    def freeze(self, context: "RubricContext", evaluator: _Evaluator | None = None) -> Job:
        if self._job is not None:
            setup = self._job.setup.replace(settings=context.settings)
            ids = {"evaluation_id": self._job.evaluation_id, "attempt": self._job.attempt}
            is_the_jobs_own = not self._job.subject.is_plain and context.subject is self._job.subject.as_text
            return Job.freeze(context.version, self._job.subject if is_the_jobs_own else context.subject, setup, **ids)
        setup = evaluator.setup(self._base.catalog, context.settings) if evaluator else self._setup(context.settings)
        return Job.freeze(context.version, context.subject, setup)

    def _setup(self, settings: Settings) -> Setup:
        if self._job is not None:
            return self._job.setup
        return look_up_setup(self._base.catalog, JUDGMENT.name, "AIPrompt", settings, JUDGMENT.roles)

    def render_criteria(self, version: RubricVersion, settings: Settings | None = None) -> list[CriterionData]:
        """Template data for each judged leaf, with its `Text`."""
        renderer = Renderer(version.rubric, self._setup(settings or Settings()).prompts)
        return [renderer.criterion(key) for key in version.rubric.judged_keys]

    def preview(self, context: "RubricContext") -> list[list[Message]]:
        """The messages of each call that `LLM` would make for one sample. No model is asked."""
        job = self.freeze(context)
        model = next(iter(job.setup.models), Model(name=DEFAULT_MODEL))
        return [JUDGMENT.call(job, keys, model, 1).messages for keys in JUDGMENT.groups(job.settings, job.judged_keys)]

    def ask(self, context: "RubricContext", system: str, schema: Mapping[str, Any] | None = None) -> Reply:
        """Send a system message of your own with the delimited subject. It is retried, recorded and reused."""
        job = self.freeze(context)
        model = require_models(job.setup.models)[0]
        call = Call(
            id=call_id([system, schema, job.message_hash], model),
            model=model,
            messages=[Message(role="system", content=system), job.subject_message],
            reply_schema=schema,
            nonce=job.nonce,
        )
        question = _OneQuestion(call)
        evaluation = self.runner().run_job(question, job)
        if evaluation.error:
            raise evaluation.error.exception()
        return question.reply


@dataclass(frozen=True)
class RubricContext:
    version: RubricVersion
    subject: Subject
    settings: Settings = field(default_factory=Settings)
    prompts: PromptService = field(default_factory=PromptService)


class _OneQuestion:
    """A plug-in's own call, as steps. A stored reply that was cut off is asked again."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self.reply = Reply()

    def plan(self, job: Job, history: CallHistory) -> list[Call]:
        return [] if history.outcome(self._call, afresh=True) else [self._call]

    def read(self, job: Job, call: Call, reply: Reply) -> None:
        require_whole(reply)

    def conclude(self, job: Job, history: CallHistory) -> Conclusion:
        run = history.outcome(self._call, afresh=True)
        if run and run.reply:
            self.reply = run.reply
        return Conclusion(candidates=[], error=run.error if run else None)
