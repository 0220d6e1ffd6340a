"""Turns what a caller gives into a checked batch. Nothing here is paid for."""

from collections.abc import Sequence
from contextlib import ExitStack
from copy import copy
from pathlib import Path

from rubric_engine.evaluators.built_in.human import not_automated
from rubric_engine.evaluators.job_factory import JobFactory
from rubric_engine.files.subjects.checked import checked_subjects
from rubric_engine.files.subjects.left_out import left_out_notes
from rubric_engine.files.subjects.rows import SubjectColumns
from rubric_engine.files.subjects.unread_notes import unread_notes
from rubric_engine.files.tables.rows import Table
from rubric_engine.judging.catalog import Catalog
from rubric_engine.judging.model import Model
from rubric_engine.records import digest
from rubric_engine.rubrics.scoring import SCORING_REVISION
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.service.evaluate.batch import Batch
from rubric_engine.service.evaluate.models import check_prices, price_notes
from rubric_engine.service.evaluate.options import Options
from rubric_engine.service.evaluate.preflight import RubricCheck
from rubric_engine.service.evaluate.shared import Shared
from rubric_engine.service.sources import GivenRubric, rubric_from
from rubric_engine.stats.slices import require_names
from rubric_engine.subjects.subject import Subject


class Session:
    """One engine, or one command. Every batch that it prepares is judged under one cap and one budget."""

    def __init__(self, options: Options) -> None:
        self.shared = Shared(options)

    @property
    def options(self) -> Options:
        return self.shared.options

    def with_options(self, options: Options) -> "Session":
        """One with another catalog, settings or cache, under this one's cap and budget."""
        other = copy(self)
        other.shared = self.shared.with_options(options)
        return other

    def prepare(
        self,
        rubric: GivenRubric,
        subjects: Path | Table,
        columns: SubjectColumns,
        *,
        limit: int | None = None,
        batch_id: str | None = None,
        min_pass_rate: float | None = None,
        by: Sequence[str] = (),
    ) -> Batch:
        factory = self._factory(rubric)
        check = RubricCheck(factory, needs_threshold=min_pass_rate is not None)
        with ExitStack() as opening:
            checked = opening.enter_context(checked_subjects(subjects, columns, check, limit))
            require_names(by, check.meta_names)
            held = opening.pop_all()
        models = factory.setup.all_models
        notes = [*checked.notes, *check.notes, *price_notes(models), *_notes_on_stored_keys(models)]
        return Batch(factory, checked, batch_id or self._batch_id(factory), notes, held, min_pass_rate, by)

    def prepare_one(self, rubric: GivenRubric, subject: Subject) -> Batch:
        factory = self._factory(rubric)
        check = RubricCheck(factory)
        check(subject)
        notes = [*left_out_notes(subject), *unread_notes(subject), *check.notes]
        return Batch(factory, [subject], self._batch_id(factory), notes)

    def rubric(self, given: GivenRubric) -> RubricVersion | None:
        return self._factory(given).version

    def _factory(self, rubric: GivenRubric) -> JobFactory:
        options = self.options
        named = rubric_from(rubric, options.knows_rubrics)
        catalog = self._catalog()
        if options.stack and isinstance(named, RubricVersion):
            named = _as_the_stack_knows(named, catalog)
        factory = JobFactory(catalog, named, options.settings, options.evaluator, options.link)
        if not factory.evaluator.is_automated:
            raise not_automated(factory.evaluator.evaluator_name)
        if options.max_cost is not None:
            check_prices(factory.setup.all_models)
        return factory

    def _catalog(self) -> Catalog:
        """A stack's is read afresh, so that a long-lived engine sees what was pushed."""
        if self.options.catalog is not None:
            return self.options.catalog
        return self.shared.here.line_to(self.options.stack or "").client.fresh_catalog()

    def _batch_id(self, factory: JobFactory) -> str | None:
        """Derived like the ids, so that an evaluation that the stack already has is in this batch too."""
        if not self.options.stack:
            return None
        rubric = factory.version and factory.version.ref.brief()
        return f"run-{digest(rubric, factory.setup.fingerprint, SCORING_REVISION)[:12]}"


def _notes_on_stored_keys(models: list[Model]) -> list[str]:
    """A new record with a key is refused, so only a stack's catalog can have one."""
    return [
        f"The stack's model {model.name!r} has a key written in its record, which the stack keeps with each job. "
        "Change the key, put the new one in a secret, and push a record that names the secret."
        for model in models
        if model.without_keys().brief() != model.brief()
    ]


def _as_the_stack_knows(version: RubricVersion, catalog: Catalog) -> RubricVersion:
    """A version is sent by its number, so one from another catalog has to lose that and go whole."""
    published = catalog.find("rubric", version.rubric.name, version.version) if version.version else None
    if isinstance(published, RubricVersion) and published.ref == version.ref:
        return version
    return RubricVersion(rubric=version.rubric)
