"""Values from R 4.2.2, statsmodels 0.15.0 and baycomp 1.0.3, each beside the call that gave it."""

import math

import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose

from resultsdb import stats
from resultsdb.stats import critical_values
from resultsdb.stats._kernels.studentized_range import range_critical_value, range_sf

A = [8.1, 7.4, 9.6, 6.2, 8.8, 7.9, 9.15, 5.3]
B = [7.0, 7.7, 7.2, 5.5, 6.9, 8.0, 6.1, 4.8]
C = [5.1, 6.3, 4.4, 5.9, 6.6]
# In the calls below, v is A, B and C joined, g says which of them, and h is x, y, z repeated.
V, G, H = np.array(A + B + C), np.repeat([1, 2, 3], [8, 8, 5]), np.tile(list("xyz"), 7)
X, Y = np.arange(1, 71) * 7 % 11, np.arange(1, 71) * 5 % 9


@pytest.mark.parametrize(
    ("alternative", "paired", "unpaired"),
    [
        ("two-sided", 0.0390625, 0.029526029526),
        ("greater", 0.01953125, 0.014763014763),
        ("less", 0.98828125, 0.990675990676),
    ],
)
def test_exact_tails_match_r(alternative, paired, unpaired):
    # wilcox.test(A, B, paired = TRUE, alternative = ...)
    assert stats.signed_rank(A, B, alternative=alternative).p_value == paired
    # wilcox.test(A, C, alternative = ...)
    assert_allclose(stats.rank_sum(A, C, alternative=alternative).p_value, unpaired)


def test_normal_p_values_under_ties_match_r():
    # wilcox.test(X, Y, paired = TRUE, exact = FALSE, correct = FALSE), and without paired
    assert_allclose(stats.signed_rank(X, Y).p_value, 0.0534473045432)
    assert_allclose(stats.rank_sum(X, Y).p_value, 0.0535588328308)


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@pytest.mark.parametrize(("ours", "theirs"), [("pratt", "pratt"), ("split", "zsplit")])
def test_ranked_zeros_match_scipy(ours, theirs, alternative):
    for n, method in ((70, "approx"), (10, scipy.stats.PermutationMethod())):
        x, y = X[:n] // 2, Y[:n] // 2
        x, y = (np.tile(x, 2), np.tile(y, 2)) if n == 70 else (x[3:], y[3:])
        assert (x == y).any()
        expected = scipy.stats.wilcoxon(x, y, theirs, alternative=alternative, method=method)
        found = stats.signed_rank(x, y, zeros=ours, alternative=alternative)
        assert_allclose(found.p_value, expected.pvalue)


def test_critical_values_match_r(monkeypatch):
    # qsignrank(0.025, c(6, 30, 100, 1001)) - 1
    found = [stats.signed_rank_critical_value(n) for n in (6, 30, 100, 1001)]
    assert found == [0, 137, 1955, 232820]
    # qwilcox(0.025, m, n) - 1 + m * (m + 1) / 2
    assert stats.rank_sum_critical_value(30, 20) == 410
    assert stats.rank_sum_critical_value(60, 80) == 3764
    monkeypatch.setattr(critical_values, "_EXACT_RANK_SUM_STEPS", 0)
    assert stats.rank_sum_critical_value(60, 80) == 3764


def test_uncorrected_t_matches_r():
    # t.test(A, B, paired = TRUE)
    result = stats.corrected_t(A, B, 0)
    assert_allclose([result.t, result.p_value], [2.7324749627757, 0.0292340205383])
    assert_allclose([result.mean_difference, result.effect_size], [1.15625, result.t / 8**0.5])


def test_one_way_anova_and_tukey_match_r():
    # anova(lm(v ~ g))
    assert_allclose(stats.one_way_anova(A, B, C)[:2], [4.9335829883365, 0.0195711933538])
    # TukeyHSD(aov(v ~ g)), which subtracts the other way
    result = stats.tukey_hsd(A, B, C)
    assert_allclose(result.upper, [2.714608295, 3.923051831, 2.766801831], rtol=1e-6)
    assert_allclose(result.lower, [-0.4021082950, 0.3694481685, -0.7868018315], rtol=1e-6)
    assert_allclose(result.p_value, [0.16923676761, 0.01679556626, 0.35100662374], rtol=1e-6)


def test_studentized_range_matches_r():
    # qtukey(0.95, c(2, 10, 40, 100), Inf)
    found = [range_critical_value(0.05, k) for k in (2, 10, 40, 100)]
    assert_allclose(found, [2.77180764902, 4.47412447126, 5.49793532728, 6.08463769273], rtol=1e-6)
    # ptukey(q, k, df, lower.tail = FALSE)
    for q, k, df, p in [
        (3.5, 3, 5, 0.11927294),
        (5, 10, 30, 0.03742298),
        (6, 96, 2000, 0.06019945),
    ]:
        assert_allclose(range_sf(np.array([q]), k, df), p, atol=1e-6)


@pytest.mark.parametrize("df", [1, 5, 100, 1e5])
def test_the_range_of_two_means_is_students_t_far_into_the_tail(df):
    q = np.array([0, 1, 10, 30.0])
    assert_allclose(range_sf(q, 2, df), 2 * scipy.stats.t.sf(q / math.sqrt(2), df))


def test_unbalanced_two_way_anova_matches_statsmodels():
    # anova_lm(ols("v ~ g * h", data).fit(), typ=2)
    result = stats.two_way_anova(V, G, H)
    expected = [
        (15.61353347, 2, 5.081703325, 0.02519233292),
        (1.134149538, 2, 0.3691292231, 0.6989194719),
        (7.275037962, 4, 1.183895519, 0.366649059),
    ]
    assert_allclose([(r.sum_of_squares, r.df, r.f, r.p_value) for r in result.table[:3]], expected)
    assert not result.balanced


def test_two_way_anova_with_an_empty_combination_matches_r():
    # The second and later rows of anova(lm(v ~ g * h)) and of anova(lm(v ~ h * g))
    result = stats.two_way_anova(np.where((G == 3) & (H == "z"), np.nan, V), G, H)
    expected = [(16.0676848259, 2), (0.354967564015, 2), (5.973886602652, 3), (18.39, 11)]
    assert_allclose([(row.sum_of_squares, row.df) for row in result.table], expected)


def test_two_way_anova_without_repeats_matches_statsmodels():
    # anova_lm(ols("v ~ g + case", data).fit(), typ=2), on A and B
    result = stats.two_way_anova(A + B, G[:16], [*range(8)] * 2)
    assert result.interaction is None
    assert_allclose([result.a.f, result.b.f, result.residual.df], [7.466419422, 3.70564403, 7])


def test_friedman_with_ties_matches_r():
    # friedman.test(cbind(A, B, c(7, 7.4, 6, 5.5, 9, 7, 6, 5)))
    result = stats.friedman(np.transpose([A, B, [7, 7.4, 6, 5.5, 9, 7, 6, 5]]))
    assert_allclose(result[:2], [4.6206896551724, 0.0992270294426])


def test_hedges_g_matches_statsmodels():
    # effectsize_smd(mean, sd, n of A, then of C), which approximates the factor
    assert stats.hedges_g(A, C) == (pytest.approx(1.54435, rel=5e-4), "large")


def test_bayesian_correlated_t_matches_baycomp():
    # two_on_single(A, B, rope=0.5), and with no rope
    expected = [0.8377097145975366, 0.14637901494314942, 0.015911270459313953, 8]
    assert_allclose(stats.bayes_correlated_t(A, B, 1 / 7, rope=0.5), expected)
    assert_allclose(stats.bayes_correlated_t(B, A, 1 / 7)[:3], [0.0520956725, 0, 0.9479043275])


@pytest.mark.parametrize(
    ("rope", "expected"), [(0.77, [0.7611, 0.2389, 0]), (0, [0.994945, 0, 0.005055])]
)
def test_bayesian_signed_rank_matches_baycomp(rope, expected):
    # SignedRankTest.probs(A, B, rope=rope, nsamples=200000, random_state=0)
    sampling_error = 4 * math.sqrt(expected[0] * (1 - expected[0]) * (1 / 50_000 + 1 / 200_000))
    assert_allclose(stats.bayes_signed_rank(A, B, rope=rope)[:3], expected, atol=sampling_error)
