"""A request's `Meta` and `Group`. The same request with other ones is the same evaluation, which takes them on."""

import json
from dataclasses import replace

from rubric_engine.aws.requests import Received, fetch_subject, read_request
from rubric_engine.aws.stack import Stack
from rubric_engine.judging.request import Request, StoredSubject
from rubric_engine.subjects.subject import Subject

_LABELS = {"Meta", "meta", "Group", "group"}


def read_labelled_request(body: str) -> Received:
    """A subject that names paths is hashed as it was sent, so its fingerprint is taken again without them."""
    received = read_request(body)
    subject = received.unread_subject
    if not isinstance(received.request, Request) or not isinstance(subject, dict) or _LABELS.isdisjoint(subject):
        return received
    bare = {name: value for name, value in subject.items() if name not in _LABELS}
    fields = {name: bare if value is subject else value for name, value in received.fields.items()}
    return replace(received, fingerprint=read_request(json.dumps(fields)).fingerprint)


def labelled_subject(stack: Stack, request: Request, unread_subject: object) -> Subject:
    """Those beside an `S3Key` win over the object's own."""
    subject, given = fetch_subject(stack, request, unread_subject), request.subject
    if not isinstance(given, StoredSubject) or not (given.meta or given.group):
        return subject
    return subject.replace(meta=given.meta or subject.meta, group=given.group or subject.group)
