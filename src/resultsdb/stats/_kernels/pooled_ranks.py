"""Rank sums of many pairs of independent samples at once."""

import numpy as np

from resultsdb.stats._kernels.differences import row_blocks
from resultsdb.stats._kernels.flagged_ranks import Closeness, FlaggedRanks, Keys
from resultsdb.stats.arrays import Bools, Floats, Ints
from resultsdb.stats.equality import equal
from resultsdb.tabular import grouping

_CODE_MASK = 2**32 - 1
# Making keys takes several times the memory of the values, so only this many get them at once.
_KEYED_VALUES = 1 << 22


class PooledRanks(FlaggedRanks):
    """The values of two rows ranked together, with those of the second flagged."""

    def __init__(self, values: Floats, first: Ints, second: Ints, tolerance: float) -> None:
        super().__init__(len(first), tolerance)
        step = max(
            1, len(first) if values.size <= _KEYED_VALUES else _KEYED_VALUES // 2 // values.shape[1]
        )
        for start in range(0, len(first), step):
            self._add(
                start, values, np.stack([first[start : start + step], second[start : start + step]])
            )

    def sizes(self) -> tuple[Ints, Ints]:
        """How many values the first and the second sample have."""
        return self.count - self.flagged, self.flagged

    def u_statistics(self) -> tuple[Floats, Floats]:
        """Mann-Whitney U of the first and of the second sample."""
        n_first, n_second = self.sizes()
        u_second = self.flagged_sum - n_second * (n_second + 1) / 2
        return n_first * n_second - u_second, u_second

    def vary(self) -> Bools:
        """Where both samples have values, and these are not all equal."""
        return (np.minimum(*self.sizes()) > 0) & ~self.all_tie()

    def _add(self, start: int, values: Floats, rows: Ints) -> None:
        used, places = grouping.distinct(rows.ravel())
        first, second = places.reshape(2, -1)
        distinct, as_first = _keys_of(values[used], self.tolerance)
        both = np.vstack([as_first, as_first | (as_first != 0)])
        sides = np.column_stack([first, second + len(as_first)])

        def value_of(keys: Keys) -> Floats:
            return np.asarray(distinct[(keys.view(np.int64) & _CODE_MASK) >> 1])

        for block in row_blocks(len(first), 2 * values.shape[1]):
            keys = both.take(sides[block], axis=0).reshape(-1, 2 * values.shape[1])
            pairs, scratch = slice(start + block.start, start + block.stop), np.empty_like(keys)
            self.add_keys(pairs, keys, scratch, Closeness(_CODE_MASK, 1, value_of))


def _keys_of(values: Floats, tolerance: float) -> tuple[Floats, Keys]:
    """The distinct values, and a key for each value that leaves room for a flag; 0 for NaN.

    The low bits hold its place among the distinct values. The high bits number the chains of
    equal neighbours, which puts values that cannot tie far apart.
    """
    distinct, places = np.unique(values.ravel(), return_inverse=True)
    chain = np.ones(len(distinct), dtype=np.uint64)
    chain[1:] = ~equal(distinct[1:], distinct[:-1], tolerance)
    keys = (chain.cumsum() << np.uint64(33)) | np.arange(0, 2 * len(distinct), 2, dtype=np.uint64)
    keys[np.isnan(distinct)] = 0
    return distinct, keys[places].reshape(values.shape)
