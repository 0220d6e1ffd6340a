"""The part of `intake` that decides whether a live request is judged."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from rubric_engine.aws.stack import Stack
from rubric_engine.aws.tables.live.accounts import Accounts
from rubric_engine.aws.tables.live.tickets import TicketSlot
from rubric_engine.errors import InvalidSubject
from rubric_engine.evaluators.planning.cost import CostEstimate
from rubric_engine.judging.call import PendingCall
from rubric_engine.judging.catalog import Catalog
from rubric_engine.judging.job import Job
from rubric_engine.judging.monitor import Monitor
from rubric_engine.judging.request import Request
from rubric_engine.monitoring.fitness import require_fit


@dataclass(frozen=True)
class Admission:
    """For one attempt at one request. A step that turns it away counts it and raises `Skipped`."""

    link: str
    monitor: Monitor
    accounts: Accounts
    slot: TicketSlot

    @classmethod
    def of(cls, stack: Stack, catalog: Catalog, request: Request, evaluation_id: str, attempt: int) -> Self | None:
        """None unless the request is live traffic."""
        link = request.link_name
        monitor = catalog.link(link).monitor if link and request.sampled else None
        if link is None or monitor is None:
            return None
        return cls(link, monitor, Accounts(stack, link), TicketSlot(stack, evaluation_id, attempt))

    def sample(self, subject_id: str) -> None:
        if not self.monitor.samples(self.link, subject_id):
            self.accounts.skip(self.slot, "NotSampled").raise_if_skipped()

    def monitored(self, job: Job) -> Job:
        if job.subject.rubric is not None:
            raise InvalidSubject("Live traffic is held against one baseline, so a subject cannot bring its own Rubric.")
        require_fit(self.monitor, job.version.rubric, job.setup)
        return job.replace(monitor=self.monitor)

    def pay_for(self, first_round: Sequence[PendingCall]) -> None:
        if self.monitor.daily_budget_usd is None:
            return
        estimate = CostEstimate(evaluations=1, counted=True)
        estimate.add_round(each.call for each in first_round)
        self.accounts.admit(self.slot, self.monitor.daily_budget_usd, estimate.cost_usd or 0.0).raise_if_skipped()
