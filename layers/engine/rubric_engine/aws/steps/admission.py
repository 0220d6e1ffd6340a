"""The part of `intake` that decides whether a live request is judged."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from rubric_engine.aws.stack import Stack
from rubric_engine.aws.tables.live.accounts import Accounts
from rubric_engine.aws.tables.live.tickets import TicketSlot
from rubric_engine.errors import InvalidSubject
from rubric_engine.judging.budget import Workload
from rubric_engine.judging.call import PendingCall
from rubric_engine.judging.catalog import Catalog
from rubric_engine.judging.job import Job
from rubric_engine.judging.monitor import Monitor
from rubric_engine.judging.request import Request
from rubric_engine.monitoring.fitness import require_fit
from rubric_engine.records import now

_LONGEST_WAIT = timedelta(hours=6)


class BudgetSetAside(Exception):
    """The budget is not spent, but what is left is set aside. The request waits to see what the others cost."""


@dataclass(frozen=True)
class Admission:
    """For one attempt at one request. A step that turns it away counts it and raises `Skipped`."""

    link: str
    monitor: Monitor
    accounts: Accounts
    slot: TicketSlot

    @classmethod
    def of(cls, stack: Stack, catalog: Catalog, request: Request, evaluation_id: str, attempt: int) -> Self | None:
        """None unless the request is live traffic. With no `Monitor` to sample it or cap its cost, that is skipped."""
        link = request.link_name
        if link is None or not request.sampled:
            return None
        monitor = catalog.link(link).monitor
        accounts, slot = Accounts(stack, link), TicketSlot(stack, evaluation_id, attempt)
        if monitor is None:
            # Only a request that was admitted before the Monitor went gets past this.
            accounts.skip(slot, "NoMonitor").raise_if_skipped()
        return cls(link, monitor or Monitor(), accounts, slot)

    def sample(self, subject_id: str) -> None:
        if not self.monitor.samples(self.link, subject_id):
            self.accounts.skip(self.slot, "NotSampled").raise_if_skipped()

    def monitored(self, job: Job) -> Job:
        if job.subject.rubric is not None:
            raise InvalidSubject("Live traffic is held against one baseline, so a subject cannot bring its own Rubric.")
        require_fit(self.monitor, job.version.rubric, job.setup)
        return job.replace(monitor=self.monitor)

    def pay_for(self, job: Job, first_round: Sequence[PendingCall], sent_at: datetime) -> None:
        """Raises `BudgetSetAside` if the request has to wait."""
        if self.monitor.daily_budget_usd is None:
            return
        workload = Workload.of_job(job, [each.call for each in first_round])
        ticket = self.accounts.admit(self.slot, self.monitor.daily_budget_usd, workload)
        if ticket is None and now() - sent_at < _LONGEST_WAIT:
            raise BudgetSetAside
        (ticket or self.accounts.skip(self.slot, "OverBudget")).raise_if_skipped()
