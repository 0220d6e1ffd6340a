"""The judge's failures over a training run: counted, logged, and raised when they will not pass."""

import logging
import threading
from collections import Counter
from collections.abc import Sequence

from rubric_engine.errors import CostLimitReached, FatalError, Interrupted, InvalidInput, RubricError
from rubric_engine.judging.event_loop import PerProcess

# Both must be reached, because TRL's step is many completions and verl's is one.
UNSCORED_STEPS = 3
UNSCORED_COMPLETIONS = 200

_ENDS_TRAINING = (FatalError, CostLimitReached, Interrupted, InvalidInput)

# Kept outside the object, which has to pickle.
_counting = PerProcess(threading.Lock)
_logger = logging.getLogger("rubric_engine")


class FailureWatch:
    """`by_code` counts the completions that the judge failed on."""

    def __init__(self) -> None:
        self.by_code: Counter[str] = Counter()
        self._unscored_steps = 0
        self._unscored_completions = 0

    def saw_step(self, failures: Sequence[RubricError], completions: int) -> None:
        """Raises if later steps would fail too. A stand-in for their rewards would then train on a constant."""
        with _counting.get():
            self.by_code.update(failure.code for failure in failures)
            if len(failures) == completions:
                self._unscored_steps += 1
                self._unscored_completions += completions
            else:
                self._unscored_steps = self._unscored_completions = 0
            steps, in_a_row = self._unscored_steps, self._unscored_completions
        if not failures:
            return

        first = failures[0]
        _logger.warning(
            "The judge failed on %d of %d completions. %s: %s", len(failures), completions, first.code, first
        )
        for failure in failures:
            if isinstance(failure, _ENDS_TRAINING):
                raise failure
        if steps >= UNSCORED_STEPS and in_a_row >= UNSCORED_COMPLETIONS:
            raise type(first)(f"The judge has scored none of the last {in_a_row:,} completions. {first}")
