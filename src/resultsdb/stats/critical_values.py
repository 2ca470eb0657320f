"""The entries of the printed tables for the two rank tests, for any size and alpha."""

import math
from statistics import NormalDist

import numpy as np

from resultsdb.stats.rank_sum_null import untied_counts
from resultsdb.stats.settings import Alternative, check_alpha, check_choice
from resultsdb.stats.sign_flips import untied_cdf

# Exact up to about a second's work; by then the normal approximation is close.
_EXACT_SIGNED_RANKS = 1000
_EXACT_RANK_SUM_STEPS = 10**7


def signed_rank_critical_value(
    n: int, alpha: float = 0.05, alternative: Alternative = "two-sided"
) -> int | None:
    """The largest value of the smaller rank sum that has p ≤ alpha with `n` untied differences.

    None if there is none. Exact up to n = 1,000, and normal with continuity correction above.
    """
    tail = _tail(alpha, alternative, n)
    total = n * (n + 1) // 2
    if n <= _EXACT_SIGNED_RANKS:
        return _or_none(np.count_nonzero(untied_cdf(n, total) <= tail) - 1)
    return _normal_bound(total / 2, total * (2 * n + 1) / 12, tail)


def rank_sum_critical_value(
    n_a: int, n_b: int, alpha: float = 0.05, alternative: Alternative = "two-sided"
) -> int | None:
    """The largest rank sum of the smaller sample that has p ≤ alpha without ties, or None.

    With m values in the smaller sample, a sum of m(n_a + n_b + 1) less this, or more, is as
    significant the other way. Exact up to about 200 a side, and normal with continuity
    correction above.
    """
    m, n = sorted((int(n_a), int(n_b)))
    tail = _tail(alpha, alternative, m)
    if m * m * n <= _EXACT_RANK_SUM_STEPS:
        chances = untied_counts(m, n, m * n // 2 if tail < 0.5 else m * n) / math.comb(m + n, m)
        u = _or_none(np.count_nonzero(chances <= tail) - 1)
    else:
        u = _normal_bound(m * n / 2, m * n * (m + n + 1) / 12, tail)
    return None if u is None else u + m * (m + 1) // 2


def _tail(alpha: float, alternative: Alternative, size: int) -> float:
    check_alpha(alpha)
    check_choice("alternative", alternative, Alternative)
    if size < 0:
        raise ValueError(f"A sample cannot have {size} values.")
    return alpha / 2 if alternative == "two-sided" else alpha


def _normal_bound(mean: float, variance: float, tail: float) -> int | None:
    return _or_none(math.floor(NormalDist(mean, math.sqrt(variance)).inv_cdf(tail) - 0.5))


def _or_none(value: int | np.integer) -> int | None:
    return int(value) if value >= 0 else None
