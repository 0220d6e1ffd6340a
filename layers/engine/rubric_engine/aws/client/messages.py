"""A job as the message that asks for it. Images, and whatever is too large for a message, go to the bucket."""

import json
from collections.abc import Sequence
from typing import Any

from rubric_engine import limits
from rubric_engine.aws.stack import FORMAT_THAT_MONITORS, FORMAT_THAT_READS_PARTS, NEWER_SETTINGS, Stack
from rubric_engine.aws.tables.images import Images
from rubric_engine.aws.tables.jobs import characters_in
from rubric_engine.judging.job import Job
from rubric_engine.judging.request import MOST_REUSED, SUBJECTS_PREFIX
from rubric_engine.records import digest
from rubric_engine.subjects.subject import Subject

# Ten such messages fit in the 1 MiB of one batch.
LARGEST_BATCHED_BYTES = 100 * limits.KIB
_LARGEST_CONTENT_BYTES = LARGEST_BATCHED_BYTES - 20 * limits.KIB
# A stack that has not been upgraded would refuse these.
_FORMAT_THAT_PINS_PROMPTS = 2
_AGENT_SETTINGS = {"MaxTurns", "ContextTokens"}
_LARGEST_SUBJECT_BEFORE_PARTS = 4 * limits.MIB


def request_for(stack: Stack, job: Job, reuses: Sequence[str]) -> str:
    settings = job.settings.brief()
    require_stack_takes(stack, job.subject)
    if job.setup.evaluator_type == "Agent" or _AGENT_SETTINGS & settings.keys():
        stack.require_format(FORMAT_THAT_READS_PARTS, "the Agent evaluator or its settings")
    for name in NEWER_SETTINGS & settings.keys():
        stack.require_format(FORMAT_THAT_READS_PARTS, f"the setting {name}")
    Images(stack).keep(job.subject.images)
    if not stack.has_format(FORMAT_THAT_MONITORS):
        job = job.replace(link=None, subject=job.subject.replace(time=None, trace_id=None, span_id=None))

    heading = {"RequestID": job.evaluation_id, "BatchID": job.batch_id, "Evaluator": job.setup.evaluator_name}
    rest: dict[str, object] = {"Settings": settings, "Reuses": list(reuses[:MOST_REUSED])}
    if stack.names.request_format >= _FORMAT_THAT_PINS_PROMPTS:
        rest["Prompts"] = [prompt.ref.brief() for prompt in job.setup.prompts.values()]
    if job.link:
        rest["FromLink"] = job.link
    if job.monitor:
        stack.require_format(FORMAT_THAT_MONITORS, "live traffic")
        rest["Sampled"] = True
    content = _content(stack, job.replace(subject=job.subject.unlabelled))
    labels = job.subject.model_dump(mode="json", include={"meta", "group"})
    return as_message(heading | content | {"Subject": content["Subject"] | labels} | rest)


def require_stack_takes(stack: Stack, subject: Subject) -> None:
    if not subject.is_plain:
        stack.require_format(FORMAT_THAT_READS_PARTS, "transcripts, images or files")
    elif sum(len(text.encode()) for text in subject.texts) > _LARGEST_SUBJECT_BEFORE_PARTS:
        stack.require_format(FORMAT_THAT_READS_PARTS, "a subject of more than 4 MiB")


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
