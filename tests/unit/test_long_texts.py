"""A long text is hashed, read, searched and sent as a short one is, and is not copied whole on the way."""

import csv
import hashlib
import json
import tracemalloc

import pytest

from rubric_engine.evaluators.agent.sections import Sections
from rubric_engine.evaluators.agent.tools import SearchIndex
from rubric_engine.files.subjects.given import one_subject
from rubric_engine.files.tables.reading import open_table
from rubric_engine.records import digest
from rubric_engine.texts import PIECE_CHARACTERS, json_pieces, utf8_size

EMOJI = "\N{GRINNING FACE}"
LONG = f'A "caf\u00e9" in the middle of a town that has a long name\\ {EMOJI}\n' * (PIECE_CHARACTERS // 4)
ONE_COPY = 4 * len(LONG)


@pytest.fixture
def memory():
    tracemalloc.start()
    yield tracemalloc.get_traced_memory
    tracemalloc.stop()


@pytest.mark.parametrize("options", [{}, {"ensure_ascii": False}, {"sort_keys": True, "separators": (",", ":")}])
def test_the_pieces_of_json_are_what_json_itself_writes(options):
    text = LONG[: PIECE_CHARACTERS + 1]
    value = ("id", {"z": [1, text, {}, []], 'a"\u00e9': {10: None, 2: text}, "m": 0.5}, [text], "")
    pieces = list(json_pieces(value, json.JSONEncoder(**options)))
    assert "".join(pieces).encode() == json.dumps(value, **options).encode()
    assert len(pieces) > 6


def test_a_long_text_has_its_usual_hash_and_size_and_is_not_copied_for_them(memory):
    found = digest("id", {"Text": LONG}), utf8_size(LONG)
    assert memory()[1] < ONE_COPY / 3
    whole = json.dumps(["id", {"Text": LONG}], separators=(",", ":")).encode()
    assert found == (hashlib.sha256(whole).hexdigest()[:32], len(LONG.encode()))


@pytest.mark.parametrize("name", ["s.jsonl", "s.csv"])
def test_a_table_holds_no_second_copy_of_the_row_that_it_gave(tmp_path, name, memory):
    with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
        if name == "s.csv":
            csv.writer(file).writerows([["ID", "Text"], ["1", LONG]])
        else:
            file.write(json.dumps({"ID": "1", "Text": LONG}, ensure_ascii=False))
    before = memory()[0]
    with open_table(tmp_path / name, ["ID", "Text"]) as table:
        row = next(table.rows)
        assert memory()[0] - before < 1.5 * ONE_COPY
    assert row.fields == {"ID": "1", "Text": LONG}


@pytest.mark.parametrize("start", [99_997, 99_999, 100_000, 100_001])
def test_an_agents_search_finds_words_once_and_in_place_after_wide_characters(start):
    index = SearchIndex(Sections(one_subject(f"{EMOJI * start}\u00c9t\u00e9 {EMOJI} \u00e9t\u00e9"), "nonce").all)
    hits, total = index.find("\u00e9t\u00e9", skip=0, most=5)
    assert ([hit.start for hit in hits], total) == ([start, start + 6], 2)
