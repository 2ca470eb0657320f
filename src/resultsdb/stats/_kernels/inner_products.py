"""The mean and SD of the differences of many pairs of rows, from one matrix product.

Rounding in a product depends on the order of its terms, and so on which other learners there are.
Each value is therefore cut into two whole numbers, small enough that every sum is exact.
"""

import numpy as np

from resultsdb.tabular.grouping import Floats, Ints, distinct

_VALUES_AT_ONCE = 1 << 19
# Where the variance is a smaller share of the squares than this, too many digits have cancelled.
_LEAST_VARIANCE = 1e-6
_LEAST_SQUARES = 1e-250
_PRODUCTS_WORTH_A_PAIR = 32


def difference_moments(values: Floats, first: Ints, second: Ints, n: Ints) -> tuple[Floats, Floats]:
    """For pairs whose two rows have the same `n` cases. The SD is NaN where it is not reliable."""
    rows, places = distinct(np.concatenate([first, second]))
    first, second = np.split(places, 2)
    counts = np.empty(len(rows), np.int64)
    counts[first] = counts[second] = n
    bits = (52 - np.frexp(counts)[1]) // 2
    largest = np.fmax(np.fmax.reduce(values, axis=1), -np.fmin.reduce(values, axis=1))[rows]
    shifts = bits - np.frexp(largest)[1]

    sums, squares = np.zeros((2, len(rows))), np.zeros((2, 2, len(rows)))
    products = np.zeros((2, 2, len(first)))
    step = max(_VALUES_AT_ONCE // len(rows), 256)
    for start in range(0, values.shape[1], step):
        parts = _whole_parts(values[rows, start : start + step], shifts, bits)
        sums += parts.sum(axis=2)
        squares += np.einsum("arc,brc->abr", parts, parts)
        products += _products(parts, first, second)

    def joined(terms: Floats, ours: Ints | slice, theirs: Ints | slice) -> Floats:
        mixed = np.ldexp(terms[1, 0], -bits[ours]) + np.ldexp(terms[0, 1], -bits[theirs])
        total = terms[0, 0] + mixed + np.ldexp(terms[1, 1], -bits[ours] - bits[theirs])
        return np.asarray(np.ldexp(total, -shifts[ours] - shifts[theirs]))

    row_sums = np.ldexp(sums[0] + np.ldexp(sums[1], -bits), -shifts)
    row_squares = joined(squares, slice(None), slice(None))
    mean = (row_sums[first] - row_sums[second]) / n
    both_squares = row_squares[first] + row_squares[second]
    spread = both_squares - 2 * joined(products, first, second) - n * mean**2
    is_reliable = (spread > _LEAST_VARIANCE * both_squares) & (both_squares > _LEAST_SQUARES)
    return mean, np.sqrt(np.where(is_reliable, spread, np.nan) / (n - 1))


def _whole_parts(values: Floats, shifts: Ints, bits: Ints) -> Floats:
    """[2, rows, cases]: the leading bits of each value, and the next as many. 0 for NaN."""
    parts = np.empty((2, *values.shape))
    values[np.isnan(values)] = 0
    values *= np.ldexp(1.0, shifts)[:, None]
    values -= np.rint(values, out=parts[0])
    values *= np.ldexp(1.0, bits)[:, None]
    np.rint(values, out=parts[1])
    return parts


def _products(parts: Floats, first: Ints, second: Ints) -> Floats:
    """[2, 2, pairs]: the inner product of each part of the first row with each of the second."""
    (ours, our_places), (theirs, their_places) = distinct(first), distinct(second)
    if len(ours) * len(theirs) > _PRODUCTS_WORTH_A_PAIR * len(first):  # as for many small cells
        return np.asarray(np.einsum("apc,bpc->abp", parts[:, first], parts[:, second]))
    left, right = (parts[:, rows].reshape(2 * len(rows), -1) for rows in (ours, theirs))
    every = (left @ right.T).reshape(2, len(ours), 2, len(theirs)).transpose(0, 2, 1, 3)
    return np.asarray(every[:, :, our_places, their_places])
