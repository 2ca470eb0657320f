"""The paired t-test, and Nadeau and Bengio's correction of it, for one pair or many."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from resultsdb.stats._kernels.differences import Differences, difference_blocks, paired_differences
from resultsdb.stats._kernels.distributions import t_cdf
from resultsdb.stats._kernels.inner_products import difference_moments
from resultsdb.stats._kernels.signed_rank_sums import SignedRankSums
from resultsdb.stats.arrays import ONE_PAIR, Bools, Floats, Ints, as_paired, defined
from resultsdb.stats.bits import as_bits, count_both, count_each
from resultsdb.stats.equality import equal
from resultsdb.stats.settings import DEFAULT_TOLERANCE, PairTest
from resultsdb.stats.summaries import SortedRows, row_statistic
from resultsdb.stats.units import StandardError, combined

_DIVERGED = 20
"""A difference this many times the pair's median is not taken at its size."""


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

    A case with NaN on either side is left out. A difference that is infinite (a failure on one
    side), or over 20 times the median non-zero difference in size, counts as the largest of the
    others. Otherwise one diverged case would swell the variance, and hide a steady loss.
    """
    test = PairTest("corrected-t", tolerance, test_train_ratio=test_train_ratio)
    paired = as_paired(a, b)
    gaps = paired_differences(paired, test)
    if np.isnan(gaps).all():
        raise ValueError("The two samples have no case in common.")
    sums = SignedRankSums.of(paired, *ONE_PAIR, test)
    t = t_statistics(paired, *ONE_PAIR, sums)
    n = int(sums.n[0])
    statistic = float(t[0])
    return CorrectedT(
        n=n,
        mean_difference=defined(row_statistic(gaps[None], "mean")[0]),
        t=defined(statistic),
        df=n - 1,
        p_value=defined(t_p_values(sums, t)[0]),
        effect_size=defined(statistic * math.sqrt(1 / n + test_train_ratio)),
    )


class PairedT(NamedTuple):
    """One entry a pair."""

    n: Ints
    differ: Bools
    correlation: Floats
    """The mean difference over the root of the mean squared one, from −1 to 1."""
    p_value: Floats
    """NaN where the differences are one non-zero number, and the seeds do not vary."""


def paired_t(
    values: Floats, first: Ints, second: Ints, test: PairTest, seeds: StandardError, balance: float
) -> PairedT:
    """No finite difference is capped. The variance between each row's `seeds` is added."""
    held = as_bits(~np.isnan(values))
    n, sizes = count_both(held, held, first, second), count_each(held)
    mean, sd = np.full((2, len(first)), np.nan)
    is_plain = (n == sizes[first]) & (n == sizes[second]) & (n > 1)
    with np.errstate(all="ignore"):
        if is_plain.any() and not test.relative and test.tolerance <= DEFAULT_TOLERANCE:
            pairs = first[is_plain], second[is_plain]
            mean[is_plain], sd[is_plain] = difference_moments(values, *pairs, n[is_plain])
        rest, uncapped = np.flatnonzero(~np.isfinite(sd)), replace(test, caps_differences=False)
        mean[rest], sd[rest] = _moments(values, first[rest], second[rest], uncapped, n[rest])
        error = StandardError(sd / np.sqrt(n), balance * (n - 1.0))
        if seeds.size.any():
            error = combined(error, seeds.of_rows(first), seeds.of_rows(second))
        differ = (mean != 0) | (sd > 0)
        t = np.where(error.size > 0, mean / error.size, np.nan)
        p_value = np.where(differ, 2 * t_cdf(-np.abs(t), error.df), 1.0)
        correlation = np.where(differ, mean / np.hypot(mean, sd * np.sqrt(1 - 1 / n)), 0.0)
    return PairedT(n, differ, correlation, p_value)


def t_statistics(values: Floats, first: Ints, second: Ints, sums: SignedRankSums) -> Floats:
    """Each pair's corrected t, given its rank sums. NaN where the differences do not vary."""
    all_differ = sums.count == values.shape[1]
    # One pair with equal values has its whole block searched for them, so those go together.
    order, t = np.argsort(all_differ, kind="stable"), np.empty(len(first))
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        pairs = first[order], second[order]
        mean, sd = _moments(values, *pairs, sums.test, sums.n[order], sums.count[order])
        t[order] = np.where(sd > 0, mean / sd, np.nan)
        return t / np.sqrt(1 / sums.n + sums.test.test_train_ratio)


def t_p_values(sums: SignedRankSums, t: Floats) -> Floats:
    """Two-sided p-values for the output of `t_statistics`."""
    return np.where(sums.count == 0, 1.0, 2 * t_cdf(-np.abs(t), sums.n.astype(np.float64) - 1))


def _moments(
    values: Floats,
    first: Ints,
    second: Ints,
    test: PairTest,
    n: Ints,
    n_nonzero: Ints | None = None,
) -> Floats:
    """[2, pairs]: the mean and SD of the differences themselves. The SD of equal ones is 0."""
    moments = np.empty((2, len(first)))
    all_differ = None if n_nonzero is None else n_nonzero == values.shape[1]
    diverged = _DIVERGED if test.caps_differences else math.inf
    for block in difference_blocks(values, first, second, test, all_differ):
        pairs = block.pairs
        counts = np.count_nonzero(block.gaps, axis=1) if n_nonzero is None else n_nonzero[pairs]
        if block.absent is not None:
            block.gaps[block.absent] = np.nan
        least, greatest = _capped_bounds(block, counts, diverged)
        mean, sd = _mean_and_sd(block, n[pairs], least, greatest)
        is_constant = equal(least, greatest, test.tolerance) | (counts == 0)
        moments[0, pairs] = np.where(is_constant, np.nan_to_num(least / 2 + greatest / 2), mean)
        moments[1, pairs] = np.where(is_constant, 0, sd)
    return moments


def _capped_bounds(block: Differences, n_nonzero: Ints, diverged: float) -> tuple[Floats, Floats]:
    """Cap the differences that diverged, and give each pair's least and greatest."""
    gaps, starts = block.gaps, np.arange(0, block.gaps.size, block.gaps.shape[1])
    least, greatest = (pick.reduceat(gaps.ravel(), starts) for pick in (np.fmin, np.fmax))
    sizes = np.abs(gaps, out=block.scratch)
    # Where over half are near the largest, so is the median, and nothing needs sorting.
    is_large = sizes > np.maximum(-least, greatest)[:, None] / diverged
    n_large = np.add.reduceat(is_large.ravel().view(np.uint8), starts, dtype=np.int32)
    rows = np.flatnonzero((2 * n_large <= n_nonzero) & (n_nonzero > 0))
    if len(rows):
        sizes = sizes[rows]
        median = SortedRows(np.where(sizes > 0, sizes, np.nan)).median()[:, None]
        is_plain = (sizes <= diverged * median) & (sizes < np.inf)
        largest = np.max(sizes, axis=1, where=is_plain, initial=0)
        cap = np.where(largest > 0, largest, 1.0)
        gaps[rows] = np.clip(gaps[rows], -cap[:, None], cap[:, None])
        for bound in (least, greatest):
            bound[rows] = np.clip(bound[rows], -cap, cap)
    return least, greatest


def _mean_and_sd(
    block: Differences, n: Ints, least: Floats, greatest: Floats
) -> tuple[Floats, Floats]:
    # On a scale from -1 to 1, nothing overflows and little cancels.
    gaps, middle, reach = block.gaps, least / 2 + greatest / 2, greatest / 2 - least / 2
    gaps -= middle[:, None]
    gaps /= reach[:, None]
    if block.absent is not None:
        gaps[block.absent] = 0
    squares = _exact_sums(np.square(gaps, out=block.scratch), n)
    total = _exact_sums(gaps, n)
    return middle + reach * (total / n), reach * np.sqrt((squares - total**2 / n) / (n - 1))


def _exact_sums(terms: Floats, n: Ints) -> Floats:
    """Row sums of `n` terms of about 1 at most, and zeros, whose order changes no bit.

    Adding a large number rounds each term to a fixed point, and its bits then add as integers.
    The terms are overwritten.
    """
    exponent = np.maximum(np.frexp(n)[1] - 9, 2)
    offset = np.ldexp(1.5, exponent)
    terms += offset[0] if (offset == offset[0]).all() else offset[:, None]
    total = np.einsum("ij->i", terms.view(np.int64)) - terms.shape[1] * offset.view(np.int64)
    return np.asarray(np.ldexp(total.astype(np.float64), exponent - 52))
