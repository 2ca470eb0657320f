"""The entries of the printed tables for the two rank tests, for any size and alpha."""

import math
from statistics import NormalDist

import numpy as np

from resultsdb.stats._kernels.rank_sum_null import untied_counts
from resultsdb.stats._kernels.signed_rank_null import untied_cdf
from resultsdb.stats.settings import Alternative, check_alpha, check_choice

# Exact up to about a second's work; by then the approximation is close.
_EXACT_SIGNED_RANKS = 1000
_EXACT_RANK_SUM_STEPS = 10**7


def signed_rank_critical_value(
    n: int, alpha: float = 0.05, alternative: Alternative = "two-sided"
) -> int | None:
    """The largest value of the smaller rank sum that has p ≤ alpha with `n` untied differences.

    None if there is none. Exact up to n = 1,000, and closely approximated above.
    """
    tail = _tail(alpha, alternative, n)
    total = n * (n + 1) // 2
    if n <= _EXACT_SIGNED_RANKS:
        return _or_none(np.count_nonzero(untied_cdf(n, total) <= tail) - 1)
    kurtosis = -1.2 * (3 * n * n + 3 * n - 1) / total / (2 * n + 1)
    return _approximate(total / 2, total * (2 * n + 1) / 12, kurtosis, tail)


def rank_sum_critical_value(
    n_a: int, n_b: int, alpha: float = 0.05, alternative: Alternative = "two-sided"
) -> int | None:
    """The largest rank sum of the smaller sample that has p ≤ alpha without ties, or None.

    With m values in the smaller sample, a sum of m(n_a + n_b + 1) less this, or more, is as
    significant the other way. Exact up to about 200 a side, and closely approximated above.
    """
    m, n = sorted((int(n_a), int(n_b)))
    tail = _tail(alpha, alternative, m)
    if m * m * n <= _EXACT_RANK_SUM_STEPS:
        chances = untied_counts(m, n, m * n // 2 if tail < 0.5 else m * n) / math.comb(m + n, m)
        u = _or_none(np.count_nonzero(chances <= tail) - 1)
    else:
        kurtosis = -1.2 * (m * m + n * n + m * n + m + n) / (m * n * (m + n + 1))
        u = _approximate(m * n / 2, m * n * (m + n + 1) / 12, kurtosis, tail)
    return None if u is None else u + m * (m + 1) // 2


def _tail(alpha: float, alternative: Alternative, size: int) -> float:
    check_alpha(alpha)
    check_choice("alternative", alternative, Alternative)
    if size < 0:
        raise ValueError(f"A sample cannot have {size} values.")
    return alpha / 2 if alternative == "two-sided" else alpha


def _approximate(mean: float, variance: float, kurtosis: float, tail: float) -> int | None:
    """The normal quantile, corrected for excess kurtosis (Cornish-Fisher) and for continuity."""
    z = NormalDist().inv_cdf(tail)
    z += (z**3 - 3 * z) * kurtosis / 24
    return _or_none(math.floor(mean + z * math.sqrt(variance) - 0.5))


def _or_none(value: int | np.integer) -> int | None:
    return int(value) if value >= 0 else None
