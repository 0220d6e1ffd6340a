"""The PromptRuns table as a store of replies."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from rubric_engine.aws.tables.outages import TableOutages
from rubric_engine.aws.tables.prompt_runs import PromptRuns
from rubric_engine.judging.call import Call
from rubric_engine.judging.history import CallHistory, ReplyStore, best_answer
from rubric_engine.judging.job import Job
from rubric_engine.judging.prompt_run import PromptRun


class TableReplies(ReplyStore):
    """`own` are the runs of the job's earlier attempts, and `others` those of the evaluations that it reuses."""

    def __init__(self, table: PromptRuns, own: Iterable[PromptRun] = (), others: Iterable[PromptRun] = ()) -> None:
        self._table = table
        self._own = _by_call(own)
        self._others = _by_call(others)

    def tries(self, job: Job, call: Call) -> Sequence[PromptRun]:
        return self._own.get(call.id, ())

    def lend(self, job: Job, call: Call, attempt: int) -> PromptRun | None:
        return best_answer(self._others.get(call.id, ()))

    def add(self, call: Call, run: PromptRun) -> None:
        self._table.store(run)


def stored_history(table: PromptRuns, job: Job, reuses: Iterable[str], is_new: bool = False) -> CallHistory:
    own = [] if is_new else table.of(job.evaluation_id)
    earlier = [run for run in own if run.evaluation_attempt < job.attempt]
    current = [run for run in own if run.evaluation_attempt >= job.attempt]
    others = table.of(*(each for each in reuses if each != job.evaluation_id))
    return CallHistory(job, TableReplies(table, earlier, others), current, TableOutages(table))


def _by_call(runs: Iterable[PromptRun]) -> dict[str, list[PromptRun]]:
    grouped = defaultdict(list)
    for run in runs:
        grouped[run.call_id].append(run)
    return dict(grouped)
