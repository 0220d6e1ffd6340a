"""Jobs and their images in the bucket. The state machine carries only ids, so their size is no concern of its."""

import hashlib
import uuid
from collections.abc import Iterable
from contextlib import suppress
from typing import Self

from pydantic import Field
from pydantic_core import to_json

from rubric_engine import limits
from rubric_engine.aws.stack import Stack
from rubric_engine.judging.job import Job
from rubric_engine.judging.request import SUBJECTS_PREFIX
from rubric_engine.records import FORMAT_VERSION, Record, is_none
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.subjects.images import Image
from rubric_engine.subjects.subject import Subject

_LARGEST_INLINE_SUBJECT = 4 * limits.MIB


class StoredJob(Record):
    """A refused request has no job. Ratings have neither, only their `Rubric` and perhaps their `Subject`.

    With `SubjectKey`, the subject is that object, and what stands in its place here has only its id.
    `OtherKey` is the same for the second answer of a pair.
    """

    format_version: int = FORMAT_VERSION
    request: str | None = None
    job: Job | None = None
    rubric: RubricVersion | None = None
    subject: Subject | None = None
    subject_key: str | None = None
    other_key: str | None = Field(default=None, exclude_if=is_none)

    @property
    def judged(self) -> Subject | None:
        return self.job.subject if self.job else self.subject

    @property
    def other(self) -> Subject | None:
        return self.job.pair.other if self.job and self.job.pair else None

    @property
    def version(self) -> RubricVersion | None:
        return self.job.version if self.job else self.rubric

    def judging(self, subject: Subject, subject_key: str | None = None) -> Self:
        if self.job:
            return self.replace(job=self.job.replace(subject=subject), subject_key=subject_key)
        return self.replace(subject=subject, subject_key=subject_key)

    def against(self, other: Subject, other_key: str | None = None) -> Self:
        return self.replace(job=self.job and self.job.with_subjects(self.job.subject, other), other_key=other_key)


def characters_in(subject: Subject) -> int:
    return sum(map(len, subject.texts))


def stand_in_for(subject: Subject) -> Subject:
    return Subject(id=subject.id, text="")


class Jobs:
    def __init__(self, stack: Stack) -> None:
        self._stack = stack

    def put(self, stored: StoredJob) -> str:
        """Under a new id, so that two workers that freeze one request cannot overwrite each other.

        Its images and a large subject go first, each under its hash, so that other jobs share them.
        """
        if stored.version and not stored.version.version:
            self._keep_rubric(stored.version)
        subject, other = stored.judged, stored.other
        Images(self._stack).keep(image for each in (subject, other) if each for image in each.images)
        if subject and characters_in(subject) > _LARGEST_INLINE_SUBJECT:
            stored = stored.judging(stand_in_for(subject), self._keep_subject(subject))
        if other and characters_in(other) > _LARGEST_INLINE_SUBJECT:
            stored = stored.against(stand_in_for(other), self._keep_subject(other))
        job_id = uuid.uuid4().hex
        self._stack.put_object(f"jobs/{job_id}.json", stored.model_dump_json().encode())
        return job_id

    def get(self, job_id: str | None) -> StoredJob:
        """Empty once the retention period has taken it. A large subject is left to `with_subject`."""
        body = self._stack.get_object(f"jobs/{job_id}.json") if job_id else None
        return StoredJob.model_validate_json(body) if body else StoredJob()

    def with_subject(self, stored: StoredJob) -> StoredJob:
        """If the subject is gone then so is the job, so that the stand-in is never taken for it."""
        for key, put_back in ((stored.subject_key, StoredJob.judging), (stored.other_key, StoredJob.against)):
            if key is None:
                continue
            body = self._stack.get_object(key)
            if body is None:
                return StoredJob(request=stored.request, rubric=stored.version)
            stored = put_back(stored, Subject.model_validate_json(body))
        return stored

    def unpublished_rubric(self, content_hash: str) -> RubricVersion | None:
        body = self._stack.get_object(_rubric_key(content_hash))
        return RubricVersion.model_validate_json(body) if body else None

    def _keep_rubric(self, version: RubricVersion) -> None:
        """The catalog does not have it, and its evaluations outlast their jobs."""
        self._stack.keep_for_good(_rubric_key(version.ref.content_hash), lambda: version.model_dump_json().encode())

    def _keep_subject(self, subject: Subject) -> str:
        body = to_json(subject)
        return self._stack.keep_object(f"jobs/subjects/{hashlib.sha256(body).hexdigest()[:32]}.json", body)


def _rubric_key(content_hash: str) -> str:
    return f"evaluations/rubrics/{content_hash}.json"


def key_of(image: Image) -> str:
    return f"{SUBJECTS_PREFIX}{image.path}"


class Images:
    """Each is stored once, under its hash, and every record holds only that."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack

    def keep(self, images: Iterable[Image]) -> None:
        """Those whose bytes are at hand. An image that is there already starts its retention period again."""
        by_key = {key_of(image): image.data for image in images if image.data is not None}
        for key, data in by_key.items():
            self._stack.keep_object(key, data)

    def load(self, image: Image) -> bytes | None:
        """None if it is gone, or is no longer this image. Every submitter can write where it is kept."""
        data = self._stack.get_object(key_of(image), image.size + 1)
        with suppress(ValueError):
            if data and Image.of(data, image.place).hash == image.hash:
                return data
        return None
