"""The exact distribution of a sum of mid-ranks, when each is included on the toss of a coin."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from resultsdb.stats._kernels.flagged_ranks import MASK_BITS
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

_UPPER_TABLE_ENTRIES, _LOWER_TABLE_ENTRIES = 1 << 18, 1 << 21
_MATCHED_AT_ONCE = 1 << 17
# So few ranks tie in too few ways to be worth halving.
_FEWEST_UPPER_RANKS = 10
# The table is rebuilt after this many ranks, so that it starts short and in narrow integers.
_STAGES = (0, 15, 23, 31, 40, MASK_BITS)


def tied_cdf(n: Ints, ties: Ints, shift: Ints, doubled_sum: Ints) -> Floats:
    """P(2W ≤ doubled_sum) for each entry, given its ties (see `FlaggedRanks.ties`).

    W sums a random subset of `n` mid-ranks, each raised by `shift`. The lower and the upper ranks
    are counted apart and then matched, since far more pairs tie alike in a half than in the whole.
    """
    pattern = tie_pattern(n, ties)
    upper = top_groups(pattern, np.minimum(n, np.maximum(n * 4 // 9, _FEWEST_UPPER_RANKS)))
    lower = pattern >> size_of(upper)
    n_lower = size_of(lower)
    lower_sum = np.minimum(doubled_sum, n_lower * (n_lower + 1 + 2 * shift))
    subsets, kind = np.empty(len(n)), np.uint32 if n.max() < 32 else np.float64
    for low in like_batches(lower | (shift << MASK_BITS), lower_sum, _LOWER_TABLE_ENTRIES):
        low_ranks = _raised_ranks(lower[low.examples], shift[low.examples])
        # Pairs are matched in order of the lower sums that they need, to waste few of those.
        order = np.argsort(lower_sum[low.entries].astype(np.uint16), kind="stable")
        ways, own, rows = _count_subsets(low_ranks, low.limit), low.entries[order], low.rows[order]
        patterns, raised, sums = upper[own], shift[own] + n_lower[own], doubled_sum[own]
        for high in like_batches(patterns | (raised << MASK_BITS), sums, _UPPER_TABLE_ENTRIES):
            ranks = _raised_ranks(patterns[high.examples], raised[high.examples])
            counts, entries = _count_subsets(ranks, high.limit), own[high.entries]
            widths = lower_sum[entries] + 1
            # From the limit down, so that a window meets the lower sums in their own order.
            at_most = np.zeros((len(counts), high.limit + widths[-1]), counts.dtype)
            np.cumsum(counts, axis=1, dtype=counts.dtype, out=at_most[:, high.limit :: -1])
            starts = high.rows * at_most.shape[1] + high.limit - sums[high.entries]
            subsets[entries] = _matched(ways, rows[high.entries], at_most, starts, widths, kind)
    return np.ldexp(subsets, -n)


def _matched(
    ways: _Counts, rows: Ints, at_most: _Counts, starts: Ints, widths: Ints, kind: type
) -> Floats:
    """Each row of `ways` times its window on `at_most`, summed. The `widths` are in order."""
    found, stop = np.empty(len(rows)), len(rows)
    while stop:
        width = int(widths[stop - 1])
        some = slice(max(0, stop - _MATCHED_AT_ONCE // width - 1), stop)
        sides = ways[rows[some], :width], windows(at_most.ravel(), width)[starts[some]]
        found[some] = np.einsum("ij,ij->i", *(side.astype(kind, copy=False) for side in sides))
        stop = some.start
    return found


def _raised_ranks(pattern: Ints, shift: Ints) -> Ints:
    ranks = ranks_of(pattern)
    return np.asarray(ranks + 2 * shift[:, None] * (ranks > 0))


def _count_subsets(ranks: Ints, limit: int) -> _Counts:
    """[rows, limit + 1]: how many subsets of each row of ranks sum to each number."""
    (rows, width), n_padding = ranks.shape, np.count_nonzero(ranks == 0, axis=1)
    ranks = np.minimum(ranks, limit + 1)
    counts: _Counts = np.ones((rows, 1), dtype=np.uint16)
    for start, stop in pairwise(_STAGES):
        if start >= width:
            break
        stage = ranks[:, start:stop]
        margin = int(stage.max())
        reach = limit if stop >= width else min(limit, int(ranks[:, :stop].sum(axis=1).max()))
        length = margin + reach + 1
        # Adding a rank adds to each row a copy of itself moved along by that rank: a window that
        # starts in the row before. A margin of zeros keeps that row's counts out.
        flat = np.zeros(margin + rows * length, dtype=np.min_scalar_type(2 ** min(stop, width)))
        table = flat[margin:].reshape(rows, length)
        table[:, margin : margin + counts.shape[1]] = counts
        moved, spill, counts = windows(flat, length), table[:, :margin], table[:, margin:]
        for offsets in np.arange(rows) * length + margin - stage.T:
            table += moved[offsets]
            spill.fill(0)
    # Each padding rank of 0 has doubled the counts.
    return counts >> n_padding.astype(counts.dtype)[:, None]
