"""Replays one sample's turns from the prompt runs so far, to find its next call or its answers."""

from dataclasses import dataclass, field
from functools import partial

from rubric_engine.errors import UnusableReply
from rubric_engine.evaluators.agent.conversation import Conversation
from rubric_engine.evaluators.agent.moves import Look, move_schema, read_move
from rubric_engine.evaluators.agent.seen import Shown, citable
from rubric_engine.evaluators.agent.tools import Tools
from rubric_engine.evaluators.planning.progress import Sample
from rubric_engine.evaluators.replies.reader import Reading
from rubric_engine.judging.call import Call, call_id
from rubric_engine.judging.history import CallHistory
from rubric_engine.judging.job import Job
from rubric_engine.judging.model import Model
from rubric_engine.judging.prompt_run import Error, Message, PromptRun, Reply
from rubric_engine.prompts.prompt import Role
from rubric_engine.records import digest

STAGE = "Agent"
ROLES: tuple[Role, ...] = ("Agent", "Judge", "Criterion", "Turn", "Reask")


@dataclass
class AgentSample(Sample):
    """`shown_before` has, for each answer, how much of `shown` came before it."""

    shown: list[Shown] = field(default_factory=list)
    shown_before: dict[str, int] = field(default_factory=dict)
    has_looked: bool = False


def agent_sample(job: Job, history: CallHistory, keys: tuple[str, ...], model: Model, number: int) -> Sample:
    """A sample is taken up where the last round left it."""
    name = (STAGE, keys, model.name, number)
    if name not in history.memo:
        history.memo[name] = _Turns(job, history, keys, model, number)
    turns: _Turns = history.memo[name]
    if turns.go_on():
        return turns.sample
    history.memo[name] = turns = _Turns(job, history, keys, model, number, afresh=True)
    turns.go_on()
    return turns.sample


def tools_for(job: Job, history: CallHistory) -> Tools:
    """All the samples of a job, and its sweep, share one index."""
    if STAGE not in history.memo:
        history.memo[STAGE] = Tools(job.subject, job.nonce)
    tools: Tools = history.memo[STAGE]
    return tools


class _Turns:
    """Every call is a turn, a re-ask too. `afresh` sets aside the unusable replies of earlier attempts."""

    def __init__(
        self, job: Job, history: CallHistory, keys: tuple[str, ...], model: Model, number: int, afresh: bool = False
    ) -> None:
        self._job = job
        self._history = history
        self._keys = keys
        self._model = model
        self._number = number
        self._afresh = afresh
        self._reasks = 0
        mode = job.settings.mode
        system = job.renderer.memo.get((STAGE, mode, keys), lambda: job.renderer.agent(keys, mode))
        system = job.with_guide_to_context(system)
        self._conversation = Conversation(job, tools_for(job, history), Message(role="system", content=system))
        self.sample = AgentSample(model.name, shown=self._conversation.shown, has_looked=self._conversation.has_looked)
        self.sample.pending = self._call(digest(job.subject.fingerprint, *job.subject.message_marks), keys, turn=1)

    def go_on(self) -> bool:
        """Take in every turn that has been answered. False if stored replies led nowhere, so it has to start again."""
        while call := self.sample.pending:
            run = self._history.outcome(call, self._afresh, partial(self._is_readable, call))
            if run is None:
                break
            self.sample.note_who_answered(run)
            self.sample.pending = self._after(call, run)
            is_a_dead_end = self.sample.error is not None and self.sample.error.is_a(UnusableReply)
            if is_a_dead_end and not self._afresh and not self._history.is_current(run):
                return False
        return True

    def _after(self, call: Call, run: PromptRun) -> Call | None:
        """The next turn, if there is to be one."""
        if run.error and not run.error.is_a(UnusableReply):
            self.sample.error = run.error
            return None
        reply = run.reply or Reply()
        self._conversation.counted(call.messages, run.input_tokens)
        try:
            move = read_move(self._job, call, reply, citable(self._job.subject, self.sample.shown))
        except UnusableReply as fault:
            if self._may_ask_again(call):
                return self._ask_again(call, reply, call.keys, self._job.renderer.reask("SinglePass", fault=str(fault)))
            self.sample.error = Error.of(fault)
            return None
        if not isinstance(move, Look):
            return self._after_deciding(call, reply, move)
        self._reasks = 0
        self._conversation.look(move)
        self.sample.has_looked = self._conversation.has_looked
        return self._next(call, call.keys)

    def _after_deciding(self, call: Call, reply: Reply, reading: Reading) -> Call | None:
        self.sample.take(self._job, reading, self._keys)
        self.sample.shown_before = dict.fromkeys(self.sample.answers, len(self.sample.shown)) | self.sample.shown_before
        wanted = tuple(key for key in call.keys if key not in self.sample.answers)
        if not wanted or not self._may_ask_again(call):
            return None
        return self._ask_again(call, reply, wanted, self.sample.complaint(self._job, "SinglePass", wanted))

    def _may_ask_again(self, call: Call) -> bool:
        return self._reasks < self._job.settings.max_reasks and call.turn != self._job.settings.max_turns

    def _ask_again(self, call: Call, reply: Reply, keys: tuple[str, ...], complaint: str) -> Call:
        self._reasks += 1
        self._conversation.complain(reply.content or "", complaint)
        return self._next(call, keys)

    def _next(self, call: Call, keys: tuple[str, ...]) -> Call:
        return self._call(call.id, keys, (call.turn or 0) + 1)

    def _call(self, previous: str, keys: tuple[str, ...], turn: int) -> Call:
        job = self._job
        turns_left = job.settings.max_turns - turn + 1
        messages = self._conversation.messages(turns_left)
        schema = move_schema([job.version.rubric.leaves[key] for key in keys], is_last=turns_left == 1)
        less_the_nonce = [
            (message.content or "").replace(job.nonce, "") if message.role == "user" else message.content
            for message in messages
        ]
        return Call(
            id=call_id([previous, less_the_nonce, schema], self._model, self._number, self._reasks),
            model=self._model,
            messages=messages,
            reply_schema=schema,
            stage=STAGE,
            keys=keys,
            criterion=self._keys[0] if job.settings.mode == "PerCriterion" else None,
            sample=self._number,
            reask=self._reasks,
            turn=turn,
            prompts=[job.setup.prompts[role].ref for role in ROLES if role != "Reask" or self._reasks],
            nonce=job.nonce,
        )

    def _is_readable(self, call: Call, run: PromptRun) -> bool:
        try:
            read_move(self._job, call, run.reply or Reply(), [])
        except UnusableReply:
            return False
        return True
