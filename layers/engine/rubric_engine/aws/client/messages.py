"""A job as the message that asks for it. Images, and whatever is too large for a message, go to the bucket."""

import json
from collections.abc import Sequence
from typing import Any

from rubric_engine import limits
from rubric_engine.aws.stack import Stack
from rubric_engine.aws.tables.images import Images
from rubric_engine.aws.tables.jobs import characters_in
from rubric_engine.judging.job import Job
from rubric_engine.judging.request import MOST_REUSED, SUBJECTS_PREFIX
from rubric_engine.records import digest
from rubric_engine.subjects.subject import Subject

# Ten such messages fit in the 1 MiB of one batch.
LARGEST_BATCHED_BYTES = 100 * limits.KIB
_LARGEST_CONTENT_BYTES = LARGEST_BATCHED_BYTES - 20 * limits.KIB


def request_for(stack: Stack, job: Job, reuses: Sequence[str]) -> str:
    Images(stack).keep(job.subject.images)
    heading = {"RequestID": job.evaluation_id, "BatchID": job.batch_id, "Evaluator": job.setup.evaluator_name}
    rest: dict[str, object] = {"Settings": job.settings.brief(), "Reuses": list(reuses[:MOST_REUSED])}
    rest["Prompts"] = [prompt.ref.brief() for prompt in job.setup.prompts.values()]
    if job.link:
        rest["FromLink"] = job.link
    if job.monitor:
        rest["Sampled"] = True
    content = _content(stack, job.replace(subject=job.subject.unlabelled))
    labels = job.subject.model_dump(mode="json", include={"meta", "group"})
    return as_message(heading | content | {"Subject": content["Subject"] | labels} | rest)


def _content(stack: Stack, job: Job) -> dict[str, Any]:
    """The request's subject and rubric. `Meta` and `Group` stay out, or a change in them would make another request."""
    version, subject = job.version, job.subject
    rubric: dict[str, object] = {}
    if version.version:
        rubric = {"Rubric": f"{version.rubric.name}@{version.version}"}
    elif subject.rubric is None:
        rubric = {"Rubric": version.rubric.brief()}
    whole_rubric = {} if version.version else rubric

    if characters_in(subject) <= _LARGEST_CONTENT_BYTES:
        inline = {"Subject": subject.brief()}
        if _fits(inline | whole_rubric):
            return rubric | inline
    # A text's rubric always goes with it. A request for it must not change between releases, or its id is refused.
    if whole_rubric and (subject.is_plain or not _fits(whole_rubric)):
        return _upload(stack, subject.replace(rubric=version.rubric))
    return rubric | _upload(stack, subject)


def _upload(stack: Stack, subject: Subject) -> dict[str, object]:
    document = subject.model_dump_json(exclude_defaults=True)
    key = stack.keep_object(f"{SUBJECTS_PREFIX}{digest(document)}.json", document.encode())
    return {"Subject": {"ID": subject.id, "S3Key": key}}


def _fits(content: object) -> bool:
    return len(as_message(content).encode()) <= _LARGEST_CONTENT_BYTES


def as_message(fields: object) -> str:
    """SQS refuses these two characters unless they are escaped."""
    text = json.dumps(fields, ensure_ascii=False, separators=(",", ":"))
    return text.replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
