"""P-values of Mann-Whitney U: exact given the ties for small samples, normal for large ones."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from resultsdb.stats._kernels.distributions import normal_cdf
from resultsdb.stats._kernels.pooled_ranks import PooledRanks
from resultsdb.stats._kernels.tie_patterns import (
    examples_of,
    ranks_of,
    size_of,
    tie_pattern,
    top_groups,
    windows,
)
from resultsdb.stats.arrays import Bools, Floats, Ints
from resultsdb.tabular.grouping import distinct, split

EXACT_LIMIT = 25
# Pairs in a batch, times the cube of their ranks: about what their tables take.
_BATCH_SIZE = 15_000_000
_SIZES = range(2 * EXACT_LIMIT + 1)
_BINOMIALS = np.array([[math.comb(n, k) for k in _SIZES] for n in _SIZES])


def two_sided_p(ranks: PooledRanks) -> Floats:
    """Twice the smaller tail, at most 1."""
    return np.asarray(np.minimum(2 * np.minimum(*tails(ranks)), 1.0))


def tails(ranks: PooledRanks, tie_correction: bool = True) -> tuple[Floats, Floats]:
    """The chances that the first sample's U is as small as it is, and as large."""
    (n_first, n_second), (u_first, u_second) = ranks.sizes(), ranks.u_statistics()
    # Work from the side with the smaller U: it is cheaper, and keeps a tiny tail exact.
    swap = u_second < u_first
    u, size = np.minimum(u_first, u_second), np.where(swap, n_second, n_first)
    lower, upper = np.ones((2, len(u)))
    vary, exact = ranks.vary(), is_exact(ranks)

    many = np.flatnonzero(vary & ~exact)
    deviation = null_sd(ranks, tie_correction)[many]
    lower[many] = normal_cdf((u[many] - n_first[many] * n_second[many] / 2) / deviation)
    upper[many] = 1 - lower[many]

    few = np.flatnonzero(vary & exact)
    total, taken = ranks.count[few], size[few]
    below, at_most = count_samples(total, taken, ranks.ties[few], (2 * u[few]).astype(np.int64))
    samples = _BINOMIALS[total, taken]
    lower[few], upper[few] = at_most / samples, (samples - below) / samples
    return np.where(swap, upper, lower), np.where(swap, lower, upper)


def is_exact(ranks: PooledRanks) -> Bools:
    """Where both samples are small enough for the exact distribution."""
    return np.maximum(*ranks.sizes()) <= EXACT_LIMIT


def null_sd(ranks: PooledRanks, tie_correction: bool = True) -> Floats:
    """The standard deviation of U, or of a rank sum, when neither side is better."""
    total = ranks.count.astype(np.float64)
    lost = ranks.tie_term / np.maximum(total * (total - 1), 1) if tie_correction else 0.0
    n_first, n_second = ranks.sizes()
    return np.asarray(np.sqrt(n_first * n_second / 12 * np.maximum(total + 1 - lost, 0)))


# The exact distribution of a rank sum when the pooled ranks are split at random in two.


def count_samples(total: Ints, taken: Ints, ties: Ints, doubled_u: Ints) -> Ints:
    """[2, entries]: the samples of `taken` of `total` mid-ranks with a smaller U, and no larger.

    U must be at most its mean. `ties` is as in `FlaggedRanks`.
    """
    counts, pattern = np.empty((2, len(ties)), np.int64), tie_pattern(total, ties)
    is_tied = ties != 0
    for shape, chosen in _by_value(total * len(_SIZES) + taken, ~is_tied):
        n, size = divmod(shape, len(_SIZES))
        u = doubled_u[chosen] // 2
        counts[:, chosen] = _untied_table(size, n - size).take([u, u + 1])
    for n, chosen in _by_value(total, is_tied):
        chosen, step = chosen[np.argsort(ties[chosen])], max(_BATCH_SIZE // n**3, 1)
        for start in range(0, len(chosen), step):
            batch = chosen[start : start + step]
            counts[:, batch] = _tied_counts(n, pattern[batch], taken[batch], doubled_u[batch])
    return counts


def _by_value(values: Ints, is_wanted: Bools) -> Iterator[tuple[int, Ints]]:
    """Each distinct value among the wanted entries, with the entries that have it."""
    wanted = np.flatnonzero(is_wanted)
    different, codes = distinct(values[wanted])
    for value, index in zip(different.tolist(), split(codes, len(different)), strict=True):
        yield value, wanted[index]


def untied_counts(m: int, n: int, limit: int) -> NDArray[Any]:
    """How many ways to interleave m and n values give U ≤ u, for u = 0 … limit.

    The ways are the coefficients of a Gaussian binomial. Its recurrence subtracts, so it runs on
    Python's exact integers.
    """
    m, n = sorted((m, n))
    counts = np.zeros(limit + 1 + m, dtype=object)
    counts[0] = 1
    for i in range(1, m + 1):
        counts[n + i :] -= counts[: max(len(counts) - n - i, 0)].copy()
        whole = len(counts) // i * i
        counts[:whole] = counts[:whole].reshape(-1, i).cumsum(axis=0).ravel()
    return counts[: limit + 1].cumsum()


@lru_cache(maxsize=1024)
def _untied_table(m: int, n: int) -> Ints:
    return np.append(0, untied_counts(m, n, m * n // 2)).astype(np.int64)


def _tied_counts(total: int, pattern: Ints, taken: Ints, doubled_u: Ints) -> Floats:
    """[2, rows]: `count_samples` for entries that have ties, and one total.

    The lower and the upper half of the ranks are counted apart and then matched, which takes a
    fraction of the work of counting them together. The upper half is measured from the top.
    """
    sums, half, top = doubled_u + taken * (taken + 1), total // 2, 2 * (total + 1)
    n_upper, most = total - half, int(taken.max())
    # A half's ranks depend on its own ties, and on how far its innermost group reaches.
    reach = size_of(pattern & ((1 << n_upper) - 1))
    lower_examples, lower_row = examples_of((pattern >> n_upper) * (n_upper + 1) + reach)
    upper_examples, upper_row = examples_of(top_groups(pattern, n_upper))
    lower = _samples_by_size(ranks_of(pattern[lower_examples])[:, :half], most)
    upper = _samples_by_size(top - ranks_of(pattern[upper_examples])[:, : half - 1 : -1], most)
    widths = np.array([table.shape[1] for table in lower])
    ways = np.zeros((len(lower), len(lower_examples), widths.max()), lower[0].dtype)
    for size, table in enumerate(lower):
        ways[size, :, : widths[size]] = table
    counts = np.zeros((2, len(pattern)))
    for rest, table in enumerate(upper):
        k, span = taken - rest, table.shape[1]
        # A sample is within its sum when its upper place is at least its lower place plus `gap`.
        gap = k * (k + 1) + rest * (top - rest - 1) - sums
        live = np.flatnonzero((gap < span) & (k >= 0) & (k <= half))
        if not len(live):
            continue
        k, gap = k[live], gap[live]
        width = min(int(widths[k].max()), span - int(gap.min()))
        at_least = np.zeros((len(table), width + span + width), table.dtype)
        np.cumsum(
            table[:, ::-1], 1, table.dtype, out=at_least[:, width + span - 1 : width - 1 : -1]
        )
        at_least[:, :width] = at_least[:, width, None]
        starts = upper_row[live] * at_least.shape[1] + width + np.maximum(gap, -width)
        matches = windows(at_least.ravel(), width + 1)[starts].astype(np.float64)
        lower_ways = ways[k, lower_row[live], :width].astype(np.float64)
        # Counts stay below 2⁵³, so floats hold them exactly, and multiply faster than integers.
        counts[0, live] += np.vecdot(lower_ways, matches[:, 1:])
        counts[1, live] += np.vecdot(lower_ways, matches[:, :-1])
    return counts


def _samples_by_size(ranks: Ints, most: int) -> list[NDArray[np.unsignedinteger]]:
    """Count the samples of each row of ascending ranks.

    Table k counts those of k ranks, by their sum less the least possible, k(k + 1).
    """
    size = ranks.shape[1]
    most, narrowest = min(most, size), np.min_scalar_type(math.comb(size, size // 2))
    prefix = np.pad(ranks.cumsum(axis=1), ((0, 0), (1, 0))).T
    margin = max(int(ranks.max()), 2 * size)
    # The width that table k needs once it has seen k, k + 1, … of the ranks.
    needed = [
        ((prefix[k:] - prefix[: size + 1 - k]).max(axis=1) - k * (k + 1) + 1).tolist()
        for k in range(most + 1)
    ]
    # A sample of k is one of k − 1 moved along by a rank: a window on that table, within zeros.
    padded, tables, steps = [], [], []
    for k, reach in enumerate(needed):
        length = margin + max(reach[-1], needed[min(k + 1, most)][-1] + 2 * size)
        padded.append(np.zeros((len(ranks), length), narrowest))
        tables.append(padded[k][:, margin : margin + reach[-1]])
        if k:
            starts = np.arange(len(ranks)) * padded[k - 1].shape[1] + margin + 2 * k - ranks.T
            steps.append((windows(padded[k - 1].ravel(), reach[-1]), starts))
    tables[0][:, 0] = 1
    for seen in range(size):
        for k in range(min(seen + 1, most), 0, -1):
            moved, starts = steps[k - 1]
            width = needed[k][seen + 1 - k]
            filled = tables[k][:, :width]
            filled += moved[starts[seen], :width]
    return tables
