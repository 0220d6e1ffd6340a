"""A link's budget and counts, by UTC day."""

import random
import time
from collections import Counter, defaultdict
from datetime import UTC, date

from rubric_engine.aws.stack import Stack
from rubric_engine.aws.tables.items import Item
from rubric_engine.aws.tables.live.log import ObservationLog
from rubric_engine.aws.tables.live.table import live_table, tries
from rubric_engine.aws.tables.live.tickets import Skip, Ticket, TicketSlot
from rubric_engine.judging.budget import Forecast, Workload
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.monitoring.observation import Observation
from rubric_engine.monitoring.traffic import DayOfTraffic
from rubric_engine.records import now

_UNITS_TO_A_DOLLAR = 10**9
# Skips may come far faster than one item can take transactions.
_ITEMS_FOR_SKIPS = 16
_FORECAST_KEPT_SECONDS = 15 * 86_400
_HAS_ROOM = "attribute_not_exists(#Committed) OR #Committed < :budget"
_AMOUNTS = ("Judged", "Failed", "NotSampled", "OverBudget", "Spent", "Committed")


class Accounts:
    """A day's `Committed` is what was `Spent`, and what is set aside for the evaluations under way."""

    def __init__(self, stack: Stack, link: str) -> None:
        self._stack = stack
        self._table = live_table(stack)
        self._ledger = f"days/{link}"
        self._forecasts = f"forecasts/{link}"
        self._log = ObservationLog(stack, link)

    def skip(self, slot: TicketSlot, why: Skip) -> Ticket:
        """Gives the ticket that stands, which is another's if the request has been here before."""
        counted_as = "OverBudget" if why == "OverBudget" else "NotSampled"
        for _ in tries():
            ticket = Ticket(state=why, day=_today())
            count = self._add(f"{ticket.day}/{random.randrange(_ITEMS_FOR_SKIPS)}", {counted_as: 1})
            if self._table.write_together(slot.write_request(ticket), count):
                break
            if standing := slot.get():
                return standing
        return ticket

    def admit(self, slot: TicketSlot, budget_usd: float, workload: Workload) -> Ticket | None:
        """Sets its cost aside, or skips the request if the budget is spent. None if what is left is all set aside."""
        budget = _units(budget_usd)
        for _ in tries():
            if standing := slot.get():
                return standing
            day = _today()
            so_far = Counter(self._table.get(Ledger=self._ledger, Entry=day) or {})
            if so_far["Spent"] >= budget:
                return self.skip(slot, "OverBudget")
            if so_far["Committed"] >= budget:
                return slot.get()  # Another delivery may have been admitted meanwhile.
            most = _units(self._forecast(day).most_usd(workload))
            ticket = Ticket(
                state="Admitted", day=day, reserved=most, calls=workload.calls, input_tokens=workload.input_tokens
            )
            reserve = self._add(day, {"Committed": most}, _HAS_ROOM, budget=budget)
            if self._table.write_together(slot.write_request(ticket), reserve):
                break
        return ticket

    def record(self, evaluation: Evaluation, observation: Observation) -> bool:
        """Logs the observation, and puts the real cost in place of what was set aside. False if that was done before.

        A cost that the provider did not report is taken to be what was set aside.
        """
        slot = TicketSlot(self._stack, evaluation.evaluation_id, evaluation.attempt)
        for _ in tries():
            before = slot.get()
            if before and before.state == "Recorded":
                return False
            day = before.day if before else evaluation.created_at.astimezone(UTC).date().isoformat()
            reserved = before.reserved if before else 0
            cost = reserved if evaluation.usage.cost_usd is None else _units(evaluation.usage.cost_usd)
            outcome = "Failed" if observation.is_failure else "Judged"
            settle = self._add(day, {outcome: 1, "Spent": cost, "Committed": cost - reserved})
            ticket = slot.write_request(Ticket(state="Recorded", day=day), before)
            # The log's next number is read first. It is refused if another has changed the forecast since.
            logged = self._log.append_request(observation)
            learned = [self._learn(before, evaluation)] if before and before.calls else []
            if self._table.write_together(ticket, settle, logged, *learned):
                break
        return True

    def days(self, since: date = date.min) -> list[DayOfTraffic]:
        """Those with any traffic, oldest first."""
        sums: dict[str, Counter[str]] = defaultdict(Counter)
        condition = "#Ledger = :ledger AND #Entry >= :since"
        for item in self._table.query(condition, ledger=self._ledger, since=since.isoformat()):
            sums[item["Entry"].partition("/")[0]].update({name: item.get(name, 0) for name in _AMOUNTS})
        return [_day_of_traffic(day, amounts) for day, amounts in sums.items()]

    def _forecast(self, day: str) -> Forecast:
        item = self._table.get(Ledger=self._forecasts, Entry=day)
        return Forecast.model_validate_json(item["Record"]) if item else Forecast()

    def _learn(self, ticket: Ticket, evaluation: Evaluation) -> Item:
        was_answered = evaluation.error is None
        forecast = self._forecast(ticket.day).after(evaluation.usage, ticket.calls, ticket.input_tokens, was_answered)
        item = {"Ledger": self._forecasts, "Entry": ticket.day, "Record": forecast.model_dump_json()}
        return self._table.put_request(item | {"ExpiresAt": int(time.time()) + _FORECAST_KEPT_SECONDS})

    def _add(self, entry: str, amounts: dict[str, int], condition: str = "", **values: object) -> Item:
        return self._table.add_request({"Ledger": self._ledger, "Entry": entry}, amounts, condition, **values)


def _today() -> str:
    return now().date().isoformat()


def _units(dollars: float) -> int:
    return round(dollars * _UNITS_TO_A_DOLLAR)


def _day_of_traffic(day: str, amounts: Counter[str]) -> DayOfTraffic:
    return DayOfTraffic(
        day=date.fromisoformat(day),
        judged=amounts["Judged"],
        failed=amounts["Failed"],
        not_sampled=amounts["NotSampled"],
        over_budget=amounts["OverBudget"],
        spent_usd=amounts["Spent"] / _UNITS_TO_A_DOLLAR,
        reserved_usd=(amounts["Committed"] - amounts["Spent"]) / _UNITS_TO_A_DOLLAR,
    )
