"""Mid-rank sums of the flagged members of sorted rows: the core of both rank tests.

A row is sorted as unsigned keys whose lowest bit is the flag (a negative difference, or the second
sample), so that one sort of values does the work of the far slower argsort. Key 0 takes no rank.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from resultsdb.stats.arrays import Floats, Ints
from resultsdb.stats.equality import equal

Keys = NDArray[np.uint64]

MASK_BITS = 50
_PLACE_BITS = np.append(2.0 ** np.arange(MASK_BITS), 0.0)


class FlaggedRanks:
    """One entry a pair.

    Attributes:
        count: How many values are ranked.
        flagged: How many of them are flagged; filled in only where asked for.
        flagged_sum: The sum of their mid-ranks.
        tie_term: t³ − t, summed over the groups of t ties.
        ties: Bit i says that the value i places below the largest ties with the next smaller.
    """

    def __init__(self, pairs: int, tolerance: float) -> None:
        self.tolerance = tolerance
        self.count: Ints = np.zeros(pairs, dtype=np.int64)
        self.flagged: Ints = np.zeros(pairs, dtype=np.int64)
        self.flagged_sum: Floats = np.zeros(pairs)
        self.tie_term: Floats = np.zeros(pairs)
        self.ties: Ints = np.zeros(pairs, dtype=np.int64)

    def add_ranks(self, pairs: slice | Ints, keys: Keys, scratch: Keys, count_flags: bool) -> None:
        """Sort `keys` in place, and sum ranks as if untied. Any key 0 needs `count_flags`."""
        width = keys.shape[1]
        keys.sort(axis=1)
        flags = np.bitwise_and(keys, np.uint64(1), out=scratch).view(np.int64)
        rank_sum = np.einsum("ij,j->i", flags, np.arange(1, width + 1))
        self.count[pairs] = width
        if count_flags:
            unranked = np.where(keys[:, -1] == 0, width, (keys != 0).argmax(axis=1))
            self.count[pairs] -= unranked
            self.flagged[pairs] = np.einsum("ij->i", flags)
            rank_sum -= unranked * self.flagged[pairs]
        self.flagged_sum[pairs] = rank_sum

    def add_ties(
        self,
        pairs: slice | Ints,
        keys: Keys,
        scratch: Keys,
        reach: int,
        value_of: Callable[[Keys], Floats],
    ) -> None:
        """Correct the sums for ties. Keys of equal values are at most `reach` apart."""
        rows, width = keys.shape
        flat = keys.ravel()
        near = np.subtract(flat[1:], flat[:-1], out=scratch.ravel()[1:]) <= np.uint64(reach)
        near[width - 1 :: width] = False
        if not keys[:, 0].all():
            near &= flat[:-1] != 0
        # A link is a place that ties with the next.
        links = near.nonzero()[0]
        if not len(links):
            return
        lower, upper = flat[links], flat[1:][links]
        tied = equal(value_of(lower), value_of(upper), self.tolerance)
        change = (lower.view(np.int64) & 1) - (upper.view(np.int64) & 1)
        if not tied.all():
            links, change = links[tied], change[tied]

        # A link has `below` members of its group on one side and `above` on the other. Over a
        # group of t these products sum to (t³ − t) / 6, and weighted by the change of flag across
        # each link they sum to twice what the flagged members gain by sharing ranks.
        breaks = np.ones(len(links) + 1, dtype=bool)
        np.not_equal(links[1:], links[:-1] + 1, out=breaks[1:-1])
        edges = breaks.nonzero()[0]
        group = breaks[:-1].cumsum()
        place = np.arange(len(links), dtype=np.float64)
        below, above = place + 1 - edges[group - 1], edges[group] - place
        weight = below * above
        row = links // width
        self.flagged_sum[pairs] += np.bincount(row, weight * change, rows) / 2
        self.tie_term[pairs] = np.bincount(row, weight, rows) * 6
        from_top = (row + 1) * width - 2 - links
        self.ties[pairs] = np.bincount(row, _PLACE_BITS.take(from_top, mode="clip"), rows)
