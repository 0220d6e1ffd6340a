"""Drafts a leaf's guidance, as an ordinary call that is recorded, reused and kept within the budget."""

from functools import partial

from rubric_engine.errors import UnreadableReply
from rubric_engine.evaluators.evaluator import Evaluator, Text
from rubric_engine.evaluators.replies.json_answer import find_answer
from rubric_engine.evaluators.replies.reader import require_whole
from rubric_engine.evaluators.replies.schemas import strict_object
from rubric_engine.evaluators.stages import call_about_subject
from rubric_engine.judging.call import Call
from rubric_engine.judging.catalog import Catalog
from rubric_engine.judging.history import CallHistory
from rubric_engine.judging.job import Job
from rubric_engine.judging.prompt_run import PromptRun, Reply
from rubric_engine.judging.settings import Settings
from rubric_engine.judging.setup import Setup, look_up_setup
from rubric_engine.prompts.prompt import Role
from rubric_engine.records import well_formed

LONGEST_DRAFT = 2_000

_FIELD = "guidance"
_SCHEMA = strict_object({_FIELD: {"type": "string"}})
_ROLES: tuple[Role, ...] = ("Evaluator", "Judge", "Criterion", "Frame", "Guidance")


class GuidanceDrafter(Evaluator[Text]):
    """A subject's id is a leaf's key, and its text the cases to learn from."""

    evaluator_name = "GuidanceDrafter"

    def setup(self, catalog: Catalog, settings: Settings) -> Setup:
        return look_up_setup(catalog, self.evaluator_name, "External", settings, _ROLES)

    def plan(self, job: Job, history: CallHistory) -> list[Call]:
        call, run = self._replay(job, history)
        return [] if run else [call]

    def read(self, job: Job, call: Call, reply: Reply) -> str:
        require_whole(reply)
        draft = find_answer(reply.content or "", job.subject.texts, also={_FIELD}).fields.first(_FIELD)
        if not isinstance(draft, str) or not 0 < len(draft.strip()) <= LONGEST_DRAFT:
            raise UnreadableReply(f"the guidance is not a text of 1 to {LONGEST_DRAFT:,} characters")
        return well_formed(draft.strip())

    def conclude(self, job: Job, history: CallHistory) -> Text:
        call, run = self._replay(job, history)
        if run is None:
            return Text(None)
        return Text(run.error or history.read(partial(self.read, job), call, run.reply))

    def _replay(self, job: Job, history: CallHistory) -> tuple[Call, PromptRun | None]:
        """There is no re-ask, so an unusable reply from an earlier run is asked for afresh."""
        call = call_about_subject(job, job.renderer.guidance_request(job.subject.id), _SCHEMA)
        return call, history.outcome(call, afresh=True, reader=partial(self.read, job))
