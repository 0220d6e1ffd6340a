"""Which models are known to be down, so that each call does not wait out its own retries."""

import time
from dataclasses import dataclass, replace

from rubric_engine.judging.model import Model
from rubric_engine.records import digest

REST_SECONDS = 60.0


@dataclass(frozen=True)
class Health:
    """Times are as `time.time` gives them. Each only grows, so replaying an old prompt run changes nothing."""

    failed_at: float = 0.0
    answered_at: float = 0.0
    retried_at: float = 0.0

    @property
    def is_down(self) -> bool:
        return self.failed_at > self.answered_at

    @property
    def is_resting(self) -> bool:
        """A model that is down is asked nothing for a while. Then one call tries it, once."""
        return self.is_down and time.time() < max(self.failed_at, self.retried_at) + REST_SECONDS


class Outages:
    """This one is kept in memory. The stack's functions share one in a table."""

    def __init__(self) -> None:
        self._known: dict[str, Health] = {}

    def health(self, model: Model) -> Health:
        return self._load(_key(model))

    def note_failure(self, model: Model, at: float) -> None:
        health = self.health(model)
        if at > health.failed_at:
            self._store(_key(model), replace(health, failed_at=at))

    def note_answer(self, model: Model, at: float) -> None:
        health = self.health(model)
        if health.is_down and at > health.failed_at:
            self._store(_key(model), replace(health, answered_at=at))

    def admit(self, model: Model) -> bool:
        """Whether a call may try the model now. If it is down, the rest starts again, so others do not follow."""
        health = self.health(model)
        if health.is_resting:
            return False
        if health.is_down:
            self._store(_key(model), replace(health, retried_at=time.time()))
        return True

    def _load(self, key: str) -> Health:
        return self._known.get(key, Health())

    def _store(self, key: str, health: Health) -> None:
        self._known[key] = health


def _key(model: Model) -> str:
    """Two records of one model can differ in region or key, and one can be down without the other."""
    return digest(model.name, model.fingerprint, model.region)
