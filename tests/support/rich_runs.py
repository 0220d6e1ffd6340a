"""Runs of transcripts, images and files, which the tests of the report and the sheet share."""

import json

from rubric_engine.rubrics.results import Candidate
from rubric_engine.subjects.quotes import cite
from rubric_engine.subjects.subject import Subject
from tests.support.made_runs import MadeRun, version
from tests.support.swatches import data_uri, picture

POLICY = version({"Key": "policy", "Name": "Follows policy"}, PassThreshold=0.5)
RED, BLUE, GREEN = (picture(colour) for colour in ("red", "blue", "green"))


def image_block(data):
    return {"type": "image_url", "image_url": {"url": data_uri(data)}}


def tool_use(name, arguments, result):
    call = {"id": "c", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "c", "content": result}]


CHAT = Subject(
    id="chat",
    messages=[
        {"role": "system", "content": "Refund only within 30 days."},
        {"role": "user", "content": [{"type": "text", "text": "My kettle came broken."}, image_block(RED)]},
        *tool_use("find_order", {"order": "A-17"}, '{"note": "🙂🙂", "age": "94 days"}'),
        *tool_use("refund", {"order": "A-17", "amount": 950}, "done"),
        {"role": "assistant", "name": "billing", "content": "I have refunded you in full."},
    ],
)
SITE = Subject(
    id="site",
    input=[{"role": "user", "content": [{"type": "text", "text": "Build this."}, image_block(BLUE)]}],
    reference=data_uri(RED),
    files={
        "README.md": "A site.",
        "src/app/main.py": "import os\npassword = 'hunter2'\n",
        "src/util.py": "pass",
        "logo.png": GREEN,
        "data.bin": b"\0\1\2",
    },
)


def citing(subject, *quotes, level="Not met"):
    evidence, dropped = cite(subject.passages, quotes)
    assert not dropped
    return {"policy": Candidate(key="policy", level=level, rationale="So it is.", evidence=evidence)}


def run_of(subject, *quotes, **fields):
    return MadeRun(POLICY).add(subject, citing(subject, *quotes), **fields)


def rich_run():
    run = run_of(CHAT, "94 days", "refund", "image 0", "refunded you")
    return run.add(SITE, citing(SITE, "hunter2", "data.bin", "image 0"))
