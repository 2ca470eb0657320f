"""Signed-rank sums of many pairs at once."""

import math
from typing import Self

import numpy as np

from resultsdb.stats._kernels.differences import Differences, difference_blocks, row_blocks
from resultsdb.stats._kernels.flagged_ranks import FlaggedRanks, Keys
from resultsdb.stats.arrays import Floats, Ints
from resultsdb.stats.settings import PairTest

# With more cases, some two differences are nearly always too close.
_MOST_CASES = 2_000
_LEAST_SHARE_SETTLED = 0.3
_INFINITE_KEY = 0x7F800000 << 1


class SignedRankSums(FlaggedRanks):
    """The non-zero differences ranked among themselves, with the negative ones flagged."""

    def __init__(self, pairs: int, test: PairTest) -> None:
        super().__init__(pairs, test.tolerance)
        self.test = test
        self.n: Ints = np.zeros(pairs, dtype=np.int64)
        # Equal floats are at most 2⁵³ · tolerance representable numbers apart; keys twice that.
        self._reach = int(min(2.02 * 2**53 * test.tolerance / (1 - test.tolerance) + 8, 2**63))

    @classmethod
    def of(cls, values: Floats, first: Ints, second: Ints, test: PairTest) -> Self:
        sums = cls(len(first), test)
        if not values.size:
            return sums
        if not test.relative:
            untied, flagged_sums = untied_rank_sums(values, first, second, test.tolerance)
            sums.flagged_sum[untied] = flagged_sums
            sums.n[untied] = sums.count[untied] = values.shape[1]
        rest = np.flatnonzero(sums.n == 0)
        for block in difference_blocks(values, first[rest], second[rest], test):
            sums.add(block, rest[block.pairs])
        return sums

    def add(self, block: Differences, pairs: slice | Ints) -> None:
        """Fill in these pairs from their block, whose arrays this overwrites."""
        keys, scratch = block.gaps.view(np.uint64), block.scratch.view(np.uint64)
        # Magnitudes order as their bits do, so rotating the sign to the lowest bit makes a key.
        np.right_shift(keys, np.uint64(63), out=scratch)
        keys += keys
        keys |= scratch
        self.add_ranks(pairs, keys, scratch, block.has_zeros)
        self.add_ties(pairs, keys, scratch, self._reach, _magnitude)
        absent = 0 if block.absent is None else block.absent.sum(axis=1)
        self.n[pairs] = keys.shape[1] - absent

    @property
    def ranked_zeros(self) -> Ints:
        """How many zeros are ranked below the other differences."""
        return np.zeros_like(self.n) if self.test.zeros == "drop" else self.n - self.count

    def totals(self) -> tuple[Floats, Floats]:
        """W+ and W−."""
        minus = self.flagged_sum
        plus = self.count * (self.count + 1) / 2 - minus
        if self.test.zeros == "drop":
            return plus, minus
        zeros = self.ranked_zeros
        shared = zeros * (zeros + 1) / 4 if self.test.zeros == "split" else 0.0
        return (
            plus + zeros * (self.count - self.flagged) + shared,
            minus + zeros * self.flagged + shared,
        )


def _magnitude(keys: Keys) -> Floats:
    return (keys >> np.uint64(1)).view(np.float64)


# A quick pass that settles the pairs whose differences plainly have no zero and no tie.
#
# Rounding to single precision keeps the order of magnitudes, and halves the work of sorting them.
# Wherever two come close enough to have tied or swapped, the pair is left to the full method.


@np.errstate(over="ignore", invalid="ignore")
def untied_rank_sums(
    values: Floats, first: Ints, second: Ints, tolerance: float
) -> tuple[Ints, Floats]:
    """The pairs that it could settle, and the sum of the ranks of their negative differences."""
    cases = values.shape[1]
    if cases > _MOST_CASES:
        return np.empty(0, np.int64), np.empty(0)
    # Values that are equal differ by no more than this, whichever of the two rows gives it.
    zero_below = np.abs(values).max(axis=1) * (1.01 * tolerance / (1 - tolerance)) + 1e-37
    is_whole = np.isfinite(zero_below)
    tried = np.flatnonzero(is_whole[first] & is_whole[second])
    first, second = first[tried], second[tried]
    bounds = np.minimum(zero_below[first], zero_below[second])
    # Equal magnitudes are at most 2²⁴ · tolerance floats apart, plus rounding; keys twice that.
    reach = np.uint32(min(2 * math.ceil(2**24 * tolerance / (1 - tolerance)) + 3, 2**32 - 1))
    ranks = np.arange(1, cases + 1, dtype=np.uint32)
    is_settled, sums = np.zeros(len(tried), bool), np.empty(len(tried))
    for pairs in row_blocks(len(tried), cases):
        if pairs.start == 0:
            buffers = np.empty((2, pairs.stop, cases))
        x, y = buffers[:, : pairs.stop - pairs.start]
        # Once it is subtracted, y's memory serves for both: less leaves the cache.
        keys, scratch = y.view(np.uint32).reshape(2, *y.shape)
        values.take(first[pairs], axis=0, out=x, mode="clip")
        values.take(second[pairs], axis=0, out=y, mode="clip")
        x -= y
        keys.view(np.float32)[:] = x
        # As in the full method, the sign is rotated to the lowest bit.
        np.right_shift(keys, np.uint32(31), out=scratch)
        keys += keys
        keys |= scratch
        keys.sort(axis=1)
        sums[pairs] = np.einsum("ij,j->i", np.bitwise_and(keys, np.uint32(1), out=scratch), ranks)
        least = (keys[:, 0] >> np.uint32(1)).view(np.float32)
        is_clear = (least > bounds[pairs]) & (keys[:, -1] < _INFINITE_KEY)
        flat = keys.ravel()
        near = np.subtract(flat[1:], flat[:-1], out=scratch.ravel()[1:]) <= reach
        is_clear[near.nonzero()[0] // cases] = False
        is_settled[pairs] = is_clear
        if np.count_nonzero(is_clear) < _LEAST_SHARE_SETTLED * len(is_clear):
            break
    return tried[is_settled], sums[is_settled]
