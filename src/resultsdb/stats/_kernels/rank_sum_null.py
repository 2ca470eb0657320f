"""P-values of Mann-Whitney U: exact given the ties for small samples, normal for large ones."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from resultsdb.stats._kernels.distributions import normal_cdf
from resultsdb.stats._kernels.pooled_ranks import PooledRanks
from resultsdb.stats._kernels.tie_patterns import ranks_of, tie_pattern, windows
from resultsdb.stats.arrays import Bools, Floats, Ints

EXACT_LIMIT = 25
# Pairs in a batch, times the square of their ranks: about what their tables take.
_BATCH_SIZE = 1_500_000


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
    shapes = ranks.count[few] * (EXACT_LIMIT + 1) + size[few]
    for shape in np.unique(shapes).tolist():
        chosen = few[shapes == shape]
        total, taken = divmod(shape, EXACT_LIMIT + 1)
        doubled = (2 * u[chosen]).astype(np.int64)
        below, at_most = count_samples(total, taken, ranks.ties[chosen], doubled)
        samples = math.comb(total, taken)
        lower[chosen], upper[chosen] = at_most / samples, (samples - below) / samples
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


def count_samples(total: int, taken: int, ties: Ints, doubled_u: Ints) -> Ints:
    """[2, entries]: the samples of `taken` of `total` mid-ranks with a smaller U, and no larger.

    U must be at most its mean. `ties` is as in `FlaggedRanks`.
    """
    counts: Ints = _untied_table(taken, total - taken)[doubled_u // 2 + np.array([[0], [1]])]
    tied = np.flatnonzero(ties)
    tied = tied[np.argsort(ties[tied])]
    step = _BATCH_SIZE // total**2
    for start in range(0, len(tied), step):
        batch = tied[start : start + step]
        sizes = np.full(len(batch), total)
        ranks = ranks_of(sizes, tie_pattern(sizes, ties[batch]))
        counts[:, batch] = _tied_counts(ranks, taken, doubled_u[batch] + taken * (taken + 1))
    return counts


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


def _tied_counts(ranks: Ints, taken: int, sums: Ints) -> Ints:
    """[2, rows]: the samples of `taken` doubled ranks whose sum is below `sums`, and at most that.

    The lower and the upper half of the ranks are counted apart and then matched, which takes a
    fraction of the work of counting them together. The upper half is measured from the top.
    """
    total = ranks.shape[1]
    half, top = total // 2, 2 * (total + 1)
    lower, lower_row = _samples_by_size(ranks[:, :half], taken)
    upper, upper_row = _samples_by_size(top - ranks[:, : half - 1 : -1], taken)
    counts = np.zeros((2, len(ranks)), dtype=np.int64)
    for k in range(taken + 1 - len(upper), len(lower)):
        rest = taken - k
        width, span = lower[k].shape[1], upper[rest].shape[1]
        # A sample is within its sum when its upper place is at least its lower place plus `gap`.
        gap = k * (k + 1) + rest * (top - rest - 1) - sums
        live = np.flatnonzero(gap < span)
        at_least = np.zeros((len(upper[rest]), width + span + width), dtype=np.uint32)
        np.cumsum(upper[rest][:, ::-1], axis=1, out=at_least[:, width + span - 1 : width - 1 : -1])
        at_least[:, :width] = at_least[:, width, None]
        starts = upper_row[live] * at_least.shape[1] + width + np.maximum(gap[live], -width)
        matches = windows(at_least.ravel(), width + 1)[starts].astype(np.float64)
        ways = lower[k][lower_row[live]].astype(np.float64)
        # Counts stay below 2⁵³, so floats hold them exactly, and multiply faster than integers.
        counts[0, live] += np.vecdot(ways, matches[:, 1:]).astype(np.int64)
        counts[1, live] += np.vecdot(ways, matches[:, :-1]).astype(np.int64)
    return counts


def _samples_by_size(ranks: Ints, most: int) -> tuple[list[NDArray[np.uint32]], Ints]:
    """Count the samples of each distinct row of ascending ranks; also give each row's number.

    Table k counts those of k ranks, by their sum less the least possible, k(k + 1).
    """
    size = ranks.shape[1]
    as_bytes = ranks.astype(np.uint8, order="C").view(f"V{size}").ravel()
    _, examples, row = np.unique(as_bytes, return_index=True, return_inverse=True)
    ranks, most = ranks[examples], min(most, size)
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
        padded.append(np.zeros((len(ranks), length), dtype=np.uint32))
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
    return tables, row
