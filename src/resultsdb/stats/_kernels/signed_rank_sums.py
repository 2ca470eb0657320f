"""Signed-rank sums of many pairs at once."""

from typing import Self

import numpy as np

from resultsdb.stats._kernels.differences import Differences, difference_blocks
from resultsdb.stats._kernels.flagged_ranks import FlaggedRanks, Keys
from resultsdb.stats._kernels.untied_ranks import untied_rank_sums
from resultsdb.stats.arrays import Floats, Ints
from resultsdb.stats.bits import as_bits, count_both
from resultsdb.stats.settings import PairTest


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
            sums._add_untied(values, first, second)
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

    def _add_untied(self, values: Floats, first: Ints, second: Ints) -> None:
        """Fill in the pairs that the quick pass settles, and rank their failures above the rest."""
        is_finite, is_infinite = np.isfinite(values), np.isinf(values)
        # Two failures make a zero, and the quick pass leaves ranked zeros to the full method.
        is_usable = np.asarray(~is_infinite.any(axis=1) | (self.test.zeros == "drop"))
        pairs, flagged_sums = untied_rank_sums(values, is_usable, first, second, self.tolerance)
        self.flagged_sum[pairs] = flagged_sums
        if is_finite.all():
            self.n[pairs] = self.count[pairs] = values.shape[1]
            return
        rows, finite = (first[pairs], second[pairs]), as_bits(is_finite)
        self.n[pairs] = self.count[pairs] = count_both(finite, finite, *rows)
        if is_infinite.any():
            high, low = as_bits(values == np.inf), as_bits(values == -np.inf)
            over, under = np.hstack([high, finite]), np.hstack([finite | low, low])
            above, below = count_both(over, under, *rows), count_both(under, over, *rows)
            self.add_top_group(pairs, above, below)
            self.n[pairs] = count_both(finite | high | low, finite | high | low, *rows)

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
