"""The signed-rank and rank-sum tests for one pair of samples, with their worked tables."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from resultsdb.stats._kernels import rank_sum_null, signed_rank_null
from resultsdb.stats._kernels.differences import paired_differences
from resultsdb.stats._kernels.pooled_ranks import PooledRanks
from resultsdb.stats._kernels.signed_rank_sums import SignedRankSums
from resultsdb.stats.arrays import ONE_PAIR, Floats, Ints, as_paired, as_sample, present
from resultsdb.stats.ranks import mid_ranks
from resultsdb.stats.settings import DEFAULT_TOLERANCE, Alternative, PairTest, Zeros, check_choice

Method = Literal["exact", "normal"]


class SignedRank(NamedTuple):
    """The result of `signed_rank`.

    Attributes:
        w_plus: The sum of the ranks where `a` is larger.
        w_minus: The sum of the ranks where `b` is larger.
        n: Non-zero differences: the n of a table of critical values.
        z: (w_plus − null_mean) / null_sd, without continuity correction; 0 if n is.
        p_value: For the alternative asked for.
        method: How the p-value was found.
        n_cases: Cases that both samples have, equal ones included.
        null_mean: The mean of either sum when neither side is better.
        null_sd: Its standard deviation, corrected for ties.
    """

    w_plus: float
    w_minus: float
    n: int
    z: float
    p_value: float
    method: Method
    n_cases: int
    null_mean: float
    null_sd: float


class RankSum(NamedTuple):
    """The result of `rank_sum`.

    Attributes:
        w_a: The sum of the ranks of `a` among all values, 1 for the smallest.
        w_b: The same for `b`.
        z: (w_a − null_mean) / null_sd, without continuity correction; 0 if all values are equal.
        p_value: For the alternative asked for.
        method: How the p-value was found.
        n_a: The size of `a`.
        n_b: The size of `b`.
        u_a: Mann-Whitney U: the pairs of values in which `a` is larger, ties counting half.
        u_b: The same for `b`.
        null_mean: The mean of `w_a` when neither side is better.
        null_sd: Its standard deviation.
    """

    w_a: float
    w_b: float
    z: float
    p_value: float
    method: Method
    n_a: int
    n_b: int
    u_a: float
    u_b: float
    null_mean: float
    null_sd: float


class SignedRankTable(NamedTuple):
    """The working of `signed_rank`, one entry a case in the order given.

    Attributes:
        difference: a − b; 0 where they are equal, and NaN where either is.
        rank: The mid-rank of its size; NaN where it takes none.
        plus: What the case adds to `w_plus`.
        minus: What it adds to `w_minus`.
    """

    difference: Floats
    rank: Floats
    plus: Floats
    minus: Floats


class RankSumTable(NamedTuple):
    """The working of `rank_sum`, one entry a value in ascending order.

    Attributes:
        value: The value.
        sample: 0 if it is from `a`, 1 if from `b`.
        position: Its place in that sample.
        rank: Its mid-rank among all values.
    """

    value: Floats
    sample: Ints
    position: Ints
    rank: Floats


def signed_rank(
    a: ArrayLike,
    b: ArrayLike,
    *,
    alternative: Alternative = "two-sided",
    zeros: Zeros = "drop",
    tolerance: float = DEFAULT_TOLERANCE,
    relative: bool = False,
) -> SignedRank:
    """Wilcoxon's signed-rank test of paired samples.

    The p-value is exact given the ties for up to 50 non-zero differences, and for any number if
    they all tie, as those of right-or-wrong scores do (McNemar's test). Otherwise it is normal.
    "greater" is the alternative that `a` tends to be larger. A case with NaN on either side is
    left out, so pass a failed score as the worst infinity. `PairTest` describes the other options.
    """
    test = PairTest(tolerance=tolerance, zeros=zeros, relative=relative)
    sums = SignedRankSums.of(as_paired(a, b), *ONE_PAIR, test)
    plus, minus = (total.item() for total in sums.totals())
    less = signed_rank_null.lower_tail(sums, np.array([True]), np.array([plus]))
    greater = signed_rank_null.lower_tail(sums, np.array([False]), np.array([minus]))
    deviation = signed_rank_null.null_sd(sums.count, sums.tie_term, sums.ranked_zeros, zeros).item()
    n = sums.count.item()
    return SignedRank(
        w_plus=plus,
        w_minus=minus,
        n=n,
        z=(plus - minus) / 2 / deviation if n else 0.0,
        p_value=_p_value(less, greater, alternative),
        method="exact" if signed_rank_null.is_exact(sums).item() else "normal",
        n_cases=sums.n.item(),
        null_mean=(plus + minus) / 2,
        null_sd=deviation,
    )


def rank_sum(
    a: ArrayLike,
    b: ArrayLike,
    *,
    alternative: Alternative = "two-sided",
    tie_correction: bool = True,
    tolerance: float = DEFAULT_TOLERANCE,
) -> RankSum:
    """Wilcoxon's rank-sum (Mann-Whitney) test of independent samples. NaN is left out.

    The p-value is exact given the ties for up to 25 values a side, and normal above; two-sided,
    it is twice the smaller tail. "greater" is the alternative that `a` tends to be larger.
    `tie_correction=False` gives the textbook's `null_sd`, and the z and normal p that follow.
    """
    samples = present(a), present(b)
    n_a, n_b = map(len, samples)
    if not n_a or not n_b:
        raise ValueError("The rank-sum test needs at least one value in each sample.")
    values = np.full((2, max(n_a, n_b)), np.nan)
    values[0, :n_a], values[1, :n_b] = samples
    ranks = PooledRanks(values, *ONE_PAIR, PairTest(tolerance=tolerance).tolerance)
    u_a, u_b = (u.item() for u in ranks.u_statistics())
    deviation = rank_sum_null.null_sd(ranks, tie_correction).item()
    return RankSum(
        w_a=u_a + n_a * (n_a + 1) / 2,
        w_b=u_b + n_b * (n_b + 1) / 2,
        z=(u_a - u_b) / 2 / deviation if ranks.vary().item() else 0.0,
        p_value=_p_value(*rank_sum_null.tails(ranks, tie_correction), alternative),
        method="exact" if rank_sum_null.is_exact(ranks).item() else "normal",
        n_a=n_a,
        n_b=n_b,
        u_a=u_a,
        u_b=u_b,
        null_mean=n_a * (n_a + n_b + 1) / 2,
        null_sd=deviation,
    )


def signed_rank_table(
    a: ArrayLike,
    b: ArrayLike,
    *,
    zeros: Zeros = "drop",
    tolerance: float = DEFAULT_TOLERANCE,
    relative: bool = False,
) -> SignedRankTable:
    """The differences and ranks behind `signed_rank` with the same arguments."""
    test = PairTest(tolerance=tolerance, zeros=zeros, relative=relative)
    gaps = paired_differences(as_paired(a, b), test)
    sizes = np.abs(gaps)
    if zeros == "drop":
        sizes[gaps == 0] = np.nan
    ranks = mid_ranks(sizes, tolerance)
    shared = np.where(gaps == 0, ranks / 2 if zeros == "split" else 0.0, 0.0)
    return SignedRankTable(
        gaps, ranks, np.where(gaps > 0, ranks, shared), np.where(gaps < 0, ranks, shared)
    )


def rank_sum_table(
    a: ArrayLike, b: ArrayLike, *, tolerance: float = DEFAULT_TOLERANCE
) -> RankSumTable:
    """The pooled ranking behind `rank_sum` with the same arguments."""
    first = as_sample(a)
    pooled = np.concatenate([first, as_sample(b)])
    order = np.argsort(pooled, kind="stable")[: len(present(pooled))]
    sample = (order >= len(first)).astype(np.int64)
    return RankSumTable(
        pooled[order], sample, order - sample * len(first), mid_ranks(pooled[order], tolerance)
    )


def _p_value(less: Floats, greater: Floats, alternative: Alternative) -> float:
    check_choice("alternative", alternative, Alternative)
    if alternative == "two-sided":
        return min(1.0, 2 * min(less.item(), greater.item()))
    return (less if alternative == "less" else greater).item()
