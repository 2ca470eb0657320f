"""What the exact distributions share: one count serves all the pairs that tie alike."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from resultsdb.grouping import split
from resultsdb.stats.arrays import Ints
from resultsdb.stats.ranks import doubled_ranks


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


def ranks_of(pattern: Ints) -> Ints:
    """Doubled mid-ranks [patterns, largest size], ascending, with zeros as leading padding."""
    n = size_of(pattern)
    width = int(n.max(initial=1))
    starts = (pattern[:, None] >> np.arange(width - 1, -1, -1)) & 1 == 1
    starts[:, 0] = True
    return (doubled_ranks(starts) - 2 * (width - n)[:, None]).clip(min=0)


def examples_of(kinds: Ints) -> tuple[Ints, Ints]:
    """An entry of each distinct kind, and the number of each entry's kind."""
    found, kind = np.unique(kinds, return_inverse=True)
    examples = np.empty(len(found), np.int64)
    examples[kind] = np.arange(len(kinds))
    return examples, kind


def like_batches(kinds: Ints, sums: Ints, table_entries: int) -> Iterator[PatternBatch]:
    """Batch the distinct `kinds` by the largest of their `sums`, so that little is wasted."""
    examples, kind = examples_of(kinds)
    limits = np.zeros(len(examples), dtype=np.int64)
    np.maximum.at(limits, kind, sums)
    by_limit, stops = np.argsort(limits), [len(limits)]
    while stop := stops[-1]:
        stops.append(max(0, stop - max(1, table_entries // (int(limits[by_limit[stop - 1]]) + 64))))
    edges, place = stops[::-1], np.argsort(by_limit)
    every = np.arange(len(kinds))
    batch = np.searchsorted(edges, place, "right") - 1
    by_batch = split(batch[kind], len(edges) - 1)
    for (start, stop), index in zip(pairwise(edges), by_batch, strict=True):
        entries, limit = every[index], int(limits[by_limit[stop - 1]])
        rows = place[kind[entries]] - start
        yield PatternBatch(examples[by_limit[start:stop]], limit, entries, rows)


def windows(flat: NDArray[Any], length: int) -> NDArray[Any]:
    """A view of every run of `length` items; `sliding_window_view` without its overhead."""
    shape = (len(flat) - length + 1, length)
    return np.ndarray(shape, flat.dtype, flat, strides=flat.strides * 2)
