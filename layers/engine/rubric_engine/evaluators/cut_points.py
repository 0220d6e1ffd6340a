"""Applies the setting `CutPoints`, which puts a judge's answers on the scale that people use."""

from collections.abc import Iterable

from rubric_engine.errors import EvaluatorRefused, InvalidInput, UnusableReply, suggestion
from rubric_engine.evaluators.evidence import needs_a_quote, quotes_the_response
from rubric_engine.judging.job import Job
from rubric_engine.judging.settings import CutPoints
from rubric_engine.judging.setup import Setup
from rubric_engine.prompts.prompt import SUBJECT_ROLES
from rubric_engine.records import digest
from rubric_engine.rubrics.results import Candidate, answer_fields
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.rubrics.scoring import level_at

_HASH_DIGITS = 12


def check_cut_points(rubric: Rubric, setup: Setup, is_built_in: bool) -> None:
    for key, cuts in setup.settings.cut_points.items():
        if not (is_built_in and setup.first_models):
            raise EvaluatorRefused(f"CutPoints are for LLM, Decision, Cascade and Agent, not {setup.evaluator_name}.")
        if key not in rubric.judged_keys:
            known = suggestion(key, rubric.judged_keys)
            raise InvalidInput(f"CutPoints: {rubric.name!r} has no leaf {key!r} that a model judges. {known}")
        for level in cuts.from_:
            try:
                rubric.leaves[key].scale.match(level)
            except UnusableReply as error:
                raise InvalidInput(f"CutPoints: {key} names {level!r}, but {error}") from None


def with_cut_points(job: Job, candidate: Candidate) -> Candidate:
    """N/A and no answer stay as they are. So does an answer that lacks the quote which its new level would need.

    Cut points that were fitted to another judge say nothing of this one, so they never move an answer to a better one.
    """
    cuts = job.settings.cut_points.get(candidate.key)
    if cuts is None or not candidate.answers or candidate.not_applicable:
        return candidate
    leaf = job.version.rubric.leaves[candidate.key]
    raw = leaf.accept(candidate.answers[0])
    expected = leaf.scale.normalize(raw) if candidate.expected_score is None else candidate.expected_score
    level = leaf.scale.match(level_at(expected, cuts.from_))
    gain = (leaf.scale.normalize(level) - leaf.scale.normalize(raw)) * (-1 if leaf.criterion.weight < 0 else 1)
    is_unearned = gain > 0 and _changes_since_fitted(job, candidate.key)
    if level == raw or is_unearned or (needs_a_quote(leaf, level) and not quotes_the_response(candidate.evidence)):
        return candidate.replace(raw_level=raw)
    # The model's confidence was in its own level.
    return candidate.replace(**answer_fields(level), raw_level=raw, confidence=None, confidence_source=None)


def fitted_to(job: Job, key: str, cuts: dict[str, float]) -> CutPoints:
    return CutPoints.model_validate(
        {"From": cuts, "ModelsHash": _models_hash(job.setup), "PromptsHash": _prompts_hash(job, key)}
    )


def stale_cut_warnings(job: Job) -> list[str]:
    stale: dict[str, list[str]] = {}
    for key in job.settings.cut_points:
        for change in _changes_since_fitted(job, key):
            stale.setdefault(change, []).append(key)
    return [
        f"The cut points of {_first_of(keys)} were fitted with {change}, so they now only ever lower a score. "
        "Run `rubric align` again."
        for change, keys in stale.items()
    ]


def _changes_since_fitted(job: Job, key: str) -> list[str]:
    cuts = job.settings.cut_points[key]
    has_changed = {
        "another model, or other parameters": cuts.models_hash not in {None, _models_hash(job.setup)},
        "other prompts, wording or settings": cuts.prompts_hash not in {None, _prompts_hash(job, key)},
    }
    return [change for change in has_changed if has_changed[change]]


def _models_hash(setup: Setup) -> str:
    return setup.models_hash[:_HASH_DIGITS]


def _prompts_hash(job: Job, key: str) -> str:
    """Of all that shapes this leaf's expected score. A revision's number differs from one catalog to another."""
    settings = job.settings
    prompts = {role: prompt.ref.content_hash for role, prompt in job.setup.prompts.items() if role not in SUBJECT_ROLES}
    layout = (job.setup.evaluator_name, settings.mode, settings.share_subject, settings.samples)
    wording = (job.version.rubric.instructions, job.renderer.criterion(key)["Text"])
    return digest(prompts, layout, wording)[:_HASH_DIGITS]


def _first_of(keys: Iterable[str]) -> str:
    first, *others = keys
    return f"{first!r} and {len(others):,} more" if others else repr(first)
