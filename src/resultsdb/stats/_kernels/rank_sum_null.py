"""P-values of Mann-Whitney U: exact given the ties for small samples, normal for large ones."""

import math

import numpy as np

from resultsdb.stats._kernels.distributions import normal_cdf
from resultsdb.stats._kernels.pooled_ranks import PooledRanks
from resultsdb.stats._kernels.rank_splits import count_samples
from resultsdb.stats.arrays import Bools, Floats

EXACT_LIMIT = 25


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
