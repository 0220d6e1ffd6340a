"""What a page keeps of large subjects."""

import json

from hypothesis import given
from hypothesis import strategies as st

from rubric_engine.rendering.pages.abridging import cut, fair_share
from rubric_engine.rendering.pages.viewer import viewer_parts
from rubric_engine.rendering.report import selection
from rubric_engine.subjects.quotes import cite
from rubric_engine.subjects.subject import Subject
from tests.support.made_runs import MadeRun
from tests.support.report_runs import reported


@given(st.lists(st.integers(0, 1000), min_size=1), st.integers(0, 5000))
def test_a_fair_share_is_the_largest_that_fits(sizes, room):
    def taken(share):
        return sum(min(size, share) for size in sizes)

    share = fair_share(sizes, room)
    assert taken(share) <= room
    assert share == max(sizes) or taken(share + 1) > room


@given(st.integers(4, 9000), st.lists(st.integers(0, 19_990), max_size=5))
def test_a_cut_text_accounts_for_every_character_and_keeps_each_quote(most, starts):
    text = "".join(f"{number:04}🙂" for number in range(4000))
    kept = cut({"text": text}, most, [(start, start + 10) for start in starts])
    stretches = kept.get("stretches", [{"start": 0, "text": text, "leftOutAfter": 0}])
    position, shown = 0, set()
    for each in stretches:
        assert (each["start"], text.startswith(each["text"], position)) == (position, True)
        shown.update(range(position, position + len(each["text"])))
        position += len(each["text"]) + each["leftOutAfter"]
    assert position == len(text)
    assert all(shown >= set(range(max(0, start - 1000), start + 10)) for start in starts)


def test_every_file_of_the_largest_deliverable_keeps_its_name():
    subject = Subject(id="s", files={f"src/module_{number}.py": "x = 1\n" * 500 for number in range(2000)})
    [part] = viewer_parts(subject)
    assert (len(part["passages"]), part["isAbridged"]) == (2000, True)
    assert sum(len(each["text"]) for file in part["passages"] for each in file["stretches"]) < 2_000_000


def test_one_message_of_very_many_parts_is_bounded_too():
    parts = [{"type": "text", "text": f"Part {number}."} for number in range(5000)]
    subject = Subject(id="s", messages=[{"role": "user", "content": parts}])
    [part] = viewer_parts(subject, cite(subject.passages, ["Part 2500."])[0], room=10_000)
    assert len(json.dumps(part)) < 30_000
    assert "Part 2500." in json.dumps(part)


def test_large_subjects_are_abridged_before_any_evaluation_is_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(selection, "MOST_CHARACTERS", 250_000)
    run = MadeRun().add(Subject(id="small", text="Short."), {"quality": "5"})
    for number in range(4):
        run.add(Subject(id=f"s{number}", text="word " * 40_000), {"quality": "5"})
    [note] = reported(run, tmp_path / "r.html")
    assert note.startswith("The page abridges the subject of 4 evaluations.")
