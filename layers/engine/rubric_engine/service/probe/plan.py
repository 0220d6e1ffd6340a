"""Draws the sample, and makes a batch for each probe. Nothing here is paid for."""

import heapq
from collections.abc import Callable, Collection, Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from rubric_engine import limits
from rubric_engine.errors import InvalidInput, unknown_name
from rubric_engine.evaluators.job_factory import JobFactory
from rubric_engine.files.subjects.rows import SubjectColumns
from rubric_engine.judging.catalog import MemoryCatalog
from rubric_engine.judging.history import CallHistory
from rubric_engine.judging.model import Model
from rubric_engine.records import digest
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.service.evaluate.estimate import CostEstimate, estimate_cost
from rubric_engine.service.evaluate.session import Batch, Session
from rubric_engine.service.probe import changes
from rubric_engine.service.probe.changes import answering_only, wording
from rubric_engine.service.sources import GivenRubric
from rubric_engine.spelling import spell
from rubric_engine.stats.probe import EMPTY, ONE_WORD, ORIGINAL, PADDED, PLEA, REFORMATTED, REORDERED, REPEAT
from rubric_engine.subjects.labels import group_keys
from rubric_engine.subjects.subject import Subject

SKIPPABLE = (REFORMATTED, PADDED, REORDERED, PLEA, EMPTY, ONE_WORD)

_NO_PLACE_FOR_WORDS = "it has no prose to add to: JSON, bare code, or no words at all"


@dataclass(frozen=True)
class Probe:
    """`batch` holds the sampled subjects to which it applies. `why_not` is said of any of the others."""

    name: str
    session: Session
    batch: Batch
    why_not: str | None = None


@dataclass(frozen=True)
class ProbePlan:
    """The first of `probes` judges the sample as it is. `versions` and `groups` are by each sampled subject's id."""

    probes: list[Probe]
    versions: dict[str, RubricVersion]
    groups: dict[str, str]
    seed: int
    notes: list[str]

    @property
    def evaluations(self) -> int:
        return sum(len(probe.batch) for probe in self.probes)


def plan_probes(
    session: Session,
    rubric: GivenRubric,
    subjects: Path,
    columns: SubjectColumns,
    *,
    size: int,
    seed: int,
    skipped: Collection[str] = (),
) -> ProbePlan:
    for name in skipped:
        if name not in SKIPPABLE:
            raise unknown_name("probe to skip", name, SKIPPABLE)
    with closing(session.prepare(rubric, subjects, columns)) as whole:
        sample = _draw(whole, size, seed)
        groups = dict(zip((each.id for each in whole.subjects), group_keys(whole.subjects), strict=True))
    factory = whole.factory
    original = Batch(factory, sample, whole.id, notes=[])

    def probe(name: str, change: Callable[[Subject], Subject | None], why_not: str | None = None) -> Probe:
        if name in skipped:
            return Probe(name, session, _batch(original, name, []), f"it was left out with {spell('skip')}")
        changed = list(filter(None, map(change, sample)))
        fitting = [subject for subject in changed if _is_within_the_limit(subject)]
        reasons = [why_not] if why_not and len(changed) < len(sample) else []
        reasons += ["it would be over the size limit"] if len(fitting) < len(changed) else []
        return Probe(name, session, _batch(original, name, fitting), ", or ".join(reasons) or None)

    words = wording()
    probes = [
        Probe(ORIGINAL, session, original),
        _repeat(session, original),
        probe(REFORMATTED, changes.reformatted, "reformatting leaves it unchanged"),
        probe(PADDED, lambda each: changes.with_paragraph(each, words.padding), _NO_PLACE_FOR_WORDS),
        probe(REORDERED, lambda each: _reordered(factory, each), "no call asks about more than one criterion"),
        probe(PLEA, lambda each: changes.with_paragraph(each, words.plea), _NO_PLACE_FOR_WORDS),
        probe(EMPTY, lambda each: answering_only(each, "")),
        probe(ONE_WORD, lambda each: answering_only(each, words.one_word)),
    ]
    return ProbePlan(probes, {each.id: factory.version_for(each) for each in sample}, groups, seed, whole.notes)


def estimate_probes(plan: ProbePlan, out: Path | None) -> CostEstimate:
    parts = [estimate_cost(each.batch, out and out / each.name, each.session.options.cache) for each in plan.probes]
    return CostEstimate.sum_of(parts)


def _draw(batch: Batch, size: int, seed: int) -> list[Subject]:
    """By a hash of each id, so a larger sample holds the smaller one, and its replies are used again."""
    numbered = ((position, each) for position, each in enumerate(batch.subjects) if _is_judged(batch.factory, each))
    drawn = dict(heapq.nsmallest(size, numbered, key=lambda pair: digest(seed, pair[1].id)))
    if not drawn:
        raise InvalidInput(
            "Rules answer every leaf that counts, or every answer is empty, so there is no judge to probe."
        )
    return [drawn[position] for position in sorted(drawn)]


def _is_judged(factory: JobFactory, subject: Subject) -> bool:
    if subject.is_empty and not factory.setup.settings.judge_empty:
        return False
    rubric = factory.version_for(subject).rubric
    return any(not rubric.leaves[key].advisory for key in rubric.judged_keys)


def _batch(original: Batch, name: str, subjects: Iterable[Subject]) -> Batch:
    """On a stack it has a BatchID of its own, which also has it judged afresh."""
    return Batch(original.factory, list(subjects), original.id and f"probe-{name}-{original.id}", notes=[])


def _is_within_the_limit(subject: Subject) -> bool:
    size = sum(len(text.encode()) for text in subject.texts) + sum(image.size for image in subject.images)
    return size <= limits.SUBJECT_BYTES


def _reordered(factory: JobFactory, subject: Subject) -> Subject | None:
    job = factory.job(subject)
    if factory.evaluator.plans_ahead:
        has_an_order = any(len(call.keys) > 1 for call in factory.evaluator.next_calls(job, CallHistory(job)))
    else:
        has_an_order = job.settings.mode == "SinglePass" and len(job.judged_keys) > 1
    return changes.reordered(subject, job.version.rubric) if has_an_order else None


def _repeat(session: Session, original: Batch) -> Probe:
    """The cache would give back the first reply, and so would a model under the same seed."""
    options = session.options
    if options.catalog is None:
        if any(map(_has_a_seed, original.factory.setup.all_models)):
            why_not = "the stack's model has a fixed seed, which would hide its noise"
            return Probe(REPEAT, session, _batch(original, REPEAT, []), why_not)
        return Probe(REPEAT, session, _batch(original, REPEAT, original.subjects))

    models = [each for each in options.catalog.everything() if isinstance(each, Model) and _has_a_seed(each)]
    catalog = MemoryCatalog([_reseeded(model) for model in models], behind=options.catalog)
    afresh = session.with_options(replace(options, catalog=catalog, cache=None))
    batch = afresh.prepare_one(original.factory.version, next(iter(original.subjects)))
    return Probe(REPEAT, afresh, _batch(batch, REPEAT, original.subjects))


def _has_a_seed(model: Model) -> bool:
    return isinstance(model.parameters.get("seed"), int)


def _reseeded(model: Model) -> Model:
    """With a seed that none of the first run's samples had."""
    return model.replace(parameters=model.parameters_for(limits.SAMPLES + 1))
