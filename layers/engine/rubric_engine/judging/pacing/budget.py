"""The cost limit, what has been spent against it, and what is set aside for work under way."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from rubric_engine.errors import CostLimitReached
from rubric_engine.judging.pacing.forecast import SETTLED_AFTER, Forecast, Workload
from rubric_engine.judging.prompt_run import Error, Usage

_NOTHING_KNOWN = Forecast()


@dataclass
class Budget:
    """In US dollars. There is a forecast for each set of models, by their names."""

    limit: float | None = None
    spent: float = 0.0
    has_unknown_cost: bool = False
    forecasts: dict[tuple[str, ...], Forecast] = field(default_factory=dict)

    def refusal(self) -> Error | None:
        """Why nothing more may be bought, if that is so."""
        if self.limit is None:
            return None
        if self.has_unknown_cost:
            cause = "The provider did not report its tokens, so the cost limit cannot be kept."
        elif self.spent >= self.limit:
            cause = f"The run reached its cost limit of ${self.limit:g}. Run it again, or make a new engine, to go on."
        else:
            return None
        return Error.of(CostLimitReached(cause))


class Reservations:
    """One process's work under way: calls in process, and evaluations on a stack. A forked child starts with none."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._held: dict[Hashable, tuple[Workload, float]] = {}

    def take(self, holder: Hashable, workload: Workload) -> bool:
        """Set its cost aside, if that fits. Work that might pass the limit goes alone, so no other passes it too."""
        budget, most = self._budget, self._most_usd(workload)
        set_aside = sum(amount for _, amount in self._held.values())
        if self._held and budget.spent + set_aside + most > (budget.limit or 0.0):
            return False
        self._held[holder] = (workload, most)
        return True

    def release(self, holder: Hashable) -> None:
        self._held.pop(holder, None)

    def pay(self, workload: Workload, usage: Usage, was_answered: bool) -> None:
        """If it used more than any before it, more is set aside for the work that is still under way."""
        budget, models = self._budget, _names(workload)
        budget.spent = round(budget.spent + (usage.cost_usd or 0.0), 12)
        budget.has_unknown_cost |= usage.cost_usd is None
        before = budget.forecasts.get(models, _NOTHING_KNOWN)
        after = budget.forecasts[models] = before.after(usage, workload.calls, workload.input_tokens, was_answered)
        if after.output_tokens > before.output_tokens or after.input_ratio > before.input_ratio:
            self._held = {
                holder: (its, max(amount, self._most_usd(its))) for holder, (its, amount) in self._held.items()
            }

    def pay_for_a_timeout(self, workload: Workload) -> None:
        """The provider may finish the call and bill it, and we never learn its tokens."""
        likely = Forecast(answered=SETTLED_AFTER).most_usd(workload)
        self._budget.spent = round(self._budget.spent + likely, 12)

    def _most_usd(self, workload: Workload) -> float:
        return self._budget.forecasts.get(_names(workload), _NOTHING_KNOWN).most_usd(workload)


def _names(workload: Workload) -> tuple[str, ...]:
    return tuple(model.name for model in workload.models)
