from itertools import permutations

import krippendorff
import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score, confusion_matrix

from rubric_engine.errors import InvalidInput
from rubric_engine.rubrics.results import Candidate
from rubric_engine.stats.agreement.coefficients import (
    alpha,
    kappa,
    pooled_confusion,
    pooled_kappa,
    pooled_spearman,
    spearman,
)
from rubric_engine.stats.agreement.measure import among_raters, judge_against_people
from rubric_engine.subjects.subject import Subject
from tests.support.made_runs import PERCENT, MadeRun, version


def people(*columns, **options):
    run = MadeRun(**options)
    for number, answers in enumerate(columns, 1):
        run.rate(answers, f"rater-{number}")
    return run


def against(judge, rated):
    return judge_against_people(judge.facts("judge"), rated.facts("people"))


def test_alpha_matches_krippendorffs_worked_example():
    columns = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    run = people(*([None if cell == "." else cell for cell in column] for column in columns))
    figures = among_raters(run.facts()).criteria["quality"]
    assert (figures.subjects, round(figures.alpha_ordinal, 3), round(figures.alpha_interval, 3)) == (11, 0.815, 0.849)


@pytest.mark.parametrize("level", ["ordinal", "interval"])
def test_the_lean_alpha_equals_the_librarys(level):
    random = np.random.default_rng(1)
    units = [(random.random() + random.random(random.integers(2, 6))).round(1) for _ in range(60)]
    ratings = np.concatenate(units), np.repeat(np.arange(60), [len(unit) for unit in units])
    by_rater = np.transpose([np.pad(unit, (0, 5 - len(unit)), constant_values=np.nan) for unit in units])
    assert alpha(*ratings, level) == pytest.approx(krippendorff.alpha(by_rater, level_of_measurement=level), abs=1e-12)


def test_kappa_and_the_pooled_figures_equal_the_libraries_over_listed_pairs():
    random = np.random.default_rng(1)
    units = [random.choice([0, 1, 4], random.integers(2, 6)) + random.integers(2) for _ in range(60)]
    steps, numbers = np.concatenate(units), np.repeat(np.arange(60), [len(unit) for unit in units])
    first, second = np.transpose([pair for unit in units for pair in permutations(unit, 2)])
    options = {"labels": np.arange(6), "weights": "quadratic"}
    assert kappa(first, second // 2) == pytest.approx(cohen_kappa_score(first, second // 2, **options))
    assert spearman(first / 5, second // 2) == pytest.approx(spearmanr(first, second // 2).statistic)
    assert pooled_kappa(steps, numbers) == pytest.approx(cohen_kappa_score(first, second, **options))
    assert pooled_spearman(steps / 5, numbers) == pytest.approx(spearmanr(first, second).statistic)
    assert pooled_confusion(steps, numbers, 6) == confusion_matrix(first, second, labels=np.arange(6)).tolist()


def test_thousands_of_distinct_scores_fit_in_memory():
    assert alpha(np.arange(10_000) / 2, np.arange(10_000) // 2, "interval") == pytest.approx(1, abs=1e-6)


def test_kappa_counts_the_levels_that_nobody_chose():
    figures = among_raters(people("1255", "2155").facts()).criteria["quality"]
    observed = (1 + 1 + 0 + 0) / 4
    by_chance = np.mean([(one - other) ** 2 for one in (1, 2, 5, 5) for other in (2, 1, 5, 5)])
    assert figures.kappa_quadratic == pytest.approx(1 - observed / by_chance, abs=1e-6)
    assert figures.confusion.labels == list("12345")
    assert figures.confusion.counts == [[0, 1, 0, 0, 0], [1, 0, 0, 0, 0], [0] * 5, [0] * 5, [0, 0, 0, 0, 2]]


def test_three_raters_figures_do_not_depend_on_their_names():
    columns = ["12345", "22455", "11234"]
    assert among_raters(people(*columns).facts()).overall == among_raters(people(*columns[::-1]).facts()).overall


def test_consensus_is_the_lower_median_level_and_the_mean_score():
    found = among_raters(people("15", "45").facts())
    assert found.criteria["quality"].consensus == {"s0": "1", "s1": "5"}
    assert found.overall.consensus == {"s0": 0.375, "s1": 1}


def test_a_stepped_scale_where_lower_is_better_runs_from_worst_to_best():
    scales = {"Steps": {"Min": 0, "Max": 0.3, "Step": 0.1, "HigherIsBetter": False}}
    rubric = version({"Key": "quality", "Scale": "Steps"}, Scales=scales)
    figures = among_raters(people([0.0, 0.1 + 0.1], [0.1, 0.2], rubric=rubric).facts()).criteria["quality"]
    assert figures.confusion.labels == ["0.3", "0.2", "0.1", "0"]
    assert figures.consensus == {"s0": 0.1, "s1": 0.2}


@pytest.mark.parametrize(
    ("columns", "reason"), [(["333", "333"], "same"), (["123"], "fewer than two"), (["1", "2", "3"], "fewer than two")]
)
def test_undefined_figures_are_null_with_a_reason(columns, reason):
    figures = among_raters(people(*columns).facts()).overall.model_dump()
    for name in ("AlphaOrdinal", "AlphaInterval", "KappaQuadratic", "Spearman"):
        assert reason in figures["Reasons"][name]
    assert {name for name, value in figures.items() if value is None} == set(figures["Reasons"])


@pytest.mark.parametrize(("subjects", "warns"), [(19, True), (20, False)])
def test_few_subjects_warn(subjects, warns):
    answers = ("12345" * 4)[:subjects]
    assert bool(among_raters(people(answers, answers).facts()).warnings) == warns


def test_a_persons_blanks_leave_their_other_ratings_in():
    run = MadeRun(version({"Key": "group", "Criteria": [{"Key": "a"}, {"Key": "b"}]}))
    for subject, level in [("s0", "Met"), ("s1", "Not met")]:
        run.add(subject, {"a": level, "b": level}, rater="rater-1").add(subject, {"a": level}, rater="rater-2")
    found = among_raters(run.facts())
    assert {key: each.subjects for key, each in found.criteria.items()} == {"group": 0, "a": 2, "b": 0}
    assert (found.criteria["a"].alpha_ordinal, found.overall.subjects) == (1, 0)


def test_a_raters_later_rating_counts_and_a_withdrawn_one_does_not():
    run = people("51", "12").rate("12", "rater-1").add("s0", {"quality": "5"}, rater="rater-2", status="Withdrawn")
    found = among_raters(run.facts())
    assert (found.overall.alpha_interval, found.retired) == (1, 1)
    assert "one rater rated 2 subjects (such as 's0') again" in found.warnings[0]


def test_a_generous_judge_has_a_positive_bias_in_either_order():
    judge, rated = MadeRun.of("2345").add("s4"), people("12341", "12341")
    found = against(judge, rated)
    assert found == judge_against_people(rated.facts("people"), judge.facts("judge"))
    figures = found.criteria["quality"]
    assert (figures.subjects, figures.bias, figures.spearman, figures.alpha_among_people) == (4, 0.25, 1, 1)
    assert figures.confusion.counts[1][0] == 1
    assert (found.judge, found.unusable) == ("judge", 1)


def test_expected_scores_rank_where_levels_tie():
    judge = MadeRun.of([Candidate(key="quality", level="4", expected_score=each) for each in (0.7, 0.75, 0.8)])
    figures = against(judge, people("135")).overall
    assert (figures.spearman, figures.spearman_expected) == (None, 1)


def test_the_corrected_mean_takes_out_a_constant_bias():
    truth = [float(index % 80) for index in range(160)]
    judge = MadeRun.of([value + 20 for value in truth], PERCENT)
    mean = against(judge, people(truth[:50], rubric=PERCENT)).corrected_mean
    assert (mean.value, mean.judge_alone.value, mean.judged, mean.rated) == (0.395, 0.595, 160, 50)
    too_few = against(judge, people(truth[:49], rubric=PERCENT))
    assert too_few.corrected_mean is None
    assert "not 49" in too_few.reasons["CorrectedMean"]


def test_a_corrected_mean_from_few_disagreements_warns():
    [warning] = against(MadeRun.of("15" * 50), people("15" * 25)).warnings
    assert "too narrow" in warning


def test_two_judges_get_no_corrected_mean():
    found = against(MadeRun.of("15" * 30), MadeRun.of("15" * 30))
    assert (found.overall.kappa_quadratic, found.corrected_mean) == (1, None)


def test_rubrics_that_score_differently_are_refused():
    with pytest.raises(InvalidInput, match=r"score differently.*rubric rescore RUN RUBRIC --out DIR"):
        against(MadeRun.of("12"), people("12", rubric=PERCENT))


def test_one_key_in_two_rubrics_is_pooled_as_scores_with_a_warning():
    other = version({"Key": "quality", "Description": "Is kind."})
    run = people("14", "15")
    for rater in ("rater-1", "rater-2"):
        run.add("own", {"quality": "Met"}, other, rater=rater)
    found = among_raters(run.facts())
    assert found.criteria["quality"].consensus == {"s0": 0, "s1": 0.875, "own": 1}
    assert "different criteria" in found.warnings[-1]


def test_a_pass_fail_rubric_has_its_matrix_by_label():
    rubric = version({"Key": "quality"})
    found = against(MadeRun.of(["Met", "Met", "Not met"], rubric), people(["Met", "Not met", "Not met"], rubric=rubric))
    assert found.overall.confusion.model_dump() == {"Labels": ["Not met", "Met"], "Counts": [[1, 0], [1, 1]]}
    assert found.pass_fail == ["quality"]


def test_labels_that_share_a_score_stay_apart():
    scales = {"Kind": {"Levels": {"Wrong": 0, "Refused": 0, "Right": 1}}}
    rubric = version({"Key": "quality", "Scale": "Kind"}, Scales=scales)
    found = among_raters(people(["Wrong", "Right"], ["Refused", "Right"], rubric=rubric).facts())
    assert found.criteria["quality"].confusion.counts == [[0, 1, 0], [0, 0, 0], [0, 0, 1]]


def test_a_rubric_that_only_a_withdrawn_rating_used_plays_no_part():
    run = people("15", "15").add("s0", {"quality": 50.0}, PERCENT, rater="rater-1", status="Withdrawn")
    assert among_raters(run.facts()).criteria["quality"].confusion.labels == list("12345")


def test_a_judge_that_fails_or_says_not_applicable_on_hard_subjects_is_warned_of():
    rubric = version({"Key": "quality"}, {"Key": "kind"})
    judge, rated = MadeRun(rubric).add("s2"), MadeRun(rubric)
    for subject in ("s0", "s1"):
        judge.add(subject, {"quality": "Met", "kind": "N/A"})
    for subject in ("s0", "s1", "s2"):
        rated.add(subject, {"quality": "Met", "kind": "Not met"}, rater="rater-1")
    failed, disputed, _ = against(judge, rated).warnings
    assert "judge has no score for 1 subject ('s2')" in failed
    assert "N/A" in disputed
    assert "kind (2)" in disputed


def test_ratings_of_other_texts_are_warned_of():
    judge = MadeRun().add(Subject(id="s0", text="New"), {"quality": "5"})
    rated = MadeRun().add(Subject(id="s0", text="Old"), {"quality": "5"}, rater="rater-1")
    assert against(judge, rated).warnings[0] == "The ratings of 1 subject ('s0') were given to different texts."

    by_hash_alone = MadeRun().add("s0", {"quality": "5"}, rater="rater-1")
    [(evaluation, *rest)] = by_hash_alone.entries
    by_hash_alone.entries = [(evaluation.replace(subject_hash=Subject(id="s0", text="Old").content_hash), *rest)]
    assert "different texts, Inputs or tags" in against(judge, by_hash_alone).warnings[0]


def test_a_run_of_two_judges_is_warned_of():
    judge = MadeRun().add("s0", {"quality": "5"}, models=["small"]).add("s1", {"quality": "1"}, models=["large"])
    assert "mixes judges" in against(judge, people("51")).warnings[0]


def test_a_rule_that_answers_for_both_sides_is_warned_of():
    ruled = [Candidate(key="quality", level=level, answered_by="Rule") for level in "15"]
    assert "A rule answered quality" in against(MadeRun.of(ruled), people(ruled)).warnings[0]
    assert "rule" not in against(MadeRun.of(ruled), people("15")).warnings[0]
