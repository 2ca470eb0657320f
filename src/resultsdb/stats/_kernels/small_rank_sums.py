"""Exact counts of rank sums among few values, from one table of every way that they can tie.

The pooled values are cut into a lower and an upper part, each short enough for the table, with at
most one group of ties between them. A pair then needs no counting of its own, only matching.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from resultsdb.stats._kernels.differences import row_blocks
from resultsdb.stats._kernels.tie_patterns import size_of, windows
from resultsdb.stats.arrays import Floats, Ints

_PLACES = 11
_WIDTH = _PLACES**2 // 2 + 1
MOST_VALUES = 2 * _PLACES + 1
BINOMIALS = np.array([[math.comb(n, k) for k in range(51)] for n in range(51)])


def small_counts(pattern: Ints, taken: Ints, doubled_u: Ints) -> Floats:
    """[2, entries]: the samples of `taken` values with a smaller U, and with none larger."""
    n_upper = size_of(pattern & (2**_PLACES - 1))
    upper, lower = pattern & ((1 << n_upper) - 1), pattern >> n_upper
    n_middle = np.where(lower >> _PLACES, size_of(lower & -lower), 0)
    # A line for each number of values that a sample can take from the middle group.
    entry = np.repeat(np.arange(len(pattern)), n_middle + 1)
    from_middle = np.arange(len(entry)) - (np.cumsum(n_middle + 1) - n_middle - 1)[entry]
    left_in_middle = n_middle[entry] - from_middle
    counts = _matched(
        (lower >> n_middle)[entry],
        upper[entry],
        taken[entry] - from_middle,
        doubled_u[entry] - from_middle * left_in_middle,
        from_middle,
        left_in_middle,
    )
    counts *= BINOMIALS[n_middle[entry], from_middle]
    return np.array([np.bincount(entry, side, len(pattern)) for side in counts])


def _matched(
    lower: Ints, upper: Ints, taken: Ints, doubled_u: Ints, from_middle: Ints, left_in_middle: Ints
) -> Floats:
    """The same counts, where `taken` values come from the two parts."""
    ways, at_most = _tables()
    n_lower, n_upper = size_of(lower), size_of(upper)
    counts, longest = np.zeros((2, len(lower))), int(n_lower.max())
    for k in range(longest + 1):
        rest, left = taken - k, n_lower - k
        # A value that is taken adds to U each smaller one that is left.
        slack = doubled_u - 2 * (rest * (left + left_in_middle) + from_middle * left)
        live = np.flatnonzero((slack >= 0) & (left >= 0) & (rest >= 0) & (rest <= n_upper))
        width = 2 * k * (longest - k) + 1
        starts = (upper[live] * (_PLACES + 1) + rest[live]) * at_most.shape[2]
        starts += np.maximum(2 * _WIDTH - 1 - slack[live], 0)
        matches = windows(at_most.ravel(), width + 1)
        for some in row_blocks(len(live), width):
            own, found = (
                ways[k, lower[live[some]], :width],
                matches[starts[some]].astype(np.float32),
            )
            counts[0][live[some]] += np.vecdot(own, found[:, 1:])
            counts[1][live[some]] += np.vecdot(own, found[:, :-1])
    return counts


@cache
def _tables() -> tuple[NDArray[np.float32], NDArray[np.uint16]]:
    """How many samples of k values have each doubled U, and at most each.

    The first is [k, pattern, U]. The second is [pattern, k, U] from U = 2 · _WIDTH − 1 down to
    −_WIDTH, so that a window on it meets the first in order. No count needs more than a float32.
    """
    ways = np.zeros((2**_PLACES, _PLACES + 1, _WIDTH), np.uint16)
    ways[0, 0, 0] = 1
    for below in range(_PLACES):
        shorter = np.arange(2**below // 2, 2**below)
        for size in range(1, _PLACES - below + 1):
            # These patterns with one more group on top, from which a sample takes j.
            longer = np.zeros_like(ways[shorter])
            for k, j in np.ndindex(below + 1, size + 1):
                start, width = j * (2 * (below - k) + size - j), 2 * k * (below - k) + 1
                longer[:, k + j, start : start + width] += (
                    math.comb(size, j) * ways[shorter, k, :width]
                )
            ways[(2 * shorter + 1) << (size - 1)] = longer
    at_most = np.zeros((*ways.shape[:2], 3 * _WIDTH), np.uint16)
    np.cumsum(ways, axis=2, dtype=np.uint16, out=at_most[..., 2 * _WIDTH - 1 : _WIDTH - 1 : -1])
    at_most[..., :_WIDTH] = at_most[..., _WIDTH, None]
    return ways.transpose(1, 0, 2).astype(np.float32, order="C"), at_most
