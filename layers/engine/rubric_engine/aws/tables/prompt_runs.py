"""The PromptRuns table: one item per try at a call, which is claimed before the call and filled in after it."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields
from functools import lru_cache

from rubric_engine.aws.stack import Stack
from rubric_engine.aws.tables.items import DynamoTable, Item, pack, unpack
from rubric_engine.judging.call import Call, PendingCall
from rubric_engine.judging.history import CallHistory, ReplyStore, best_answer
from rubric_engine.judging.job import Job
from rubric_engine.judging.prompt_run import Message, PromptRun, with_references
from rubric_engine.judging.retries import Health, Outages
from rubric_engine.parsing import read_stored
from rubric_engine.records import pascal_case

# DynamoDB deletes an expired item days late, and by then its objects in the bucket may be gone.
_NOT_STORED = "(attribute_not_exists(#PromptRunID) OR #ExpiresAt < :now)"
_NOT_HELD = "(attribute_not_exists(#HeldUntil) OR #HeldUntil < :now OR #Holder = :holder)"

# An evaluation's id is never blank, so this is no evaluation's.
_OF_NO_EVALUATION = " "
_OUTAGE_KEPT_SECONDS = 86_400
_OUTAGE_TRUSTED_SECONDS = 1.0


class PromptRuns:
    def __init__(self, stack: Stack) -> None:
        self._stack, self._table = stack, DynamoTable(stack, stack.names.prompt_runs_table)
        self._bodies_stored: set[str] = set()
        self._body = lru_cache(maxsize=16)(stack.get_object)

    @property
    def items(self) -> DynamoTable:
        return self._table

    def claim(self, evaluation_id: str, call_id: str, attempt: int, holder: str, seconds: float) -> bool:
        """Take the sole right to make this try. The claim of a worker that died lapses after `seconds`."""
        item = self._item(evaluation_id, call_id, attempt) | {"Holder": holder, "HeldUntil": time.time() + seconds}
        return self._table.put(item, f"{_NOT_STORED} AND {_NOT_HELD}", now=time.time(), holder=holder)

    def is_stored(self, evaluation_id: str, due: PendingCall) -> bool:
        return _is_a_run(self._table.get(EvaluationID=evaluation_id, Try=_try(due.call.id, due.attempt)) or {})

    def store(self, run: PromptRun) -> None:
        """No try overwrites another."""
        record = with_references(run, self._store_body).model_dump_json()
        item = self._item(run.evaluation_id, run.call_id, run.attempt) | pack(self._stack, record, "bodies")
        self._table.put(item | {"PromptRunID": run.prompt_run_id}, _NOT_STORED, now=time.time())

    def of(self, *evaluation_ids: str) -> list[PromptRun]:
        """In order of call and try. A large message is left as a reference."""
        items = (
            item for each in dict.fromkeys(evaluation_ids) for item in self._table.query("#EvaluationID = :id", id=each)
        )
        stored = filter(_is_a_run, items)
        return [read_stored(PromptRun, unpack(self._stack, item), item["PromptRunID"]) for item in stored]

    def whole(self, run: PromptRun) -> PromptRun:
        """The run with its messages as they were sent, unless the retention period has taken them."""

        def fetched(message: Message) -> Message:
            if message.content_ref is None:
                return message
            body = self._body(message.content_ref)
            return message.replace(content=body.decode() if body else None, content_ref=None)

        return run.replace(messages=[fetched(message) for message in run.messages])

    def _item(self, evaluation_id: str, call_id: str, attempt: int) -> Item:
        days = self._stack.names.retention_days
        expires = int(time.time()) + days * 86_400 if days else None
        return {"EvaluationID": evaluation_id, "Try": _try(call_id, attempt), "ExpiresAt": expires}

    def _store_body(self, name: str, body: bytes) -> str:
        if name not in self._bodies_stored:
            self._stack.put_object(f"bodies/{name}", body)
            self._bodies_stored.add(name)
        return f"bodies/{name}"


def _is_a_run(item: Item) -> bool:
    return "PromptRunID" in item and item.get("ExpiresAt", math.inf) >= time.time()


def _try(call_id: str, attempt: int) -> str:
    return f"{call_id}#{attempt:06}"


class TableOutages(Outages):
    """Which models are down, as one item each, so that all of a stack's workers know.

    Only models that have fallbacks are looked up. Racing writes can cost a few more tries, and never a call.
    """

    def __init__(self, runs: PromptRuns) -> None:
        super().__init__()
        self._table = runs.items
        self._read_at: dict[str, float] = {}

    def _load(self, key: str) -> Health:
        if key not in self._read_at or time.monotonic() > self._read_at[key] + _OUTAGE_TRUSTED_SECONDS:
            item = self._table.get(EvaluationID=_OF_NO_EVALUATION, Try=key) or {}
            self._remember(key, Health(**{each.name: item.get(pascal_case(each.name), 0) for each in fields(Health)}))
        return super()._load(key)

    def _store(self, key: str, health: Health) -> None:
        times = {pascal_case(name): value for name, value in asdict(health).items()}
        expires = int(time.time()) + _OUTAGE_KEPT_SECONDS
        self._table.put({"EvaluationID": _OF_NO_EVALUATION, "Try": key, "ExpiresAt": expires} | times)
        self._remember(key, health)

    def _remember(self, key: str, health: Health) -> None:
        super()._store(key, health)
        self._read_at[key] = time.monotonic()


class TableReplies(ReplyStore):
    """The table as a store of replies.

    `own` are the runs of the job's earlier attempts, and `others` those of the evaluations that it reuses.
    """

    def __init__(self, table: PromptRuns, own: Iterable[PromptRun] = (), others: Iterable[PromptRun] = ()) -> None:
        self._table = table
        self._own = _by_call(own)
        self._others = _by_call(others)

    def tries(self, job: Job, call: Call) -> Sequence[PromptRun]:
        return self._own.get(call.id, ())

    def find_shared(self, job: Job, call: Call, attempt: int) -> PromptRun | None:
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
