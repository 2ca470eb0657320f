"""The distribution of a random sum of mid-ranks, from its characteristic function.

A sum of doubled ranks r is a whole number, so a finite Fourier series gives its distribution.
If the sum is at most w, its mean is m, and the period N is odd and above m + |w − m|, the chance is

    1/2 + (x + Σ sin(2x·a) / sin(a) · Π cos(r·a)) / N,    where x = w − m + 1/2,

and the sum runs over the angles a = πk/N for k = 1 … (N − 1)/2. No term is left out, so the only
error is round-off. The product is taken ten places at a time, since many pairs tie alike in those.
"""

from functools import lru_cache

import numpy as np

from resultsdb.stats._kernels.flagged_ranks import MASK_BITS
from resultsdb.stats._kernels.tie_patterns import examples_of, ranks_of, size_of
from resultsdb.stats.arrays import Floats, Ints

# These fix the order of the arithmetic, so that no bit of a result depends on the other entries.
_PLACES_A_FACTOR, _TERMS_A_SUM = 10, 64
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
    edges = (2 * pattern + 1) << (MASK_BITS - n)
    starts = range(0, n.max(), _PLACES_A_FACTOR)
    factors = [_Factor(edges, shift, start, start + _PLACES_A_FACTOR) for start in starts]
    excesses, wave_rows = np.unique(excess, return_inverse=True)
    sines, cosines = _sines_and_cosines(period)
    totals = np.zeros(len(n))
    width = _TERMS_A_SUM * max(1, _TERMS_AT_ONCE // (_TERMS_A_SUM * len(n)))
    for first in range(1, period // 2 + 1, width):
        k = np.arange(first, min(first + width, period // 2 + 1))
        waves = sines[np.outer(2 * excesses + 1, k) % len(sines)] / sines[k]
        tables = [(factor.table(cosines, k), factor.rows) for factor in factors]
        _add_products(totals, [*tables, (waves, wave_rows)])
    return totals


def _add_products(totals: Floats, tables: list[tuple[Floats, Ints]]) -> None:
    """Multiply each entry's rows of the tables together, and add the terms to its total."""
    (first, first_rows), *others, (last, last_rows) = tables
    step = max(1, _TERMS_AT_ONCE // first.shape[1])
    buffers = np.empty((2, min(step, len(totals)), first.shape[1]))
    for start in range(0, len(totals), step):
        some = slice(start, start + step)
        terms, scratch = buffers[:, : len(totals[some])]
        first.take(first_rows[some], axis=0, out=terms, mode="clip")
        for table, rows in others:
            terms *= table.take(rows[some], axis=0, out=scratch, mode="clip")
        last.take(last_rows[some], axis=0, out=scratch, mode="clip")
        sides = (side.reshape(len(side), -1, _TERMS_A_SUM) for side in (terms, scratch))
        for sums in np.einsum("ijk,ijk->ji", *sides):
            totals[some] += sums


class _Factor:
    """Π cos(r·a) over the groups of ties that begin from place `start` up to `stop`.

    Bit `MASK_BITS − i` of `edges` says that a group begins or ends after the lowest i places.
    Entries with the same such groups share a row of the table, which `rows` gives.
    """

    def __init__(self, edges: Ints, shift: Ints, start: int, stop: int) -> None:
        later = edges % (2 << (MASK_BITS - stop))
        beginnings = edges % (2 << (MASK_BITS - start)) - later
        end = 2 ** size_of(later) // 2
        edges = np.where(beginnings > 0, beginnings | end, 0)
        examples, self.rows = examples_of(edges | shift << (MASK_BITS + 1))
        edges, shift, middle = edges[examples], shift[examples], (start + stop) // 2
        self._halves = []
        if stop - start == _PLACES_A_FACTOR:
            self._halves = [
                _Factor(edges, shift, start, middle),
                _Factor(edges, shift, middle, stop),
            ]
        else:
            pattern = edges // np.maximum(2 * (edges & -edges), 1)
            places_below = MASK_BITS + 1 - size_of(edges)
            ranks = ranks_of(pattern, shift + places_below)
            self._ranks, self._rank_rows = np.unique(ranks.T, return_inverse=True)

    def table(self, cosines: Floats, k: Ints) -> Floats:
        """[rows, angles]"""
        if self._halves:
            lower, upper = (half.table(cosines, k).take(half.rows, axis=0) for half in self._halves)
            return np.multiply(lower, upper, out=lower)
        of_ranks = cosines[np.outer(self._ranks, k) % len(cosines)]
        return np.asarray(of_ranks.take(self._rank_rows, axis=0).prod(axis=0))


@lru_cache(maxsize=16)
def _sines_and_cosines(period: int) -> tuple[Floats, Floats]:
    """Of each multiple of π / period, once round the circle."""
    angles = np.arange(2 * period) * (np.pi / period)
    return np.sin(angles), np.cos(angles)
