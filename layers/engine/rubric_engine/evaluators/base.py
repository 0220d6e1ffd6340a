"""The plug-in contract."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar

from rubric_engine.evaluators.plugins.context import RubricContext
from rubric_engine.judging.catalog import Catalog
from rubric_engine.judging.evaluation import EvaluatorType, RubricResult
from rubric_engine.judging.settings import Settings
from rubric_engine.judging.setup import Setup, look_up_setup
from rubric_engine.prompts.prompt import TEXT_ROLES, Role
from rubric_engine.rubrics.feedback import gap_warnings
from rubric_engine.rubrics.results import Candidate
from rubric_engine.rubrics.scoring import RubricScoring
from rubric_engine.rubrics.version import RubricVersion


class BaseRubricEvaluator(ABC):
    """Gets answers in some way and hands them to the one scorer. The registry builds it with no arguments."""

    evaluator_name: ClassVar[str]
    evaluator_type: ClassVar[EvaluatorType] = "External"
    is_automated: ClassVar[bool] = True
    prompt_roles: ClassVar[tuple[Role, ...]] = TEXT_ROLES
    reads_parts: ClassVar[bool] = False
    """Unless it says that it reads `messages`, `files` and `images`, an evaluator gets all of a subject in `text`."""

    @abstractmethod
    def evaluate_rubric(self, context: RubricContext) -> RubricResult:
        """Judge one subject."""

    def evaluate(
        self, version: RubricVersion, candidates: Iterable[Candidate], pass_threshold: float | None = None
    ) -> RubricResult:
        """Score one candidate per leaf. An answer that is not on its scale raises a typed error."""
        scores = RubricScoring.score(version, candidates, pass_threshold)
        who = "the judge" if self.is_automated else "the rater"
        return RubricResult(**dict(scores), warnings=gap_warnings(version.rubric, scores, who))

    def check(self, version: RubricVersion, setup: Setup) -> None:  # noqa: B027 - most evaluators take any rubric
        """Raise `InvalidInput` if this rubric cannot be judged with this setup. It runs before any call."""

    def setup(self, catalog: Catalog, settings: Settings) -> Setup:
        """Look up the prompts and models that the settings name."""
        return look_up_setup(catalog, self.evaluator_name, self.evaluator_type, settings, self.prompt_roles)
