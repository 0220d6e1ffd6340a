"""The judge that is being aligned. Each of its steps is a batch on the one run path, under one cap and one budget."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from rubric_engine.errors import Interrupted, RubricError, TransientError
from rubric_engine.evaluators.drafter import GuidanceDrafter
from rubric_engine.evaluators.evaluator import Evaluator, Result, TextEvaluation
from rubric_engine.evaluators.job_factory import JobFactory
from rubric_engine.judging.catalog import MemoryCatalog
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.model import Model
from rubric_engine.judging.prompt_run import Error, Usage
from rubric_engine.judging.settings import Settings
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.service.align.people import opinions_in
from rubric_engine.service.evaluate.execution import Execution, progress
from rubric_engine.service.evaluate.session import Batch, Session
from rubric_engine.stats.alignment.ratings import Answers, Rated
from rubric_engine.subjects.subject import Subject


class AlignmentStopped(RubricError):
    """The judge could not be asked, for a cause that says nothing of its agreement. Nothing was chosen or written."""


class BatchJudge:
    """`failures` holds the first error of each code that was the judge's own, such as an unusable reply."""

    def __init__(
        self, session: Session, evaluator: Evaluator[Result], settings: Settings, tell: Callable[[str], None]
    ) -> None:
        self.settings = settings
        self.spent = Usage()
        self.failures: dict[str, str] = {}
        self.warnings: dict[str, None] = {}
        self._session = session
        self._evaluator = evaluator
        self._tell = tell
        self._under_way: Execution | None = None
        self._is_stopped = False

    def stop(self) -> None:
        """Safe from a signal handler."""
        self._is_stopped = True
        if self._under_way:
            self._under_way.stop()

    def factory(self, rubric: Rubric, settings: Settings | None = None) -> JobFactory:
        return JobFactory(self._catalog, rubric, settings or self.settings, self._evaluator)

    def batch(self, rubric: Rubric, rated: Sequence[Rated], settings: Settings | None = None) -> Batch:
        return Batch(self.factory(rubric, settings), [each.subject for each in rated], None, [])

    def answers(
        self, rubric: Rubric, rated: Sequence[Rated], settings: Settings | None = None, out: Path | None = None
    ) -> Answers:
        evaluations = self._judge(self.batch(rubric, rated, settings), out)
        return {evaluation.subject_id or "": opinions_in(evaluation) for evaluation in evaluations}

    def writer(self, rubric: Rubric) -> Model:
        """The model that drafts guidance: the judge's first, and of a cascade the one that reasons."""
        setup = self.factory(rubric).setup
        return (setup.models or setup.decision_models)[0]

    def drafts(self, rubric: Rubric, cases: Mapping[str, str]) -> Mapping[str, str]:
        settings = Settings(model_id=self.writer(rubric).name, no_fallback=self.settings.no_fallback)
        factory = JobFactory(self._catalog, rubric, settings, GuidanceDrafter())
        subjects = [Subject.model_construct(id=key, text=text) for key, text in cases.items()]
        written = self._judge(Batch(factory, subjects, None, []), None)
        return {each.subject_id or "": each.text for each in written if isinstance(each, TextEvaluation)}

    @property
    def _catalog(self) -> MemoryCatalog:
        return MemoryCatalog(behind=self._session.options.catalog)

    def _judge(self, batch: Batch, out: Path | None) -> list[Evaluation]:
        judged: list[Evaluation] = []
        execution = Execution(
            self._session, batch, out, self._tell, lambda _, __, each: judged.append(each), replace=True
        )
        self._under_way = execution
        if not self._is_stopped:
            with progress(len(batch)) as show:
                execution.wait(show)
        self.spent = Usage.of([self.spent, execution.tally.spent or Usage()])

        errors = [each.error for each in judged if each.error]
        passing = next((error for error in errors if error.is_a(TransientError)), None)
        interrupted = Error.of(Interrupted("It was stopped.")) if self._is_stopped else None
        cause = interrupted or execution.tally.stopped or passing
        if cause:
            raise AlignmentStopped(f"{cause.code}: {cause.message}")
        for error in errors:
            self.failures.setdefault(error.code, error.message)
        self.warnings |= dict.fromkeys(warning for each in judged if each.fallbacks for warning in each.warnings)
        return judged
