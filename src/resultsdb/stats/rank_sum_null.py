"""P-values of Mann-Whitney U: exact given the ties for small samples, normal for large ones."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from resultsdb.stats.arrays import Bools, Floats, Ints
from resultsdb.stats.normal import normal_cdf
from resultsdb.stats.pooled_ranks import PooledRanks
from resultsdb.stats.tie_patterns import like_batches, ranks_of, tie_pattern, windows

EXACT_LIMIT = 25
_TABLE_ENTRIES = 1 << 16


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
        below, at_most = _count_samples(total, taken, ranks.ties[chosen], doubled)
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


@lru_cache(maxsize=EXACT_LIMIT**2)
def _untied_table(m: int, n: int) -> Ints:
    return np.append(0, untied_counts(m, n, m * n // 2)).astype(np.int64)


def _count_samples(total: int, taken: int, ties: Ints, doubled_u: Ints) -> Ints:
    """[2, entries]: the samples of `taken` of `total` ranks with a smaller U, and no larger."""
    counts: Ints = _untied_table(taken, total - taken)[doubled_u // 2 + np.array([[0], [1]])]
    tied = np.flatnonzero(ties)
    sizes, asked = np.full(len(tied), total), doubled_u[tied]
    pattern = tie_pattern(sizes, ties[tied])
    for batch in like_batches(pattern, asked, _TABLE_ENTRIES):
        ranks = ranks_of(sizes[batch.examples], pattern[batch.examples])
        table = _tied_counts(ranks, taken, batch.limit)
        at = asked[batch.entries]
        counts[:, tied[batch.entries]] = table[batch.rows, at], table[batch.rows, at + 1]
    return counts


def _tied_counts(ranks: Ints, taken: int, limit: int) -> Ints:
    """[rows, limit + 2]: how many samples of `taken` doubled ranks have 2U below each number."""
    rows, total = ranks.shape
    reaches = _reaches(ranks, taken, limit)
    # Layer k counts the samples of k ranks by their sum less the least possible, k(k + 1).
    margin = 2 * total
    length = max(int(reaches.max()), limit + 1) + 2 * margin
    flat = np.zeros((taken + 1) * rows * length, np.min_scalar_type(math.comb(total, total // 2)))
    layers = flat.reshape(taken + 1, rows, length)[:, :, margin:]
    layers[0, :, 0] = 1
    moved = windows(flat, length - 2 * margin)
    starts = np.arange(rows) * length + margin - ranks.T
    for seen, reach in enumerate(reaches.tolist(), start=1):
        for k in range(min(seen, taken), max(0, taken - total + seen - 1), -1):
            if reach[k] > 0:
                source = starts[seen - 1] + ((k - 1) * rows * length + 2 * k)
                layers[k, :, : reach[k]] += moved[source, : reach[k]]
    table = np.zeros((rows, limit + 2), dtype=np.int64)
    np.cumsum(layers[taken, :, : limit + 1], axis=1, dtype=np.int64, out=table[:, 1:])
    return table


def _reaches(ranks: Ints, taken: int, limit: int) -> Ints:
    """[total, taken + 1]: how much of each layer matters once each rank has been seen.

    A sum matters if k of the ranks seen can make it, and the smallest ranks to come leave it
    within the limit.
    """
    total = ranks.shape[1]
    prefix = np.pad(ranks.cumsum(axis=1), ((0, 0), (1, 0)))
    seen, k = np.arange(1, total + 1)[:, None], np.arange(taken + 1)
    largest = prefix[:, seen] - prefix[:, np.maximum(seen - k, 0)]
    to_come = prefix[:, np.minimum(seen + taken - k, total)] - prefix[:, seen]
    useful = np.minimum(largest, limit + taken * (taken + 1) - to_come).max(axis=0)
    return np.asarray(useful - k * (k + 1) + 1)
