"""Grouping rows of arrays by whole-number codes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Columns = dict[str, NDArray[Any]]
"""A table: arrays of one length, by name."""

Item = TypeVar("Item")


def distinct(codes: Ints) -> tuple[Ints, Ints]:
    """Like `np.unique` with its inverse, but without sorting when the codes lie close."""
    if not len(codes):
        return codes, codes
    least = int(codes.min())
    span = int(codes.max()) - least + 1
    if span > 8 * len(codes) + 1024:
        return np.unique(codes, return_inverse=True)
    offsets = codes - least
    present = np.zeros(span, bool)
    present[offsets if span > 1 else 0] = True
    if present.all():
        return np.arange(least, least + span), offsets
    return np.flatnonzero(present) + least, (np.cumsum(present, dtype=np.int32) - 1)[offsets]


def distinct_pairs(first: Ints, second: Ints) -> tuple[Ints, Ints, Ints]:
    """Both sides of each distinct pair in order, and each row's place among them. No negatives."""
    width = int(second.max(initial=0)) + 1
    keys, places = distinct(first.astype(np.int64) * width + second)
    return keys // width, keys % width, places


def positions(ids: Ints, wanted: Ints) -> Ints:
    """Where each of `wanted` stands in `ids`, or -1."""
    if not len(ids):
        return np.full(len(wanted), -1, np.int32)
    below = int(ids.min()) - 1
    table = np.full(int(ids.max()) - below + 2, -1, np.int32)
    table[ids - below] = np.arange(len(ids))
    return table.take(wanted - below, mode="clip")


def look_up(keys: Ints, values: Ints, wanted: Ints) -> Ints:
    """The value beside each wanted key, or -1. The keys are in order, and may lie far apart."""
    if not len(keys):
        return np.full(len(wanted), -1)
    places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[places] == wanted, values[places], -1)


def pair_keys(first: Ints, second: Ints) -> Ints:
    """One number for each pair of ids, with the first in its upper 32 bits."""
    return first.astype(np.int64) << 32 | second


def grouped(codes: Ints, count: int) -> tuple[Ints | slice, Ints]:
    """An index that orders rows by code, and the bounds of each of the `count` groups in it."""
    if (codes[1:] >= codes[:-1]).all():
        return slice(None), np.searchsorted(codes, np.arange(count + 1, dtype=codes.dtype))
    # Sorting values is vectorised and argsort is not, so the row rides in the low bits.
    packed = codes.astype(np.int64) << 32
    packed |= np.arange(len(codes))
    packed.sort()
    return packed & 0xFFFFFFFF, np.searchsorted(packed, np.arange(count + 1) << 32)


def split(codes: Ints, count: int) -> Iterator[Ints | slice]:
    """For each code below `count` in turn, an index of its rows."""
    order, bounds = grouped(codes, count)
    for start, end in zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True):
        yield slice(start, end) if isinstance(order, slice) else order[start:end]


class Stretches(NamedTuple):
    """Rows that follow each other with the same keys. Stored rows mostly come in long ones."""

    starts: Ints
    ends: Ints

    @classmethod
    def of(cls, *keys: Ints) -> "Stretches":
        changes = np.ones(len(keys[0]) + 1, bool)
        changes[1:-1] = reduce(np.logical_or, (key[1:] != key[:-1] for key in keys))
        edges = np.flatnonzero(changes)
        return cls(edges[:-1], edges[1:])

    @property
    def lengths(self) -> Ints:
        return self.ends - self.starts

    def some(self, index: Ints | slice) -> "Stretches":
        return Stretches(self.starts[index], self.ends[index])

    def rows_of(self, column: NDArray[Any]) -> NDArray[Any]:
        """The column's rows in these stretches: a view, if each begins where the last ended."""
        breaks = np.flatnonzero(self.starts[1:] != self.ends[:-1])
        starts = [*self.starts[:1].tolist(), *self.starts[breaks + 1].tolist()]
        ends = [*self.ends[breaks].tolist(), *self.ends[-1:].tolist()]
        parts = [column[start:end] for start, end in zip(starts, ends, strict=True)]
        return parts[0] if len(parts) == 1 else np.concatenate([column[:0], *parts])


def as_matrices(codes: Ints, count: int, values: Floats) -> Iterator[tuple[Ints, Floats]]:
    """The groups of each size, and their values with one row a group."""
    order, bounds = grouped(codes, count)
    ordered, sizes = values[order], np.diff(bounds)
    different, size_codes = distinct(sizes)
    for size, index in zip(different.tolist(), split(size_codes, len(different)), strict=True):
        groups = np.arange(count)[index]
        if len(different) == 1:
            yield groups, ordered.reshape(count, size)
        else:
            yield groups, ordered[bounds[groups, None] + np.arange(size)]


def take(columns: Columns, index: Any) -> Columns:
    if isinstance(index, np.ndarray) and index.dtype == np.bool_ and index.all():
        return columns
    return {name: column[index] for name, column in columns.items()}


def concatenate(parts: Sequence[Mapping[str, NDArray[Any]]]) -> dict[str, NDArray[Any]]:
    """Tables of the same columns, end to end."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def batches(items: Iterable[Item], weights: Iterable[int], most: int) -> Iterator[list[Item]]:
    """Consecutive items, as many at a time as weigh `most` together, and at least one."""
    batch: list[Item] = []
    total = 0
    for item, weight in zip(items, weights, strict=True):
        if batch and total + weight > most:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += weight
    if batch:
        yield batch
