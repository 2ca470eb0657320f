"""Seeded simulations in which no learner is better, so every rejection is a false positive."""

import math

import numpy as np
import pytest

from resultsdb import stats

ALPHA = 0.05


def assert_keeps_its_rate(p_values):
    """No more than alpha, up to sampling error; and not so few that the test is inert."""
    error = math.sqrt(ALPHA * (1 - ALPHA) / len(p_values))
    assert ALPHA / 5 < np.mean(np.less(p_values, ALPHA)) < ALPHA + 3 * error


def disjoint_pairs(values, test):
    first = np.arange(0, len(values), 2)
    return stats.compare_pairs(values, first, first + 1, test).p_value


@pytest.mark.parametrize(
    "settings",
    [{}, {"zeros": "pratt"}, {"zeros": "split"}, {"name": "rank-sum"}, {"name": "corrected-t"}],
    ids=str,
)
@pytest.mark.parametrize("cases", [12, 80])
@pytest.mark.parametrize("decimals", [0, 9])
def test_pairwise_tests_keep_their_rate(settings, cases, decimals):
    values = (2 * np.random.default_rng(cases).normal(size=(8000, cases))).round(decimals)
    assert_keeps_its_rate(disjoint_pairs(values, stats.PairTest(**settings)))


def test_only_the_corrected_t_keeps_its_rate_on_overlapping_folds():
    rng = np.random.default_rng(0)
    # Resamples that each test on a tenth of the data are correlated by a tenth.
    values = rng.normal(size=(8000, 100)) * 0.9**0.5 + rng.normal(size=(8000, 1)) * 0.1**0.5
    corrected = stats.PairTest("corrected-t", test_train_ratio=1 / 9)
    assert_keeps_its_rate(disjoint_pairs(values, corrected))
    assert np.mean(disjoint_pairs(values, stats.PairTest()) < ALPHA) > 0.5


@pytest.mark.parametrize("correction", ["holm", "bonferroni", "bh"])
def test_corrections_keep_the_rate_of_a_family(correction):
    p_values = np.random.default_rng(0).random((5000, 20))
    assert_keeps_its_rate(stats.adjust(p_values, correction).min(axis=1))


UNBALANCED = np.random.default_rng(0).integers(0, 3, (2, 60))


@pytest.mark.parametrize(
    "p_value",
    [
        pytest.param(lambda m: stats.friedman(m).p_value, id="friedman"),
        pytest.param(lambda m: stats.friedman(m).iman_davenport_p, id="iman-davenport"),
        pytest.param(lambda m: stats.one_way_anova(*m.T).p_value, id="one-way"),
        pytest.param(lambda m: stats.tukey_hsd(*m.T).p_value.min(), id="tukey"),
        pytest.param(lambda m: stats.post_hoc(m).p_adjusted.min(), id="wilcoxon-holm"),
        pytest.param(
            lambda m: stats.two_way_anova(m.ravel() + 5 * UNBALANCED[1], *UNBALANCED).a.p_value,
            id="two-way, beside a real effect",
        ),
    ],
)
def test_tests_of_several_learners_keep_their_rate(p_value):
    matrices = np.random.default_rng(1).normal(size=(600, 15, 4))
    assert_keeps_its_rate([p_value(matrix) for matrix in matrices])
