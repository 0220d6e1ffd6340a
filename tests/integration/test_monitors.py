"""What a Monitor and a subject's Time do with no stack."""

import json
from datetime import UTC, datetime

import pytest

from rubric_engine import Subject
from rubric_engine.aws.steps.monitor import publish_metrics
from rubric_engine.judging.monitor import Monitor
from rubric_engine.monitoring.observation import Observation
from rubric_engine.records import now
from rubric_engine.rubrics.results import CriterionResult, Scores
from rubric_engine.stats.agreement.measure import judge_against_people
from tests.support.drivers import simple
from tests.support.made_runs import PERCENT, MadeRun

TRACE, SPAN = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


def validate(here, monitor, rubric=None, **link):
    here.add("rubrics", rubric or simple("a"))
    here.add("links", {"Name": "live", "Rubric": "Simple", "Monitor": monitor} | link)
    return here.run("validate", here.catalog)


@pytest.mark.parametrize(
    ("monitor", "named"),
    [
        ({"SampleRate": 10}, "Monitor.SampleRate: should be less than or equal to 1"),
        ({"SampleRate": "10%"}, "Monitor.SampleRate"),
        ({"ReviewRate": True}, "Monitor.ReviewRate"),
        ({"DailyBudgetUSD": 0}, "Monitor.DailyBudgetUSD"),
        ({"DailyBudget": 5}, "Did you mean DailyBudgetUSD"),
        ({"Drift": "daily"}, "Monitor.Drift: should be true, false"),
        ({"Drift": {"MinDrop": 5}}, "Monitor.Drift.MinDrop"),
        (True, "Monitor: should be a mapping"),
    ],
)
def test_a_bad_field_is_named(here, monitor, named):
    done = validate(here, monitor)
    assert (done.returncode, named in done.stderr) == (2, True), done.stderr


def test_a_monitor_that_could_not_work_is_refused(here):
    assert validate(here, {"DailyBudgetUSD": 5, "Drift": True}).returncode == 0
    here.add_model("free", Prices=None)
    assert "Monitor.DailyBudgetUSD" in validate(here, {"DailyBudgetUSD": 5}, Settings={"ModelID": "free"}).stderr
    assert "is a person" in validate(here, {}, Evaluator="Human").stderr
    assert "limit of 100" in validate(here, {}, simple(*map(str, range(101)))).stderr


def test_the_sample_is_fixed_by_the_link_and_the_id_and_grows_with_the_rate():
    def taken(rate, link="live"):
        return {number for number in range(4_000) if Monitor(sample_rate=rate).samples(link, str(number))}

    assert taken(0) == set() and len(taken(1)) == 4_000
    assert taken(0.1) < taken(0.3) and len(taken(0.3)) == pytest.approx(1_200, abs=90)
    assert len(taken(0.3) & taken(0.3, "other")) == pytest.approx(360, abs=60)
    reviewed = [Monitor(review_rate=0.1).review_of("live", str(each), Scores(), None, 0) for each in taken(0.1)]
    assert reviewed.count("Uniform") == pytest.approx(40, abs=20)


@pytest.mark.parametrize(
    ("scores", "review"),
    [
        (Scores(normalized_score=1, criteria=[CriterionResult(key="a", sample_levels=["x", "y"])]), "SplitSamples"),
        (Scores(normalized_score=1, criteria=[CriterionResult(key="a", sample_levels=["x", None])]), None),
        (Scores(normalized_score=1, confidence=0.79), "LowConfidence"),
        (Scores(normalized_score=0.65), "NearMiss"),
        (Scores(normalized_score=0.75), "NearMiss"),
        (Scores(normalized_score=0.76, confidence=0.8), None),
        (Scores(normalized_score=0.7, outcome="GateFailed"), None),
    ],
)
def test_what_is_doubtful(scores, review):
    assert Monitor(review_doubtful=True).review_of("live", "s", scores, 0.7, 0.8) == review
    assert Monitor().review_of("live", "s", scores, 0.7, 0.8) is None


@pytest.mark.parametrize("marked", ["judge", "people"])
def test_only_the_uniform_share_enters_the_corrected_mean(marked):
    judge, people = MadeRun(PERCENT), MadeRun(PERCENT)
    for number in range(200):
        review = "Uniform" if number < 60 else "NearMiss" if number < 120 else None
        judge.add(f"s{number}", {"quality": 50}, review=review if marked == "judge" else None)
        if review:
            truth = {"quality": 80 if review == "Uniform" else 0}
            people.add(f"s{number}", truth, rater="r", review=review if marked == "people" else None)
    found = judge_against_people(judge.facts(), people.facts())
    assert (found.corrected_mean.value, found.corrected_mean.rated, found.overall.subjects) == (0.8, 60, 120)
    assert any("60 rated subjects are not of the monitor's uniform share" in each for each in found.warnings)


def test_each_series_is_a_metric_of_the_link(capsys, monkeypatch):
    monkeypatch.setenv("POWERTOOLS_SERVICE_NAME", "stack")
    observation = Observation(evaluation_id="e", time=now(), score=0.5, passed=False, criteria={"Score": 1, "é": 0})
    publish_metrics("réponses", observation)
    line = json.loads(capsys.readouterr().out)
    [block] = line.pop("_aws")["CloudWatchMetrics"]
    assert sorted(block["Dimensions"][0]) == ["Link", "service"]
    assert (line["Link"], line["Score"], line["PassRate"]) == ("r%C3%A9ponses", [0.5], [0])
    assert (line["Criterion/Score"], line["Criterion/%C3%A9"]) == ([1], [0])


@pytest.mark.parametrize(
    "time",
    ["2026-12-01 09:30", "2026/12/01 09:30:00 UTC", "2026-12-01 10:30:00 +0100"]
    + [1796117400 * 1000**n for n in range(4)],
)
def test_each_spelling_of_one_time(time):
    assert Subject(id="s", text="", time=time).time == datetime(2026, 12, 1, 9, 30, tzinfo=UTC)


def test_time_and_span_reach_the_evaluation_and_no_call(here, model):
    time = "2026-12-01T10:30+01:00"
    here.evaluate(simple("a"), [{"ID": "s", "Text": "Hi."}])
    subject = {"ID": "s", "Text": "Hi.", "Time": time, "TraceID": f"0x{TRACE.upper()}", "SpanID": SPAN}
    found = here.evaluate(simple("a"), [subject]).one
    assert datetime.fromisoformat(found["Time"]) == datetime(2026, 12, 1, 9, 30, tzinfo=UTC)
    assert (found["TraceID"], found["SpanID"], model.calls) == (TRACE, SPAN, 1)


def test_a_bad_time_is_left_out_with_a_note_in_json_and_in_a_table(here):
    judged = here.evaluate(simple("a"), [{"ID": "s", "Text": "Hi.", "Time": 3.2}])
    assert ("Time" in judged.one, "Time is left out of some subjects" in judged.process.stderr) == (False, True)

    (here.folder / "table.csv").write_text("ID,Text,time\ns,Hi.,3.2\n")
    done = here.run(
        "evaluate",
        here.folder / "rubric.json",
        here.folder / "table.csv",
        "--dry-run",
        *here.flags,
        "--out",
        here.folder / "o",
    )
    assert (done.returncode, "Time is left out of some subjects" in done.stderr) == (0, True), done.stderr
