"""The exact distribution of a sum of mid-ranks, when each is included on the toss of a coin."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from resultsdb.stats._kernels.tie_patterns import (
    like_batches,
    ranks_of,
    size_of,
    tie_pattern,
    top_groups,
    windows,
)
from resultsdb.stats.arrays import Floats, Ints

_Counts = NDArray[np.unsignedinteger]

_UPPER_TABLE_ENTRIES, _LOWER_TABLE_ENTRIES = 1 << 19, 1 << 20
_MATCHED_AT_ONCE = 1 << 17
# So few ranks tie in too few ways to be worth halving.
_FEWEST_UPPER_RANKS = 10
# The table is rebuilt after this many ranks, so that it starts short and in narrow integers.
_STAGES = (0, 10, 18, 26, 34)


def tied_cdf(n: Ints, ties: Ints, shift: Ints, doubled_sum: Ints) -> Floats:
    """P(2W ≤ doubled_sum) for each entry, given its ties (see `FlaggedRanks.ties`).

    W sums a random subset of `n` mid-ranks, each raised by `shift`. The lower and the upper ranks
    are counted apart and then matched, since far more pairs tie alike in a half than in the whole.
    """
    pattern = tie_pattern(n, ties)
    # Ties gather among the small differences. Where they are many, more of those tie alike.
    is_crowded = np.bitwise_count(pattern).sum() < 0.45 * n.sum()
    n_upper = n * 7 // 20 if is_crowded else n * 4 // 9
    upper = top_groups(pattern, np.minimum(n, np.maximum(n_upper, _FEWEST_UPPER_RANKS)))
    lower = pattern >> size_of(upper)
    n_lower = size_of(lower)
    lower_sum = np.minimum(doubled_sum, n_lower * (n_lower + 1 + 2 * shift))
    subsets, kind = np.empty(len(n)), np.uint32 if n.max() < 32 else np.float64
    for low in like_batches(lower, shift, lower_sum, _LOWER_TABLE_ENTRIES):
        ways = _count_subsets(lower[low.examples], shift[low.examples], low.limit)
        # Pairs are matched in order of the lower sums that they need, to waste few of those.
        order = np.argsort(lower_sum[low.entries].astype(np.uint16), kind="stable")
        in_order, rows = low.entries[order], low.rows[order]
        patterns, raised, sums = (
            upper[in_order],
            shift[in_order] + n_lower[in_order],
            doubled_sum[in_order],
        )
        for high in like_batches(patterns, raised, sums, _UPPER_TABLE_ENTRIES):
            counts = _count_subsets(patterns[high.examples], raised[high.examples], high.limit)
            entries = in_order[high.entries]
            widths = lower_sum[entries] + 1
            # A pattern is at least half the number of its subsets, and the first is the largest.
            whole = np.min_scalar_type(2 * int(patterns[high.examples[0]]))
            # From the limit down, so that a window meets the lower sums in their own order.
            at_most = np.zeros((len(counts), high.limit + widths[-1]), whole)
            np.cumsum(counts, axis=1, dtype=whole, out=at_most[:, high.limit :: -1])
            starts = high.rows * at_most.shape[1] + high.limit - sums[high.entries]
            subsets[entries] = _matched(ways, rows[high.entries], at_most, starts, widths, kind)
    return np.ldexp(subsets, -n)


def _matched(
    ways: _Counts, rows: Ints, at_most: _Counts, starts: Ints, widths: Ints, kind: type
) -> Floats:
    """Each row of `ways` times its window on `at_most`, summed. The `widths` are in order."""
    totals, stop = np.empty(len(rows)), len(rows)
    while stop:
        width = int(widths[stop - 1])
        some = slice(max(0, stop - _MATCHED_AT_ONCE // width - 1), stop)
        sides = ways[rows[some], :width], windows(at_most.ravel(), width)[starts[some]]
        totals[some] = np.einsum("ij,ij->i", *(side.astype(kind, copy=False) for side in sides))
        stop = some.start
    return totals


def _count_subsets(pattern: Ints, shift: Ints, limit: int) -> _Counts:
    """[patterns, limit + 1]: how many subsets of each one's raised ranks sum to each number.

    The longest patterns come first, so that those with a rank to add are the first so many rows.
    """
    ranks = ranks_of(pattern).T
    n_active = np.count_nonzero(ranks, axis=1).tolist()
    ranks = np.minimum(ranks + 2 * shift * (ranks > 0), limit + 1)
    (width, rows), reaches = ranks.shape, ranks.cumsum(axis=0).max(axis=1).tolist()
    counts: _Counts = np.ones((rows, 1), dtype=np.uint8)
    for start, stop in pairwise([*(stage for stage in _STAGES if stage < width), width]):
        margin = int(ranks[start:stop].max())
        reach = limit if stop == width else min(limit, reaches[stop - 1])
        # No sum is that of more subsets than there are with half of the ranks (Sperner).
        kind, length = np.min_scalar_type(math.comb(stop, stop // 2)), margin + reach + 1
        # Adding a rank adds to each row a copy of itself moved along by that rank: a window that
        # starts in the row before. A margin of zeros keeps that row's counts out.
        flat = np.zeros(margin + rows * length, kind)
        table = flat[margin:].reshape(rows, length)
        table[:, margin : margin + counts.shape[1]] = counts
        moved, counts = windows(flat, length), table[:, margin:]
        offsets = np.arange(rows) * length + margin - ranks[start:stop]
        for offset, active in zip(offsets, n_active[start:stop], strict=True):
            some = table[:active]
            some += moved[offset[:active]]
            some[:, :margin] = 0
    return counts
