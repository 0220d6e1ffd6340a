"""The conditions that a new run has to meet, checked against its comparison with the base."""

from dataclasses import dataclass
from typing import Literal

from rubric_engine.analysis.comparison.changes import Comparison
from rubric_engine.analysis.paired_change import FEWEST_FOR_ALARM, Change
from rubric_engine.errors import InvalidInput
from rubric_engine.records import Record

Result = Literal["Passed", "Failed", "Undecided"]


@dataclass(frozen=True)
class Conditions:
    fail_if_worse: bool = False
    criteria: tuple[str, ...] = ()
    max_new_gate_failures: int | None = None
    min_coverage: float | None = None

    def __post_init__(self) -> None:
        if self.min_coverage is not None and not 0 <= self.min_coverage <= 1:
            raise InvalidInput("--min-coverage is a share from 0 to 1, such as 0.95.")

    @property
    def are_about_quality(self) -> bool:
        return self.fail_if_worse or bool(self.criteria) or self.max_new_gate_failures is not None


class Check(Record):
    """One condition. `Key` is the criterion's, and the only field that holds users' text."""

    condition: str
    key: str | None = None
    passed: bool
    finding: str

    @property
    def full_condition(self) -> str:
        return self.condition if self.key is None else f"{self.condition} {self.key}"


class ReleaseDecision(Comparison):
    """`Result` is null if no condition was set, and `Undecided` if judge failures could hide a bad change."""

    result: Result | None
    checks: list[Check]


def decide(comparison: Comparison, conditions: Conditions) -> ReleaseDecision:
    checks = _worse_checks(comparison) if conditions.fail_if_worse else []
    warnings = list(comparison.warnings)
    for key in dict.fromkeys(conditions.criteria):
        change = comparison.criteria[key]
        checks.append(_not_worse("--criterion", "Its score", change, key))
        if change.pairs < FEWEST_FOR_ALARM:
            warnings.append(f"The criterion {key!r} has {change.pairs} pairs, too few to show a change.")
    if conditions.max_new_gate_failures is not None:
        checks.append(_few_new_gate_failures(comparison, conditions.max_new_gate_failures))
        if comparison.no_failed_gate is None:
            warnings.append("The rubric has no gate, so --max-new-gate-failures checks nothing.")
    if conditions.min_coverage is not None:
        checks.append(_enough_coverage(comparison, conditions.min_coverage))

    result: Result | None = None
    if comparison.judge_failures and conditions.are_about_quality:
        result = "Undecided"
    elif checks:
        result = "Passed" if all(check.passed for check in checks) else "Failed"
    return ReleaseDecision(**dict(comparison.replace(warnings=warnings)), result=result, checks=checks)


def _worse_checks(comparison: Comparison) -> list[Check]:
    figures = {
        "The mean score": comparison.overall,
        "The pass rate": comparison.pass_rate,
        "The share with no failed gate": comparison.no_failed_gate,
    }
    return [_not_worse("--fail-if-worse", name, change) for name, change in figures.items() if change]


def _not_worse(condition: str, name: str, change: Change, key: str | None = None) -> Check:
    if change.pairs < FEWEST_FOR_ALARM:
        finding = f"{name} was not tested: there are too few pairs."
    else:
        finding = f"{name} is {'clearly' if change.worse else 'not clearly'} worse."
    return Check(condition=condition, key=key, passed=not change.worse, finding=finding)


def _few_new_gate_failures(comparison: Comparison, most: int) -> Check:
    count = len(comparison.new_gate_failures)
    finding = f"Subjects that newly fail a gate: {count:,}."
    return Check(condition=f"--max-new-gate-failures {most}", passed=count <= most, finding=finding)


def _enough_coverage(comparison: Comparison, least: float) -> Check:
    pairs, subjects = comparison.overall.pairs, comparison.base_subjects
    finding = f"{pairs:,} of the base's {subjects:,} subjects are paired."
    return Check(condition=f"--min-coverage {least:g}", passed=pairs / subjects >= least, finding=finding)
