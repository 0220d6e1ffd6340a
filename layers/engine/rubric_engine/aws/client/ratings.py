"""Stores people's ratings on a stack, completing Drafts and superseding the same rater's earlier ratings."""

from rubric_engine.aws.stack import Stack
from rubric_engine.aws.tables.evaluations import Evaluations, Origin, RecentRatings, Stored
from rubric_engine.aws.tables.jobs import Jobs, StoredJob
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.raters import rater_key
from rubric_engine.records import digest
from rubric_engine.rubrics.version import RubricRef, RubricVersion
from rubric_engine.subjects.blinding import text_hash
from rubric_engine.subjects.subject import Subject


def store_rating(stack: Stack, rated: Evaluation, version: RubricVersion, subject: Subject | None) -> Evaluation:
    """The evaluation as stored. The same rating again changes nothing."""
    table, rater = Evaluations(stack), rater_key(rated.rater)
    while True:
        found = of_subject(stack, rated.subject_id, rated.evaluation_id)
        alike = (each for each in found.values() if is_by_people(each.evaluation, version.ref))
        related = [each for each in alike if _is_of_the_same_text(each, rated, subject)]
        rated = _marked_for_review(rated, related)
        own = [each for each in related if each.status != "Draft" and rater_key(each.evaluation.rater) == rater]
        same = (each for each in own if each.status != "Superseded" and each.evaluation.criteria == rated.criteria)
        drafts = [
            each for each in related if each.status == "Draft" and rater_key(each.evaluation.rater) in {"", rater}
        ]
        if (written := next(same, None)) is None:
            if drafts:
                written = _complete(table, max(drafts, key=lambda each: each.evaluation.rater is not None), rated)
            else:
                # Ratings changed back to what they once were need an id that the superseded ones do not hold.
                fresh = digest(rated.evaluation_id, len(found)) if rated.evaluation_id in found else rated.evaluation_id
                written = _create(stack, rated.replace(evaluation_id=fresh), version, subject)
        elif subject and not written.is_labelled_as(subject):
            written = table.write(written.evaluation.labelled_as(subject), written, is_news=False)
        if written is None:
            continue
        for earlier in own:
            if earlier.status == written.status == "Submitted" and earlier.id != written.id:
                table.write(earlier.evaluation.retired("Rated again.", written.evaluation), earlier)
        return written.evaluation


def of_subject(stack: Stack, subject_id: str | None, *more_ids: str) -> dict[str, Stored]:
    """By id. The newest Drafts and ratings are there even if the index lags."""
    table = Evaluations(stack)
    return table.get_many([*table.ids("SubjectID", subject_id or ""), *RecentRatings(stack).ids(subject_id), *more_ids])


def is_by_people(evaluation: Evaluation, wanted: RubricRef) -> bool:
    """Whether it is a Draft or a rating that is scored as under this rubric."""
    used = evaluation.rubric
    if evaluation.evaluator_type != "Human" or used is None:
        return False
    return (used.name, used.scoring_hash) == (wanted.name, wanted.scoring_hash)


def _is_of_the_same_text(stored: Stored, rated: Evaluation, subject: Subject | None) -> bool:
    """A rating that names its subject only by id is taken to be. Tags are in the hash, but make no other text."""
    hashes = {stored.evaluation.subject_hash, rated.subject_hash}
    if len(hashes - {None}) < 2:
        return True
    jobs = Jobs(stored.stack)
    kept = jobs.with_subject(jobs.get(stored.origin.job_id)).judged
    return subject is not None and kept is not None and text_hash(kept) == text_hash(subject)


def _marked_for_review(rated: Evaluation, related: list[Stored]) -> Evaluation:
    """Only one rater completes a Draft, but every rating of its subject has to say how that was chosen."""
    reviewed = next((each.evaluation for each in related if each.evaluation.review), None)
    return rated.replace(link=reviewed.link, review=reviewed.review) if reviewed else rated


def _complete(table: Evaluations, draft: Stored, rated: Evaluation) -> Stored | None:
    opened = draft.evaluation
    kept = {name: getattr(opened, name) for name in ("evaluation_id", "attempt", "created_at", "subject_hash", "link")}
    labelled = rated if rated.meta or rated.group else rated.labelled_as(opened)
    return table.write(labelled.replace(**kept, batch_id=opened.batch_id or rated.batch_id), draft)


def _create(stack: Stack, rated: Evaluation, version: RubricVersion, subject: Subject | None) -> Stored | None:
    kept = StoredJob(rubric=version, subject=subject)
    RecentRatings(stack).note(rated)
    return Evaluations(stack).write(rated, None, Origin(job_id=Jobs(stack).put(kept)))
