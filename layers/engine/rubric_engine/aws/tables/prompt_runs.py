"""The PromptRuns table: one item per try at a call, which is claimed before the call and filled in after it."""

import math
import time
from functools import lru_cache

from rubric_engine.aws.stack import Stack
from rubric_engine.aws.tables.items import DynamoTable, Item, pack, unpack
from rubric_engine.judging.call import PendingCall
from rubric_engine.judging.prompt_run import Message, PromptRun, with_references
from rubric_engine.parsing import read_stored

# DynamoDB deletes an expired item days late, and by then its objects in the bucket may be gone.
_NOT_STORED = "(attribute_not_exists(#PromptRunID) OR #ExpiresAt < :now)"
_NOT_HELD = "(attribute_not_exists(#HeldUntil) OR #HeldUntil < :now OR #Holder = :holder)"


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
