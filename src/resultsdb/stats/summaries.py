"""Statistics of each row of a matrix in which NaN means no value.

Rows are sorted before they are summed, so neither column order nor padding changes a bit.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from resultsdb.stats.arrays import Floats, Ints
from resultsdb.stats.equality import equal
from resultsdb.stats.settings import DEFAULT_TOLERANCE, Statistic, check_choice

_PRED_LIMIT = 0.25
_VALUES_AT_ONCE = 2_000_000
# Sums of squares neither overflow nor vanish for magnitudes within 2 to the ± this power.
_SAFE_EXPONENT = 400


def row_statistic(values: Floats, statistic: str, tolerance: float = DEFAULT_TOLERANCE) -> Floats:
    """The "mean", "median", "root_mean" or "pred25" (share up to 0.25) of each row of [rows, n].

    NaN for a row without values, or where opposite infinities leave the statistic undefined.
    """
    check_choice("statistic", statistic, Statistic)
    if values.size == 0:
        return np.full(len(values), np.nan)
    if len(values) > 1 and values.size > _VALUES_AT_ONCE:  # each part is copied to be sorted
        parts = np.array_split(values, min(len(values), 2 * values.size // _VALUES_AT_ONCE))
        with ThreadPoolExecutor(2) as pool:
            statistics = pool.map(lambda part: _statistic(part, statistic, tolerance), parts)
            return np.concatenate(list(statistics))
    return _statistic(values, statistic, tolerance)


def _statistic(values: Floats, statistic: str, tolerance: float) -> Floats:
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        if statistic == "pred25":
            return _share_within_limit(values, tolerance)
        rows = SortedRows(values)
        if statistic == "root_mean":
            return np.sqrt(rows.mean())
        return rows.mean() if statistic == "mean" else rows.median()


def row_std(values: Floats) -> Floats:
    """The sample standard deviation of each row; NaN with under two values or an infinite one."""
    if values.size == 0:
        return np.full(len(values), np.nan)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        return SortedRows(values).std()


def row_summary(values: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean, median and standard deviation of each row of a non-empty matrix, from one sort."""
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        rows = SortedRows(values)
        return rows.mean(), rows.median(), rows.std()


def _share_within_limit(values: Floats, tolerance: float) -> Floats:
    within = values <= _PRED_LIMIT
    near = np.nonzero(~within & (values <= _PRED_LIMIT / (1 - tolerance) * (1 + 1e-9)))
    within[near] = equal(values[near], _PRED_LIMIT, tolerance)
    return np.asarray(within.sum(axis=1) / (~np.isnan(values)).sum(axis=1))


class SortedRows:
    """The rows of a non-empty matrix in ascending order. The caller silences float warnings."""

    def __init__(self, values: Floats) -> None:
        self._sorted = np.array(values, dtype=np.float64, order="C")
        self._sorted.sort(axis=1)
        rows, width = values.shape
        self._starts = np.arange(rows) * width
        self.count: Ints = np.full(rows, width)
        if np.isnan(self._sorted[:, -1]).any():
            self.count -= np.einsum("ij->i", np.isnan(self._sorted), dtype=np.int64)
        self.least = self._at(np.zeros_like(self.count))
        self.greatest = self._at(self.count - 1)

    def median(self) -> Floats:
        low, high = self._at((self.count - 1) // 2), self._at(self.count // 2)
        middle = (low + high) / 2
        return np.where(np.isinf(middle), low / 2 + high / 2, middle) + 0.0

    def mean(self) -> Floats:
        scaled, exponent = self._scaled()
        return np.ldexp(self._mean_of(scaled, exponent), exponent) + 0.0

    def std(self) -> Floats:
        scaled, exponent = self._scaled()
        squares = scaled - self._mean_of(scaled, exponent)[:, None]
        squares *= squares
        deviation = np.sqrt(self._sums(squares) / (self.count - 1))
        return np.ldexp(np.where(self.count > 1, deviation, np.nan), exponent)

    def _at(self, places: Ints) -> Floats:
        return np.asarray(self._sorted.take(self._starts + np.maximum(places, 0)))

    def _scaled(self) -> tuple[Floats, Ints]:
        """The rows, with extreme ones divided by a power of two, and that power."""
        size = np.maximum(np.abs(self.least), np.abs(self.greatest))
        # An infinite row is scaled too, lest its finite values overflow to the other infinity.
        exponent = np.frexp(np.fmin(size, np.finfo(np.float64).max))[1].astype(np.int64)
        exponent[(np.abs(exponent) < _SAFE_EXPONENT) | (self.count == 0)] = 0
        if not exponent.any():
            return self._sorted, exponent
        extreme = np.flatnonzero(exponent)
        scaled = self._sorted.copy()
        scaled[extreme] = np.ldexp(scaled[extreme], -exponent[extreme, None])
        return scaled, exponent

    def _mean_of(self, scaled: Floats, exponent: Ints) -> Floats:
        # Clipping makes the mean of a constant row that constant, despite round-off.
        bounds = np.ldexp(self.least, -exponent), np.ldexp(self.greatest, -exponent)
        return np.clip(self._sums(scaled) / self.count, *bounds)

    def _sums(self, rows: Floats) -> Floats:
        """Sum just the values of each row: summing the padding too would regroup the terms."""
        edges = np.stack([self._starts, self._starts + self.count], axis=1).ravel()
        return np.add.reduceat(rows.ravel(), edges[edges < rows.size])[::2]
