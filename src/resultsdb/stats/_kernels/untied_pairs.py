"""A quick pass that settles the pairs whose differences plainly have no zero and no tie.

Rounding to single precision keeps the order of magnitudes, and halves the work of sorting them.
Wherever two come close enough to have tied or swapped, the pair is left to the full method.
"""

import math

import numpy as np

from resultsdb.stats._kernels.differences import row_blocks
from resultsdb.stats.arrays import Floats, Ints

# With more cases, some two differences are nearly always too close.
_MOST_CASES = 2_000
_LEAST_SHARE_SETTLED = 0.3
_INFINITE_KEY = 0x7F800000 << 1


@np.errstate(over="ignore", invalid="ignore")
def untied_rank_sums(
    values: Floats, first: Ints, second: Ints, tolerance: float
) -> tuple[Ints, Floats]:
    """The pairs that it could settle, and the sum of the ranks of their negative differences."""
    cases = values.shape[1]
    if cases > _MOST_CASES:
        return np.empty(0, np.int64), np.empty(0)
    # Values that are equal differ by no more than this, whichever of the two rows gives it.
    zero_below = np.abs(values).max(axis=1) * (1.01 * tolerance / (1 - tolerance)) + 1e-37
    is_whole = np.isfinite(zero_below)
    tried = np.flatnonzero(is_whole[first] & is_whole[second])
    first, second = first[tried], second[tried]
    bounds = np.minimum(zero_below[first], zero_below[second])
    # Equal magnitudes are at most 2²⁴ · tolerance floats apart, plus rounding; keys twice that.
    reach = np.uint32(min(2 * math.ceil(2**24 * tolerance / (1 - tolerance)) + 3, 2**32 - 1))
    ranks = np.arange(1, cases + 1, dtype=np.uint32)
    is_settled, sums = np.zeros(len(tried), bool), np.empty(len(tried))
    for pairs in row_blocks(len(tried), cases):
        if pairs.start == 0:
            buffers = np.empty((2, pairs.stop, cases))
        x, y = buffers[:, : pairs.stop - pairs.start]
        # Once it is subtracted, y's memory serves for both: less leaves the cache.
        keys, scratch = y.view(np.uint32).reshape(2, *y.shape)
        values.take(first[pairs], axis=0, out=x, mode="clip")
        values.take(second[pairs], axis=0, out=y, mode="clip")
        x -= y
        keys.view(np.float32)[:] = x
        # As in the full method, the sign is rotated to the lowest bit.
        np.right_shift(keys, np.uint32(31), out=scratch)
        keys += keys
        keys |= scratch
        keys.sort(axis=1)
        sums[pairs] = np.einsum("ij,j->i", np.bitwise_and(keys, np.uint32(1), out=scratch), ranks)
        least = (keys[:, 0] >> np.uint32(1)).view(np.float32)
        is_clear = (least > bounds[pairs]) & (keys[:, -1] < _INFINITE_KEY)
        flat = keys.ravel()
        near = np.subtract(flat[1:], flat[:-1], out=scratch.ravel()[1:]) <= reach
        is_clear[near.nonzero()[0] // cases] = False
        is_settled[pairs] = is_clear
        if np.count_nonzero(is_clear) < _LEAST_SHARE_SETTLED * len(is_clear):
            break
    return tried[is_settled], sums[is_settled]
