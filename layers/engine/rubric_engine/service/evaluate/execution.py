"""Judging one batch. This is the one run path: the library and the commands both come through here."""

from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, closing, contextmanager, nullcontext
from itertools import takewhile
from pathlib import Path

from rubric_engine.errors import StorageFailed, TransientError
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.job import Job
from rubric_engine.judging.pacing.brake import Brake
from rubric_engine.judging.pacing.event_loop import call_soon, run_awaiting, run_blocking
from rubric_engine.judging.prompt_run import PromptRun, Usage
from rubric_engine.judging.rounds.driver import judge_all
from rubric_engine.local.replies.cache import prepare_cache
from rubric_engine.local.run_folder import RunHeading
from rubric_engine.local.run_writer import RunWriter
from rubric_engine.records import now
from rubric_engine.service.evaluate.batch import Batch
from rubric_engine.service.evaluate.drivers import open_driver
from rubric_engine.service.evaluate.models import check_keys
from rubric_engine.service.evaluate.options import Options
from rubric_engine.service.evaluate.out_folder import holding_folder
from rubric_engine.service.evaluate.session import Session
from rubric_engine.service.summary import Tally
from rubric_engine.whole_files import disk_fault

ShowProgress = Callable[[int], None]
"""Is told how many are judged, on the thread that waits."""


class Execution:
    """`keep` is given each evaluation with its position, and `tell` any news. Both run on the event loop.

    Without `replace`, an `out` that holds finished evaluations of other subjects is refused.
    """

    def __init__(
        self,
        session: Session,
        batch: Batch,
        out: Path | None,
        tell: Callable[[str], None],
        keep: Callable[[int, Job, Evaluation], None] = lambda *_: None,
        *,
        replace: bool = False,
    ) -> None:
        _check_this_machine(session.options, batch)
        self.tally = Tally(spent=Usage(), batch_id=batch.id, by=batch.by)
        self._shared = session.shared
        self._batch = batch
        self._out = out
        self._replace = replace
        self._tell = tell
        self._keep = keep
        self._brake = Brake(session.shared.here.reached)
        self._writer: RunWriter | None = None
        self._waits_told: set[str] = set()

    def wait(self, show: ShowProgress = lambda _: None) -> None:
        run_blocking(self._run(), self._brake.interrupt, lambda: show(self.tally.total))
        show(self.tally.total)

    async def wait_in_a_loop(self, show: ShowProgress | None = None, grace_seconds: float = 0.0) -> None:
        tick = (lambda: show(self.tally.total)) if show else None
        await run_awaiting(self._run(), self._brake.interrupt, tick, grace_seconds)
        if tick:
            tick()

    def stop(self) -> None:
        """Start nothing more. Safe from any thread, and from a signal handler."""
        call_soon(self._brake.interrupt)

    async def _run(self) -> None:
        with closing(self._batch), _disk_faults_as_errors():
            async with self._folder() as writer:
                self._writer = writer
                procedure = self._batch.factory.procedure
                with open_driver(self._shared, procedure, writer, self._brake, self._on_run) as driver:
                    await judge_all(driver, self._jobs(), self._on_evaluation)
                self.tally.stopped = self._brake.cause if self.tally.failed else None
                if writer:
                    writer.spent = self.tally.spent or Usage()
                    writer.stopped = self.tally.stopped
            if writer and writer.replaced:
                self._tell(f"The run that this one replaced is kept in {writer.replaced}.")

    def _folder(self) -> AbstractAsyncContextManager[RunWriter | None]:
        if self._out is None:
            return nullcontext()
        setup = self._batch.factory.setup
        heading = RunHeading(
            command="evaluate",
            stack=self._shared.options.stack,
            batch_id=self._batch.id,
            started_at=now(),
            min_pass_rate=self._batch.min_pass_rate,
            prompts=list(setup.prompts.values()),
            models=setup.all_models,
        )
        only_of = None if self._replace else (subject.id for subject in self._batch.subjects)
        return holding_folder(self._out, heading, self._brake, only_of)

    def _jobs(self) -> Iterator[Job]:
        """A folder gets a line for every subject, however the run ends. With none, nobody would read the rest."""
        jobs = self._batch.jobs()
        return jobs if self._out else takewhile(lambda _: not self._brake.interrupted.is_set, jobs)

    def _on_run(self, run: PromptRun) -> None:
        self.tally.pay(run)
        is_waiting = run.error is not None and run.error.is_a(TransientError) and not self._shared.options.stack
        if run.error and is_waiting and run.error.code not in self._waits_told:
            self._waits_told.add(run.error.code)
            self._tell(f"Waiting to try again. {run.error.message}")

    def _on_evaluation(self, position: int, job: Job, evaluation: Evaluation) -> None:
        if self._writer:
            evaluation = self._writer.add(position, evaluation, job.subject, job.version)
        self._keep(position, job, evaluation)
        self.tally.add(position, evaluation, job.version)


@contextmanager
def _disk_faults_as_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        fault = disk_fault(error)
        if fault is None:
            raise
        raise StorageFailed(f"{fault}. The run stopped. Replies that were stored are not paid for again.") from error


def _check_this_machine(options: Options, batch: Batch) -> None:
    if not options.stack:
        check_keys(batch.factory.setup.all_models)
    if options.cache:
        prepare_cache(options.cache)
