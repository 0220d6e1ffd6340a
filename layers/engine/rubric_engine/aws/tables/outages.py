"""Which models are down, as one item each in the PromptRuns table, so that all of a stack's workers know."""

import time
from dataclasses import asdict, fields

from rubric_engine.aws.tables.prompt_runs import PromptRuns
from rubric_engine.judging.retries import Health, Outages
from rubric_engine.records import pascal_case

# An evaluation's id is never blank, so this is no evaluation's.
_OF_NO_EVALUATION = " "
_KEPT_SECONDS = 86_400
_TRUSTED_SECONDS = 1.0


class TableOutages(Outages):
    """Only models that have fallbacks are looked up. Racing writes can cost a few more tries, and never a call."""

    def __init__(self, runs: PromptRuns) -> None:
        super().__init__()
        self._table = runs.items
        self._read_at: dict[str, float] = {}

    def _load(self, key: str) -> Health:
        if key not in self._read_at or time.monotonic() > self._read_at[key] + _TRUSTED_SECONDS:
            item = self._table.get(EvaluationID=_OF_NO_EVALUATION, Try=key) or {}
            self._remember(key, Health(**{each.name: item.get(pascal_case(each.name), 0) for each in fields(Health)}))
        return super()._load(key)

    def _store(self, key: str, health: Health) -> None:
        times = {pascal_case(name): value for name, value in asdict(health).items()}
        expires = int(time.time()) + _KEPT_SECONDS
        self._table.put({"EvaluationID": _OF_NO_EVALUATION, "Try": key, "ExpiresAt": expires} | times)
        self._remember(key, health)

    def _remember(self, key: str, health: Health) -> None:
        super()._store(key, health)
        self._read_at[key] = time.monotonic()
