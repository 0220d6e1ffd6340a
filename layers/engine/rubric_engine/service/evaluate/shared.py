"""What all the callers of one engine share in a process, through threads, event loops and pickled copies."""

import threading
import uuid
from collections import OrderedDict
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.fallbacks.outages import Outages
from rubric_engine.judging.pacing.budget import Budget
from rubric_engine.judging.pacing.event_loop import PerProcess
from rubric_engine.judging.pacing.throttle import Throttle
from rubric_engine.judging.settings import Link
from rubric_engine.local.replies.memory import Leftovers
from rubric_engine.memo import Memo
from rubric_engine.service.evaluate.options import Options
from rubric_engine.service.sources import connect

if TYPE_CHECKING:
    from rubric_engine.aws.client.line import StackLine

# A wrong key or model then fails a few evaluations, and not hundreds.
_FIRST_ON_A_STACK = 8


class InThisProcess:
    """`reached` names the models that have answered. `submitted` holds the latest requests sent without waiting."""

    def __init__(self, options: Options, budget: Budget) -> None:
        self.throttle = Throttle(options.concurrency, budget, _FIRST_ON_A_STACK if options.stack else None)
        self.leftovers = Leftovers()
        self.outages = Outages()
        self.reached: set[str] = set()
        self.submitted: OrderedDict[str, Evaluation] = OrderedDict()
        self.links: Memo[Link] = Memo(1)
        self._connecting = threading.Lock()
        self._line: StackLine | None = None

    def line_to(self, stack: str) -> "StackLine":
        from rubric_engine.aws.client.line import StackLine

        with self._connecting:
            if self._line is None:
                self._line = StackLine(connect(stack))
            return self._line


class Shared:
    """A forked child starts from what its parent had spent, and makes all else anew."""

    def __init__(self, options: Options, token: str | None = None) -> None:
        self.options = options
        self._token = token or uuid.uuid4().hex
        self._by_process = PerProcess(partial(InThisProcess, options, Budget(options.max_cost)))
        if token is None:
            _made_here[self._token] = self

    @property
    def here(self) -> InThisProcess:
        return self._by_process.get()

    def with_options(self, options: Options) -> "Shared":
        """Under the same cap and budget, whatever `options` say of those. It is not for pickling."""
        other = Shared(options, self._token)
        other._by_process = self._by_process
        return other

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.options, self._token)


_made_here: WeakValueDictionary[str, Shared] = WeakValueDictionary()
# Held for good: a pool's worker gets a new copy with each task, and its budget must outlast them.
_made_elsewhere: dict[str, Shared] = {}


def _unpickled(options: Options, token: str) -> Shared:
    return _made_here.get(token) or _made_elsewhere.setdefault(token, Shared(options, token))
