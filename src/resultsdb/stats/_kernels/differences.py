"""Paired differences of many pairs of rows, a block at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from resultsdb.stats.arrays import ONE_PAIR, Bools, Floats, Ints
from resultsdb.stats.equality import equal
from resultsdb.stats.settings import PairTest

# Few enough to stay in cache, and enough that threads seldom wait for the interpreter lock.
BLOCK_VALUES = 1 << 18


class Differences(NamedTuple):
    """One block. Its arrays are the reader's to change, and are reused for the next block."""

    pairs: slice
    gaps: Floats  # [pairs, cases] first − second; +0 where they are equal or either is absent
    absent: Bools | None  # [pairs, cases]; None when nothing is
    scratch: Floats  # [pairs, cases] of no meaning


def row_blocks(pairs: int, width: int) -> Iterator[slice]:
    """Split `pairs` rows of `width` values into blocks; the first is as long as any."""
    step = max(1, BLOCK_VALUES // width)
    return (slice(start, min(start + step, pairs)) for start in range(0, pairs, step))


def difference_blocks(
    values: Floats, first: Ints, second: Ints, test: PairTest, all_differ: Bools | None = None
) -> Iterator[Differences]:
    """The differences `values[first] − values[second]`, for valid non-negative indices.

    All the differences of a pair are halved if one of them would overflow. `all_differ` marks the
    pairs that are known to differ on every case, which saves looking.
    """
    cases = values.shape[1]
    for pairs in row_blocks(len(first), cases):
        if pairs.start == 0:
            buffers = np.empty((4, pairs.stop, cases))
        x, y, gaps, size = buffers[:, : pairs.stop - pairs.start]
        x, y = _rows(values, first[pairs], x), _rows(values, second[pairs], y)
        overflowed = _subtract(x, y, gaps)
        unequal = absent = None
        if all_differ is None or not all_differ[pairs].all():
            unequal = _unequal(x, y, np.abs(gaps, out=size), test.tolerance)
        if unequal is not None and np.isnan(gaps).any():
            absent = np.isnan(x) | np.isnan(y)
        if test.relative:
            _make_relative(x, y, gaps)
        elif overflowed:
            _halve_overflowed_rows(x, y, gaps)
        if unequal is not None:
            # Multiplying the bits clears NaN too, and unlike a masked store does not branch.
            bits = gaps.view(np.int64)
            bits *= unequal
        yield Differences(pairs, gaps, absent, size)


def paired_differences(paired: Floats, test: PairTest) -> Floats:
    """Row 0 minus row 1 of [2, cases]: 0 where they are equal, and NaN where either is."""
    if not paired.size:
        return np.empty(0)
    block = next(difference_blocks(paired, *ONE_PAIR, test))
    return np.where(np.isnan(paired).any(axis=0), np.nan, block.gaps[0])


def whole_differences(
    values: NDArray[np.int32], first: Ints, second: Ints
) -> Iterator[tuple[slice, NDArray[np.uint32], NDArray[np.uint32]]]:
    """Blocks of pairs, with |first − second + 1| for each case, and an array of no meaning.

    Among multiples of 4, adding 1 leaves the sign in the low bits of the size.
    """
    raised = values + 1
    for pairs in row_blocks(len(first), values.shape[1]):
        if pairs.start == 0:
            buffers = np.empty((2, pairs.stop, values.shape[1]), np.int32)
        x, y = buffers[:, : pairs.stop - pairs.start]
        raised.take(first[pairs], axis=0, out=x, mode="clip")
        x -= values.take(second[pairs], axis=0, out=y, mode="clip")
        yield pairs, np.abs(x, out=x).view(np.uint32), y.view(np.uint32)


def _rows(values: Floats, rows: Ints, room: Floats) -> Floats:
    """Only to be read. A long row is a block by itself, and needs no copy."""
    if len(rows) == 1:
        return values[rows[0], None]
    return values.take(rows, axis=0, out=room, mode="clip")  # "raise" would write through a copy


def _subtract(x: Floats, y: Floats, out: Floats) -> bool:
    """Write x − y to `out`, and say whether any overflowed."""
    overflows: list[str] = []
    with np.errstate(invalid="ignore", over="call", call=lambda kind, _: overflows.append(kind)):
        np.subtract(x, y, out=out)
    return bool(overflows)


def _unequal(x: Floats, y: Floats, size: Floats, tolerance: float) -> Bools | None:
    """Where both have a value and the two differ; None if that is everywhere.

    A cheap bound settles nearly all, and `equal` is asked about the rest.
    """
    bound = np.abs(x)
    with np.errstate(over="ignore", invalid="ignore"):
        bound *= 2 * tolerance / (1 - tolerance)
    unequal = size > bound
    if unequal.all():
        return None
    unsure = np.flatnonzero((size > 0) ^ unequal)
    unequal.ravel()[unsure] = ~equal(x.ravel()[unsure], y.ravel()[unsure], tolerance)
    return None if len(unsure) and unequal.all() else unequal


def _make_relative(x: Floats, y: Floats, gaps: Floats) -> None:
    with np.errstate(over="ignore", invalid="ignore"):
        total = np.abs(x) + np.abs(y)
        gaps /= total
        huge = np.isinf(total)
        x, y = x[huge] / 2, y[huge] / 2
        gaps[huge] = np.where(np.isinf(x - y), x - y, (x - y) / (np.abs(x) + np.abs(y)))


def _halve_overflowed_rows(x: Floats, y: Floats, gaps: Floats) -> None:
    rows = (np.isinf(gaps) & np.isfinite(x) & np.isfinite(y)).any(axis=1)
    with np.errstate(invalid="ignore"):
        halved = x[rows] / 2 - y[rows] / 2
    gaps[rows] = np.where(halved != 0, halved, gaps[rows])
