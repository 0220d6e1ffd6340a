"""The page's filters. The summary links to them, each row names those that it meets, and the address holds them."""

from typing import NamedTuple
from urllib.parse import urlencode

from rubric_engine.rendering.report.criteria import CriterionTotals
from rubric_engine.rendering.report.summary import SCORE_BINS
from rubric_engine.rendering.report.wording import FLAGS, OUTCOMES


class Filter(NamedTuple):
    """`kind=value` in the address. Filters of one `group` exclude each other, so a row need meet only one of them."""

    kind: str
    value: str
    label: str
    group: str | None = None


def by_outcome(outcome: str) -> Filter:
    return Filter("outcome", outcome, OUTCOMES[outcome], group="outcome")


def by_error(code: str) -> Filter:
    return Filter("error", code, f"Judge failed: {code}", group="outcome")


def by_flag(flag: str) -> Filter:
    return Filter("flag", flag, FLAGS[flag])


def by_tag(tag: str) -> Filter:
    return Filter("tag", tag, f"Tag: {tag}")


def by_meta(name: str, value: str) -> Filter:
    return Filter("meta", _paired(name, value), f"{name}: {value}", group=f"meta {name}")


def by_score(score_bin: int) -> Filter:
    low, high = score_bin / SCORE_BINS, (score_bin + 1) / SCORE_BINS
    return Filter("score", f"{low:.1f}-{high:.1f}", f"Score {low:.1f} to {high:.1f}", group="score")


def by_shortfall(criterion: CriterionTotals) -> Filter:
    return Filter("short", criterion.id, f"Fell short on {criterion.name}")


def by_gate(criterion: CriterionTotals) -> Filter:
    return Filter("gate", criterion.id, f"Gate failed: {criterion.name}")


def by_level(criterion: CriterionTotals, level: str) -> Filter:
    return Filter("level", _paired(criterion.id, level), f"{criterion.name}: {level}", group=f"level {criterion.id}")


def _paired(name: str, value: str) -> str:
    """Without the doubling, the name `a:b` with the value `c` would be the name `a` with the value `b:c`."""
    return f"{name.replace(':', '::')}: {value}"


class FilterList:
    """Every filter that the page links to or that a row meets, numbered in order of first use."""

    def __init__(self) -> None:
        self.numbers: dict[Filter, int] = {}

    def number_of(self, chosen: Filter) -> int:
        return self.numbers.setdefault(chosen, len(self.numbers))

    def address(self, *chosen: Filter) -> str:
        for each in chosen:
            self.number_of(each)
        return "#" + urlencode([(each.kind, each.value) for each in chosen])

    def outcomes_address(self, outcomes: list[str]) -> str:
        return self.address(*map(by_outcome, outcomes))
