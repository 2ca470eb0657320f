"""Mid-rank sums of the flagged members of sorted rows: the core of both rank tests.

A row is sorted as unsigned keys whose lowest bit is the flag (a negative difference, or the second
sample), so that one sort of values does the work of the far slower argsort. Key 0 takes no rank.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from resultsdb.stats.arrays import Bools, Floats, Ints
from resultsdb.stats.equality import equal
from resultsdb.stats.ranks import twice_moves_to_mid_rank

Keys = NDArray[np.unsignedinteger[Any]]

MASK_BITS = 50
# A row's sums of squares stay below the cube of its width.
_WIDEST_FOR_INT32, _WIDEST_FOR_INT64 = 1_280, 2_000_000


class Closeness(NamedTuple):
    """How to tell from two sorted keys whether their values tie."""

    most: int
    """Keys further apart do not."""
    sure: int
    """Keys at most this far apart do."""
    value_of: Callable[[Keys], Floats] | None = None
    """Decides those in between."""


class FlaggedRanks:
    """One entry a pair.

    Attributes:
        count: How many values are ranked.
        flagged: How many of them are flagged. The pass for untied pairs does not fill it in.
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

    def add_keys(
        self, pairs: slice | Ints, keys: Keys, scratch: Keys, closeness: Closeness
    ) -> None:
        """Fill in these pairs from a row of keys each, which this sorts in place."""
        rows, width = keys.shape
        keys.sort(axis=1)
        kind: type[np.signedinteger] = np.int32 if width <= _WIDEST_FOR_INT32 else np.int64
        flags = keys.astype(kind)
        flags &= 1
        twice_sum = np.einsum("ij,j->i", flags, np.arange(2, 2 * width + 1, 2, dtype=kind))
        self.count[pairs] = width
        self.flagged[pairs] = flagged = np.einsum("ij->i", flags)
        links = self._links(keys, scratch, closeness)
        if not keys[:, 0].all():
            is_ranked = keys != 0
            links[1:] &= is_ranked.ravel()
            unranked = np.where(is_ranked[:, -1], is_ranked.argmax(axis=1), width)
            self.count[pairs] -= unranked
            twice_sum = twice_sum - 2 * unranked * flagged
        if links.any():
            moves = twice_moves_to_mid_rank(links).reshape(rows, width).astype(kind)
            twice_sum += np.einsum("ij,ij->i", flags, moves)
            # Over a group of t ties, the squares add up to (t³ − t) / 3.
            wide = moves if width <= _WIDEST_FOR_INT64 else moves.astype(np.float64)
            self.tie_term[pairs] = 3.0 * np.einsum("ij,ij->i", wide, wide)
            if self.count[pairs].min() <= MASK_BITS:
                self.ties[pairs] = _last_bits(links[:-1], rows, width)
        self.flagged_sum[pairs] = twice_sum / 2

    def add_top_group(self, pairs: slice | Ints, unflagged: Ints, flagged: Ints) -> None:
        """Rank so many more values, which tie with each other, above all the others."""
        size = unflagged + flagged
        self.flagged_sum[pairs] += flagged * (self.count[pairs] + (size + 1) / 2)
        self.count[pairs] += size
        self.flagged[pairs] += flagged
        self.tie_term[pairs] += size**3.0 - size
        places = np.minimum(size, MASK_BITS + 1)
        self.ties[pairs] = self.ties[pairs] << places | ((1 << places) - 1) >> 1

    def all_tie(self, pairs: slice | Ints = slice(None)) -> Bools:
        """Where several values are ranked, and they make one group of ties."""
        # One group has the term n³ − n, and any other grouping at most n(n − 1)(n − 2).
        n = self.count[pairs].astype(np.float64)
        return self.tie_term[pairs] > n**2 * (n - 1)

    def _links(self, keys: Keys, scratch: Keys, closeness: Closeness) -> Bools:
        """Whether each place of the rows, end to end, ties with the one before; and one False."""
        flat, width = keys.ravel(), keys.shape[1]
        links = np.zeros(len(flat) + 1, dtype=bool)
        steps = np.subtract(flat[1:], flat[:-1], out=scratch.ravel()[1:])
        np.less_equal(steps, closeness.most, out=links[1:-1])
        links[::width] = False
        if closeness.value_of and links.any():
            unsure = (links[1:-1] & (steps > closeness.sure)).nonzero()[0]
            lower, upper = (closeness.value_of(flat[unsure + side]) for side in (0, 1))
            links[unsure + 1] = equal(lower, upper, self.tolerance)
        return links


def _last_bits(links: Bools, rows: int, width: int) -> Ints:
    """The last `MASK_BITS` links of each row as a number, with the very last as its lowest bit."""
    packed = np.concatenate([np.zeros(8, np.uint8), np.packbits(links)])
    ends = np.arange(1, rows + 1) * width + 63
    words = np.ndarray(len(packed) - 7, ">i8", packed, strides=(1,))[ends // 8 - 7]
    return np.asarray(words >> (7 - ends % 8) & (1 << min(width, MASK_BITS)) - 1)
