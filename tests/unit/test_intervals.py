import numpy as np
import pytest
from scipy import stats

from rubric_engine.stats.intervals import mean_estimate, rate_estimate, t_quantile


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
