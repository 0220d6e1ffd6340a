"""A subject's newest Drafts and ratings. The index by subject can lag, and these notes are read consistently."""

import time

from rubric_engine.aws.stack import Stack
from rubric_engine.aws.tables.items import DynamoTable
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.records import digest

_KEPT_SECONDS = 86_400


class RecentRatings:
    """They are in the PromptRuns table, which has a sort key and expires its items."""

    def __init__(self, stack: Stack) -> None:
        self._table = DynamoTable(stack, stack.names.prompt_runs_table)

    def note(self, evaluation: Evaluation) -> None:
        """Before the evaluation is written."""
        key = {"EvaluationID": _partition(evaluation.subject_id), "Try": evaluation.evaluation_id}
        self._table.put(key | {"ExpiresAt": int(time.time()) + _KEPT_SECONDS})

    def ids(self, subject_id: str | None) -> list[str]:
        return [item["Try"] for item in self._table.query("#EvaluationID = :id", id=_partition(subject_id))]


def _partition(subject_id: str | None) -> str:
    return f"#ratings/{digest(subject_id)}"
