"""A quick pass that settles the pairs whose finite differences plainly have no zero and no tie.

Values are rounded to 32-bit whole numbers, which takes far less work to subtract and sort.
Wherever two differences come close enough to have tied or swapped, the pair is left to the full
method, so the rounding changes no result.
"""

import math

import numpy as np
from numpy.typing import NDArray

from resultsdb.stats._kernels.differences import whole_differences
from resultsdb.stats.arrays import Bools, Floats, Ints

# With more cases, some two differences are nearly always too close.
MOST_CASES = 2_000
_LEAST_SHARE_SETTLED = 0.3
_LARGEST = 2**30 - 8
# Each side of a difference is rounded by up to 2, and its sign moves it by 1.
_KEY_ERROR = 5.5
_SAMPLED_ROWS = 7
# A row this many times as wide as most would leave the others too coarsely rounded.
_WIDEST_ROW = 8


@np.errstate(over="ignore", invalid="ignore")
def untied_rank_sums(
    values: Floats, is_usable: Bools, first: Ints, second: Ints, tolerance: float
) -> tuple[Bools, NDArray[np.uint32]]:
    """Which pairs it could settle, and twice the sum of the ranks of their negative differences.

    Only usable rows are tried, and only the cases where both values are finite are ranked.
    """
    cases, margin = values.shape[1], 1.01 * tolerance / (1 - tolerance)
    is_finite = np.isfinite(values)
    # A case that takes no rank gets a key of its own, unflagged and above all the others.
    set_aside = None
    if not is_finite.all():
        set_aside = (np.arange(2**11, 2**11 + cases, dtype=np.uint32) << 20) * ~is_finite
        values = np.where(is_finite, values, np.nan)
    rounded, fits, scale = _rounded(values)
    fits &= is_usable
    # Values that are equal differ by no more than this, whichever of the two rows gives it.
    zero_below = np.fmax.reduce(np.abs(values), axis=1, initial=0) * scale * margin + _KEY_ERROR
    is_settled, every_sum = np.zeros(len(first), bool), np.zeros(len(first), np.uint32)
    tried = slice(None) if fits.all() else fits[first] & fits[second]
    first, second = first[tried], second[tried]
    are_clear, sums = is_settled[tried], every_sum[tried]
    bounds = np.fmin(zero_below, 2**32 - 1).astype(np.uint32)
    reach = np.uint32(min(2**31 * margin + 2 * _KEY_ERROR, 2**32 - 1))
    ranks = np.arange(1, cases + 1, dtype=np.uint32)
    # A key is 1 more than a multiple of 4, unless its difference is negative.
    for pairs, keys, scratch in whole_differences(rounded, first, second):
        if set_aside is not None:
            for rows in (first[pairs], second[pairs]):
                np.maximum(keys, set_aside.take(rows, axis=0, out=scratch, mode="clip"), out=keys)
        keys.sort(axis=1)
        sums[pairs] = np.einsum("ij,j->i", np.bitwise_and(keys, np.uint32(2), out=scratch), ranks)
        is_clear, flat = keys[:, 0] > bounds.take(first[pairs]), keys.ravel()
        steps = np.subtract(flat[1:], flat[:-1], out=scratch.ravel()[1:])
        near = (steps <= reach).nonzero()[0]
        near = near[steps[near] <= (flat[near] + _KEY_ERROR) * margin + 2 * _KEY_ERROR]
        is_clear[near // cases] = False
        are_clear[pairs] = is_clear
        if np.count_nonzero(is_clear) < _LEAST_SHARE_SETTLED * len(is_clear):
            break
    is_settled[tried], every_sum[tried] = are_clear, sums
    return is_settled, every_sum


def _rounded(values: Floats) -> tuple[NDArray[np.int32], Bools, float]:
    """The values scaled to multiples of 4, the rows that fit, and the scale.

    Taking a usual value from each case changes no difference, and leaves less to hold.
    """
    sample = np.sort(values[:: math.ceil(len(values) / _SAMPLED_ROWS)], axis=0)
    middle = np.count_nonzero(~np.isnan(sample), axis=0) // 2
    usual = sample[middle, np.arange(values.shape[1])]
    centred = values - np.where(np.isnan(usual), np.fmax.reduce(values, axis=0), usual)
    widths = np.fmax.reduce(np.abs(centred), axis=1, initial=0)
    # Within these limits, neither the factor nor a difference overflows.
    most = min(_WIDEST_ROW * np.sort(widths)[len(widths) * 3 // 4], widths.max(), 1e290)
    scale = _LARGEST / max(float(most), 1e-290)
    centred *= scale / 4
    centred[np.isnan(centred)] = 0
    return np.rint(centred, out=centred).astype(np.int32) * 4, widths <= most, scale
