"""Replays the prompt runs so far against the samples and re-asks that a stage wants, to see where it stands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from rubric_engine.errors import UnusableReply
from rubric_engine.evaluators.evidence import NO_TRUE_QUOTE, counts_against_a_gate, needs_a_quote, quotes_the_response
from rubric_engine.evaluators.planning.samples import median, next_wave, reduce_samples
from rubric_engine.evaluators.planning.stages import Stage
from rubric_engine.evaluators.replies.reader import Answer, Reading
from rubric_engine.judging.call import Call
from rubric_engine.judging.history import CallHistory
from rubric_engine.judging.job import Job
from rubric_engine.judging.model import Model
from rubric_engine.judging.prompt_run import Error, PromptRun, Reply
from rubric_engine.judging.settings import Mode
from rubric_engine.rubrics.results import Candidate


@dataclass
class Sample:
    """One sample of one group of keys: its first call and any re-asks. `unquoted` keys lacked a true quote."""

    model: str
    answers: dict[str, Answer] = field(default_factory=dict)
    unquoted: set[str] = field(default_factory=set)
    pending: Call | None = None
    error: Error | None = None
    dropped_unknown_keys: int = 0
    quotes: int = 0
    dropped_quotes: int = 0

    def note_who_answered(self, run: PromptRun) -> None:
        if run.fallback_for:
            self.model = run.model_id

    def take(self, job: Job, reading: Reading, asked: Sequence[str]) -> None:
        """A judge that invented its quotes for a gate cannot then clear it by giving none."""
        leaves = job.version.rubric.leaves
        self.answers |= {
            key: answer
            for key, answer in reading.answers.items()
            if quotes_the_response(answer.evidence)
            or not needs_a_quote(leaves[key], answer.choice, has_misquoted=key in self.unquoted)
        }
        self.unquoted.update(reading.unquoted)
        self.quotes += reading.quotes
        self.dropped_quotes += reading.dropped_quotes
        self.dropped_unknown_keys += sum(key not in asked for key in reading.unknown_keys)

    def complaint(self, job: Job, mode: Mode, wanted: Sequence[str]) -> str:
        """Tells the model why these keys are still unanswered."""
        missing = [key for key in wanted if key not in self.unquoted]
        return job.renderer.reask(mode, missing=missing, unquoted=[key for key in wanted if key in self.unquoted])


@dataclass
class StageProgress:
    """Where one stage stands on some keys."""

    job: Job
    answered_by: str
    planned: int
    samples: dict[str, list[Sample]] = field(default_factory=dict)
    taken: list[Sample] = field(default_factory=list)

    @property
    def pending(self) -> list[Call]:
        return [sample.pending for sample in self.taken if sample.pending]

    def candidate(self, key: str, routing_reason: str | None = None) -> Candidate:
        samples = self.samples[key]
        candidate = reduce_samples(
            self.job.version.rubric.leaves[key],
            [sample.answers.get(key) for sample in samples],
            self.planned,
            sample_models=[sample.model for sample in samples],
            answered_by=self.answered_by,
            routing_reason=routing_reason,
        )
        lacks_a_quote = not candidate.answers and any(key in sample.unquoted for sample in samples)
        return candidate.replace(rationale=NO_TRUE_QUOTE) if lacks_a_quote else candidate

    def failure(self, key: str) -> Error | None:
        """The cause, if it is failed calls that leave the key short of answers."""
        samples = self.samples[key]
        errors = [sample.error for sample in samples if sample.error and key not in sample.answers]
        choices = [sample.answers[key].choice for sample in samples if key in sample.answers]
        if not errors or median(self.job.version.rubric.leaves[key], choices, self.planned) is not None:
            return None
        would_have_been_enough = 2 * (len(choices) + len(errors)) > self.planned
        return errors[0] if would_have_been_enough else None


TakeSample = Callable[[Job, CallHistory, tuple[str, ...], Model, int], Sample]
"""Is given the keys, the model and the sample's number."""


def poll(
    stage: Stage, job: Job, history: CallHistory, keys: Sequence[str], take: TakeSample | None = None
) -> StageProgress:
    """A panel's models take turns, so that each wave of an early stop hears from all of them.

    Unless `take` gets it in another way, a sample is the stage's one question and its re-asks.
    """
    take = take or partial(_asked_once, stage)
    models = stage.models(job.setup) if keys else []
    turns = [(model, number) for number in range(1, job.settings.samples + 1) for model in models]
    result = StageProgress(job, stage.name, len(turns))
    for group in stage.groups(job.settings, keys):
        samples: list[Sample] = []
        while not any(sample.pending for sample in samples):
            size = _wave(job, group, samples, len(turns))
            if not size:
                break
            wave = turns[len(samples) : len(samples) + size]
            samples += [take(job, history, group, *turn) for turn in wave]
        result.samples |= dict.fromkeys(group, samples)
        result.taken += samples
    return result


def _asked_once(
    stage: Stage, job: Job, history: CallHistory, keys: tuple[str, ...], model: Model, number: int
) -> Sample:
    name = (stage.name, keys, model.name, number)
    if name not in history.memo:
        history.memo[name] = stage.call(job, keys, model, number)
    return _sample(stage, job, history, history.memo[name])


def _wave(job: Job, keys: Sequence[str], samples: Sequence[Sample], planned: int) -> int:
    if not job.settings.early_stop:
        return planned - len(samples)
    leaves = job.version.rubric.leaves
    return max(
        next_wave(leaves[key], [s.answers[key].choice if key in s.answers else None for s in samples], planned)
        for key in keys
    )


def _sample(stage: Stage, job: Job, history: CallHistory, first: Call, afresh: bool = False) -> Sample:
    sample = Sample(first.model.name)
    call = first
    while run := history.outcome(call, afresh, partial(_is_readable, stage, job, history, call)):
        sample.note_who_answered(run)
        if run.error and not run.error.is_a(UnusableReply):
            sample.error = run.error
            return sample
        reading = _read(stage, job, history, call, run)
        is_last = call.reask >= job.settings.max_reasks
        mode = stage.mode(job.settings)
        if isinstance(reading, Reading):
            sample.take(job, reading, first.keys)
            wanted = tuple(key for key in call.keys if key not in sample.answers)
            if is_last or not wanted:
                return sample
            complaint = sample.complaint(job, mode, wanted)
        elif not is_last:
            wanted = call.keys
            complaint = job.renderer.reask(mode, fault=reading.message)
        elif not afresh and not history.is_current(run):
            return _sample(stage, job, history, first, afresh=True)
        else:
            sample.error = reading
            sample.take(job, _read_without_advisory_leaves(stage, job, history, call, run), first.keys)
            sample.answers |= _answers_against_gates(stage, job, history, call, run)
            return sample
        call = stage.reask(job, call, run.reply or Reply(), wanted, complaint)
    sample.pending = call
    return sample


def _read_without_advisory_leaves(stage: Stage, job: Job, history: CallHistory, call: Call, run: PromptRun) -> Reading:
    """If it is only an advisory leaf's answer that spoils a reply, the answers that count still stand."""
    counted = tuple(key for key in call.keys if not job.version.rubric.leaves[key].advisory)
    reading = _read(stage, job, history, call.replace(keys=counted), run) if counted else None
    return reading if isinstance(reading, Reading) else Reading()


def _answers_against_gates(
    stage: Stage, job: Job, history: CallHistory, call: Call, run: PromptRun
) -> dict[str, Answer]:
    """A failed gate stands, even if the answer to another leaf spoils the reply."""
    answers = {}
    for leaf in (job.version.rubric.leaves[key] for key in call.keys):
        reading = _read(stage, job, history, call.replace(keys=(leaf.key,)), run) if leaf.is_gated else None
        answer = reading.answers.get(leaf.key) if isinstance(reading, Reading) else None
        if answer and counts_against_a_gate(leaf, answer.choice):
            answers[leaf.key] = answer
    return answers


def _is_readable(stage: Stage, job: Job, history: CallHistory, call: Call, run: PromptRun) -> bool:
    return isinstance(_read(stage, job, history, call, run), Reading)


def _read(stage: Stage, job: Job, history: CallHistory, call: Call, run: PromptRun) -> Reading | Error:
    name = (run.prompt_run_id, run.started_at, call.keys)
    if name not in history.memo:
        try:
            history.memo[name] = stage.read(job, call, run.reply or Reply())
        except UnusableReply as error:
            history.memo[name] = Error.of(error)
    reading: Reading | Error = history.memo[name]
    return reading
