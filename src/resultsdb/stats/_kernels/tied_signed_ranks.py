"""The exact distribution of a sum of mid-ranks, when each is included on the toss of a coin."""

import numpy as np

from resultsdb.stats._kernels.flagged_ranks import MASK_BITS
from resultsdb.stats._kernels.inversion import inverted_cdf
from resultsdb.stats._kernels.tie_patterns import examples_of, ranks_of, tie_pattern, windows
from resultsdb.stats.arrays import Floats, Ints
from resultsdb.tabular.grouping import split

_MOST_RELATIVE_ERROR = 5e-7  # six significant digits
# Below this share of its mean, a sum is quicker to count.
_SMALL_SUM = 0.15
_TABLE_ENTRIES = 1 << 16


def tied_cdf(n: Ints, ties: Ints, shift: Ints, doubled_sum: Ints) -> Floats:
    """P(2W ≤ doubled_sum) for each entry, given its ties (see `FlaggedRanks.ties`).

    W sums a random subset of `n` mid-ranks, each raised by `shift`.
    """
    pattern = tie_pattern(n, ties)
    # Entries that ask the same are answered once.
    _, kind = examples_of(pattern | shift << MASK_BITS)
    examples, kind = examples_of(kind << 32 | doubled_sum)
    return _cdf(n[examples], pattern[examples], shift[examples], doubled_sum[examples])[kind]


def _cdf(n: Ints, pattern: Ints, shift: Ints, doubled_sum: Ints) -> Floats:
    """By inversion where its error is sure to be small enough, and else by counting."""
    near = np.flatnonzero(doubled_sum > _SMALL_SUM * n * ((n + 1) / 2 + shift))
    chances, error = inverted_cdf(pattern[near], shift[near], doubled_sum[near])
    subsets, is_settled = np.empty(len(n)), np.zeros(len(n), bool)
    # Rounding to whole subsets takes away an error below a half, and at most doubles another.
    subsets[near], error = np.rint(np.ldexp(chances, n[near])), np.ldexp(error, n[near])
    is_settled[near] = (error < 0.5) | (2 * error < _MOST_RELATIVE_ERROR * subsets[near])
    rest = np.flatnonzero(~is_settled)
    subsets[rest] = _counted(pattern[rest], shift[rest], doubled_sum[rest])
    return np.ldexp(subsets, -n)


def _counted(pattern: Ints, shift: Ints, sums: Ints) -> Ints:
    """Entries that tie alike share a row of a table. Like sums share a table, to save work."""
    examples, kind = examples_of(pattern | shift << MASK_BITS)
    limits = np.zeros(len(examples), dtype=np.int64)
    np.maximum.at(limits, kind, sums)
    by_limit, table, row = np.argsort(limits), np.empty_like(limits), np.empty_like(limits)
    tables: list[tuple[Ints, int]] = []
    while len(by_limit):
        limit = int(limits[by_limit[-1]])
        by_limit, members = np.split(by_limit, [-max(1, _TABLE_ENTRIES // (limit + 64))])
        table[members], row[members] = len(tables), np.arange(len(members))
        tables.append((examples[members], limit))
    counts = np.empty(len(sums), np.int64)
    for (members, limit), entries in zip(tables, split(table[kind], len(tables)), strict=True):
        at_most = _count_subsets(ranks_of(pattern[members], shift[members]), limit)
        counts[entries] = at_most[row[kind[entries]], sums[entries]]
    return counts


def _count_subsets(ranks: Ints, limit: int) -> Ints:
    """[rows, limit + 1]: how many subsets of each row's ranks sum to at most each number."""
    # Padding becomes a rank that is too large to be in any of these subsets.
    ranks = np.where(ranks > 0, ranks, limit + 1).clip(max=limit + 1)
    # Adding a rank adds to each row a copy of itself moved along by that rank. A margin of zeros
    # keeps the row before out of it.
    margin = int(ranks.max())
    table = np.zeros((len(ranks), margin + limit + 1), np.int64)
    counts, moved = table[:, margin:], windows(table.ravel(), limit + 1)
    counts[:] = 1
    starts = np.arange(len(ranks)) * table.shape[1] + margin
    for rank in ranks.T[ranks.min(axis=0) <= limit]:
        counts += moved[starts - rank]
    return counts
