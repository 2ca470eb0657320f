"""Scores with two values, such as right and wrong. Their ranks follow from counts of bits."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from resultsdb.stats._kernels.signed_rank_sums import SignedRankSums
from resultsdb.stats.arrays import Floats, Ints
from resultsdb.stats.bits import Bits, as_bits, count_both, count_each
from resultsdb.stats.settings import PairTest

_CASES_AT_A_GLANCE = 64


@dataclass(frozen=True)
class RightOrWrong:
    """A matrix whose finite values are 0 and one whole number, with infinities of one sign."""

    top: float
    high: Bits
    low: Bits
    infinite: Bits | None
    infinity: float
    is_whole: bool
    """Whether every value is there and finite."""

    @classmethod
    def of(cls, values: Floats) -> Self | None:
        glance = values[:2, :_CASES_AT_A_GLANCE]
        if not values.size or len(set(glance[np.isfinite(glance)].tolist()) - {0.0}) > 1:
            return None
        low, is_finite = values == 0, np.isfinite(values)
        others = is_finite & ~low
        top = float(values.flat[others.argmax()])
        high = values == top
        # Sums of whole numbers are exact, so a mean from counts has the bits of any other.
        if not (0 < top < 2**20 and top.is_integer() and np.array_equal(high, others)):
            return None
        rest = values[~is_finite]
        infinities = set(np.unique(rest[np.isinf(rest)]).tolist())
        if len(infinities) > 1:
            return None
        infinite = as_bits(np.isinf(values)) if infinities else None
        infinity = max(infinities, default=0.0)
        return cls(top, as_bits(high), as_bits(low), infinite, infinity, not len(rest))

    def signed_rank_sums(self, first: Ints, second: Ints, test: PairTest) -> SignedRankSums:
        """The finite differences tie, and so do the infinite ones above them."""
        sums = SignedRankSums(len(first), test)
        finite = self.high | self.low
        below = count_both(self.low, self.high, first, second)
        if self.is_whole:
            n_high = count_each(self.high)
            above = below + n_high[first] - n_high[second]
            sums.n[:] = np.bitwise_count(finite[0]).sum()
        else:
            above = count_both(self.high, self.low, first, second)
            present = finite if self.infinite is None else finite | self.infinite
            sums.n = count_both(present, present, first, second)
        sums.add_top_group(slice(None), above, below)
        if self.infinite is not None:
            ours = count_both(self.infinite, finite, first, second)
            theirs = count_both(finite, self.infinite, first, second)
            above, below = (ours, theirs) if self.infinity > 0 else (theirs, ours)
            sums.add_top_group(slice(None), above, below)
        return sums

    def common_means(self, first: Ints, second: Ints) -> Floats:
        """[2, pairs]: each side's mean over the cases where both have a finite value."""
        finite = self.high | self.low
        ours = count_both(self.high, finite, first, second)
        theirs = count_both(finite, self.high, first, second)
        with np.errstate(invalid="ignore"):
            return np.stack([ours, theirs]) * self.top / count_both(finite, finite, first, second)
