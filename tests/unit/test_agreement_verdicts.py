"""Verdicts, leniency and the second judge. `pytest -s` prints the rates of the seeded simulations."""

import json
from collections import Counter

import numpy as np
import pytest

from rubric_engine.errors import InvalidInput
from rubric_engine.rendering.text import agreement as words
from rubric_engine.rubrics.results import Candidate
from rubric_engine.stats.agreement.against import against_other, contest
from rubric_engine.stats.agreement.coefficients import kappa
from rubric_engine.stats.agreement.figures import kappa_interval
from rubric_engine.stats.agreement.measure import among_raters, judge_against_people
from rubric_engine.stats.agreement.ratings import Ratings
from rubric_engine.stats.facts.rubric import Axis
from tests.support.made_runs import LIKERT, PERCENT, MadeRun, version

BINARY = version({"Key": "quality"})


def people(answers, rubric=LIKERT):
    return MadeRun.of(answers, rubric, rater="ann")


def measured(judge, rated):
    return judge_against_people(judge.facts("judge"), rated.facts("people"))


def second(judge, other, rated):
    return against_other(judge.facts("judge"), rated.facts("people"), other.facts("other"))


def test_the_constant_gives_the_commonest_level_and_its_error_stands_beside_the_judges():
    figures = measured(MadeRun.of("554411"), people("444521")).criteria["quality"]
    assert figures.mean_error == pytest.approx((1 + 1 + 0 + 1 + 1 + 0) / 4 / 6, abs=1e-6)
    assert figures.constant.model_dump() == {"Level": "4", "KappaQuadratic": 0, "MeanError": (1 + 2 + 3) / 4 / 6}


def test_a_judge_that_invents_its_quotes_is_not_trusted_however_well_it_agrees():
    judge = MadeRun(LIKERT)
    for number, level in enumerate("12345" * 5):
        judge.add(f"s{number}", {"quality": level}, quotes=4, dropped_quotes=3)
    found = measured(judge, people("12345" * 5))
    assert found.overall.kappa_quadratic == 1
    assert words.answer(found)[0].startswith("No. This judge cannot be relied on")


def test_the_constant_is_the_median_score_where_there_are_no_levels():
    judge, rated = MadeRun.of([10.0, 20.0, 90.0], PERCENT), people([10.0, 30.0, 80.0], PERCENT)
    assert measured(judge, rated).overall.constant.level == 0.3


@pytest.mark.parametrize(
    ("judge", "rated", "verdict", "answer", "warning"),
    [
        ("3" * 25, "12345" * 5, "OneLevel", "No.", "gave every subject the same level on quality"),
        (
            "44444453" * 3,
            "44444444" * 2 + "44444345",
            "NoBetterThanConstant",
            "No.",
            "no better on quality than a constant",
        ),
        ("4" * 25, "4" * 25, "Untested", "Too early", "untested"),
        ("12345" * 2, "12345" * 2, "TooFew", "Too early", "unreliable"),
        ("33334" * 5, "12345" * 5, "Weak", "No.", None),
        ("23334" * 5, "12345" * 5, "Good", "Yes.", None),
        ("32334" * 5, "12345" * 5, "Fair", "Only roughly.", None),
    ],
)
def test_verdicts(judge, rated, verdict, answer, warning):
    found = measured(MadeRun.of(judge), people(rated))
    assert found.criteria["quality"].verdict == verdict
    assert words.answer(found).words.startswith(answer)
    assert [warning in each for each in found.warnings] == ([True] if warning else [])


def test_one_agreed_failure_among_passes_does_not_earn_trust():
    answers = ["Met"] * 29 + ["Not met"]
    figures = measured(MadeRun.of(answers, BINARY), people(answers, BINARY)).criteria["quality"]
    assert (figures.kappa_quadratic, figures.verdict) == (1, "TooFew")


def test_a_judge_that_failed_on_rated_subjects_gets_no_plain_yes():
    found = measured(MadeRun.of("12345" * 5).add("s25"), people("12345" * 5 + "1"))
    assert words.answer(found) == ("Yes by the figures, but read the warnings.", "warn")


def test_the_answer_names_the_overall_score_when_one_bad_criterion_spoils_it():
    rubric = version({"Key": "quality", "Scale": "Likert5", "Weight": 9}, {"Key": "kind", "Scale": "Likert5"})
    judge, rated = MadeRun(rubric), MadeRun(rubric)
    for number, level in enumerate("12345" * 5):
        judge.add(f"s{number}", {"quality": "5", "kind": level})
        rated.add(f"s{number}", {"quality": level, "kind": level}, rater="ann")
    found = measured(judge, rated)
    assert words.answer(found) == ("Not on the overall score, nor on 1 of 2 criteria.", "bad")
    assert "no better on the overall score than a constant" in found.warnings[1]


def test_disagreements_come_worst_first_and_a_disputed_not_applicable_last():
    rubric = version({"Key": "quality", "Scale": "Likert5"}, {"Key": "kind"})
    judge, rated = MadeRun(rubric), MadeRun(rubric)
    for number, (judged, given) in enumerate([("2", "1"), ("N/A", "4"), ("1", "5"), ("3", "3"), ("5", "N/A")]):
        judge.add(f"s{number}", {"quality": judged, "kind": "Met"})
        rated.add(f"s{number}", {"quality": given, "kind": "Met"}, rater="ann")
    found = measured(judge, rated)
    assert [(each.subject_id, each.judge, each.people, each.gap) for each in found.disagreements] == [
        ("s2", "1", "5", -1),
        ("s0", "2", "1", 0.25),
        ("s1", "N/A", "4", None),
        ("s4", "5", "N/A", None),
    ]


def panel(*answers, rubric=LIKERT):
    run = MadeRun(rubric)
    for number, given in enumerate(answers):
        run.rate(given, f"rater-{number}")
    return run


def test_a_judge_between_two_raters_is_not_wrong_and_both_are_shown():
    found = measured(MadeRun.of("55"), panel("51", "13"))
    assert [(each.people_answers, each.gap, each.judge_is_between) for each in found.disagreements] == [
        (["1", "3"], 0.5, False),
        (["1", "5"], 0, True),
    ]
    assert found.criteria["quality"].mean_error == found.overall.mean_error == 0.25
    assert words.sides(found.disagreements[1]) == "judge 5, people 1 and 5, so the judge is not wrong"


def test_a_judge_that_sides_with_one_rater_of_three_is_wrong():
    [found] = measured(MadeRun.of("5"), panel("5", "1", "1")).disagreements
    assert (found.people_answers, found.gap, found.judge_is_between) == (["1", "5"], 1, False)


def test_raters_who_differ_on_whether_a_criterion_applies_are_listed():
    raters = panel(["N/A", "Met", "N/A"], ["Met", "Met", "N/A"], rubric=BINARY)
    for found in (among_raters(raters.facts()), measured(MadeRun.of(["Met", "Met", "N/A"], BINARY), raters)):
        assert [(each.subject_id, each.people_answers, each.gap) for each in found.disagreements] == [
            ("s0", ["Met", "N/A"], None)
        ]
        assert found.disagreement_counts == {"quality": 1}


def copied(answers, copies, rater=None, run=None):
    """Each answer for a group of so many subjects."""
    run = run or MadeRun()
    for group, level in enumerate(answers):
        for number in range(copies):
            run.add(f"s{group}-{number}", {"quality": level}, rater=rater, group=str(group))
    return run


def test_copies_within_a_group_narrow_no_interval():
    judge, other, ann, bob = "23334" * 10, "12355" * 10, "12345" * 10, "22344" * 8 + "55555" * 2

    def intervals(copies):
        raters = copied(bob, copies, "bob", copied(ann, copies, "ann"))
        found = measured(copied(judge + "1" * 9, copies), raters)
        contest = second(copied(judge, copies), copied(other, copies), raters)[0].overall
        figures = [found.overall.kappa_interval, found.leniency["ann"], found.corrected_mean, contest]
        return [end for each in figures for end in (each.low, each.high)]

    assert intervals(8) == pytest.approx(intervals(1), abs=0.005)


def test_many_subjects_in_few_groups_earn_no_trust():
    found = measured(copied("12345" * 2, 10), copied("12345" * 2, 10, "ann"))
    figures = found.criteria["quality"]
    assert (figures.subjects, figures.groups, figures.kappa_quadratic, figures.verdict) == (100, 10, 1, "TooFew")
    assert "fewer than 20 groups of related subjects" in found.warnings[0]


def test_small_gaps_on_a_fine_scale_are_no_disagreement():
    found = measured(MadeRun.of([59.0, 60.0], PERCENT), people([50.0, 50.0], PERCENT))
    assert [(each.subject_id, each.gap) for each in found.disagreements] == [("s1", 0.1)]


def test_an_unrated_subject_may_have_other_levels_under_the_same_key():
    judge = MadeRun.of("15").add("own", {"quality": "Met"}, BINARY)
    assert measured(judge, people("55")).disagreement_counts == {"quality": 1}
    assert second(judge, judge, people("55"))[0].overall.subjects == 2


def test_a_rater_who_drew_better_subjects_is_not_lenient():
    run = MadeRun()
    for number in range(10):
        for subject, rater, level in [("good", "lucky", 5), ("good", "ann", 5), ("bad", "kind", 3), ("bad", "ann", 1)]:
            run.add(f"{subject}{number}", {"quality": str(level)}, rater=rater)
    run.add("alone", {"quality": "5"}, rater="loner")
    found = {
        name: (each.shared, each.value, each.tendency) for name, each in among_raters(run.facts()).leniency.items()
    }
    assert found == {
        "ann": (20, -0.25, "Harsh"),
        "kind": (10, 0.5, "Lenient"),
        "loner": (0, None, "Unclear"),
        "lucky": (10, 0, "Unclear"),
    }


def test_finding_a_fault_is_harsh_and_a_rules_answer_is_nobodys():
    run = MadeRun(version({"Key": "short"}, {"Key": "rude", "Weight": -1}))
    for rater, level in [("ann", "Met"), ("bob", "Not met")]:
        run.add("s", {"short": Candidate(key="short", level="Met", answered_by="Rule"), "rude": level}, rater=rater)
    assert {name: each.value for name, each in among_raters(run.facts()).leniency.items()} == {"ann": -1, "bob": 1}


def test_leniency_on_the_recipes_matches_a_least_squares_fit(outside_data):
    run, ratings = MadeRun(version({"Key": "q", "Scale": "Six"}, Scales={"Six": {"Min": 1, "Max": 6, "Step": 1}})), []
    for subject, recipe in enumerate(map(json.loads, (outside_data / "recipes.jsonl").read_text().splitlines())):
        for rater, value in zip(recipe["raters"], recipe["human"]["overall"], strict=True):
            run.add(recipe["id"], {"q": value}, rater=str(rater))
            ratings.append((subject, rater, (value - 1) / 5))
    subjects, raters, scores = map(np.array, zip(*ratings, strict=True))
    names = np.unique(raters)
    design = np.hstack([raters[:, None] == names, subjects[:, None] == np.unique(subjects)]).astype(float)
    fitted = np.linalg.lstsq(design, scores)[0][: len(names)]
    leniency = among_raters(run.facts()).leniency
    correlation = np.corrcoef(fitted, [leniency[str(name)].value for name in names])[0, 1]
    naive = np.corrcoef(fitted, [scores[raters == name].mean() for name in names])[0, 1]
    print(f"\n{len(names)} raters: leniency correlates {correlation:.3f} with the fit, and plain means {naive:.3f}")
    assert correlation > max(0.9, naive)


def test_judges_are_compared_only_where_both_scored():
    other = MadeRun.of("12345" * 2).add("s10")
    found, warnings = second(MadeRun.of("21254" * 2 + "1"), other, people("12345" * 2 + "5"))
    assert (found.overall.subjects, found.overall.gain, found.overall.verdict) == (10, 0.25, "Better")
    assert "other has no score for 1 subject ('s10')" in warnings[0]
    assert second(other, MadeRun.of("21254" * 2), people("12345" * 2))[0].overall.verdict == "Worse"
    assert second(other, other, people("21254" * 2))[0].overall.verdict == "NoClearDifference"


def test_a_constant_that_errs_less_is_not_called_better():
    found, _ = second(MadeRun.of("333335" * 9), MadeRun.of("4" * 54), people("444445" * 9))
    assert (found.overall.low > 0, found.overall.verdict) == (True, "Mixed")


def test_people_cannot_be_the_second_judge():
    with pytest.raises(InvalidInput, match="holds people's ratings"):
        second(MadeRun.of("12"), people("12"), people("12"))


def five_levels(random, count, *noises):
    truth = random.normal(2, 1.1, count)
    return [np.clip(np.rint(truth + random.normal(0, noise, count)), 0, 4).astype(int) for noise in noises]


def verdicts(count, first_noise, other_noise, trials):
    random, subjects = np.random.default_rng(7), np.arange(count)
    axis = Axis(tuple("12345"), (0, 0.25, 0.5, 0.75, 1))

    def trial():
        sides = five_levels(random, count, first_noise, other_noise, 0.4)
        return contest(
            axis, [Ratings(subjects, subjects, subjects, steps / 4, steps / 4, steps) for steps in sides]
        ).verdict

    return Counter(trial() for _ in range(trials))


@pytest.mark.parametrize("count", [30, 100])
def test_equal_judges_are_rarely_told_apart(count):
    rate = 1 - verdicts(count, 1, 1, 500)["NoClearDifference"] / 500
    print(f"\nfalse verdicts on {count} subjects: {rate:.1%}")
    assert rate <= 0.05


@pytest.mark.parametrize(("count", "least"), [(30, 0.2), (100, 0.75)])
def test_a_judge_with_half_the_noise_is_found_better(count, least):
    rate = verdicts(count, 1, 0.5, 200)["Better"] / 200
    print(f"\nhalf the noise is found on {count} subjects: {rate:.1%}")
    assert rate >= least


@pytest.mark.parametrize(("count", "trials"), [(30, 1000), (800, 100)])
def test_kappas_interval_covers(count, trials):
    random = np.random.default_rng(7)
    truth = kappa(*five_levels(random, 200_000, 0.8, 0.4))
    intervals = [kappa_interval(*five_levels(random, count, 0.8, 0.4), np.arange(count)) for _ in range(trials)]
    rate = np.mean([each.low <= truth <= each.high for each in intervals])
    print(f"\nkappa's interval covers on {count} subjects: {rate:.1%}")
    assert rate >= 0.9
