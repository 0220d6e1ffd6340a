"""The in-process driver."""

from rubric_engine.evaluators.evaluator import Evaluator, Result
from rubric_engine.judging.caller import Caller
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.history import CallHistory, ReplyStore
from rubric_engine.judging.job import Job
from rubric_engine.judging.retries import Outages
from rubric_engine.local.folder_index import FolderIndex


class LocalDriver:
    """`earlier` is what the run folder held before this run, if there is a folder."""

    def __init__(
        self,
        evaluator: Evaluator[Result],
        caller: Caller,
        store: ReplyStore,
        outages: Outages,
        earlier: FolderIndex | None,
    ) -> None:
        self.stop = caller.stop
        self.throttle = caller.throttle
        self._evaluator = evaluator
        self._caller = caller
        self._store = store
        self._outages = outages
        self._earlier = earlier

    async def judge(self, job: Job) -> Evaluation:
        previous = self._earlier.evaluation(job.evaluation_id) if self._earlier else None
        # Always a copy, so that the prompt which it comes to hold is freed before the subject is written out.
        job = job.replace(attempt=previous.attempt + (previous.status == "Failed") if previous else job.attempt)
        history = CallHistory(job, self._store, outages=self._outages)
        evaluation = await self._run_rounds(job, history)
        history.memo.clear()  # It refers back to the history, so an agent's index would wait for the collector.
        self._store.keep(history.reused)
        previous = previous and previous.labelled_as(job.subject)
        return previous if previous and _is_unchanged(evaluation, previous) else evaluation

    async def _run_rounds(self, job: Job, history: CallHistory) -> Evaluation:
        while not isinstance(step := self._evaluator.advance(job, history, self.stop.cause), Evaluation):
            if evaluation := await self._evaluator.perform(job, step, history, self._caller):
                return evaluation
        return step


def _is_unchanged(evaluation: Evaluation, previous: Evaluation) -> bool:
    """An evaluation that comes out as it did before keeps its timestamps."""
    dated = evaluation.replace(created_at=previous.created_at, finished_at=previous.finished_at)
    return dated.model_dump_json() == previous.model_dump_json()
