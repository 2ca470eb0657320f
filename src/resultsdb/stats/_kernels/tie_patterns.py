"""What the exact distributions share: one count serves all the pairs that tie alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from resultsdb.stats.arrays import Ints
from resultsdb.stats.ranks import doubled_ranks


def tie_pattern(n: Ints, ties: Ints) -> Ints:
    """Bit i says that place i from the top starts a group, so the bit length is `n`."""
    return ((1 << n) - 1) ^ ties


def size_of(pattern: Ints) -> Ints:
    """How many places a pattern has."""
    return np.frexp(pattern)[1].astype(np.int64)


def top_groups(pattern: Ints, places: Ints | int) -> Ints:
    """The pattern of the fewest whole groups that hold so many places from the top."""
    starts = pattern >> (places - 1) << (places - 1)
    return np.asarray(pattern & (2 * (starts & -starts) - 1))


def ranks_of(pattern: Ints, shift: Ints | int = 0) -> Ints:
    """Twice the mid-ranks plus `shift`, as [patterns, largest size], with leading zeros to pad."""
    n = size_of(pattern)
    width = int(n.max(initial=1))
    starts = (pattern[:, None] >> np.arange(width - 1, -1, -1)) & 1 == 1
    starts[:, 0] = True
    ranks = doubled_ranks(starts) - 2 * (width - n)[:, None]
    return np.where(ranks > 0, ranks + 2 * np.reshape(shift, (-1, 1)), 0)


def examples_of(kinds: Ints) -> tuple[Ints, Ints]:
    """An entry of each distinct kind, and the number of each entry's kind."""
    different, kind = np.unique(kinds, return_inverse=True)
    examples = np.empty(len(different), np.int64)
    examples[kind] = np.arange(len(kinds))
    return examples, kind


def windows(flat: NDArray[Any], length: int) -> NDArray[Any]:
    """A view of every run of `length` items; `sliding_window_view` without its overhead."""
    shape = (len(flat) - length + 1, length)
    return np.ndarray(shape, flat.dtype, flat, strides=flat.strides * 2)
