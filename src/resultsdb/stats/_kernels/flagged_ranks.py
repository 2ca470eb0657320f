"""Mid-rank sums of the flagged members of sorted rows: the core of both rank tests.

A row is sorted as unsigned keys whose lowest bit is the flag (a negative difference, or the second
sample), so that one sort of values does the work of the far slower argsort. Key 0 takes no rank.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from resultsdb.stats.arrays import Bools, Floats, Ints
from resultsdb.stats.equality import equal

Keys = NDArray[np.uint64]

MASK_BITS = 50
_PLACE_BITS = 2.0 ** np.arange(MASK_BITS + 1)


class FlaggedRanks:
    """One entry a pair.

    Attributes:
        count: How many values are ranked.
        flagged: How many of them are flagged; filled in only where asked for.
        flagged_sum: The sum of their mid-ranks.
        tie_term: t³ − t, summed over the groups of t ties.
        ties: Bit i says that the value i places below the largest ties with the next smaller.
            It is filled in only for as few values as an exact p-value takes.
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

    def add_top_group(self, pairs: slice | Ints, unflagged: Ints, flagged: Ints) -> None:
        """Rank so many more values, which tie with each other, above all the others."""
        size = unflagged + flagged
        self.flagged_sum[pairs] += flagged * (self.count[pairs] + (size + 1) / 2)
        self.count[pairs] += size
        self.flagged[pairs] += flagged
        self.tie_term[pairs] += size**3.0 - size
        places = np.minimum(size, MASK_BITS + 1)
        self.ties[pairs] = self.ties[pairs] << places | ((1 << places) - 1) >> 1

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
        # A link is a place that ties with the next. The ends are padding, and never links.
        is_link = np.zeros(len(flat) + 1, dtype=bool)
        steps = np.subtract(flat[1:], flat[:-1], out=scratch.ravel()[1:])
        near = np.less_equal(steps, np.uint64(reach), out=is_link[1:-1])
        near[width - 1 :: width] = False
        if not keys[:, 0].all():
            near &= flat[:-1] != 0
        first, last = _groups(is_link)
        if not len(first):
            return
        # Where a group's ends are well within the tolerance, so are all neighbours between them.
        is_sure = equal(value_of(flat[first]), value_of(flat[last]), self.tolerance / 2)
        if not is_sure.all():
            starts, lengths = first[~is_sure], (last - first)[~is_sure]
            links = np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(
                lengths.sum()
            )
            near[links] = equal(value_of(flat[links]), value_of(flat[links + 1]), self.tolerance)
            first, last = _groups(is_link)

        row, size = first // width, last - first + 1.0
        self.tie_term[pairs] = np.bincount(row, size * (size * size - 1), rows)
        if self.count[pairs].min() <= MASK_BITS:
            top = (row + 1) * width - 1
            low, high = (_PLACE_BITS.take(top - place, mode="clip") for place in (last, first))
            self.ties[pairs] = np.bincount(row, high - low, rows)
        # Where the flag changes across a link, the members below it times those above it are
        # twice what the flagged ones gain or lose by sharing their ranks.
        flags = flat.astype(np.uint8) & 1
        links = ((flags[1:] != flags[:-1]) & near).nonzero()[0]
        group = first.searchsorted(links, "right") - 1
        gain = (links + 1.0 - first[group]) * (last[group] - links) * (flags[links] - 0.5)
        self.flagged_sum[pairs] += np.bincount(row[group], gain, rows)


def _groups(is_link: Bools) -> tuple[Ints, Ints]:
    """The first and the last place of each group of ties."""
    edges = (is_link[1:] != is_link[:-1]).nonzero()[0]
    return edges[::2].copy(), edges[1::2].copy()
