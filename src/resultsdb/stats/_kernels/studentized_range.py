"""The distribution of the range of normal means, behind Tukey's and Nemenyi's tests.

SciPy's integrates afresh for each value, which is too slow for all pairs of a hundred learners.
Here the integrands are smooth and vanish at both ends, so the trapezoid rule is very accurate.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from resultsdb.stats._kernels.differences import row_blocks
from resultsdb.stats._kernels.distributions import normal_cdf
from resultsdb.stats.arrays import Floats

_STEP = 0.1
_OFFSETS = np.arange(-90, 91) * _STEP
_WIDEST_RANGE = 52.0  # the chance of a wider one is below 1e-290
_SCALE_POINTS = 600


def range_sf(q: Floats, groups: int, df: float = math.inf) -> Floats:
    """P(Q > q) for `groups` means and an error estimate with `df` degrees of freedom."""
    if math.isinf(df):
        return _normal_range_sf(q, groups)
    log_sf = _log_sf_curve(groups)
    chances = np.empty(len(q))
    for rows in row_blocks(len(q), _SCALE_POINTS):
        # Average over x, the log of the estimated SD over the true one, wherever it has weight.
        size = q[rows, None]
        spread = 8 / math.sqrt(2 * df)
        low = -np.log(np.hypot(1, size / math.sqrt(2 * df))) - spread - 30 / df
        high = np.minimum(spread, np.log(_WIDEST_RANGE / np.maximum(size, 1e-9)))
        step = np.maximum(high - low, 0) / (_SCALE_POINTS - 1)
        x = low + step * np.arange(_SCALE_POINTS)
        log_density = df * (x - np.expm1(2 * x) / 2) + _log_density_at_zero(df)
        ranges = np.minimum(size * np.exp(x), _WIDEST_RANGE)
        chances[rows] = (np.exp(log_density + log_sf(ranges)) * step).sum(axis=1)
    return np.minimum(chances, 1.0)


@lru_cache(maxsize=64)
def range_critical_value(alpha: float, groups: int, df: float = math.inf) -> float:
    """The q at which `range_sf` is alpha."""

    def too_small(q: float) -> bool:
        return bool(range_sf(np.array([q]), groups, df)[0] > alpha)

    low, high = 0.0, 8.0
    while too_small(high):
        low, high = high, 2 * high
    for _ in range(45):
        middle = (low + high) / 2
        low, high = (middle, high) if too_small(middle) else (low, middle)
    return high


def _normal_range_sf(q: Floats, groups: int) -> Floats:
    """Integrate, over the largest value z, the chance that another lies below z − q."""
    z = np.minimum(q, _WIDEST_RANGE)[:, None] / 2 + _OFFSETS
    below_z = normal_cdf(z.ravel()).reshape(z.shape)
    far_below = normal_cdf((z - q[:, None]).ravel()).reshape(z.shape)
    with np.errstate(divide="ignore"):
        any_far = -np.expm1((groups - 1) * np.log1p(-np.minimum(far_below / below_z, 1.0)))
    density = groups * np.exp(-z * z / 2) / math.sqrt(2 * math.pi) * below_z ** (groups - 1)
    return np.asarray(np.minimum((density * any_far).sum(axis=1) * _STEP, 1.0))


@lru_cache(maxsize=8)
def _log_sf_curve(groups: int) -> Callable[[Floats], Floats]:
    from scipy.interpolate import CubicSpline

    ranges = np.append(np.arange(0, 12, 0.02), np.linspace(12, _WIDEST_RANGE, 200))
    return CubicSpline(ranges, np.log(_normal_range_sf(ranges, groups)))


def _log_density_at_zero(df: float) -> float:
    half = df / 2
    if half > 1000:  # Stirling's series, since the terms below would cancel
        return math.log(df / math.pi) / 2 - 1 / (12 * half)
    return math.log(2) + half * math.log(half) - half - math.lgamma(half)
