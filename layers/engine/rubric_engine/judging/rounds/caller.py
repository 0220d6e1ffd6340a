"""The one way in which calls are made: by the library, the commands, plug-ins and the stack alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rubric_engine.errors import TimedOut
from rubric_engine.judging.call import PendingCall
from rubric_engine.judging.completion import Provider
from rubric_engine.judging.fallbacks.chain import has_a_fallback, is_passed_on
from rubric_engine.judging.fallbacks.route import note_health
from rubric_engine.judging.model import Model
from rubric_engine.judging.pacing.brake import Brake
from rubric_engine.judging.pacing.forecast import Workload
from rubric_engine.judging.pacing.tasks import Tasks
from rubric_engine.judging.pacing.throttle import Throttle
from rubric_engine.judging.prompt_run import PromptRun, Usage
from rubric_engine.judging.reuse.history import History
from rubric_engine.judging.rounds.attempt import ReplyCheck, attempt_call
from rubric_engine.judging.rounds.going_ahead import Place, places_in


@dataclass(frozen=True)
class Caller:
    """`on_run` is told of each new prompt run once it is stored. It runs on the event loop, so it must not block."""

    provider_for: Callable[[Model], Provider]
    throttle: Throttle
    brake: Brake
    on_run: Callable[[PromptRun], None] = lambda _: None

    async def make_round(self, round_: Sequence[PendingCall], history: History, check: ReplyCheck) -> None:
        """Make the calls side by side, and add their runs to the history. After a stop, some are not made."""
        async with Tasks(self.brake) as tasks:
            for pending, place in zip(round_, places_in(round_), strict=True):
                tasks.start(self._make(pending, place, history, check))

    async def _make(self, pending: PendingCall, place: Place, history: History, check: ReplyCheck) -> None:
        async with place.turn():
            await self.brake.stopped.sleep_until(pending.not_before)
            tries = history.tries(pending.call)
            async with tries.lock:
                if tries.next_attempt > pending.attempt:
                    return  # Another thread of a plug-in asked the same.
                workload = Workload.of_call(pending.call) if self.throttle.has_a_cost_limit else None
                async with self.throttle.slot(self.brake, place.follows, workload) as has_slot:
                    if has_slot:
                        await self._make_unless_taken(pending, history, check, workload)
                        await place.let_followers_in()

    async def _make_unless_taken(
        self, pending: PendingCall, history: History, check: ReplyCheck, workload: Workload | None
    ) -> None:
        call = pending.call
        setup = history.job.setup
        has_fallback = has_a_fallback(setup, call.model.name, call.fallback_for)
        if has_fallback and not history.outages.admit(call.model):
            return  # It went down while this call waited. The next round gives the call to a fallback.
        async with history.store.claim(history.job, pending) as is_ours:
            if not is_ours or history.look_again(call) or self.brake.cause:
                return
            run = await attempt_call(self.provider_for(call.model), history.job, pending, check)
            if workload and (run.reply or run.input_tokens or run.output_tokens):
                self.throttle.reservations.pay(workload, Usage.of([run]), was_answered=run.error is None)
            elif workload and run.error and run.error.is_a(TimedOut):
                self.throttle.reservations.pay_for_a_timeout(workload)
            try:
                history.add(call, run)
            except BaseException:
                self.brake.interrupt()  # Before the slot is free, so that nothing is bought that cannot be stored.
                raise
        if has_fallback:
            note_health(call, history.tries(call).current, history.outages)
        if not is_passed_on(setup, run):
            self.brake.saw_run(run)
        self.on_run(run)
