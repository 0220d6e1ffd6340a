"""Judging the probes one after another, each into a run folder of its own and all under one budget."""

from collections.abc import Callable
from pathlib import Path

from rubric_engine.errors import Interrupted
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.job import Job
from rubric_engine.judging.prompt_run import Error, Usage
from rubric_engine.service.evaluate.execution import Execution, ShowProgress
from rubric_engine.service.probe.plan import Probe, ProbePlan
from rubric_engine.stats.probe import ORIGINAL, Judgments, ProbeReport, probe_report


class Probing:
    """What stops one probe, be it Ctrl-C, the budget or a wrong key, stops those after it."""

    def __init__(self, plan: ProbePlan, out: Path, tell: Callable[[str], None]) -> None:
        self._plan = plan
        self._out = out
        self._stopped: Error | None = None
        self._evaluations: dict[str, dict[str, Evaluation]] = {probe.name: {} for probe in plan.probes}
        self._executions = {probe.name: self._execution(probe, tell) for probe in plan.probes if len(probe.batch)}

    def wait(self, show: ShowProgress = lambda _: None) -> ProbeReport:
        for execution in self._executions.values():
            self._stopped = self._stopped or self._failure_of_the_whole_sample()
            if self._stopped:
                break
            execution.wait(lambda _: show(sum(each.tally.total for each in self._executions.values())))
            self._stopped = self._stopped or execution.tally.stopped
        return self._report()

    def stop(self) -> None:
        """Safe from a signal handler."""
        self._stopped = self._stopped or Error.of(Interrupted("The run was stopped. Run it again to go on."))
        for execution in self._executions.values():
            execution.stop()

    def _failure_of_the_whole_sample(self) -> Error | None:
        """Nothing could then be compared. In an outage, every probe would also wait out its own retries."""
        errors = [evaluation.error for evaluation in self._evaluations[ORIGINAL].values()]
        return errors[0] if errors and all(errors) else None

    def _execution(self, probe: Probe, tell: Callable[[str], None]) -> Execution:
        def keep(_: int, job: Job, evaluation: Evaluation) -> None:
            self._evaluations[probe.name][job.subject.id] = evaluation

        return Execution(probe.session, probe.batch, self._out / probe.name, tell, keep, replace=True)

    def _report(self) -> ProbeReport:
        summaries = [execution.tally.summary() for execution in self._executions.values()]
        report = probe_report(
            [self._judgments(each) for each in self._plan.probes],
            self._plan.versions,
            self._plan.groups,
            self._plan.seed,
        )
        warnings = dict.fromkeys(warning for summary in summaries for warning in summary.warnings)
        incomplete = {each.code: each.message for summary in summaries for each in summary.incomplete_causes}.values()
        return report.replace(
            spent=Usage.of(summary.spent for summary in summaries if summary.spent),
            stopped=self._stopped if report.failed else None,
            warnings=list(filter(None, [summaries[0].unreliable_judge, *report.warnings, *incomplete, *warnings])),
        )

    def _judgments(self, probe: Probe) -> Judgments:
        done = self._evaluations[probe.name]
        return Judgments(
            name=probe.name,
            evaluations={subject.id: done.get(subject.id) for subject in probe.batch.subjects},
            why_not=probe.why_not,
            folder=str(self._out / probe.name) if done else None,
        )
