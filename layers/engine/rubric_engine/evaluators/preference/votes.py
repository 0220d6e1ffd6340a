"""The judge's choices in one order: the calls, their replies and re-asks, and the majority of the samples.

A vote is 1 for the pair's first system, -1 for its second and 0 for a tie, whichever was shown first.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from rubric_engine.errors import ConflictingAnswers, UnreadableReply, UnusableReply
from rubric_engine.evaluators.evidence import quotes_the_response
from rubric_engine.evaluators.preference.order import PLACES, Order
from rubric_engine.evaluators.replies.json_answer import find_answer
from rubric_engine.evaluators.replies.reader import decisions_in, rationale_of, require_whole
from rubric_engine.evaluators.replies.schemas import Schema, preference_schema
from rubric_engine.evaluators.stages import JUDGMENT, reask_of
from rubric_engine.judging.call import Call, call_id
from rubric_engine.judging.history import CallHistory
from rubric_engine.judging.job import Job
from rubric_engine.judging.model import Model
from rubric_engine.judging.preference import TIE, AnswerEvidence
from rubric_engine.judging.prompt_run import Error, Message, Reply
from rubric_engine.records import digest

STAGE = "Preference"

_WINNERS = (*PLACES, TIE)
_BY_SPELLING = {"a": 1, "response a": 1, "b": -1, "response b": -1, "tie": 0}


class Decision(NamedTuple):
    """As a reply gives it: `place` is 1 for the answer shown first. Its quotes have not been checked."""

    place: int
    rationale: str | None
    quotes: list[object]


class Vote(NamedTuple):
    value: int
    rationale: str | None
    evidence: list[AnswerEvidence]


def read_decisions(job: Job, call: Call, reply: Reply) -> dict[str, Decision]:
    """Those of the call's keys that the reply decides. Raises `UnusableReply`."""
    require_whole(reply)
    root = find_answer(reply.content or "", job.texts).fields
    decisions: dict[str, Decision] = {}
    for key, fields, quotes in decisions_in(root, call.keys, keyed=True):
        for winner in fields.every("winner") if key in call.keys else ():
            place = _BY_SPELLING.get(str(winner).strip().lower())
            if place is None and job.version.rubric.leaves[key].advisory:
                continue
            if place is None:
                raise UnreadableReply(f'{key}: the winner is not "A", "B" or "Tie"')
            if decisions.setdefault(key, Decision(place, rationale_of(fields), quotes)).place != place:
                raise ConflictingAnswers(f"{key}: there are two different winners")
    if not decisions:
        raise _no_winner(call.keys)
    return decisions


def _no_winner(keys: Sequence[str]) -> UnreadableReply:
    return UnreadableReply(f"there is no winner for {', '.join(keys)}")


@dataclass
class Sample:
    """One sample of one group of keys: its first call and any re-asks. `unquoted` keys lacked a true quote."""

    model: str
    votes: dict[str, Vote] = field(default_factory=dict)
    unquoted: set[str] = field(default_factory=set)
    pending: Call | None = None
    error: Error | None = None
    quotes: int = 0
    dropped_quotes: int = 0

    def take(self, order: Order, decisions: dict[str, Decision]) -> None:
        for key, (place, rationale, quotes) in decisions.items():
            evidence, dropped = order.located(quotes)
            self.quotes += len(quotes)
            self.dropped_quotes += dropped
            needs_a_quote = place != 0 and order.job.version.rubric.leaves[key].criterion.evidence_required
            if needs_a_quote and not quotes_the_response(evidence):
                self.unquoted.add(key)
            else:
                self.votes[key] = Vote(place * order.sign, rationale, evidence)


class OrderVotes:
    """Where one order stands, given the prompt runs so far. A panel's models take turns."""

    def __init__(self, order: Order, history: CallHistory) -> None:
        self.order = order
        self.samples: dict[str, list[Sample]] = {}
        self.taken: list[Sample] = []
        self._job, self._history = order.job, history
        settings = self._job.settings
        turns = [(model, number) for number in range(1, settings.samples + 1) for model in self._job.setup.models]
        self._planned = len(turns)
        first_wave = self._planned // 2 + 1 if settings.early_stop else self._planned
        for keys in JUDGMENT.groups(settings, self._job.version.rubric.judged_keys):
            samples = [self._sample(keys, *turn) for turn in turns[:first_wave]]
            self.samples |= dict.fromkeys(keys, samples)
            for turn in turns[first_wave:]:
                if any(each.pending for each in samples) or None not in map(self.majority, keys):
                    break
                samples.append(self._sample(keys, *turn))
            self.taken += samples

    def majority(self, key: str) -> int | None:
        """A side needs more than half of the samples. None if those that gave no answer could change the result."""
        votes = [each.votes[key].value for each in self.samples[key] if key in each.votes]

        def if_the_rest_chose(value: int) -> int:
            every = votes + [value] * (self._planned - len(votes))
            return next((side for side in (1, -1) if 2 * every.count(side) > self._planned), 0)

        return if_the_rest_chose(1) if if_the_rest_chose(1) == if_the_rest_chose(-1) else None

    def failure(self, key: str) -> Error | None:
        """The cause, if it is a failed call that leaves the key with no majority."""
        errors = (each.error for each in self.samples[key] if each.error and key not in each.votes)
        return next(errors, None) if self.majority(key) is None else None

    def _sample(self, keys: tuple[str, ...], model: Model, number: int) -> Sample:
        """A sample that has ended is not replayed."""
        name = (self.order.sign, keys, model.name, number)
        sample: Sample = self._history.memo.get(name) or self._replay(self._call(keys, model, number))
        if not sample.pending:
            self._history.memo[name] = sample
        return sample

    def _call(self, keys: tuple[str, ...], model: Model, number: int) -> Call:
        job = self._job

        def question() -> tuple[str, Schema, str]:
            system, schema = job.renderer.preference(keys), preference_schema(keys, _WINNERS)
            return system, schema, digest(system, schema)

        system, schema, question_hash = job.renderer.memo.get((STAGE, keys), question)
        return Call(
            id=call_id([question_hash, self.order.hash], model, number),
            model=model,
            messages=[Message(role="system", content=system), self.order.message],
            reply_schema=schema,
            stage=STAGE,
            keys=keys,
            criterion=keys[0] if job.settings.mode == "PerCriterion" else None,
            sample=number,
            prompts=[prompt.ref for role, prompt in job.setup.prompts.items() if role != "Reask"],
            nonce=job.nonce,
        )

    def _replay(self, first: Call, afresh: bool = False) -> Sample:
        job, history, read = self._job, self._history, partial(read_decisions, self._job)
        sample, call = Sample(first.model.name), first
        while run := history.outcome(call, afresh, read):
            if run.error and not run.error.is_a(UnusableReply):
                sample.error = run.error
                return sample
            decisions = history.read(read, call, run.reply)
            if not isinstance(decisions, Error):
                sample.take(self.order, decisions)
            wanted = tuple(key for key in call.keys if key not in sample.votes)
            if not wanted or call.reask >= job.settings.max_reasks:
                if isinstance(decisions, Error) and not afresh and not history.is_current(run):
                    return self._replay(first, afresh=True)
                sample.error = decisions if isinstance(decisions, Error) else None
                return sample
            correction = self._correction(sample, wanted, decisions if isinstance(decisions, Error) else None)
            call = reask_of(job, call, run.reply or Reply(), wanted, correction, preference_schema(wanted, _WINNERS))
        sample.pending = call
        return sample

    def _correction(self, sample: Sample, wanted: Sequence[str], unusable: Error | None) -> str:
        missing = [key for key in wanted if key not in sample.unquoted]
        fault = unusable.message if unusable else str(_no_winner(missing)) if missing else ""
        return self._job.renderer.reask("SinglePass", fault, unquoted=[key for key in wanted if key not in missing])
