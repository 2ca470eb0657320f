"""The all-pairs tests against slow, literal readings of their definitions."""

import itertools
import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
import scipy.stats

from resultsdb.stats._kernels import (
    differences,
    inversion,
    pooled_ranks,
    rank_sum_null,
    tied_signed_ranks,
    untied_ranks,
)
from resultsdb.stats._kernels.inner_products import common_means
from resultsdb.stats._kernels.whole_steps import whole_steps
from resultsdb.stats.pairs import compare_pairs, compare_rows, enough_cases, least_p_value
from resultsdb.stats.registry import PairsOfRows
from resultsdb.stats.right_or_wrong import RightOrWrong
from resultsdb.stats.settings import PairTest

INF, NAN = math.inf, math.nan


def one_pair(a, b, **settings):
    results = compare_pairs(np.array([a, b], dtype=float), [0], [1], PairTest(**settings))
    return tuple(column[0] for column in results)


def literal_ranks(values, tolerance):
    ordered = sorted(values)
    groups = []
    for place, value in enumerate(ordered):
        if place == 0 or not math.isclose(value, ordered[place - 1], rel_tol=tolerance):
            groups.append([])
        groups[-1].append(place)
    rank = {ordered[place]: (group[0] + group[-1]) / 2 + 1 for group in groups for place in group}
    return [rank[value] for value in values]


def literal_signed_rank(a, b, test):
    shared = [(x, y) for x, y in zip(a, b, strict=True) if x == x and y == y]
    gaps = [
        (x - y) / (abs(x) + abs(y)) if test.relative and math.isfinite(x - y) else x - y
        for x, y in shared
        if not math.isclose(x, y, rel_tol=test.tolerance)
    ]
    zeros = 0 if test.zeros == "drop" else len(shared) - len(gaps)
    ranks = [zeros + rank for rank in literal_ranks([abs(gap) for gap in gaps], test.tolerance)]
    plus = sum(rank for rank, gap in zip(ranks, gaps, strict=True) if gap > 0)
    minus = sum(ranks) - plus
    split = [(zeros + 1) / 2] * zeros if test.zeros == "split" else []
    if len(gaps) > 50 and len(set(ranks)) > 1:
        deviation = math.sqrt(sum(rank**2 for rank in ranks + split))
        p = math.erfc(abs(plus - minus) / deviation / math.sqrt(2))
    else:
        if len(gaps) <= 10:
            sums = Counter(map(sum, itertools.product(*[(0, rank) for rank in ranks])))
        else:
            sums = Counter([0])
            for rank in ranks:
                sums += Counter({total + rank: count for total, count in sums.items()})
        tail = sum(count for total, count in sums.items() if total <= min(plus, minus))
        p = min(1, float(Fraction(2 * tail, 2 ** len(gaps))))
    return len(shared), len(gaps), plus + sum(split) / 2, minus + sum(split) / 2, p


def awkward_values(seed, learners, cases):
    """Scores with, depending on the seed, ties, round-off, gaps and infinities."""
    rng = np.random.default_rng(seed)
    shape = (learners, cases)
    values = rng.normal(size=shape) + rng.normal(size=(learners, 1))
    if seed % 4:
        values = values.round(seed % 4 - 1) * 0.1 + 0.3
    if seed % 3 == 0:
        values *= 1 + rng.choice([0, 0, 4e-8, -9e-8], shape)
    for special in (NAN, INF, -INF):
        if rng.random() < 0.4:
            values[rng.random(shape) < 0.15] = special
    return values


def assert_same(found, expected):
    assert tuple(found[:4]) == expected[:4]
    assert found[4] == pytest.approx(expected[4], rel=1e-12, abs=0)


def all_pairs(learners):
    return np.divmod(np.arange(learners**2), learners)


@pytest.mark.parametrize("zeros", ["drop", "pratt", "split"])
@pytest.mark.parametrize("cases", [1, 2, 5, 10, 31, 52, 70])
def test_signed_rank_equals_enumeration(cases, zeros):
    first, second = np.tril_indices(4)
    for seed in range(24 if cases <= 10 else 6):
        values = awkward_values(seed, 4, cases)
        tolerance = (1e-7, 1e-7, 0.0, 0.05, 0.7)[seed % 5]
        test = PairTest(zeros=zeros, tolerance=tolerance, relative=seed % 7 == 1)
        results = compare_pairs(values, first, second, test)
        for i, j, *found in zip(first, second, *results, strict=True):
            expected = literal_signed_rank(values[i].tolist(), values[j].tolist(), test)
            assert_same(found, expected)


@pytest.mark.parametrize("scale", [1e-300, 1e-40, 1, 1e38, 1e300])
@pytest.mark.parametrize("tolerance", [0.0, 1e-7, 1e-4])
def test_differences_that_rounding_would_tie_or_swap_are_ranked_in_full(scale, tolerance):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(40, 60))
    values[0] = rng.normal(size=60) * 1e-3
    # Against the first row, a few others have a near tie of opposite signs, or a near zero.
    for row, gap in enumerate([0, 1e-12, 3e-9, 9e-8, 2e-7, 9e-5, 2e-4], start=1):
        values[row, 1] = values[0, 1] - (values[row, 0] - values[0, 0]) * (1 + gap)
        values[row + 7, 2] = values[0, 2] * (1 + gap)
    values *= scale
    others, test = np.arange(1, 40), PairTest(tolerance=tolerance)
    results = compare_pairs(values, others, np.zeros_like(others), test)
    for row, *found in zip(others, *results, strict=True):
        assert_same(found, literal_signed_rank(values[row].tolist(), values[0].tolist(), test))


@pytest.mark.parametrize("zeros", ["drop", "pratt"])
@pytest.mark.parametrize("cases", [3, 30, 55, 130])
def test_the_quick_pass_gives_the_bits_of_the_full_method(cases, zeros, monkeypatch):
    first, second = np.tril_indices(14, -1)
    for seed, tolerance in enumerate([1e-7, 0.0, 1e-4] * 4):
        test = PairTest(zeros=zeros, tolerance=tolerance)
        values = awkward_values(4 * seed, 14, cases)
        values[seed] *= 10.0 ** (seed * 25)
        quick = compare_pairs(values, first, second, test)
        with monkeypatch.context() as patch:
            patch.setattr(untied_ranks, "MOST_CASES", 0)
            np.testing.assert_array_equal(quick, compare_pairs(values, first, second, test))


@pytest.mark.parametrize("zeros", ["drop", "pratt", "split"])
@pytest.mark.parametrize(("cases", "steps"), [(8, 150), (20, 37), (70, 1000)])
def test_scores_in_whole_steps_equal_enumeration(cases, steps, zeros):
    first, second = np.tril_indices(8)
    for seed, specials in enumerate([(), (NAN,), (INF, -INF, NAN)]):
        rng = np.random.default_rng(seed)
        values = rng.integers(-4, 9, (8, cases)) / steps
        for special in specials:
            values[rng.random(values.shape) < 0.1] = special
        test = PairTest(zeros=zeros)
        assert whole_steps(values, test.tolerance) is not None
        results = compare_pairs(values, first, second, test)
        for i, j, *found in zip(first, second, *results, strict=True):
            assert_same(found, literal_signed_rank(values[i].tolist(), values[j].tolist(), test))


@pytest.mark.parametrize(
    ("values", "tolerance"),
    [
        pytest.param([0.1, 0.2, 0.3], 0.0, id="round-off counts"),
        pytest.param([0.1, 0.2, 0.3000001], 1e-7, id="one is off its step"),
        pytest.param([1e-17, 0.1, 0.2], 1e-7, id="nearly 0 is not 0"),
        pytest.param([100, 101, 102], 0.01, id="a step is within the tolerance"),
        pytest.param([0, NAN, INF], 1e-7, id="no step"),
    ],
)
def test_steps_are_not_taken_where_they_would_tie_otherwise(values, tolerance):
    assert whole_steps(np.array([values], float), tolerance) is None


@pytest.mark.parametrize("scale", [1e-323, 1, 1e307])
def test_floats_that_are_few_bits_apart_tie_only_if_they_are_equal(scale):
    values = np.random.default_rng(0).choice([0, 1, 2, 3, math.e, 17.97693134], (8, 12)) * scale
    values[0, :3], values[1, :3] = 0, (INF, values.max(), values.max())
    (first, second), test = all_pairs(8), PairTest()
    results = compare_pairs(values, first, second, test)
    for i, j, *found in zip(first, second, *results, strict=True):
        assert_same(found, literal_signed_rank(values[i].tolist(), values[j].tolist(), test))


@pytest.mark.parametrize("size", [127, 128, 129, 1_277, 2_000, 33_000])
def test_groups_of_ties_may_outgrow_narrow_integers(size):
    gaps = [1, -1] * (size // 2) + [1] * (size % 2) + [2, -3, -3]
    zeros = [0] * len(gaps)
    assert_same(one_pair(gaps, zeros), literal_signed_rank(gaps, zeros, PairTest()))


@pytest.mark.parametrize("zeros", ["drop", "pratt", "split"])
@pytest.mark.parametrize("cases", [3, 40, 64, 300])
def test_counting_bits_gives_what_sorting_does_for_right_or_wrong_scores(cases, zeros):
    first, second = all_pairs(6)
    for seed, special in enumerate([(), (NAN,), (-INF,), (NAN, INF)]):
        rng = np.random.default_rng(seed)
        values = (rng.random((6, cases)) < rng.random((6, 1))) * (1.0 + 99 * (seed % 2))
        values[0, :2] = values.max(), 0
        for value in special:
            values[1:][rng.random((5, cases)) < 0.15] = value
        assert RightOrWrong.of(values)
        test = PairTest(zeros=zeros)
        sorting = compare_rows(PairsOfRows(values, first, second, None), test)
        np.testing.assert_array_equal(compare_pairs(values, first, second, test), sorting)


def test_right_or_wrong_scores_get_mcnemars_exact_p_value():
    found = one_pair([1] * 34 + [0] * 19, [0] * 34 + [1] * 19)[4]
    assert found == pytest.approx(2 * sum(math.comb(53, k) for k in range(20)) / 2**53, rel=1e-12)


def literal_rank_sum(a, b, tolerance):
    a, b = [x for x in a if x == x], [y for y in b if y == y]
    ranks = literal_ranks(a + b, tolerance)
    m, n, total = len(a), len(b), len(ranks)
    w = sum(ranks[:m])
    u = w - m * (m + 1) / 2
    if not m * n or len(set(ranks)) == 1:
        return min(m, n), 0, u, m * n - u, 1
    if max(m, n) > 25:
        spread = sum((rank - (total + 1) / 2) ** 2 for rank in ranks)
        variance = m * n * spread / (total * (total - 1))
        return (
            min(m, n),
            min(m, n),
            u,
            m * n - u,
            math.erfc(abs(u - m * n / 2) / (2 * variance) ** 0.5),
        )
    if total <= 14:
        sums = Counter(map(sum, itertools.combinations(ranks, m)))
    else:
        ways = np.zeros((m + 1, total * (total + 1) + 1), dtype=np.int64)
        ways[0, 0] = 1
        for rank in ranks:
            ways[1:] += np.roll(ways[:-1], int(2 * rank), axis=1)
        sums = dict(zip(np.arange(ways.shape[1]) / 2, ways[m].tolist(), strict=True))
    tail = min(sum(c for s, c in sums.items() if s <= w), sum(c for s, c in sums.items() if s >= w))
    return min(m, n), min(m, n), u, m * n - u, min(1, 2 * tail / math.comb(total, m))


@pytest.mark.parametrize("cases", [1, 2, 4, 7, 16, 25, 29, 60])
def test_rank_sum_equals_enumeration(cases):
    first, second = np.tril_indices(4)
    for seed in range(24 if cases < 10 else 10):
        values = awkward_values(seed, 4, cases)
        test = PairTest("rank-sum", tolerance=(1e-7, 1e-7, 0.0, 0.05, 0.7)[seed % 5])
        results = compare_pairs(values, first, second, test)
        for i, j, *found in zip(first, second, *results, strict=True):
            assert_same(
                found, literal_rank_sum(values[i].tolist(), values[j].tolist(), test.tolerance)
            )


@pytest.mark.parametrize("levels", [2, 5, 20])
def test_many_small_tied_samples_give_the_bits_of_counting_each_pair(levels):
    rng, test = np.random.default_rng(levels), PairTest("rank-sum")
    values = rng.integers(levels, size=(60, 14)) + rng.integers(2, size=(60, 1)) * 1.0
    values[np.arange(14) >= rng.integers(1, 15, size=(60, 1))] = NAN
    first, second = all_pairs(60)
    together = np.array(compare_pairs(values, first, second, test))
    for pair in range(0, len(first), 37):
        alone = compare_pairs(values, first[[pair]], second[[pair]], test)
        np.testing.assert_array_equal(alone, together[:, [pair]])


def test_corrected_t_equals_a_rescaled_paired_t_and_keeps_the_rank_sums():
    values = np.random.default_rng(0).normal(size=(5, 20))
    values[0, :4] = NAN
    first, second = np.tril_indices(5, -1)
    found = compare_pairs(values, first, second, PairTest("corrected-t", test_train_ratio=0.25))
    plain = scipy.stats.ttest_rel(values[first], values[second], axis=1, nan_policy="omit")
    t = plain.statistic / np.sqrt(1 + 0.25 * (plain.df + 1))
    np.testing.assert_allclose(found.p_value, 2 * scipy.stats.t.sf(abs(t), plain.df))
    np.testing.assert_array_equal(found[:4], compare_pairs(values, first, second, PairTest())[:4])


@pytest.mark.parametrize(
    ("gaps", "same_as"),
    [
        ([1, 2, 3, 2, INF], [1, 2, 3, 2, 3]),
        ([1, 2, 3, 2, -INF], [1, 2, 3, 2, -3]),
        ([1, 2, 3, 2, 41], [1, 2, 3, 2, 3]),
        ([0, 0, 0, 1, 2, -50], [0, 0, 0, 1, 2, -2]),
        ([0, 0, INF, INF, INF], [0, 0, 1, 1, 1]),
        ([1e308, -1.5e308, 1.7e308], [1, -1.5, 1.7]),
    ],
)
def test_corrected_t_counts_a_diverged_case_as_the_largest_other(gaps, same_as):
    found, expected = (one_pair(d, [0] * len(d), name="corrected-t")[4] for d in (gaps, same_as))
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    ("a", "b", "p"),
    [
        pytest.param([0.75] * 5, [0.875] * 5, 0, id="constant difference"),
        pytest.param([0.75] * 4, [0.875] * 4, NAN, id="constant on too few cases"),
        pytest.param([0.3, 0.4, 0.8], [0.2, 0.3, 0.7], NAN, id="constant but for round-off"),
        pytest.param([1], [2], NAN, id="one case"),
        pytest.param([1, 2], [1, 2], 1, id="identical"),
        pytest.param([1, NAN], [NAN, 2], 1, id="nothing shared"),
        pytest.param([INF] * 6, range(6), 0, id="all failed"),
    ],
)
def test_corrected_t_without_variance_is_certain_from_five_cases(a, b, p):
    np.testing.assert_equal(one_pair(a, b, name="corrected-t")[4], p)


def test_means_over_common_cases_are_of_exact_sums_or_left_out():
    rng = np.random.default_rng(0)
    values = rng.uniform(0.01, 1, (12, 300)) * 10.0 ** rng.integers(-200, 200, (12, 1))
    values[rng.random(values.shape) < 0.2] = NAN
    values[:3, 0] = INF, 1e300, -np.nanmax(values[2])  # too wide for two parts, and cancelling
    pairs = np.array(np.triu_indices(12, 1))
    expected = [
        [math.fsum(row[is_shared]) / is_shared.sum() for row in values[pair]]
        for pair in pairs.T
        for is_shared in [~np.isnan(values[pair]).any(axis=0)]
    ]
    expected = np.where(pairs < 3, NAN, np.transpose(expected))
    np.testing.assert_array_equal(common_means(values, *pairs), expected)


def test_pratt_stays_exact_with_thousands_of_zeros():
    gaps = [1, 2, 2, -3, 4, 5, -6, 7, 8, 9] + [0] * 5000
    expected = literal_signed_rank(gaps, [0] * len(gaps), PairTest(zeros="pratt"))
    assert one_pair(gaps, [0] * len(gaps), zeros="pratt") == expected


@pytest.mark.parametrize("name", ["signed-rank", "rank-sum", "corrected-t"])
@pytest.mark.parametrize("cases", [7, 24, 40, 90])
def test_blocks_column_order_padding_and_sides_change_no_bit(name, cases, monkeypatch):
    test = PairTest(name)
    first, second = all_pairs(6)
    for seed in range(8):
        values = awkward_values(seed, 6, cases)
        whole = compare_pairs(values, first, second, test)
        padded = np.hstack([values, np.full((6, 13), NAN)])
        shuffled = np.random.default_rng(seed).permutation(padded, axis=1)
        with monkeypatch.context() as patch:
            patch.setattr(differences, "BLOCK_VALUES", 200)
            patch.setattr(pooled_ranks, "_KEYED_VALUES", 400)
            patch.setattr(rank_sum_null, "_BATCH_SIZE", 50_000)
            patch.setattr(tied_signed_ranks, "_TABLE_ENTRIES", 300)
            patch.setattr(inversion, "_TERMS_AT_ONCE", 200)
            swapped = compare_pairs(shuffled, second, first, test)
        unswapped = swapped._replace(w_plus=swapped.w_minus, w_minus=swapped.w_plus)
        np.testing.assert_array_equal(whole, unswapped)
        alone = compare_pairs(values, first[9:10], second[9:10], test)
        np.testing.assert_array_equal(alone, np.array(whole)[:, 9:10])


def test_a_large_call_gives_the_bits_of_small_ones():
    values = np.random.default_rng(0).normal(size=(190, 60))
    first, second = all_pairs(190)
    whole = np.array(compare_pairs(values, first, second, PairTest()))
    some = compare_pairs(values, first[::97], second[::97], PairTest())
    np.testing.assert_array_equal(some, whole[:, ::97])


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        pytest.param(
            [0.81, 0.43, 0.15, 0.20, 0.21, 0.13, 0.68, 0.10],
            [0.80, 0.42, 0.14, 0.19, 0.20, 0.12, 0.67, 0.11],
            (8, 8, 31.5, 4.5, 0.0703125),
            id="round-off breaks no tie",
        ),
        pytest.param([0.1 + 0.2] * 6, [0.3] * 6, (6, 0, 0, 0, 1), id="round-off is no difference"),
        pytest.param(
            [141 / 150] * 10, [np.float32(141 / 150)] * 10, (10, 0, 0, 0, 1), id="float32 copy"
        ),
        pytest.param([1] * 4 + [0] * 10, [0] * 14, (14, 4, 10, 0, 0.125), id="zeros stay exact"),
        pytest.param([1] * 11 + [-1] * 3, [0] * 14, (14, 14, 82.5, 22.5, 470 / 8192), id="tied"),
        pytest.param([0] * 5 + [INF], [1, 2, 3, 4, 5, 6], (6, 6, 6, 15, 0.4375), id="a failure"),
        pytest.param(range(1, 51), [0] * 50, (50, 50, 1275, 0, 2.0**-49), id="tiny p"),
        pytest.param(
            [*range(1, 12), -100], [0] * 12, (12, 12, 66, 12, 70 / 2048), id="one large loss"
        ),
        pytest.param([INF, 1, NAN], [INF, NAN, 1], (1, 0, 0, 0, 1), id="both failed"),
        pytest.param([], [], (0, 0, 0, 0, 1), id="no cases"),
        pytest.param([0.0, -0.0], [-0.0, 0.0], (2, 0, 0, 0, 1), id="signed zeros"),
        pytest.param(
            [1e308, -1.5e308, INF, 5e-324],
            [-1e308, 1.5e308, 0, 0],
            (4, 4, 7, 3, 0.625),
            id="overflowing differences keep their order",
        ),
    ],
)
def test_known_traps_give_the_right_answer(a, b, expected):
    assert one_pair(a, b) == expected


@pytest.mark.parametrize("n", [1, 10, 14, 60])
def test_identical_learners_have_p_of_one(n):
    assert one_pair(range(n), range(n)) == (n, 0, 0, 0, 1)


def test_tiny_p_survives_the_normal_approximation():
    # R 4.2.2: wilcox.test(1:60, exact = FALSE, correct = FALSE)$p.value
    assert one_pair(range(1, 61), [0] * 60)[4] == pytest.approx(1.62955579431e-11, rel=1e-10, abs=0)


def test_relative_differences_of_huge_values_do_not_overflow():
    found = one_pair([1.5e308, 1, -1e308], [1e308, 1.1, 1e308], relative=True)
    assert found[2:4] == (2, 4)


def test_two_million_cases_do_not_overflow_the_sums():
    n = 2_200_000
    gaps = np.where(np.arange(n) < n // 2 + 1000, 1.0, -1.0)
    found = one_pair(gaps, np.zeros(n))
    assert found[2] == (n // 2 + 1000) * (n + 1) / 2
    assert found[4] == pytest.approx(scipy.stats.binomtest(n // 2 + 1000, n).pvalue, rel=1e-9)


@pytest.mark.parametrize("name", ["signed-rank", "rank-sum", "corrected-t"])
def test_no_pairs_give_empty_results(name):
    assert compare_pairs(np.ones((2, 3)), [], [], PairTest(name)).p_value.shape == (0,)


@pytest.mark.parametrize(
    ("name", "correction", "comparisons", "expected"),
    [
        ("signed-rank", "none", 28, 6),
        ("signed-rank", "holm", 28, 11),
        ("signed-rank", "bonferroni", 28, 11),
        ("signed-rank", "bh", 28, 6),
        ("rank-sum", "none", 28, 4),
        ("corrected-t", "holm", 28, 2),
    ],
)
def test_enough_cases_follows_test_and_correction(name, correction, comparisons, expected):
    assert enough_cases(PairTest(name), 0.05, correction, comparisons) == expected


def test_holm_cannot_reject_with_ten_folds_and_eight_learners():
    assert least_p_value(PairTest(), 10) * 28 == pytest.approx(0.0547, abs=5e-5)


@pytest.mark.parametrize(
    "settings", [{"name": "sign"}, {"zeros": "keep"}, {"tolerance": 1}, {"test_train_ratio": -1}]
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(ValueError, match=str(*settings.values())):
        PairTest(**settings)
