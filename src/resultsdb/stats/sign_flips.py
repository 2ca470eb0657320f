"""The exact distribution of a sum of ranks when each rank is included on the toss of a coin."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from resultsdb.stats.arrays import Floats, Ints
from resultsdb.stats.ranks import doubled_ranks

_TABLE_ENTRIES = 1 << 17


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
    """P(2W ≤ doubled_sum) for each entry, given its ties (see `SignedRankSums.ties`).

    W sums a random subset of `n` mid-ranks, each raised by `shift`. Entries with the same ranks
    share one count, which goes only as far as the largest sum asked of it.
    """
    # Bit i of a pattern says that place i from the top starts a group, so its length is n.
    pattern = (((1 << n) - 1) ^ ties) | (shift << 50)
    _, example, kind = np.unique(pattern, return_index=True, return_inverse=True)
    limits = np.zeros(len(example), dtype=np.int64)
    np.maximum.at(limits, kind, doubled_sum)

    # Kinds with like limits are counted together, so that little of each table is wasted.
    by_limit = np.argsort(limits)
    limits, example = limits[by_limit], example[by_limit]
    kind = np.argsort(by_limit)[kind]
    entries = np.argsort(kind)
    first_entry = np.searchsorted(kind[entries], np.arange(len(limits) + 1))

    chances = np.empty(len(n))
    stop = len(limits)
    while stop:
        limit = int(limits[stop - 1])
        start = max(0, stop - max(1, _TABLE_ENTRIES // (limit + 64)))
        chosen = example[start:stop]
        ranks = _ranks_of(n[chosen], pattern[chosen], shift[chosen])
        asked = entries[first_entry[start] : first_entry[stop]]
        counts = _count_subsets(ranks, limit)[kind[asked] - start, doubled_sum[asked]]
        chances[asked] = counts * 0.5 ** ranks.shape[1]
        stop = start
    return chances


def _ranks_of(n: Ints, pattern: Ints, shift: Ints) -> Ints:
    """Doubled ranks [kinds, largest n], ascending. Leading zeros pad; they change no chance."""
    width = int(n.max())
    starts = (pattern[:, None] >> np.arange(width - 1, -1, -1)) & 1 == 1
    starts[:, 0] = True
    padding = (width - n)[:, None]
    ranks = doubled_ranks(starts) + 2 * (shift[:, None] - padding)
    return np.where(np.arange(width) < padding, 0, ranks)


def _count_subsets(ranks: Ints, limit: int) -> Ints:
    """[rows, limit + 1]: how many subsets of each row of ranks sum to at most each number."""
    rows, width = ranks.shape
    ranks = np.minimum(ranks, limit + 1)
    margin = int(ranks.max())
    table = np.zeros((rows, margin + limit + 1), dtype=np.int32 if width < 31 else np.int64)
    counts = table[:, margin:]
    counts[:, 0] = 1
    # Each row is shifted by its own rank: a window on the table that starts in its zero margin.
    windows = as_strided(table, (table.size - limit, limit + 1), (table.itemsize,) * 2)
    offsets = np.arange(rows) * table.shape[1] + margin - ranks.T
    reaches = np.minimum(ranks.cumsum(axis=1).max(axis=0), limit) + 1
    for offset, reach in zip(offsets, reaches.tolist(), strict=True):
        counts[:, :reach] += windows[offset, :reach]
    return np.cumsum(counts, axis=1, dtype=table.dtype)
