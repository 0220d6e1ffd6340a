"""`judge`: makes Map items' calls and stores each prompt run. A model's failure is a result, not an exception."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from aws_lambda_powertools.metrics import MetricUnit

from rubric_engine.aws.judge_memory import needs_of, to_hold
from rubric_engine.aws.stack import Stack
from rubric_engine.aws.steps import queues
from rubric_engine.aws.steps.capacity import Capacity
from rubric_engine.aws.steps.claims import ClaimedReplies, Clock, InTime
from rubric_engine.aws.steps.image_loading import LoadingImages
from rubric_engine.aws.steps.runtime import QueueMessage, logger, metrics
from rubric_engine.aws.tables.evaluations import Evaluations, Stored
from rubric_engine.aws.tables.images import Images
from rubric_engine.aws.tables.outages import TableOutages
from rubric_engine.aws.tables.prompt_runs import PromptRuns
from rubric_engine.aws.tables.replies import stored_history
from rubric_engine.aws.tables.rounds import Rounds
from rubric_engine.aws.workflow import Task, Workflow
from rubric_engine.evaluators.procedures import procedure_of
from rubric_engine.evaluators.registry import create_evaluator
from rubric_engine.judging.call import PendingCall
from rubric_engine.judging.caller import Caller
from rubric_engine.judging.completion import Provider
from rubric_engine.judging.event_loop import start
from rubric_engine.judging.history import CallHistory
from rubric_engine.judging.job import Job
from rubric_engine.judging.prompt_run import PromptRun
from rubric_engine.judging.throttle import StopController, Throttle

# An item that was taken later would have too little of the function's time left.
SECONDS_TO_TAKE_MORE = 20.0


class Judge:
    """A worker makes no more calls at once than its share of the cap, and the queue's mapping limits the workers.

    Lambda hands it one item. While that leaves part of its share unused, it takes more from the queue, so that
    evaluations of one call fill the cap too.
    """

    def __init__(self, stack: Stack, provider: Provider, milliseconds_left: Callable[[], int]) -> None:
        self._stack = stack
        self._evaluations = Evaluations(stack)
        self._runs = PromptRuns(stack)
        self._outages = TableOutages(self._runs)
        self._rounds = Rounds(stack)
        self._images = Images(stack)
        self._workflow = Workflow(stack)
        self._clock = Clock(milliseconds_left)
        self._provider = LoadingImages(InTime(provider, self._clock), self._images)

    def receive(self, message: QueueMessage) -> None:
        task = Task.model_validate_json(message.body)
        logger.append_keys(evaluation_id=task.round.evaluation_id)
        queue_url = message.delivery.queue_url if message.delivery else None
        start(self._work(task, queue_url)).result()

    async def _work(self, handed: Task, queue_url: str | None) -> None:
        names = self._stack.names
        # A deploy changes the function, the mapping and then the definition. The lesser share is safe throughout.
        capacity = Capacity(min(handed.calls_at_once, names.workers.calls_each), names.judge_memory)
        own = asyncio.create_task(self._serve(handed, capacity))
        under_way = {own}
        while under_way:
            await asyncio.sleep(0)  # The newest item takes its part of the capacity.
            if queue_url and not capacity.is_idle and (message := await self._take_another(queue_url, capacity)):
                under_way.add(asyncio.create_task(self._serve_taken(message, capacity)))
            else:
                _, under_way = await asyncio.wait(under_way, return_when=asyncio.FIRST_COMPLETED)
        own.result()

    async def _take_another(self, queue_url: str, capacity: Capacity) -> QueueMessage | None:
        if not capacity.has_room or self._clock.seconds_used() > SECONDS_TO_TAKE_MORE:
            return None
        return await asyncio.to_thread(queues.take_waiting, self._stack, queue_url)

    async def _serve_taken(self, message: QueueMessage, capacity: Capacity) -> None:
        """Its fault is its own, and does not bring back the message that Lambda handed over."""
        with suppress(Exception), queues.returned_on_a_fault(self._stack, message):
            await self._serve(Task.model_validate_json(message.body), capacity)
            queues.delete(self._stack, message)

    async def _serve(self, task: Task, capacity: Capacity) -> None:
        state = task.round
        logger.thread_safe_append_keys(evaluation_id=state.evaluation_id)
        if stored := self._evaluations.running(state.evaluation_id, state.attempt):
            job_id = stored.origin.job_id or ""
            if not capacity.is_idle:
                await capacity.wait_for(to_hold(self._rounds.size(job_id, state.number)))
            job, share = self._rounds.get_slice(job_id, state.number, task.slice, len(state.slices))
            async with capacity.taken(needs_of(job, share), len(share)) as throttle:
                await self._perform(job, share, stored, throttle)
        self._workflow.done(task)

    async def _perform(self, job: Job, share: list[PendingCall], stored: Stored, throttle: Throttle) -> None:
        """Planned calls are claimed one by one. A round that lists none is claimed whole, and needs its history."""
        claims = ClaimedReplies(self._runs, self._evaluations, self._clock)
        caller = Caller(lambda _: self._provider, throttle, StopController(), _measure)
        procedure = procedure_of(create_evaluator(job.setup.evaluator_name))
        if share:
            await procedure.perform(job, share, CallHistory(job, claims, outages=self._outages), caller)
            return
        async with claims.claim_attempt(job) as is_ours:
            if not is_ours:
                return
            job = job.replace(subject=job.subject.with_image_data(self._images.load))
            history = stored_history(self._runs, job, stored.origin.reuses)
            if evaluation := await procedure.perform(job, share, history, caller):
                self._evaluations.write(evaluation, stored)


def _measure(run: PromptRun) -> None:
    code = run.error and run.error.code
    logger.info("Called", prompt_run_id=run.prompt_run_id, latency_ms=run.latency_ms, error_code=code)
    metrics.add_metric("CallLatency", MetricUnit.Milliseconds, run.latency_ms)
    metrics.add_metric("CallErrors", MetricUnit.Count, int(run.error is not None))
    counts = {"InputTokens": run.input_tokens, "OutputTokens": run.output_tokens, "CostUSD": run.cost_usd}
    for name, count in counts.items():
        if count is not None:
            metrics.add_metric(name, MetricUnit.Count, count)
