"""`Agent`: for a subject that is too large to read at once. The model searches and reads it, turn by turn."""

from collections.abc import Iterator
from dataclasses import replace

from rubric_engine.errors import EvaluatorRefused
from rubric_engine.evaluators.agent.sections import coverage
from rubric_engine.evaluators.agent.sweep import Sweep, check_sweep, guarded_keys
from rubric_engine.evaluators.agent.turns import ROLES, STAGE, AgentSample, agent_sample, read_move
from rubric_engine.evaluators.agent.window_calls import SWEEP, read_window
from rubric_engine.evaluators.built_in import StagedEvaluator
from rubric_engine.evaluators.evaluator import Answers
from rubric_engine.evaluators.rules import rule_candidates
from rubric_engine.evaluators.sampling import StageProgress, replay_stage
from rubric_engine.evaluators.stages import JUDGMENT
from rubric_engine.judging.call import Call
from rubric_engine.judging.history import CallHistory
from rubric_engine.judging.job import Job
from rubric_engine.judging.prompt_run import Reply
from rubric_engine.judging.setup import Setup
from rubric_engine.rubrics.results import Candidate, answer_fields
from rubric_engine.rubrics.scoring import rounded
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.texts import first_few

_NEVER_LOOKED = "The agent neither searched nor read before it answered: {}. Try a more capable model."


class AgentRubricEvaluator(StagedEvaluator):
    """Its criteria are grouped, and its samples taken, as `LLM`'s are. Then one sweep checks gates and penalties."""

    evaluator_name = "Agent"
    evaluator_type = "Agent"
    prompt_roles = (*ROLES, "Sweep")
    stages = (JUDGMENT,)

    def check(self, version: RubricVersion, setup: Setup) -> None:
        if setup.settings.system_prompt_id or setup.settings.system_prompt_name:
            raise EvaluatorRefused("Agent has a system prompt of its own. Edit 'Rubric Agent' to change it.")
        super().check(version, setup)

    def replay(self, job: Job, history: CallHistory) -> list[StageProgress]:
        return [replace(replay_stage(JUDGMENT, job, history, job.judged_keys, agent_sample), answered_by=STAGE)]

    def plan(self, job: Job, history: CallHistory) -> list[Call]:
        turns = super().plan(job, history)
        if any(call.turn == 1 for call in turns):
            check_sweep(job, history)
        return turns if turns or not guarded_keys(job) else self._sweep(job, history).go_on()

    def later_calls(self, job: Job, history: CallHistory) -> Iterator[Call]:
        """The sweep's calls that are still to come. Until the agent has decided, those that a clean subject needs."""
        if not guarded_keys(job):
            return iter(())
        if not super().plan(job, history):
            return self._sweep(job, history).foreseen()
        leaves = [job.version.rubric.leaves[key] for key in guarded_keys(job)]
        levels = {each.key: each.scale.extremes[each.criterion.weight >= 0] for each in leaves}
        best = [Candidate(key=key, **answer_fields(level)) for key, level in levels.items()]
        ruled = rule_candidates(job.version.rubric, job.ruled_subject)
        return Sweep(job, history, [*best, *ruled], self._samples(job, history)).foreseen()

    def read(self, job: Job, call: Call, reply: Reply) -> object:
        return read_window(job, call, reply) if call.stage == SWEEP else read_move(job, call, reply)

    def conclude(self, job: Job, history: CallHistory) -> Answers:
        own, by_key = super().conclude(job, history), self._samples(job, history)
        samples = list({id(each): each for group in by_key.values() for each in group}.values())
        if not samples:
            return own
        has_decided = not any(each.pending for each in samples)
        sweep = self._sweep(job, history) if has_decided else Sweep(job, history, own.candidates, by_key, True)
        shown = [*(piece for each in samples for piece in each.shown), *sweep.shown]
        guessed = [
            key
            for key, group in by_key.items()
            if key not in guarded_keys(job) and any(key in each.answers and not each.has_looked for each in group)
        ]
        return replace(
            own,
            candidates=sweep.candidates,
            dropped_unknown_keys=own.dropped_unknown_keys + sum(each.dropped_unknown_keys for each in sweep.samples),
            quotes=own.quotes + sum(each.quotes for each in sweep.samples),
            dropped_quotes=own.dropped_quotes + sum(each.dropped_quotes for each in sweep.samples),
            failed_calls=own.failed_calls + sum(each.error is not None for each in sweep.samples),
            error=own.error or sweep.error,
            warnings=[*own.warnings, *([_NEVER_LOOKED.format(first_few(guessed))] if guessed else [])],
            coverage=_rounded_down(coverage(job.subject, shown)),
        )

    def _sweep(self, job: Job, history: CallHistory) -> Sweep:
        """For an agent that has decided."""
        if SWEEP not in history.memo:
            own = super().conclude(job, history)
            history.memo[SWEEP] = Sweep(job, history, own.candidates, self._samples(job, history), bool(own.error))
        sweep: Sweep = history.memo[SWEEP]
        return sweep

    def _samples(self, job: Job, history: CallHistory) -> dict[str, list[AgentSample]]:
        [progress] = self.replay(job, history)
        return {
            key: [each for each in group if isinstance(each, AgentSample)] for key, group in progress.samples.items()
        }


def _rounded_down(share: float) -> float:
    """Only all of it is 1."""
    return rounded(share if share == 1 else min(share, 0.999999))
