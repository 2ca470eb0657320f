"""Scores with two values, such as right and wrong. Their ranks follow from counts of bits."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from resultsdb.stats._kernels.differences import row_blocks
from resultsdb.stats._kernels.flagged_ranks import MASK_BITS
from resultsdb.stats._kernels.signed_rank_sums import SignedRankSums
from resultsdb.stats.arrays import Bools, Floats, Ints
from resultsdb.stats.settings import PairTest

Bits = NDArray[np.uint64]

_CASES_AT_A_GLANCE = 64


def as_bits(flags: Bools) -> Bits:
    """Each row's flags, 64 to a word."""
    packed = np.zeros((len(flags), -(-flags.shape[1] // 64) * 8), np.uint8)
    packed[:, : -(-flags.shape[1] // 8)] = np.packbits(flags, axis=1)
    return packed.view(np.uint64)


def count_both(ours: Bits, theirs: Bits, first: Ints, second: Ints) -> Ints:
    """For each pair, the cases set both in row `first` of ours and in row `second` of theirs."""
    counts = np.zeros(len(first), np.int64)
    for pairs in row_blocks(len(first), max(ours.shape[1], 1)):
        both = ours.take(first[pairs], axis=0)
        both &= theirs.take(second[pairs], axis=0)
        counts[pairs] = np.bitwise_count(both).sum(axis=1, dtype=np.uint32)
    return counts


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
            n_high = np.bitwise_count(self.high).sum(axis=1, dtype=np.int64)
            above = below + n_high[first] - n_high[second]
            sums.n[:] = np.bitwise_count(finite[0]).sum()
        else:
            above = count_both(self.high, self.low, first, second)
            present = finite if self.infinite is None else finite | self.infinite
            sums.n = count_both(present, present, first, second)
        far_above = far_below = np.zeros_like(below)
        if self.infinite is not None:
            ours = count_both(self.infinite, finite, first, second)
            theirs = count_both(finite, self.infinite, first, second)
            far_above, far_below = (ours, theirs) if self.infinity > 0 else (theirs, ours)
        near, far = above + below, far_above + far_below
        sums.count, sums.flagged = near + far, below + far_below
        sums.flagged_sum = below * (near + 1) / 2 + far_below * (near + (far + 1) / 2)
        sums.tie_term = near**3.0 - near + far**3.0 - far
        places = np.minimum(sums.count, MASK_BITS + 1)
        last_far = np.where(far > 0, 1 << (np.clip(far, 1, MASK_BITS + 1) - 1), 0)
        sums.ties = ((1 << np.maximum(places - 1, 0)) - 1) & ~last_far
        return sums

    def common_means(self, first: Ints, second: Ints) -> Floats:
        """[2, pairs]: each side's mean over the cases where both have a finite value."""
        finite = self.high | self.low
        ours = count_both(self.high, finite, first, second)
        theirs = count_both(finite, self.high, first, second)
        with np.errstate(invalid="ignore"):
            return np.stack([ours, theirs]) * self.top / count_both(finite, finite, first, second)
