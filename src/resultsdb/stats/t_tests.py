"""The corrected resampled t-test of Nadeau and Bengio, for one pair or many."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from resultsdb.stats._kernels import signed_rank_null
from resultsdb.stats._kernels.differences import difference_blocks, paired_differences
from resultsdb.stats._kernels.signed_rank_sums import SignedRankSums
from resultsdb.stats.arrays import ONE_PAIR, Floats, Ints, as_paired, defined
from resultsdb.stats.equality import equal
from resultsdb.stats.settings import DEFAULT_TOLERANCE, PairTest
from resultsdb.stats.summaries import SortedRows, row_statistic


class CorrectedT(NamedTuple):
    """The result of `corrected_t`. None marks a figure that is undefined.

    Attributes:
        n: Cases that both samples have.
        mean_difference: The mean of a − b.
        t: Positive where `a` is larger. Undefined when the differences do not vary.
        df: Degrees of freedom, n − 1.
        p_value: Two-sided; 1 for identical samples.
        effect_size: Cohen's d_z, the mean difference over the SD of the differences.
    """

    n: int
    mean_difference: float | None
    t: float | None
    df: int
    p_value: float | None
    effect_size: float | None


def corrected_t(
    a: ArrayLike, b: ArrayLike, test_train_ratio: float, *, tolerance: float = DEFAULT_TOLERANCE
) -> CorrectedT:
    """The paired t-test with its variance widened for overlapping training sets, as in Weka.

    The variance of the mean is (1/n + test_train_ratio) times that of the differences. The ratio
    is 1 / (k − 1) for k-fold cross-validation, and 0 gives the ordinary paired t-test.

    A case with NaN on either side is left out. An infinite difference (a failure on one side)
    counts as the largest finite one; if the differences then do not vary, the p-value is the
    signed-rank test's.
    """
    test = PairTest("corrected-t", tolerance, test_train_ratio=test_train_ratio)
    paired = as_paired(a, b)
    gaps = paired_differences(paired, test)
    if np.isnan(gaps).all():
        raise ValueError("The two samples have no case in common.")
    sums, t = t_statistics(paired, *ONE_PAIR, test)
    n = int(sums.n[0])
    statistic = float(t[0]) if math.isfinite(t[0]) else math.nan
    return CorrectedT(
        n=n,
        mean_difference=defined(row_statistic(gaps[None], "mean")[0]),
        t=defined(statistic),
        df=n - 1,
        p_value=defined(t_p_values(sums, t)[0]),
        effect_size=defined(statistic * math.sqrt(1 / n + test_train_ratio)),
    )


def t_statistics(
    values: Floats, first: Ints, second: Ints, test: PairTest
) -> tuple[SignedRankSums, Floats]:
    """The signed-rank sums and t of each pair.

    Where the differences do not vary, t is NaN, or infinite if some of them are.
    """
    sums, t = SignedRankSums(len(first), test), np.empty(len(first))
    for block in difference_blocks(values, first, second, test):
        gaps = block.with_nan()
        sums.add(block, block.pairs)
        # Sums round differently when sorted the other way. So that swapping sides changes no bit,
        # each pair is turned to favour its first side, and a level pair is tried both ways.
        count = sums.count[block.pairs]
        lead = count * (count + 1) / 4 - sums.flagged_sum[block.pairs]
        turn = np.where(lead < 0, -1.0, 1.0)
        gaps *= turn[:, None]
        found = _t_of(gaps, test)
        level = np.flatnonzero((lead == 0) & (count > 0))
        level = level[np.isfinite(found[level])]
        if len(level):
            found[level] = (found[level] - _t_of(-gaps[level], test)) / 2
        t[block.pairs] = np.where(np.isinf(found), np.inf, found * turn)
    return sums, t


def t_p_values(sums: SignedRankSums, t: Floats) -> Floats:
    """Two-sided p-values for the output of `t_statistics`."""
    from scipy.special import stdtr

    p = np.where(sums.count == 0, 1.0, 2 * stdtr(sums.n - 1.0, -np.abs(t)))
    if np.isinf(t).any():
        p = np.where(np.isinf(t), signed_rank_null.two_sided_p(sums), p)
    return p


def _t_of(gaps: Floats, test: PairTest) -> Floats:
    infinite = np.isinf(gaps)
    failed = infinite.any(axis=1)
    if failed.any():
        # Leaving a failure out would reward it, and infinity would make the variance undefined.
        largest = np.max(np.abs(gaps), axis=1, where=np.isfinite(gaps), initial=0, keepdims=True)
        cap = np.where(largest > 0, largest, 1.0)
        gaps = np.clip(gaps, -cap, cap)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        rows = SortedRows(gaps)
        t = rows.mean_over_std() / np.sqrt(1 / rows.count + test.test_train_ratio)
    constant = equal(rows.least, rows.greatest, test.tolerance)
    return np.where(constant, np.where(failed, np.inf, np.nan), t)
