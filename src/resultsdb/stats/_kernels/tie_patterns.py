"""What the exact distributions share: one count serves all the pairs that tie alike."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from resultsdb.stats._kernels.flagged_ranks import MASK_BITS
from resultsdb.stats.arrays import Ints
from resultsdb.stats.ranks import doubled_ranks
from resultsdb.tabular.grouping import split


class PatternBatch(NamedTuple):
    """Kinds of entry to count together, a row of the table each."""

    examples: Ints  # an entry of each kind
    limit: int  # the largest sum asked of any
    entries: Ints  # all the entries of these kinds, in order
    rows: Ints  # the row of each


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


def like_batches(
    pattern: Ints, shift: Ints, sums: Ints, table_entries: int
) -> Iterator[PatternBatch]:
    """Batch the distinct pairs of a pattern and a shift by their largest sums, to waste little."""
    examples, kind = examples_of(pattern | shift << MASK_BITS)
    limits = np.zeros(len(examples), dtype=np.int64)
    np.maximum.at(limits, kind, sums)
    by_limit, batch, row = np.argsort(limits), np.empty_like(limits), np.empty_like(limits)
    batches: list[tuple[Ints, int]] = []
    while len(by_limit):
        limit = int(limits[by_limit[-1]])
        by_limit, members = np.split(by_limit, [-max(1, table_entries // (limit + 64))])
        batch[members], row[members] = len(batches), np.arange(len(members))
        batches.append((examples[members], limit))
    every = np.arange(len(kind))
    for (members, limit), index in zip(batches, split(batch[kind], len(batches)), strict=True):
        yield PatternBatch(members, limit, every[index], row[kind[index]])


def windows(flat: NDArray[Any], length: int) -> NDArray[Any]:
    """A view of every run of `length` items; `sliding_window_view` without its overhead."""
    shape = (len(flat) - length + 1, length)
    return np.ndarray(shape, flat.dtype, flat, strides=flat.strides * 2)
