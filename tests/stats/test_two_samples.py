"""Tests of one pair, their worked tables, effect sizes, and what the package refuses."""

import math
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from resultsdb import stats

INF, NAN = math.inf, math.nan


def tied_samples(seed, n):
    samples = np.random.default_rng(seed).integers(0, 6, (2, n)) * 0.1
    samples[0, 0], samples[1, 1] = NAN, INF
    return samples


@pytest.mark.parametrize("zeros", ["drop", "pratt", "split"])
@pytest.mark.parametrize("n", [9, 40, 90])
def test_signed_rank_agrees_with_its_table_and_with_all_pairs(zeros, n):
    for seed in range(5):
        samples = tied_samples(seed, n)
        result = stats.signed_rank(*samples, zeros=zeros)
        table = stats.signed_rank_table(*samples, zeros=zeros)
        pairs = stats.compare_pairs(samples, [0], [1], stats.PairTest(zeros=zeros))
        assert (table.plus.sum(), table.minus.sum()) == (result.w_plus, result.w_minus)
        assert_array_equal(np.ravel(pairs), [n - 1, result.n, *result[:2], result.p_value])


@pytest.mark.parametrize("n", [5, 25, 40])
def test_rank_sum_agrees_with_its_table_and_with_all_pairs(n):
    for seed in range(5):
        samples = tied_samples(seed, n)
        result, table = stats.rank_sum(*samples), stats.rank_sum_table(*samples)
        pairs = stats.compare_pairs(samples, [0], [1], stats.PairTest("rank-sum"))
        assert_array_equal(np.bincount(table.sample, table.rank), result[:2])
        assert_array_equal(samples[table.sample, table.position], table.value)
        assert_array_equal(np.ravel(pairs[2:]), [result.u_a, result.u_b, result.p_value])


def test_the_worked_table_ranks_only_the_differences():
    table = stats.signed_rank_table([3, 1, 5, NAN, 0], [1, 1, 7, 2, 1])
    assert_array_equal(table.difference, [2, 0, -2, NAN, -1])
    assert_array_equal(table.rank, [2.5, NAN, 2.5, NAN, 1])


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@pytest.mark.parametrize("test", [stats.signed_rank, stats.rank_sum])
@pytest.mark.parametrize("n", [1, 60])
def test_equal_samples_have_p_of_one_and_z_of_zero(test, alternative, n):
    result = test([0.3] * n, [0.1 + 0.2] * n, alternative=alternative)
    assert (result.z, result.p_value) == (0, 1)


def test_too_small_a_sample_has_no_critical_value():
    assert stats.signed_rank_critical_value(5) is None
    assert stats.signed_rank_critical_value(0) is None
    assert stats.rank_sum_critical_value(3, 4) is None


def test_zero_variance_leaves_t_f_and_their_effect_sizes_undefined():
    a, b = [0.75] * 5, [0.875] * 5
    assert stats.corrected_t(a, b, 0.25) == (5, -0.125, None, 4, None, None)
    assert stats.cohens_d(a, b) == stats.hedges_g(a, b) == (None, None)
    assert stats.one_way_anova([0.3, 0.1 + 0.2, 0.3], b)[:2] == (None, None)
    assert np.isnan(stats.tukey_hsd(a, b).p_value).all()


def test_ordinal_effect_sizes_count_pairs_of_values():
    a, b = [1, 3, 3, INF], [0, 3, 4]  # a is larger in 6 pairs, equal in 2 and smaller in 4
    assert stats.cliffs_delta(a, b) == (pytest.approx(2 / 12), "small")
    assert stats.vargha_delaney(a, b) == (pytest.approx(7 / 12), "small")
    assert stats.rank_biserial([1, 2, -3, 4], [0] * 4) == (pytest.approx(0.4), "medium")
    assert stats.rank_biserial(b, b) == (0, "negligible")


def test_cohens_d_does_not_overflow_and_is_undefined_for_infinities():
    assert_allclose(float(stats.cohens_d([1e308, 1.2e308], [-1e308, -1.2e308])), 11 * 2**0.5)
    assert stats.cohens_d([INF], [1, 2]) == (None, None)


@pytest.mark.parametrize(
    ("name", "value", "label"),
    [
        ("cohens_d", -0.8, "large"),
        ("hedges_g", 0.199, "negligible"),
        ("cliffs_delta", 0.33, "medium"),
        ("vargha_delaney", 0.71, "large"),
        ("vargha_delaney", 0.44, "small"),
    ],
)
def test_a_label_begins_at_its_threshold(name, value, label):
    assert stats.magnitude(name, value) == label


def test_bayesian_tests_call_identical_learners_equivalent():
    scores = [0.7, 0.8, 0.9]
    assert stats.bayes_signed_rank(scores, scores) == (0, 1, 0, 3)
    assert stats.bayes_correlated_t(scores, scores, 0.5) == (0, 1, 0, 3)


def test_bayesian_signed_rank_follows_its_seed_and_counts_failures():
    a, b = np.array([1, 2, -INF, -INF, -INF, 3.0]), np.zeros(6)
    result = stats.bayes_signed_rank(a, b, rope=0.1, samples=2000, seed=3)
    assert result == stats.bayes_signed_rank(a[::-1], b, rope=0.1, samples=2000, seed=3)
    assert result != stats.bayes_signed_rank(a, b, rope=0.1, samples=2000, seed=4)
    assert result.p_less > 0.8


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("signed_rank", ([1, 2], [1]), "equally long"),
        ("signed_rank", ([[1]], [[1]]), "flat list"),
        ("rank_sum", ([NAN], [1]), "at least one value"),
        ("corrected_t", ([NAN, 1], [1, NAN], 0.1), "no case in common"),
        ("bayes_correlated_t", ([INF, 1], [1, 2], 0.1), "signed-rank"),
        ("one_way_anova", ([1, 2],), "two groups"),
        ("one_way_anova", ([1, INF], [1, 2]), "Friedman"),
        ("two_way_anova", ([1, 2], "ab", "cd"), "one level of each"),
        ("two_way_anova", ([1, 2], [0, 0], [0, 1]), "two levels of a"),
        ("two_way_anova", ([1, 2], [0, 1], [0, 1]), "too few values"),
        ("friedman", ([[1, 2]],), "two datasets"),
        ("post_hoc", (np.eye(2), 5), "Alpha"),
        ("adjust", ([0.1], "sidak"), "holm"),
        ("bootstrap_ranks", ([[1, 2]], [[2, 2]]), "two datasets"),
        ("bootstrap_ranks", (np.ones((2, 2)), np.zeros((2, 2))), "losses ≤ possible"),
    ],
)
def test_bad_input_is_refused_with_its_cause(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(stats, name)(*arguments)


def test_every_public_name_loads():
    assert [name for name in stats.__all__ if not callable(getattr(stats, name))] == [
        "DEFAULT_TOLERANCE"
    ]


def test_heavy_libraries_load_only_when_needed():
    script = """
import sys
from resultsdb import stats
stats.PairTest()
assert "numpy" not in sys.modules
stats.compare_pairs([[1, 2], [3, 5]], [0], [1], stats.PairTest())
assert "scipy" not in sys.modules
stats.friedman([[1, 2], [3, 5]]), stats.post_hoc([[1, 2], [3, 5]])
assert "scipy.stats" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
