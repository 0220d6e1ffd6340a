"""Holds what the stack stored against what was sent to it and done to it. Each check gives what is wrong."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import fsum, isclose

from rubric_engine.aws.tables.drift import Notices
from rubric_engine.aws.tables.evaluations import Evaluations
from rubric_engine.aws.tables.live_traffic import AdmissionItem, DailyUsage, ObservationLog
from rubric_engine.aws.tables.prompt_runs import PromptRuns
from rubric_engine.judging.evaluation import Evaluation
from tools.scripted_model import Asked
from tools.soak.faults import Faults
from tools.soak.workload import DOOMED, budget_for, is_outside_the_sample, kind_of, right_score

CAP = 8
CALLS_EACH = 4  # At that cap. A killed worker loses that many calls at most.


class Audit:
    def __init__(self, ids: Sequence[str], faults: Faults) -> None:
        self._ids = ids
        self._faults = faults
        self._stack = faults.local.stack
        self._evaluations = {id: each.evaluation for id, each in Evaluations(self._stack).get_many(ids).items()}
        tickets = {id: AdmissionItem(self._stack, id, 1).get() for id in ids if kind_of(id) in {"live", "capped"}}
        states = {id: ticket.state for id, ticket in tickets.items() if ticket}
        self._skipped = {id: state for id, state in states.items() if state in {"NotSampled", "OverBudget"}}

    def endings(self) -> Iterator[str]:
        ends = Counter(each.error.code if each.error else each.status for each in self._evaluations.values())
        print(f"Endings: {dict(ends + Counter(self._skipped.values()))}")
        for id in self._ids:
            if (id in self._evaluations) == (id in self._skipped):
                yield f"{id} ended {'twice' if id in self._skipped else 'in no way'}"
            if is_outside_the_sample(id) != (self._skipped.get(id) == "NotSampled"):
                yield f"{id} was sampled wrongly"
        yield from (
            f"{id}: {each.status}, {each.normalized_score} for {right_score(id)}, {each.error}"
            for id, each in self._evaluations.items()
            if not self._is_right(each)
        )

        pages = self._stack.dynamodb.get_paginator("scan").paginate(
            TableName=self._stack.names.evaluations_table, Select="COUNT"
        )
        drafts = sum(each.review is not None for each in self._evaluations.values())
        if (stored := sum(page["Count"] for page in pages)) != len(self._evaluations) + drafts:
            yield f"{stored} items for {len(self._evaluations)} evaluations and {drafts} Drafts"

    def calls(self, asked: Sequence[Asked]) -> Iterator[str]:
        runs = PromptRuns(self._stack).of(*self._evaluations)
        answered = Counter((run.evaluation_id, run.call_id) for run in runs if run.error is None)
        kills = [moment for moment, name in self._faults.kills if name == "JudgeFunction"]
        # The server goes on with the request of a killed worker, which is no longer a call in flight.
        peak = _most_in_flight([each for each in asked if not any(_was_open(each, moment) for moment in kills)])
        lost = len(asked) - len(runs)
        print(
            f"Calls: {len(asked)} made, {len(runs)} stored, {lost} lost with a killed judge; at most {peak} in flight"
        )
        if peak > CAP:
            yield f"{peak} calls were in flight"
        if not 0 <= lost <= CALLS_EACH * len(kills):
            yield f"{lost} calls were lost to {len(kills)} kills"
        if max(answered.values()) > 1:
            yield "a stored answer was paid for again"

    def link(self, name: str) -> Iterator[str]:
        evaluations = [each for each in self._evaluations.values() if each.sampled and each.link == name]
        days = DailyUsage(self._stack, name).days()
        spent = fsum(day.spent_usd for day in days)
        notices = [each.kind for each in Notices(self._stack).of(name)]
        budget = f" of ${budget_for(len(self._ids)):.3f}" if name == "capped" else ""
        print(f"The link {name}: {len(evaluations)} evaluations, ${spent:.3f} spent{budget}, notices {notices}")

        logged = Counter(each.evaluation_id for each in ObservationLog(self._stack, name).after(0))
        checks = {
            "its log": logged == Counter({each.evaluation_id: each.attempt for each in evaluations}),
            "its count of evaluations": sum(day.judged + day.failed for day in days) == logged.total(),
            "its count of skips": sum(day.not_sampled + day.over_budget for day in days)
            == sum(kind_of(id) == name for id in self._skipped),
            "its spending": isclose(spent, fsum(each.usage.cost_usd or 0 for each in evaluations), rel_tol=0.01),
            "what it has set aside": not any(day.reserved_usd for day in days),
            "its list of notices": notices == ["Budget Used" for day in days if day.over_budget],
        }
        return (f"the link {name}: {what} is wrong" for what, holds in checks.items() if not holds)

    def _is_right(self, evaluation: Evaluation) -> bool:
        """It has the score that the script implies, or a cause that really befell it."""
        id = evaluation.evaluation_id
        doom = DOOMED.get(kind_of(id))
        if evaluation.error is None:
            return not doom and (evaluation.outcome, evaluation.score) == ("Scored", right_score(id))
        causes = {
            doom,
            id in self._faults.aborted and "ExecutionFailed",
            self._faults.bad_replies[id] > 1 and "UnreadableReply",
        }
        return evaluation.error.code in causes and evaluation.normalized_score is None


def _was_open(call: Asked, moment: float) -> bool:
    return call.started - 0.1 < moment < (call.ended or moment)


def _most_in_flight(calls: Sequence[Asked]) -> int:
    peak = in_flight = 0
    for _, change in sorted([(each.started, 1) for each in calls] + [(each.ended or 0, -1) for each in calls]):
        in_flight += change
        peak = max(peak, in_flight)
    return peak
