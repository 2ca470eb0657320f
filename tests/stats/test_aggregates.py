"""Aggregates against their definitions, and intervals against SciPy and published figures."""

import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose

from resultsdb import stats
from resultsdb.stats.intervals import resampled_statistics

NAN = np.nan


def test_a_missing_result_is_last_and_takes_the_worst_value():
    errors = [[1, 2, NAN], [4, 2, 2]]

    def estimate(name, **options):
        return stats.aggregate(errors, name, higher_is_better=False, **options).estimate

    assert_allclose(estimate("mean"), [2.5, 2, 2])
    assert_allclose(estimate("win-rate"), [0.5, 0.625, 0.375])
    assert_allclose(estimate("skill", baseline=1), 0, atol=1e-12)
    assert_allclose(stats.normalize(errors, higher_is_better=False), [[1, 0, 0], [0, 1, 1]])


def test_skill_clips_each_ratio_and_takes_equal_errors_as_level():
    errors = [[0, 1, np.inf], [0, 0, 5]]
    found = stats.aggregate(errors, "skill", higher_is_better=False, baseline=1)
    assert_allclose(found.estimate, [0.9, 0, -99])


def test_odds_of_ten_are_400_elo_points():
    found = stats.aggregate([[1, 0]] * 10 + [[0, 1]], "elo")
    assert_allclose(found.estimate, [1200, 800], atol=1e-3)


@pytest.mark.parametrize(("learners", "spread"), [(2, 1), (5, 3), (30, 1), (30, 50)])
def test_elo_ratings_predict_the_win_rates_even_where_some_never_lose(learners, spread):
    rng = np.random.default_rng(learners)
    scores = rng.normal(size=(12, learners)) + spread * rng.normal(size=learners)
    elo = stats.aggregate(scores, "elo", resamples=50).estimate
    chances = scipy.special.expit((elo[:, None] - elo) * np.log(10) / 400)
    rates = stats.aggregate(scores, "win-rate").estimate
    assert_allclose((chances.sum(axis=1) - 0.5) / (learners - 1), rates, atol=1e-5)
    assert elo.mean() == pytest.approx(1000)


def test_few_datasets_and_unvarying_results_have_no_interval():
    scores = np.random.default_rng(0).normal(size=(10, 3)) + np.array([0, 0, 100])
    assert np.isnan(stats.aggregate(scores[:9]).low).all()
    assert np.isnan(stats.aggregate(scores, "win-rate").low).tolist() == [False, False, True]
    assert np.isnan(stats.mean_interval([[1, 2, 3, 4, NAN], [2] * 5]).low).all()


def test_the_interquartile_mean_weighs_datasets_alike():
    runs = np.random.default_rng(0).normal(size=(3, 2, 7))
    expected = scipy.stats.trim_mean(np.concatenate(runs, axis=1), 0.25, axis=1)
    assert_allclose(stats.interquartile_mean(runs).estimate, expected)
    easy, hard = [[1, 1, NAN, NAN, NAN, NAN], [1] * 6], [[0, 0], [0, 0]]
    assert_allclose(stats.interquartile_mean([easy, hard]).estimate, [0.5, 0.5])


def test_intervals_of_means_and_differences_are_scipys():
    a, b = np.random.default_rng(0).normal(size=(2, 12))
    right = np.arange(40) < 37
    for ours, theirs in [
        (stats.mean_interval(a), scipy.stats.ttest_1samp(a, 0).confidence_interval()),
        (stats.mean_interval(right), scipy.stats.binomtest(37, 40).proportion_ci(method="wilson")),
        (stats.difference_interval(a, b), scipy.stats.ttest_rel(a, b).confidence_interval()),
        (
            stats.difference_interval(a, 3 * b[:7], paired=False),
            scipy.stats.ttest_ind(a, 3 * b[:7], equal_var=False).confidence_interval(),
        ),
    ]:
        assert_allclose(np.ravel(ours[1:]), theirs)


def test_the_interval_of_folds_ends_at_zero_where_the_corrected_t_is_just_significant():
    a, b = np.random.default_rng(0).normal(size=(2, 10))
    (low,) = stats.difference_interval(a, b, 1 / 9).low
    assert stats.corrected_t(a - low, b, 1 / 9).p_value == pytest.approx(0.05)


def test_learners_with_the_same_cases_are_resampled_together():
    values = np.random.default_rng(0).normal(size=11) + np.array([[0], [1], [2]])
    values[2, :3] = NAN
    for statistic in ("mean", "median"):
        draws = resampled_statistics(values, statistic, 0, 200, 0)
        assert_allclose(draws[:, 1] - draws[:, 0], 1)
        assert np.ptp(draws[:, 2] - draws[:, 0]) > 0.1
    assert np.isin(draws[:, 0], values[0]).all()
