"""Sets of cases as bits, so that what two learners share is quick to count."""

import math

import numpy as np
from numpy.typing import NDArray

from resultsdb.stats._kernels.differences import row_blocks
from resultsdb.stats.arrays import Bools, Ints

Bits = NDArray[np.uint64]


def as_bits(flags: Bools) -> Bits:
    """Each row's flags, 64 to a word."""
    packed = np.zeros((len(flags), 8 * math.ceil(flags.shape[1] / 64)), np.uint8)
    packed[:, : math.ceil(flags.shape[1] / 8)] = np.packbits(flags, axis=1)
    return packed.view(np.uint64)


def count_each(bits: Bits) -> Ints:
    """The cases set in each row."""
    return np.asarray(np.bitwise_count(bits).sum(axis=1, dtype=np.int64))


def count_both(ours: Bits, theirs: Bits, first: Ints, second: Ints) -> Ints:
    """For each pair, the cases set both in row `first` of ours and in row `second` of theirs."""
    counts = np.zeros(len(first), np.int64)
    for pairs in row_blocks(len(first), max(ours.shape[1], 1)):
        both = ours.take(first[pairs], axis=0)
        both &= theirs.take(second[pairs], axis=0)
        counts[pairs] = np.einsum("ij->i", np.bitwise_count(both), dtype=np.uint32)
    return counts
