"""Sums over the cases of many pairs of rows, from one matrix product.

Rounding in a product depends on the order of its terms, and so on which other learners there are.
Each value is therefore cut into two parts, with so few bits that every sum is exact.
"""

from collections.abc import Iterator

import numpy as np

from resultsdb.tabular.grouping import Flags, Floats, Ints, distinct

_VALUES_AT_ONCE = 1 << 19
# Where the variance is a smaller share of the squares than this, too many digits have cancelled.
_LEAST_VARIANCE = 1e-6
_LEAST_SQUARES = 1e-250
_PRODUCTS_WORTH_A_PAIR = 32


def difference_moments(values: Floats, first: Ints, second: Ints, n: Ints) -> tuple[Floats, Floats]:
    """For pairs whose two rows have the same `n` cases. The SD is NaN where it is not reliable."""
    rows = _Rows(values, first, second)
    first, second = rows.sides
    sums, squares = np.zeros((2, len(rows.largest))), np.zeros((2, 2, len(rows.largest)))
    products = np.zeros((2, 2, len(first)))
    for parts, _ in rows.in_parts(rows.spare_bits // 2):
        sums += parts.sum(axis=2)
        squares += np.einsum("arc,brc->abr", parts, parts)
        products += _products(parts, parts, first, second)

    def joined(terms: Floats) -> Floats:
        return np.asarray(terms[0, 0] + (terms[1, 0] + terms[0, 1]) + terms[1, 1])

    row_sums, row_squares = sums[0] + sums[1], joined(squares)
    mean = (row_sums[first] - row_sums[second]) / n
    both_squares = row_squares[first] + row_squares[second]
    spread = both_squares - 2 * joined(products) - n * mean**2
    is_reliable = (spread > _LEAST_VARIANCE * both_squares) & (both_squares > _LEAST_SQUARES)
    return mean, np.sqrt(np.where(is_reliable, spread, np.nan) / (n - 1))


@np.errstate(all="ignore")
def common_means(values: Floats, first: Ints, second: Ints) -> Floats:
    """[2, pairs]: each side's mean where both have a value, or NaN where its sum is not exact.

    It is NaN for a row with negative values too. Those may cancel, and the mean would then differ
    from `row_statistic`'s by more than its last bits.
    """
    rows = _Rows(values, first, second)
    sums = np.zeros((2, 3, len(first)))
    for parts, is_present in rows.in_parts(rows.spare_bits):
        terms = np.concatenate([parts, is_present[None].astype(np.float64)])
        sums[0] += _products(terms, terms[2:], *rows.sides)[:, 0]
        sums[1, :2] += _products(terms[2:], parts, *rows.sides)[0]
    is_sound = rows.is_whole & ~rows.is_signed
    return np.where(is_sound[rows.sides], (sums[:, 0] + sums[:, 1]) / sums[0, 2], np.nan)


class _Rows:
    """The rows that some pairs use, read a few cases at a time."""

    def __init__(self, values: Floats, first: Ints, second: Ints) -> None:
        self._values = values
        self._used, places = distinct(np.concatenate([first, second]))
        self.sides = places.reshape(2, -1)
        self.largest, counts = np.zeros((2, len(self._used)))
        self.is_signed = np.zeros(len(counts), bool)
        for some in self._some_cases():
            self.is_signed |= (some < 0).any(axis=1)
            self.largest = np.fmax(self.largest, np.fmax.reduce(np.abs(some), axis=1))
            counts += np.count_nonzero(~np.isnan(some), axis=1)
        # A sum of a row's terms is exact if they have no more bits than this.
        self.spare_bits = 52 - np.frexp(counts)[1]
        self.is_whole = np.ones(len(counts), bool)
        """Whether the parts so far have left no bit of the row out."""

    def in_parts(self, bits: Ints) -> Iterator[tuple[Floats, Flags]]:
        """[2, rows, cases]: the leading bits, and the next as many. Also where there is a value."""
        units = np.ldexp(1.0, np.frexp(self.largest)[1] - [bits, 2 * bits])[:, :, None]
        for rest in self._some_cases():
            parts, is_absent = np.empty((2, *rest.shape)), np.isnan(rest)
            rest[is_absent] = 0
            for part, unit in zip(parts, units, strict=True):
                rest -= np.multiply(np.rint(rest / unit), unit, out=part)
            self.is_whole &= ~rest.any(axis=1)
            yield parts, ~is_absent

    def _some_cases(self) -> Iterator[Floats]:
        step = max(_VALUES_AT_ONCE // len(self._used), 256)
        for start in range(0, self._values.shape[1], step):
            yield self._values[self._used, start : start + step]


def _products(left: Floats, right: Floats, first: Ints, second: Ints) -> Floats:
    """[left's parts, right's parts, pairs]: inner products of the first row with the second."""
    (ours, our_places), (theirs, their_places) = distinct(first), distinct(second)
    if len(ours) * len(theirs) > _PRODUCTS_WORTH_A_PAIR * len(first):  # as for many small cells
        return np.asarray(np.einsum("apc,bpc->abp", left[:, first], right[:, second]))
    every = left[:, None, ours] @ right[:, theirs].mT
    places = our_places.astype(np.int64) * len(theirs) + their_places
    return np.asarray(every.reshape(len(left), len(right), -1).take(places, axis=2))
