import numpy as np
import pytest
from scipy import special, stats

from rubric_engine.stats.intervals import grouped_rate_estimate, mean_estimate, rate_estimate, t_quantile


def test_t_quantiles_match_scipy():
    degrees = [*range(1, 60), 1000]
    assert [t_quantile(each) for each in degrees] == pytest.approx(stats.t.ppf(0.975, degrees), rel=1e-3)


@pytest.mark.parametrize(("passed", "count"), [(0, 1), (0, 10), (7, 10), (10, 10), (640, 1000)])
def test_a_rate_has_wilsons_interval(passed, count):
    expected = stats.binomtest(passed, count).proportion_ci(method="wilson")
    found = rate_estimate(passed / count, count)
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=1e-6)


def test_a_mean_has_students_interval():
    scores = np.random.default_rng(1).beta(4, 2, 30).tolist()
    found = mean_estimate(scores)
    assert (found.low, found.high) == pytest.approx(tuple(stats.ttest_1samp(scores, 0).confidence_interval()), abs=1e-5)


def test_equal_scores_do_not_give_certainty():
    assert mean_estimate([1.0] * 10).low == pytest.approx(stats.binomtest(10, 10).proportion_ci().low, abs=1e-6)


def test_one_score_gives_no_interval_and_two_stay_in_range():
    assert mean_estimate([0.5]).low is None
    assert (mean_estimate([0.0, 1.0]).low, mean_estimate([0.0, 1.0]).high) == (0, 1)


SIZES = {"equal": [10] * 10, "unequal": [40, 20, 10, 5, 5, 3, 2, 1, 1, 1, 1, 1], "many": [2, 6] * 20}


@pytest.mark.parametrize("sizes", SIZES.values(), ids=SIZES)
@pytest.mark.parametrize("shared", [0, 0.5, 1])
def test_intervals_cover_the_truth_however_alike_a_groups_members_are(sizes, shared):
    draw, groups, trials = np.random.default_rng(7), np.repeat(np.arange(len(sizes)), sizes), 400
    means = rates = 0
    for _ in range(trials):
        latent = shared**0.5 * draw.normal(size=len(sizes))[groups] + (1 - shared) ** 0.5 * draw.normal(size=sum(sizes))
        mean = mean_estimate(special.ndtr(latent).tolist(), groups.tolist())
        rate = grouped_rate_estimate((latent < special.ndtri(0.7)).tolist(), groups.tolist(), len(groups))
        means += mean.low <= 0.5 <= mean.high
        rates += rate.low <= 0.7 <= rate.high
    assert min(means, rates) / trials >= 0.9


def test_groups_of_one_change_no_interval():
    passes = [True] * 7 + [False] * 3
    assert grouped_rate_estimate(passes, range(10), 10) == rate_estimate(0.7, 10)
    assert mean_estimate(passes, "abcdefghij") == mean_estimate(passes)


def test_copies_within_a_group_add_no_certainty():
    passes, groups = [True] * 7 + [False] * 3, [*range(10)]
    assert grouped_rate_estimate(passes * 20, groups * 20, 200) == rate_estimate(0.7, 10)
    assert mean_estimate(passes * 20, groups * 20) == mean_estimate(passes)
    assert mean_estimate([1.0] * 200, groups * 20) == mean_estimate([1.0] * 10)
    assert mean_estimate(passes, [0] * 10).low is None
