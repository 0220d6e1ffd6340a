"""No word in a document is lost in silence, wherever it stands and however the file is damaged."""

from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rubric_engine.files.subjects.given import one_subject
from rubric_engine.subjects.quotes import cite
from tests.support import documents

PAGES = {"word": None, "slides": 2, "workbook": 2, "pdf": 2, "form": 1}


def fewer(times):
    return settings(max_examples=settings().max_examples // times)


def planted(kind, stem):
    markers = {}
    data = getattr(documents, kind)(lambda place: markers.setdefault(place, f"{stem}q{len(markers)}z"))
    return data, markers


@pytest.mark.parametrize("kind", PAGES)
@fewer(25)
@given(st.text("abcXYZ019", max_size=12), st.sampled_from(["", "é", "語😀"]))
def test_a_marker_in_any_place_is_shown_and_is_cited_with_its_page(kind, letters, foreign):
    data, markers = planted(kind, f"Mk{letters}{foreign if kind in ('word', 'slides') else ''}")
    subject = one_subject({"Files": {"no ending": data}})
    assert subject.unread == []
    shown = subject.shown("nonce")["Text"]
    for place, marker in markers.items():
        assert marker in shown, place
        [evidence], _ = cite(subject.passages, [marker])
        assert evidence.page == (None if place.startswith("off the pages") else PAGES[kind]), place
        assert subject.files[0].text[evidence.start : evidence.end] == marker


whole = cache(planted)


@pytest.mark.parametrize("kind", ["word", "slides", "workbook"])
@fewer(8)
@given(st.randoms(use_true_random=True), st.sampled_from(["cut", "bytes", "part cut", "part missing"]))
def test_a_damaged_office_file_loses_no_marker_unless_it_is_unread(kind, chance, damage):
    data, markers = whole(kind, "Mk")
    parts = documents.parts_of(data)
    name = chance.choice(sorted(each for each in parts if each.endswith((".xml", ".rels"))))
    at = chance.randrange(len(data))
    damaged = {
        "cut": lambda: data[: max(at, 8)],
        "bytes": lambda: data[:at] + chance.randbytes(8) + data[at + 8 :],
        "part cut": lambda: documents.zipped(parts | {name: parts[name][: chance.randrange(len(parts[name]))]}),
        "part missing": lambda: documents.zipped({each: parts[each] for each in parts if each != name}),
    }[damage]()
    subject = one_subject({"Files": {"a.docx": damaged}})
    lost = [place for place, marker in markers.items() if marker not in (subject.files[0].text or "")]
    was_removed = damage == "part missing" and all(markers[place].encode() in parts[name] for place in lost)
    assert subject.unread or not lost or was_removed


@fewer(8)
@given(st.randoms(use_true_random=True), st.booleans())
def test_a_pdf_that_is_cut_or_has_a_damaged_page_is_unread(chance, is_cut):
    data = documents.plain_pdf("One.", " ".join(f"word{number}" for number in range(200)))
    start = data.rindex(b">>\nstream\n") + 10
    at = chance.randrange(start, data.rindex(b"endstream") - 6)
    flipped = data[:at] + bytes(each ^ 0x55 for each in data[at : at + 4]) + data[at + 4 :]
    damaged = data[: chance.randrange(8, len(data) - 6)] if is_cut else flipped
    [unread] = one_subject({"Files": {"a.pdf": damaged}}).unread
    assert ("damaged" in unread.reason or "cut short" in unread.reason, unread.file) == (True, "a.pdf")
