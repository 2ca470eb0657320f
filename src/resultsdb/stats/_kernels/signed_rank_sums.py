"""Signed-rank sums of many pairs at once."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from resultsdb.stats._kernels import untied_ranks
from resultsdb.stats._kernels.differences import Differences, difference_blocks
from resultsdb.stats._kernels.flagged_ranks import Closeness, FlaggedRanks, Keys
from resultsdb.stats._kernels.whole_steps import step_keys, whole_steps
from resultsdb.stats.arrays import Floats, Ints
from resultsdb.stats.bits import as_bits, count_both
from resultsdb.stats.settings import PairTest


class SignedRankSums(FlaggedRanks):
    """The non-zero differences ranked among themselves, with the negative ones flagged."""

    def __init__(self, pairs: int, test: PairTest) -> None:
        super().__init__(pairs, test.tolerance)
        self.test = test
        self.n: Ints = np.zeros(pairs, dtype=np.int64)

    @classmethod
    def of(cls, values: Floats, first: Ints, second: Ints, test: PairTest) -> Self:
        sums = cls(len(first), test)
        if not values.size:
            return sums
        if not test.relative and values.shape[1] <= untied_ranks.MOST_CASES:
            sums._add_untied(values, first, second)
        rest = np.flatnonzero(sums.n == 0)
        # A look at the values takes about as long as testing a pair for each row.
        is_worth_a_look = not test.relative and len(rest) > 2 * len(values)
        steps = whole_steps(values, test.tolerance) if is_worth_a_look else None
        if steps is None:
            for block in difference_blocks(values, first[rest], second[rest], test):
                sums._add_differences(block, rest[block.pairs])
        else:
            sums._add_steps(values, steps, rest, first[rest], second[rest])
        return sums

    def _add_differences(self, block: Differences, pairs: Ints) -> None:
        """Fill in these pairs from their block, whose arrays this overwrites."""
        keys, scratch = block.gaps.view(np.uint64), block.scratch.view(np.uint64)
        # Magnitudes order as their bits do, so rotating the sign to the lowest bit makes a key.
        is_negative = np.signbit(block.gaps)
        keys += keys
        keys |= is_negative
        # Floats a share r apart are up to 2⁵³·r representable numbers apart, and keys twice that.
        most = min(2.02 * 2**53 * self.tolerance / (1 - self.tolerance) + 8, 2**63)
        self.add_keys(pairs, keys, scratch, Closeness(int(most), 0, _magnitude))
        absent = 0 if block.absent is None else block.absent.sum(axis=1)
        self.n[pairs] = keys.shape[1] - absent

    def _add_steps(
        self, values: Floats, steps: NDArray[np.int32], pairs: Ints, first: Ints, second: Ints
    ) -> None:
        for some, keys, scratch in step_keys(values, steps, first, second):
            self.add_keys(pairs[some], keys, scratch, Closeness(1, 1))
        present = as_bits(~np.isnan(values))
        self.n[pairs] = count_both(present, present, first, second)

    def _add_untied(self, values: Floats, first: Ints, second: Ints) -> None:
        """Fill in the pairs that the quick pass settles, and rank their failures above the rest."""
        is_finite, is_infinite = np.isfinite(values), np.isinf(values)
        # Two failures make a zero, and the quick pass leaves ranked zeros to the full method.
        is_usable = np.asarray(~is_infinite.any(axis=1) | (self.test.zeros == "drop"))
        is_settled, twice_sums = untied_ranks.untied_rank_sums(
            values, is_usable, first, second, self.tolerance
        )
        self.flagged_sum = np.multiply(twice_sums, 0.5, dtype=np.float64)
        if is_finite.all():
            self.n = is_settled * values.shape[1]
            self.count = self.n.copy()
            return
        pairs = np.flatnonzero(is_settled)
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
        plus = self.count * (self.count + 1) * 0.5 - minus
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
