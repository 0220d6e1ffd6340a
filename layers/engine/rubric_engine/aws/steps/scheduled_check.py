"""The part of `monitor` that runs on a schedule: it looks at every monitored link, and sends the notices."""

import json
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rubric_engine.aws.stack import Stack
from rubric_engine.aws.steps.drift_check import DriftCheck
from rubric_engine.aws.steps.runtime import EVENT_SOURCE, logger
from rubric_engine.aws.tables.catalog import TableCatalog
from rubric_engine.aws.tables.live.accounts import Accounts
from rubric_engine.aws.tables.live.notices import Notices
from rubric_engine.judging.settings import Link
from rubric_engine.monitoring.notices import Notice
from rubric_engine.records import digest, now

_MILLISECONDS_TO_SEND = 60_000
_LONGEST_EMAIL_SUBJECT = 99


class ScheduledCheck:
    """Safe to repeat, and to run twice at once."""

    def __init__(self, stack: Stack, stack_name: str) -> None:
        self._stack = stack
        self._stack_name = stack_name
        self._notices = Notices(stack)
        self._faults: list[Exception] = []

    def run(self, milliseconds_left: Callable[[], int]) -> None:
        """A fault with one link stops no other, and is raised at the end for the function's alarm."""
        checks: deque[DriftCheck] = deque()
        for link in TableCatalog(self._stack).entries("link"):
            if isinstance(link, Link) and link.monitor:
                with self._going_on():
                    self._check_budget(link.name, link.monitor.daily_budget_usd)
                if link.monitor.drift:
                    checks.append(DriftCheck(self._stack, link.name, link.monitor.drift))

        # In turn, so that one link's backlog holds up no other. What is left waits for the next run.
        while checks and milliseconds_left() > _MILLISECONDS_TO_SEND:
            check = checks.popleft()
            with self._going_on():
                if check.step():
                    checks.append(check)

        for notice, is_event_sent in self._notices.take_waiting():
            with self._going_on():
                self._send(notice, is_event_sent)
        if self._faults:
            raise self._faults[0]

    def _check_budget(self, link: str, budget_usd: float | None) -> None:
        """Yesterday's too, which may have run out after the day's last check."""
        if budget_usd is None:
            return
        for traffic in Accounts(self._stack, link).days(since=now().date() - timedelta(days=1)):
            if traffic.over_budget:
                notice = Notice(
                    id=digest(link, traffic.day.isoformat()),
                    kind="Budget Used",
                    link=link,
                    found_at=now(),
                    day=traffic.day,
                    daily_budget_usd=budget_usd,
                )
                self._notices.post(notice)

    def _send(self, notice: Notice, is_event_sent: bool) -> None:
        if not is_event_sent:
            self._send_event(notice)
            self._notices.note_event_sent(notice)
        self._stack.sns.publish(
            TopicArn=self._stack.names.alarm_topic_arn,
            Subject=f"{notice.kind}: {notice.link!a}"[:_LONGEST_EMAIL_SUBJECT],
            Message=notice.in_words(self._stack_name),
        )
        self._notices.note_all_sent(notice)
        logger.info("Notice sent", kind=notice.kind, link=notice.link)

    def _send_event(self, notice: Notice) -> None:
        detail = {"Stack": self._stack_name} | notice.brief()
        entry = {"Source": EVENT_SOURCE, "DetailType": notice.kind, "Detail": json.dumps(detail)}
        [result] = self._stack.event_bridge.put_events(Entries=[entry])["Entries"]
        if code := result.get("ErrorCode"):
            raise RuntimeError(f"EventBridge refused the notice {notice.id}: {code}")

    @contextmanager
    def _going_on(self) -> Iterator[None]:
        try:
            yield
        except Exception as fault:  # noqa: BLE001 - raised once the rest is done
            logger.exception("Part of the check failed, and the next run will try it again")
            self._faults.append(fault)
