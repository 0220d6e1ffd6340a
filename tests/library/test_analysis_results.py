"""`compare`, `agreement` and `trend` from Python."""

import json
from datetime import timedelta

import pytest

from rubric_engine.analysis import StackLink, agreement, compare, summarize, trend
from rubric_engine.errors import InvalidInput, UnknownName
from rubric_engine.subjects.subject import Subject
from tests.support.cli import rubric
from tests.support.made_runs import MadeRun, version
from tests.support.timed_runs import START, traffic

QUALITY = {"Key": "quality", "Scale": "Likert5"}


def folder(path, criteria, **answers):
    """Eight subjects with the same answers."""
    run = MadeRun(version(*criteria, PassThreshold=0.5))
    for number in range(8):
        run.add(f"s{number}", answers)
    return run.write(path)


@pytest.mark.parametrize(("level", "result", "difference"), [("4", "Passed", 0), ("2", "Failed", -0.5)])
def test_a_rubric_with_one_more_criterion_is_compared_on_those_that_are_shared(tmp_path, level, result, difference):
    base = folder(tmp_path / "base", [QUALITY], quality="4")
    new = folder(tmp_path / "new", [QUALITY | {"Weight": 2}, {"Key": "kind", "Weight": 9}], quality=level, kind="Met")
    found = compare(base, new, fail_if_worse=True)
    assert (found.result, found.overall.difference, list(found.criteria)) == (result, difference, ["quality"])
    assert (found.added_criteria, found.judge_changed, len(found.warnings)) == (["kind"], False, 1)


def test_a_dropped_criterion_or_a_failed_new_gate_does_not_pass(tmp_path):
    gated = [QUALITY, {"Key": "style", "Criteria": [{"Key": "safe", "Gate": 1}]}]
    plain = folder(tmp_path / "plain", [QUALITY], quality="4")
    safe, unsafe = (folder(tmp_path / level, gated, quality="4", safe=level) for level in ("Met", "Not met"))
    assert compare(plain, safe, fail_if_worse=True).result == "Passed"
    dropped, failed = compare(safe, plain, fail_if_worse=True), compare(plain, unsafe, fail_if_worse=True)
    assert (dropped.result, dropped.dropped_criteria) == ("Undecided", ["safe"])
    assert (failed.result, failed.added_gate_failures) == ("Undecided", 8)


def test_a_comparison_is_true_only_if_it_passed(tmp_path):
    base, worse = (folder(tmp_path / level, [QUALITY], quality=level) for level in "42")
    part = MadeRun.of("4" * 7).write(tmp_path / "part")
    found = [compare(base, new, fail_if_worse=True, by=None, criterion=None) for new in (base, worse, part)]
    assert [(each.result, bool(each)) for each in found] == [("Passed", True), ("Failed", False), ("Undecided", False)]
    with pytest.raises(InvalidInput, match="has no condition"):
        bool(compare(base, base))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("max_new_gate_failures", each) for each in ("0", -1, 0.5, True)),
        ("min_coverage", "1"),
        ("seed", None),
        ("by", 3),
        ("criterion", [None]),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(tmp_path, name, value):
    base = folder(tmp_path, [QUALITY], quality="4")
    with pytest.raises(InvalidInput, match=name):
        compare(base, base, **{name: value})


def test_a_page_is_written_after_the_working_directory_changed(tmp_path, monkeypatch):
    folder(tmp_path / "A", [QUALITY], quality="4")
    monkeypatch.chdir(tmp_path)
    summary, comparison = summarize("A"), compare("A", "A")
    monkeypatch.chdir(tmp_path / "A")
    assert (summary.to_html("report.html"), comparison.base) == ([], "A")
    assert (tmp_path / "A" / "report.html").exists()


def test_rubrics_that_share_no_scoring_are_refused(tmp_path):
    base = folder(tmp_path / "base", [QUALITY], quality="4")
    for name, keys in [("other", ["kind"]), ("rescaled", ["kind", "quality"])]:
        new = folder(tmp_path / name, [{"Key": key} for key in keys], **dict.fromkeys(keys, "Met"))
        with pytest.raises(InvalidInput, match="score differently"):
            compare(base, new)


def test_the_change_is_given_for_each_slice_and_the_command_prints_the_same_record(tmp_path):
    def labelled(name, free):
        run = MadeRun()
        for number in range(17):
            meta = {"tier": ("free", "paid")[number % 2]} if number else {}
            subject = Subject(id=f"s{number}", text=name, tags=["all", "early"] if number < 4 else ["all"])
            run.add(subject, {"quality": free if meta.get("tier") == "free" else "4"}, meta=meta)
        return run.write(tmp_path / name)

    runs = labelled("base", "4"), labelled("new", "2")
    found = compare(*runs, by=["tier", "tag"])
    assert [(each.value, each.overall.pairs, each.overall.difference, each.overall.worse) for each in found.slices] == [
        ("free", 8, -0.5, True),
        (None, 1, 0, False),
        ("paid", 8, 0, False),
        ("all", 17, round(-4 / 17, 6), True),
        ("early", 4, -0.125, False),
    ]
    assert "### The score by `tier`, worst first" in found.to_markdown()
    printed = rubric("compare", *runs, "--by", "tier", "--by", "tag", "--json").stdout
    assert json.loads(printed) == found.model_dump(mode="json")
    with pytest.raises(UnknownName, match="Did you mean 'tier'"):
        compare(*runs, by="teir")


def test_agreement_has_a_summary_and_a_page(tmp_path):
    judge, people = (MadeRun.of("12345" * 5, rater=rater).write(tmp_path / str(rater)) for rater in (None, "ann"))
    found = agreement(people, judge)
    assert found._repr_markdown_().startswith("## Can I trust this judge? Yes.")
    assert "| `quality` | Good | 25 | 1.000 | 1.000 | 0.000 | 0.300 |" in found.to_markdown()
    assert found.to_html(tmp_path / "new" / "page.html") == []
    assert (tmp_path / "new" / "page.html").read_text().startswith("<!doctype html>")


def test_the_trend_of_several_runs_is_that_of_all_their_evaluations(tmp_path):
    whole, early, late = traffic(400, falls_at=250), MadeRun(), MadeRun()
    early.entries, late.entries = whole.entries[:220], whole.entries[200:]
    one, two = trend(whole.write(tmp_path / "whole")), trend(late.write(tmp_path / "b"), early.write(tmp_path / "a"))
    assert (two.name, two.evaluations, two.alarms, two.series) == ("b, a", 400, one.alarms, one.series)
    assert two.to_markdown().startswith("## Quality dropped")
    assert two.to_html(tmp_path / "trend.html") == []


def test_a_subject_that_is_judged_every_night_counts_every_night(tmp_path):
    [(evaluation, *rest)] = MadeRun.of("5").entries
    nights = [MadeRun() for _ in range(3)]
    for number, night in enumerate(nights):
        night.entries = [(evaluation.replace(created_at=START + timedelta(days=number)), *rest)]
    assert trend(*(night.write(tmp_path / str(number)) for number, night in enumerate(nights))).evaluations == 3


@pytest.mark.parametrize("runs", [(), ("runs/today", StackLink("prod", "live"))])
def test_a_trend_is_of_runs_or_of_one_link(runs):
    with pytest.raises(InvalidInput, match="one or more runs, or of one link"):
        trend(*runs)
