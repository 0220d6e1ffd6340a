"""What a monitored link tells its owners. A notice holds ids and numbers, and never a subject's text."""

import shlex
from collections.abc import Iterator
from datetime import date, datetime
from typing import Literal

from rubric_engine.monitoring.baseline import Alarm, Example
from rubric_engine.records import Record
from rubric_engine.texts import plural

NoticeKind = Literal["Quality Dropped", "Baseline Changed", "Budget Used"]

_SERIES_IN_WORDS = {"Score": "The score", "PassRate": "The pass rate"}


class Notice(Record):
    """`Kind` is the event's detail type. `ID` is the same if a notice is ever delivered twice.

    A drop has `Alarms` and `Examples`, a new baseline has `Changed`, and a budget has `Day` and `DailyBudgetUSD`.
    """

    id: str
    kind: NoticeKind
    link: str
    found_at: datetime
    alarms: list[Alarm] = []
    examples: list[Example] = []
    changed: list[str] = []
    day: date | None = None
    daily_budget_usd: float | None = None

    def in_words(self, stack: str) -> str:
        trend = f"rubric trend --stack {shlex.quote(stack)} --link={shlex.quote(self.link)} --out trend.html"
        heading = f"{self.kind.capitalize()} on the link {self.link!r} of the stack {stack}."
        return "\n\n".join([heading, *self._paragraphs(stack), f"To see the whole trend:\n  {trend}"])

    def _paragraphs(self, stack: str) -> Iterator[str]:
        yield from map(alarm_in_words, self.alarms)
        if self.examples:
            yield "\n".join(["The worst examples:", *(_example_in_words(each, stack) for each in self.examples)])
        if self.changed:
            yield (
                f"Live traffic has been judged with a change of {' and '.join(self.changed)}. That says nothing about "
                "its quality. Those scores have a new baseline, and are not compared with the earlier ones."
            )
        if self.day:
            yield (
                f"On {self.day} (UTC), what was spent and what was set aside for evaluations under way reached the "
                f"daily budget of ${self.daily_budget_usd:g}. Live traffic past it is skipped and counted until the "
                "next day. Other requests go on."
            )


def alarm_in_words(alarm: Alarm) -> str:
    name = _SERIES_IN_WORDS.get(alarm.kind) or f"The criterion {alarm.key!r}"
    moved = "fell" if alarm.after < alarm.before else "is a penalty, and rose"
    fall = (
        f"{name} {moved} by {alarm.drop:.2f}, from {alarm.before:.2f} to {alarm.after:.2f}, "
        f"over {plural(alarm.evaluations, 'evaluation')} since {alarm.since:%Y-%m-%d %H:%M} UTC."
    )
    if alarm.afterwards is None:
        return f"{fall} So early a figure tends to overstate the change."
    return (
        f"{fall} Over the next {plural(alarm.evaluations_afterwards, 'evaluation')} it averaged {alarm.afterwards:.2f}."
    )


def _example_in_words(example: Example, stack: str) -> str:
    command = f"rubric get --stack {shlex.quote(stack)} -- {shlex.quote(example.evaluation_id)}"
    return f"- The subject {example.subject_id!r} had {example.value:.2f}:\n    {command}"
