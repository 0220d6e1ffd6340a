"""What a page keeps of large subjects."""

from hypothesis import given
from hypothesis import strategies as st

from rubric_engine.rendering.pages.report import selection
from rubric_engine.rendering.pages.viewer import Stretch, cut, fair_share, shown_subject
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
    kept = cut(text, most, [(start, start + 10) for start in starts])
    stretches = [Stretch(start=0, text=kept, left_out_after=0)] if isinstance(kept, str) else kept
    position, shown = 0, set()
    for each in stretches:
        assert (each.start, text.startswith(each.text, position)) == (position, True)
        shown.update(range(position, position + len(each.text)))
        position += len(each.text) + each.left_out_after
    assert position == len(text)
    assert all(shown >= set(range(max(0, start - 1000), start + 10)) for start in starts)


def test_every_file_of_the_largest_deliverable_keeps_its_name():
    subject = Subject(id="s", files={f"src/module_{number}.py": "x = 1\n" * 500 for number in range(2000)})
    [part] = shown_subject(subject).parts
    assert (len(part.passages), part.is_abridged) == (2000, True)
    assert sum(len(each.text) for file in part.passages for each in file.text) < 2_000_000


def test_one_message_of_very_many_parts_is_bounded_too():
    parts = [{"type": "text", "text": f"Part {number}."} for number in range(5000)]
    subject = Subject(id="s", messages=[{"role": "user", "content": parts}])
    [part] = shown_subject(subject, cite(subject.passages, ["Part 2500."])[0], room=10_000).parts
    assert len(part.model_dump_json()) < 30_000
    assert "Part 2500." in part.model_dump_json()


def test_large_subjects_are_abridged_before_any_evaluation_is_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(selection, "MOST_CHARACTERS", 250_000)
    run = MadeRun().add(Subject(id="small", text="Short."), {"quality": "5"})
    for number in range(4):
        run.add(Subject(id=f"s{number}", text="word " * 40_000), {"quality": "5"})
    [note] = reported(run, tmp_path / "r.html")
    assert note.startswith("The page abridges the subject of 4 evaluations.")
