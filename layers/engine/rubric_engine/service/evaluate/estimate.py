"""What a run would cost, worked out with no model call."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from rubric_engine.evaluators.built_in.agent import AgentRubricEvaluator
from rubric_engine.evaluators.job_factory import JobFactory
from rubric_engine.evaluators.planning.cost import CostEstimate as CostEstimate
from rubric_engine.judging.call import Call
from rubric_engine.judging.job import Job
from rubric_engine.judging.pacing.brake import Brake
from rubric_engine.judging.reuse.history import History
from rubric_engine.judging.reuse.store import ReplyStore
from rubric_engine.judging.setup import Setup
from rubric_engine.local.folder_index import FolderIndex
from rubric_engine.local.replies.cache import CachedReplies
from rubric_engine.local.replies.folder import FolderReplies
from rubric_engine.service.evaluate.batch import Batch

_LEAST_SAVING_NAMED = 0.05


def estimate_cost(batch: Batch, out: Path | None, cache: Path | None) -> CostEstimate:
    """The calls that are known ahead, less those whose replies are in the folder or the cache."""
    procedure = batch.factory.procedure
    total = CostEstimate(evaluations=len(batch), counted=procedure.plans_ahead)
    if_shared = CostEstimate(evaluations=len(batch), counted=procedure.plans_ahead)
    setup_if_shared = _sharing(batch.factory.setup)
    with closing(batch), ExitStack() as held:
        store = CachedReplies(cache, Brake()) if cache else ReplyStore()
        if out:
            store = FolderReplies(held.enter_context(closing(FolderIndex(out))), store)
        for job in batch.jobs():
            total.add_round(_calls_ahead(batch.factory, job, store))
            if setup_if_shared:
                shared = job.replace(setup=setup_if_shared.replace(prompts=job.setup.prompts))
                if_shared.add_round(_calls_ahead(batch.factory, shared, store))
    if setup_if_shared:
        total.share_subject_saves_usd = _saving(total.cost_usd, if_shared.cost_usd)
    return total


def _calls_ahead(factory: JobFactory, job: Job, store: ReplyStore) -> Iterator[Call]:
    """The next round, and all of an agent's sweep."""
    history = History(job, store)
    due = factory.procedure.plan(job, history)
    yield from due
    if isinstance(factory.evaluator, AgentRubricEvaluator):
        counted = {call.id for call in due}
        yield from (call for call in factory.evaluator.foreseen(job, history) if call.id not in counted)


def _sharing(setup: Setup) -> Setup | None:
    """The setup with `ShareSubject` turned on, if that could change it."""
    settings = setup.settings
    if settings.share_subject or not (settings.mode == "PerCriterion" or setup.decision_models):
        return None
    return setup.replace(settings=settings.replace(share_subject=True))


def _saving(cost: float | None, cheaper: float | None) -> float | None:
    if cost is None or cheaper is None or cost - cheaper <= _LEAST_SAVING_NAMED * cost:
        return None
    return cost - cheaper
