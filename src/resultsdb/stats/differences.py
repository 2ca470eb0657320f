"""Paired differences of many pairs of rows, a block at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from resultsdb.stats.arrays import Bools, Floats, Ints
from resultsdb.stats.equality import equal
from resultsdb.stats.settings import PairTest

# Few enough to stay in cache, and enough that threads seldom wait for the interpreter lock.
BLOCK_VALUES = 1 << 16


class Differences(NamedTuple):
    """One block. Its arrays are the reader's to change, and are reused for the next block."""

    pairs: slice
    size: Floats  # [pairs, cases] |first − second|; 0 where they are equal or either is absent
    negative: Bools  # [pairs, cases]
    absent: Bools | None  # [pairs, cases]; None when nothing is
    has_zeros: bool
    scratch: Floats  # [pairs, cases] of no meaning

    def signed(self) -> Floats:
        """The differences with their signs, and NaN where absent."""
        signed = np.where(self.negative, -self.size, self.size)
        if self.absent is not None:
            signed[self.absent] = np.nan
        return signed


def difference_blocks(
    values: Floats, first: Ints, second: Ints, test: PairTest
) -> Iterator[Differences]:
    """The differences `values[first] − values[second]`, for valid non-negative indices.

    All the differences of a pair are halved if one of them would overflow.
    """
    cases = values.shape[1]
    step = max(1, BLOCK_VALUES // cases)
    buffers = np.empty((3, min(step, len(first)), cases))
    for start in range(0, len(first), step):
        pairs = slice(start, start + step)
        x, y, size = buffers[:, : len(first[pairs])]
        # Any mode but "raise" writes straight to `out`.
        values.take(first[pairs], axis=0, out=x, mode="clip")
        values.take(second[pairs], axis=0, out=y, mode="clip")
        negative = x < y
        overflowed = _absolute_difference(x, y, size)
        unequal = _unequal(x, y, size, test.tolerance)
        absent = None
        if unequal is not None and np.isnan(size).any():
            absent = np.isnan(x) | np.isnan(y)
        if test.relative:
            _make_relative(x, y, size)
        elif overflowed:
            _halve_overflowed_rows(x, y, size)
        if unequal is not None:
            # Multiplying the bits clears NaN too, and unlike a masked store does not branch.
            bits = size.view(np.int64)
            bits *= unequal
            negative &= unequal
        yield Differences(pairs, size, negative, absent, unequal is not None, x)


def _absolute_difference(x: Floats, y: Floats, out: Floats) -> bool:
    """Write |x − y| to `out`, and say whether any overflowed."""
    overflows: list[str] = []
    with np.errstate(invalid="ignore", over="call", call=lambda kind, _: overflows.append(kind)):
        np.subtract(x, y, out=out)
    np.abs(out, out=out)
    return bool(overflows)


def _unequal(x: Floats, y: Floats, size: Floats, tolerance: float) -> Bools | None:
    """Where both have a value and the two differ; None if that is everywhere.

    A cheap bound settles nearly all, and `equal` is asked about the rest.
    """
    bound = np.abs(x)
    with np.errstate(over="ignore", invalid="ignore"):
        bound *= 4 * tolerance / (1 - tolerance)
    unequal = size > bound
    if unequal.all():
        return None
    unsure = np.flatnonzero((size > 0) ^ unequal)
    unequal.ravel()[unsure] = ~equal(x.ravel()[unsure], y.ravel()[unsure], tolerance)
    return unequal


def _make_relative(x: Floats, y: Floats, size: Floats) -> None:
    with np.errstate(over="ignore", invalid="ignore"):
        total = np.abs(x) + np.abs(y)
        size /= total
        huge = np.isinf(total)
        x, y = x[huge] / 2, y[huge] / 2
        gap = np.abs(x - y)
        size[huge] = np.where(np.isinf(gap), gap, gap / (np.abs(x) + np.abs(y)))


def _halve_overflowed_rows(x: Floats, y: Floats, size: Floats) -> None:
    rows = (np.isinf(size) & np.isfinite(x) & np.isfinite(y)).any(axis=1)
    with np.errstate(invalid="ignore"):
        halved = np.abs(x[rows] / 2 - y[rows] / 2)
    size[rows] = np.where(halved > 0, halved, size[rows])
