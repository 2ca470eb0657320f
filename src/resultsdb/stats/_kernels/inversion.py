"""The distribution of a random sum of mid-ranks, from its characteristic function.

A sum of doubled ranks r is a whole number, so a finite Fourier series gives its distribution.
If the sum is at most w, its mean is m, and the period N is odd and above m + |w − m|, the chance is

    1/2 + (x + Σ sin(2x·a) / sin(a) · Π cos(r·a)) / N,    where x = w − m + 1/2,

and the sum runs over the angles a = πk/N for k = 1 … (N − 1)/2. No term is left out, so the only
error is round-off. The product is taken some places at a time, as many pairs tie alike in those.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from resultsdb.stats._kernels.flagged_ranks import MASK_BITS
from resultsdb.stats._kernels.tie_patterns import examples_of, size_of
from resultsdb.stats.arrays import Floats, Ints
from resultsdb.tabular.grouping import distinct

# These fix the order of the arithmetic, so that no bit of a result depends on the other entries.
_PLACES_A_FACTOR, _TERMS_A_SUM = (10, 5, 1), 64
_EDGE_BITS = MASK_BITS + 1
_ALL_EDGES = 2**_EDGE_BITS - 1
_TERMS_AT_ONCE = 1 << 16


def inverted_cdf(pattern: Ints, shift: Ints, doubled_sum: Ints) -> tuple[Floats, Floats]:
    """P(2W ≤ doubled_sum) for ranks that tie in this pattern, and the most that it is off by."""
    n = size_of(pattern)
    mean = n * (n + 1) // 2 + n * shift
    # Periods come in a few lengths, as only entries of one period can share their factors.
    span = mean + np.abs(doubled_sum - mean)
    step = np.maximum(2 ** size_of(span) // 4, 4 * _TERMS_A_SUM)
    periods = (span // step + 1) * step + 1
    chances = np.empty(len(n))
    for period in np.unique(periods).tolist():
        same = np.flatnonzero(periods == period)
        excess = doubled_sum[same] - mean[same]
        series = _series(pattern[same], shift[same], excess, period)
        chances[same] = 0.5 + (excess + 0.5 + series) / period
    return chances, _most_round_off(n, periods // 2)


def _most_round_off(n: Ints, n_terms: Ints) -> Floats:
    """A bound for any order of adding, in which u = 2⁻⁵³ is the error of one operation.

    Each of a term's n + 2 sines and cosines is off by at most 20u: 15u from an angle below 2π,
    4u from the function and u from multiplying. Each addition that the term goes through adds u.
    Those are shares of 1 / (N sin(πk/N)) ≤ 1 / 2k, which sums to at most (1 + log(terms)) / 2.
    """
    roundings = 20 * (n + 2) + _TERMS_A_SUM + n_terms / _TERMS_A_SUM
    return np.asarray(2.0**-53 * roundings * (1 + np.log(n_terms)) / 2)


def _series(pattern: Ints, shift: Ints, excess: Ints, period: int) -> Floats:
    """The sum over the angles, for each entry."""
    n = size_of(pattern)
    edges = shift << _EDGE_BITS | (2 * pattern + 1) << (MASK_BITS - n)
    factors = _Factors(edges, np.zeros_like(n), n.max(), _PLACES_A_FACTOR)
    excesses, wave_rows = distinct(excess)
    sines, cosines = _sines_and_cosines(period)
    totals = np.zeros(len(n))
    # Even one entry may have a row of a table for each place.
    width = _TERMS_A_SUM * max(1, _TERMS_AT_ONCE // (_TERMS_A_SUM * max(len(n), MASK_BITS)))
    for first in range(1, period // 2 + 1, width):
        k = np.arange(first, min(first + width, period // 2 + 1))
        waves = _at_multiples(sines, 2 * excesses.astype(np.int64) + 1, k) / sines[k]
        for some, terms, scratch in _products(factors.table(cosines, k), factors.rows):
            waves.take(wave_rows[some], axis=0, out=scratch, mode="clip")
            sides = (side.reshape(len(side), -1, _TERMS_A_SUM) for side in (terms, scratch))
            for sums in np.vecdot(*sides).T:
                totals[some] += sums
    return totals


class _Factors:
    """Π cos(r·a) for each entry, as the product of some `rows` of a table.

    Bit `MASK_BITS − i` of an entry's edges says that a group of ties begins or ends after the
    lowest i places, and the bits above them hold its shift. A factor has the groups that begin
    within `places[0]` places. It is itself the product of smaller ones, down to single groups.
    """

    def __init__(self, edges: Ints, starts: Ints, n_places: int, places: Sequence[int]) -> None:
        starts = starts + np.arange(0, n_places, places[0])[:, None]
        later = edges & (_ALL_EDGES >> (starts + places[0]))
        beginnings = (edges & (_ALL_EDGES >> starts)) - later
        end = (1 << size_of(later)) // 2
        edges = np.where(beginnings > 0, edges & ~_ALL_EDGES | beginnings | end, 0).ravel()
        examples, rows = examples_of(edges)
        self.rows, self._edges = rows.reshape(starts.shape), edges[examples]
        self._parts = None
        if places[1:]:
            self._parts = _Factors(self._edges, starts.ravel()[examples], places[0], places[1:])

    def table(self, cosines: Floats, k: Ints) -> Floats:
        """[rows, angles]"""
        if self._parts is None:
            return _of_groups(self._edges, cosines, k)
        table = np.empty((len(self._edges), len(k)))
        for some, terms, _ in _products(self._parts.table(cosines, k), self._parts.rows):
            table[some] = terms
        return table


def _of_groups(edges: Ints, cosines: Floats, k: Ints) -> Floats:
    """[groups, angles]: the cosine for each group's rank, to the power of its size."""
    shift, edges = np.divmod(edges, _ALL_EDGES + 1)
    start, stop = _EDGE_BITS - size_of(edges), _EDGE_BITS - size_of(edges & -edges)
    ranks, rows = distinct(start + stop + 1 + 2 * shift)
    squared, sizes = _at_multiples(cosines, ranks.astype(np.int64), k), stop - start
    powers = np.ones((len(rows), len(k)))
    for bit in range(int(sizes.max()).bit_length()):
        has_bit = np.flatnonzero(sizes >> bit & 1)
        powers[has_bit] *= squared[rows[has_bit]]
        squared *= squared
    return powers


def _products(table: Floats, rows: Ints) -> Iterator[tuple[slice, Floats, Floats]]:
    """Blocks of entries, with the product of each one's rows, and an array of no meaning."""
    step = max(1, _TERMS_AT_ONCE // table.shape[1])
    buffers = np.empty((2, min(step, rows.shape[1]), table.shape[1]))
    for start in range(0, rows.shape[1], step):
        some = slice(start, start + step)
        terms, scratch = buffers[:, : rows.shape[1] - start]
        table.take(rows[0, some], axis=0, out=terms, mode="clip")
        for factor in range(1, len(rows)):
            terms *= table.take(rows[factor, some], axis=0, out=scratch, mode="clip")
        yield some, terms, scratch


def _at_multiples(circle: Floats, multiples: Ints, k: Ints) -> Floats:
    places = np.outer(multiples, k)
    places -= places // len(circle) * len(circle)  # several times as quick as %
    return circle.take(places)


@lru_cache(maxsize=16)
def _sines_and_cosines(period: int) -> tuple[Floats, Floats]:
    """Of each multiple of π / period, once round the circle."""
    angles = np.arange(2 * period) * (np.pi / period)
    return np.sin(angles), np.cos(angles)
