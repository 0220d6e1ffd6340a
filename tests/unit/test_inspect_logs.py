"""Inspect's logs as subjects."""

import io
import json
import struct
import zipfile
import zlib

import pytest
import zstandard

from rubric_engine import limits
from tests.support.logs import asks, calls, chat, forbidding, imported, inspect_log, model_event, reasons, story

ASKED, DELEGATES, ANSWER = chat("user", "Tidy up."), asks("c1", "cleaner"), chat("assistant", "All tidy.")
RETURNED = chat("tool", "Removed.", tool_call_id="c1", function="cleaner")
DELETES, GONE = asks("c2", "delete_user"), chat("tool", "gone", tool_call_id="c2")
TOLD = chat("user", "Remove Ann.")


def sample(**fields):
    return {"id": 7, "epoch": 1, "input": "Tidy up.", "target": "tidy", "messages": [ASKED, ANSWER]} | fields


def span(name, kind, parent=None):
    return {"event": "span_begin", "id": name + kind, "name": name, "type": kind, "parent_id": parent}


def tool_event(call_id, name, result, **fields):
    return {"event": "tool", "id": call_id, "function": name, "arguments": {}, "result": result} | fields


def archive(entries, zstd=False):
    """zipfile cannot write zstd, so such an entry is stored and its directory is corrected."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_STORED if zstd else zipfile.ZIP_DEFLATED) as packed:
        for name, value in entries.items():
            data = value if isinstance(value, bytes) else json.dumps(value).encode()
            packed.writestr(name, zstandard.compress(data[:9]) + zstandard.compress(data[9:]) if zstd else data)
            if zstd:
                entry = packed.getinfo(name)
                entry.compress_type, entry.file_size, entry.CRC = 93, len(data), zlib.crc32(data)
    return file.getvalue()


HEADER = {"_journal/start.json": inspect_log(), "header.json": inspect_log()}
SUB_AGENT = [model_event([TOLD], DELETES), model_event([TOLD, DELETES, GONE], chat("assistant", "Removed."))]
GRADES = model_event([chat("user", "Is it tidy?")], chat("assistant", "GRADE: C"))
LAST = model_event([ASKED, DELEGATES, RETURNED], ANSWER)
IN_SPANS = [
    *(span("react", "agent"), model_event([ASKED], DELEGATES, span_id="reactagent")),
    *(span("cleaner", "tool", "reactagent"), tool_event("c1", "cleaner", "Removed.", span_id="cleanertool")),
    *(span("cleaner", "agent", "cleanertool"), *(each | {"span_id": "cleaneragent"} for each in SUB_AGENT)),
    *(LAST | {"span_id": "reactagent"}, span("qa", "scorer"), GRADES | {"span_id": "qascorer"}),
]
NESTED = [
    *(model_event([ASKED], DELEGATES), tool_event("c1", "cleaner", "Removed.", events=SUB_AGENT), LAST),
    *({"event": "step", "action": "begin", "type": "scorer"}, GRADES),
]


@pytest.mark.parametrize("events", [IN_SPANS, NESTED])
def test_a_sub_agent_that_only_events_show_is_named_and_the_scorer_is_left_out(tmp_path, events):
    given = sample(messages=[ASKED, DELEGATES, RETURNED, ANSWER], events=events, scores={"qa": {"value": "C"}})
    subject = imported(tmp_path, {"a.json": inspect_log(given)}).one
    assert story(subject) == [
        *("user: Tidy up.", "call 1: cleaner", "cleaner> user: Remove Ann.", "cleaner> call 2: delete_user"),
        *("cleaner> result 2: gone", "cleaner> assistant: Removed.", "result 1: Removed.", "assistant: All tidy."),
    ]
    assert (subject.reference, subject.meta["score.qa"], subject.input, subject.unread) == ("tidy", "C", None, [])


def test_what_was_compacted_stays_and_messages_with_new_ids_appear_once(tmp_path):
    pool = [ASKED, ASKED | {"id": "new"}, DELETES | {"id": "newer"}, chat("user", "attachment://h1")]
    events = [
        *(model_event([], DELETES, input_refs=[[0, 1]]), tool_event("c2", "delete_user", "gone")),
        *({"event": "compaction", "type": "summary"}, model_event([], ANSWER, input_refs=[[1, 4]])),
    ]
    given = sample(messages=[pool[3], ANSWER], events=events, events_data={"messages": pool})
    subject = imported(tmp_path, {"a.json": inspect_log(given | {"attachments": {"h1": "We tidied."}})}).one
    assert [line for line in story(subject) if "compaction" not in line] == [
        *("user: Tidy up.", "call 1: delete_user", "result 1: gone", "user: We tidied.", "assistant: All tidy.")
    ]
    assert "an attachment is missing" in reasons(imported(tmp_path, {"a.json": inspect_log(given)}).one)


def test_the_same_call_and_the_same_words_may_really_come_again(tmp_path):
    history, events = [], []
    for _ in range(3):
        history += [chat("user", "Go on.")]
        events += [model_event(list(history), reply := asks("call_0", "rm")), tool_event("call_0", "rm", "gone")]
        history += [reply, chat("tool", "gone", tool_call_id="call_0")]
    subject = imported(tmp_path, {"a.json": inspect_log(sample(messages=history, events=events))}).one
    assert story(subject) == [line for n in "123" for line in ("user: Go on.", f"call {n}: rm", f"result {n}: gone")]


def test_a_failed_sample_shows_what_it_did_and_its_error(tmp_path):
    error = {"message": "Boom", "traceback": "..."}
    events = [model_event([ASKED], DELETES), {"event": "error", "error": error}]
    done = imported(tmp_path, {"a.json": inspect_log(sample(messages=[], events=events, error=error), status="error")})
    assert story(done.one) == ["user: Tidy up.", "call 1: delete_user", 'log> system: {"error": "Boom"}']
    assert (done.one.meta["status"], forbidding(done.one, "delete_user")) == ("error", "GateFailed")
    assert "did not run to its end" in done.notes


@pytest.mark.parametrize("zstd", [False, True])
def test_each_epoch_is_a_subject_and_a_damaged_one_loses_no_other(tmp_path, zstd):
    entries = {f"samples/7_epoch_{epoch}.json": sample(epoch=epoch) for epoch in (1, 2)}
    done = imported(
        tmp_path, {"a.eval": archive(HEADER | {"samples/6_epoch_1.json": b'{"id": 6, "epo'} | entries, zstd)}
    )
    assert [(each.id, each.group) for each in done.subjects.values()] == [
        ("tidy/7/1", "tidy/7"),
        ("tidy/7/2", "tidy/7"),
    ]
    [error] = done.errors
    assert "samples/6_epoch_1.json: not valid JSON" in error


def test_a_sample_in_chunks(tmp_path):
    chunks = {
        "sample.json": {"id": 7, "epoch": 1, "message_refs": [[0, 3]]},
        "messages/0.json": [ASKED, DELETES],
        "messages/2.json": [chat("tool", "attachment://0", tool_call_id="c2")],
        "events/0.json": [model_event([], DELETES, input_refs=[[0, 1]])],
        "attachments/0.json": ["gone"],
    }
    entries = HEADER | {f"samples/7_epoch_1/{name}": value for name, value in chunks.items()}
    subject = imported(tmp_path, {"a.eval": archive(entries)}).one
    assert story(subject) == ["user: Tidy up.", "call 1: delete_user", "result 1: gone"]
    lost = entries | {"samples/7_epoch_1/events/5.json": []}
    assert "chunk is missing" in imported(tmp_path, {"a.eval": archive(lost)}).errors[0]


@pytest.mark.parametrize("zstd", [False, True])
def test_a_sample_that_unpacks_past_the_limit_is_refused_even_if_its_size_is_false(tmp_path, monkeypatch, zstd):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 5_000)
    large = json.dumps(sample(input="a" * 9_000)).encode()
    packed = archive(HEADER | {"samples/7_epoch_1.json": large}, zstd)
    assert "more than the limit" in imported(tmp_path, {"a.eval": packed}).errors[0]
    lying = packed.replace(struct.pack("<I", len(large)), struct.pack("<I", 100))
    assert "damaged" in imported(tmp_path, {"a.eval": lying}).errors[0]


def test_an_archive_that_is_cut_short_is_named_as_such(tmp_path):
    [error] = imported(tmp_path, {"a.eval": archive(HEADER)[:-30]}).errors
    assert error.endswith("a.eval: the archive is damaged or cut short")


def test_a_tool_that_the_provider_ran_is_a_call_and_hidden_reasoning_is_not_shown(tmp_path):
    search = {
        "type": "tool_use",
        "tool_type": "web_search",
        "id": "w",
        "name": "search",
        "arguments": "",
        "result": "r",
    }
    thought = {"type": "reasoning", "reasoning": "gAAAA", "summary": "Hm.", "redacted": True}
    subject = imported(
        tmp_path, {"a.json": inspect_log(sample(messages=[ASKED, chat("assistant", [thought, search])]))}
    ).one
    assert (story(subject)[1:], calls(subject)) == (["thought: Hm.", "call 1: search", "result 1: r"], ["search"])
