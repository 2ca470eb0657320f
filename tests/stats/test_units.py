"""The paired t-test of many pairs, and the weighing of units."""

import numpy as np
import pytest
from scipy import stats

from resultsdb.stats._kernels.distributions import t_cdf
from resultsdb.stats.pairs import compare_pairs
from resultsdb.stats.settings import PairTest
from resultsdb.stats.units import weighted_units

PAIRED_T = PairTest("paired-t")


def p_values(values, first=None, second=None):
    every = np.triu_indices(len(values), 1) if first is None else (first, second)
    return compare_pairs(values, *every, PAIRED_T).p_value


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
@pytest.mark.parametrize("noise", [1, 1e-2, 1e-3, 1e-5])
def test_the_product_agrees_with_scipy_however_much_cancels(noise, scale):
    """Rows that differ by little share most of their digits."""
    rng = np.random.default_rng(0)
    values = (
        5
        + rng.exponential(size=300)
        + noise * rng.choice([-1, 1], (12, 300)) * rng.uniform(1, 2, (12, 1))
    )
    first, second = np.triu_indices(12, 1)
    differences = values[first] - values[second]
    differences[np.abs(differences) <= 1e-7 * np.maximum(values[first], values[second])] = 0
    expected = stats.ttest_1samp(differences, 0, axis=1).pvalue
    assert p_values(values * scale) == pytest.approx(expected, rel=1e-6)


def test_tails_of_t_keep_ten_digits_however_small():
    rng = np.random.default_rng(5)
    t = np.append(-40 * rng.random(5_000) ** 2, [0, -1e-4, -1 / 256, -1e9, -np.inf, np.nan])
    for df in (0, 1, 2, 7.3, 29, 1e3, 1e6, 5e8, rng.integers(1, 200, len(t))):
        found = t_cdf(t, np.zeros(len(t)) + df)
        np.testing.assert_allclose(found, stats.t.cdf(t, df), rtol=1e-10, atol=1e-300)


def test_a_pair_is_tested_on_the_cases_that_both_have():
    rng = np.random.default_rng(1)
    values = rng.random((6, 40))
    values[:2, :5] = values[4, 30:] = np.nan
    first, second = np.triu_indices(6, 1)
    expected = stats.ttest_rel(values[first], values[second], axis=1, nan_policy="omit").pvalue
    assert p_values(values) == pytest.approx(expected, rel=1e-9)


def test_neither_other_learners_nor_the_order_of_cases_changes_a_bit():
    rng = np.random.default_rng(2)
    values = rng.exponential(size=(140, 500))
    together = p_values(values)
    first, second = np.triu_indices(140, 1)
    padded = np.hstack([rng.permutation(values, axis=1), np.full((140, 700), np.nan)])
    assert np.array_equal(p_values(padded, second, first), together)
    neighbours = np.flatnonzero((second == first + 1) & (first % 2 == 0))
    assert np.array_equal(
        p_values(values, first[neighbours], second[neighbours]), together[neighbours]
    )


def test_round_off_is_no_difference_and_a_constant_one_is_certain():
    row = np.random.default_rng(3).random(50)
    values = np.array([row, row.astype(np.float32), row + 0.25])
    results = compare_pairs(values, [0, 0], [1, 2], PAIRED_T)
    assert (results.n_nonzero.tolist(), results.p_value.tolist()) == ([0, 50], [1, 0])


def test_weighted_units_have_the_mean_of_all_cases_and_the_jackknifes_variance():
    values, units = np.random.default_rng(4).random((1, 30)), np.repeat(range(4), [1, 4, 5, 20])
    (weighted,) = weighted_units(values, units)
    left_out = [values[0, units != unit].mean() for unit in range(4)]
    assert weighted.mean() == pytest.approx(values.mean())
    assert weighted.var(ddof=1) / 4 == pytest.approx(3 * np.var(left_out))
