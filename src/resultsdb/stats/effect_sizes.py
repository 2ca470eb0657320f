"""How large a difference is. Each measure is positive, or above a half, where `a` is larger."""

import math
from bisect import bisect_right
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from resultsdb.stats.arrays import defined, present
from resultsdb.stats.equality import equal
from resultsdb.stats.rank_tests import rank_sum, signed_rank
from resultsdb.stats.settings import DEFAULT_TOLERANCE, Zeros, check_choice
from resultsdb.stats.summaries import row_statistic, row_std

EffectName = Literal["cohens_d", "hedges_g", "cliffs_delta", "vargha_delaney", "rank_biserial"]
Magnitude = Literal["negligible", "small", "medium", "large"]

_MAGNITUDES: tuple[Magnitude, ...] = ("negligible", "small", "medium", "large")
# Where small, medium and large begin, as distances from no effect.
THRESHOLDS: dict[EffectName, tuple[float, float, float]] = {
    "cohens_d": (0.2, 0.5, 0.8),
    "hedges_g": (0.2, 0.5, 0.8),
    "cliffs_delta": (0.147, 0.33, 0.474),
    "vargha_delaney": (0.06, 0.14, 0.21),
    "rank_biserial": (0.1, 0.3, 0.5),
}


class EffectSize(NamedTuple):
    """An effect size and its usual label; both are None where it is undefined."""

    value: float | None
    magnitude: Magnitude | None

    def __float__(self) -> float:
        return math.nan if self.value is None else self.value


def magnitude(name: EffectName, value: float) -> Magnitude:
    """The usual label for a value of the named effect size."""
    check_choice("effect size", name, EffectName)
    distance = abs(value - 0.5 if name == "vargha_delaney" else value)
    return _MAGNITUDES[bisect_right(THRESHOLDS[name], round(distance, 12))]


def cohens_d(a: ArrayLike, b: ArrayLike, *, tolerance: float = DEFAULT_TOLERANCE) -> EffectSize:
    """The difference of the means over the pooled standard deviation. NaN is left out.

    Undefined when neither sample varies, or a value is infinite.
    """
    return cohens_d_from_summary(*_summary(a, tolerance), *_summary(b, tolerance))


def cohens_d_from_summary(
    mean_a: float, sd_a: float, n_a: int, mean_b: float, sd_b: float, n_b: int
) -> EffectSize:
    """Cohen's d from each sample's mean, sample standard deviation and size."""
    if min(n_a, n_b) < 1 or sd_a < 0 or sd_b < 0:
        raise ValueError("Each sample needs a size of at least 1 and an SD of at least 0.")
    df = max(n_a + n_b - 2, 1)
    pooled = math.hypot(sd_a * math.sqrt((n_a - 1) / df), sd_b * math.sqrt((n_b - 1) / df))
    return _labelled("cohens_d", (mean_a / 2 - mean_b / 2) / pooled * 2 if pooled else math.nan)


def hedges_g(a: ArrayLike, b: ArrayLike, *, tolerance: float = DEFAULT_TOLERANCE) -> EffectSize:
    """Cohen's d without its small-sample bias, by the exact factor. Needs four values in all."""
    return hedges_g_from_summary(*_summary(a, tolerance), *_summary(b, tolerance))


def hedges_g_from_summary(
    mean_a: float, sd_a: float, n_a: int, mean_b: float, sd_b: float, n_b: int
) -> EffectSize:
    """Hedges' g from each sample's mean, sample standard deviation and size."""
    d = float(cohens_d_from_summary(mean_a, sd_a, n_a, mean_b, sd_b, n_b))
    half = (n_a + n_b - 2) / 2
    if half < 1:
        return EffectSize(None, None)
    factor = math.exp(math.lgamma(half) - math.lgamma(half - 0.5)) / math.sqrt(half)
    return _labelled("hedges_g", d * factor)


def cliffs_delta(a: ArrayLike, b: ArrayLike, *, tolerance: float = DEFAULT_TOLERANCE) -> EffectSize:
    """P(a > b) − P(a < b) over all pairs of values: the unpaired rank-biserial correlation."""
    test = rank_sum(a, b, tolerance=tolerance)
    return _labelled("cliffs_delta", (test.u_a - test.u_b) / (test.u_a + test.u_b))


def vargha_delaney(
    a: ArrayLike, b: ArrayLike, *, tolerance: float = DEFAULT_TOLERANCE
) -> EffectSize:
    """Vargha and Delaney's A: P(a > b) + P(a = b) / 2 over all pairs of values."""
    test = rank_sum(a, b, tolerance=tolerance)
    return _labelled("vargha_delaney", test.u_a / (test.u_a + test.u_b))


def rank_biserial(
    a: ArrayLike,
    b: ArrayLike,
    *,
    zeros: Zeros = "drop",
    tolerance: float = DEFAULT_TOLERANCE,
    relative: bool = False,
) -> EffectSize:
    """The matched-pairs rank-biserial correlation, (W+ − W−) / (W+ + W−); 0 if none differ."""
    test = signed_rank(a, b, zeros=zeros, tolerance=tolerance, relative=relative)
    total = test.w_plus + test.w_minus
    return _labelled("rank_biserial", (test.w_plus - test.w_minus) / total if total else 0.0)


def _summary(values: ArrayLike, tolerance: float) -> tuple[float, float, int]:
    sample = present(values)
    if not len(sample):
        raise ValueError("An effect size needs at least one value in each sample.")
    if np.isinf(sample).any():
        return math.nan, math.nan, len(sample)
    constant = equal(sample.min(), sample.max(), tolerance)
    deviation = 0.0 if constant else row_std(sample[None]).item()
    return row_statistic(sample[None], "mean").item(), deviation, len(sample)


def _labelled(name: EffectName, value: float) -> EffectSize:
    return EffectSize(defined(value), None if math.isnan(value) else magnitude(name, value))
