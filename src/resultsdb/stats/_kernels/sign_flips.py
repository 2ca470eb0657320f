"""The exact distribution of a sum of ranks when each rank is included on the toss of a coin."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from resultsdb.stats._kernels.flagged_ranks import MASK_BITS
from resultsdb.stats._kernels.tie_patterns import like_batches, ranks_of, tie_pattern, windows
from resultsdb.stats.arrays import Floats, Ints

_TABLE_ENTRIES = 1 << 17
# The table is rebuilt after this many ranks, so that it starts short and in narrow integers.
_STAGES = (0, 15, 23, 31, 40, MASK_BITS)


def untied_cdf(n: int, limit: int) -> Floats:
    """P(W ≤ w) for w = 0 … limit, where W sums a random subset of the ranks 1 … n."""
    chances = np.zeros(limit + 1)
    chances[0] = 1.0
    for rank in range(1, n + 1):
        reach = min(limit, rank * (rank + 1) // 2) + 1
        if rank < reach:
            chances[rank:reach] += chances[: reach - rank]
        chances[:reach] /= 2
    return np.cumsum(chances)


def tied_cdf(n: Ints, ties: Ints, shift: Ints, doubled_sum: Ints) -> Floats:
    """P(2W ≤ doubled_sum) for each entry, given its ties (see `FlaggedRanks.ties`).

    W sums a random subset of `n` mid-ranks, each raised by `shift`.
    """
    pattern = tie_pattern(n, ties)
    chances = np.empty(len(n))
    for batch in like_batches(pattern | (shift << MASK_BITS), doubled_sum, _TABLE_ENTRIES):
        chosen = batch.examples
        ranks = ranks_of(n[chosen], pattern[chosen])
        ranks += 2 * shift[chosen, None] * (ranks > 0)
        counts = _count_subsets(ranks, batch.limit)[batch.rows, doubled_sum[batch.entries]]
        # A padding rank of 0 doubles every count, and so changes no chance.
        chances[batch.entries] = counts * 0.5 ** ranks.shape[1]
    return chances


def _count_subsets(ranks: Ints, limit: int) -> NDArray[np.unsignedinteger]:
    """[rows, limit + 1]: how many subsets of each row of ranks sum to at most each number."""
    rows, width = ranks.shape
    ranks = np.minimum(ranks, limit + 1)
    counts: NDArray[np.unsignedinteger] = np.ones((rows, 1), dtype=np.uint16)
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
    return np.cumsum(counts, axis=1, dtype=counts.dtype)
