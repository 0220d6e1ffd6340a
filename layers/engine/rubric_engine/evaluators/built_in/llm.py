"""`LLM`: a chat model judges each criterion, with a rationale and quotes."""

from collections.abc import Iterable

from rubric_engine.errors import InvalidSubject, RunnerRequired, unknown_name
from rubric_engine.evaluators.planning.progress import poll
from rubric_engine.evaluators.planning.stages import JUDGMENT
from rubric_engine.evaluators.plugins.context import PromptService, RubricContext
from rubric_engine.evaluators.plugins.runner import RubricPromptRunner
from rubric_engine.evaluators.staged import Progress, StagedEvaluator
from rubric_engine.judging.catalog import Catalog
from rubric_engine.judging.evaluation import RubricResult
from rubric_engine.judging.history import CallHistory
from rubric_engine.judging.job import Job
from rubric_engine.judging.settings import Mode, Settings
from rubric_engine.judging.setup import Setup
from rubric_engine.parsing import parse
from rubric_engine.prompts.template_data import CriterionData
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.subjects.subject import Subject


class LLMRubricEvaluator(StagedEvaluator):
    """`mode` holds unless the settings name one. Without a `runner`, the context's prompt service gives one."""

    evaluator_name = "LLM"
    evaluator_type = "AIPrompt"
    prompt_roles = JUDGMENT.roles
    stages = (JUDGMENT,)

    def __init__(self, runner: RubricPromptRunner | None = None, mode: Mode = "SinglePass") -> None:
        self.runner, self.mode = runner, mode
        self._defaults = parse(Settings, {"Mode": mode}, type(self).__name__)

    def setup(self, catalog: Catalog, settings: Settings) -> Setup:
        return super().setup(catalog, settings.over(self._defaults))

    def polls(self, job: Job, history: CallHistory) -> Progress:
        return Progress([poll(JUDGMENT, job, history, job.judged_keys)])

    def evaluate_content(
        self, version: RubricVersion, content: str | Subject, criteria: Iterable[CriterionData] | None = None
    ) -> RubricResult:
        """Judge a text. `criteria` are the leaves to ask, as `PromptService.render_criteria` gives them."""
        return self.evaluate_samples(version, content, 1, criteria)

    def evaluate_samples(
        self, version: RubricVersion, content: str | Subject, n: int, criteria: Iterable[CriterionData] | None = None
    ) -> RubricResult:
        """Judge a text `n` times, and score each criterion's median."""
        if self.runner is None:
            raise RunnerRequired("This needs a runner: LLMRubricEvaluator(runner=RubricPromptRunner(...)).")
        if not isinstance(content, Subject):
            content = parse(Subject, {"ID": "content", "Text": content}, "content", InvalidSubject)
        leaves = version.rubric.leaves
        data = None if criteria is None else list(criteria)
        for each in data or ():
            if each.get("Key") not in leaves:
                raise unknown_name("leaf", str(each.get("Key")), leaves)
        setup = self.setup(self.runner.catalog, parse(Settings, {"Samples": n}, "n"))
        return self._run(Job.freeze(version, content, setup, criteria=data), PromptService(self.runner))

    def _service(self, context: RubricContext) -> PromptService:
        return PromptService(self.runner) if self.runner else context.prompts
