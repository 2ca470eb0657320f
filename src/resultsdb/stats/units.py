"""The arithmetic of independent units: groups of cases, and the uncertainty that seeds add."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from resultsdb.stats.summaries import row_statistic
from resultsdb.tabular.grouping import Floats, Ints, as_matrices


class StandardError(NamedTuple):
    """One for each learner or pair, with the degrees of freedom of its estimate."""

    size: Floats
    df: Floats

    def of_rows(self, rows: Ints) -> "StandardError":
        """A single entry stands for every row."""
        return StandardError(self.size.take(rows, mode="clip"), self.df.take(rows, mode="clip"))


NO_ERROR = StandardError(np.zeros(1), np.ones(1))


def combined(*errors: StandardError) -> StandardError:
    """That of a sum or difference of independent terms, with Satterthwaite's degrees of freedom."""
    size = reduce(np.hypot, (error.size for error in errors))
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = [(error.size / size) ** 4 / error.df for error in errors]
        return StandardError(size, 1 / reduce(np.add, shares))


def unit_statistics(values: Floats, units: Ints, statistic: str = "mean") -> Floats:
    """[learners, units] from [learners, cases], given each case's unit. NaN is left out."""
    n_units = int(units.max(initial=-1)) + 1
    statistics = np.empty((len(values), n_units))
    for some, cases in as_matrices(units, n_units, np.arange(len(units), dtype=np.float64)):
        members = values[:, cases.astype(np.int64)].reshape(-1, cases.shape[1])
        statistics[:, some] = row_statistic(members, statistic).reshape(len(values), len(some))
    return statistics


def weighted_units(values: Floats, units: Ints, statistic: str = "mean") -> Floats:
    """A value for each unit, such that plain methods on them speak of the statistic of all cases.

    For a mean, these are the jackknife's pseudo-values, in which a large unit stands further out.
    Units of one size keep their means. Sizes as plain weights would give too small a variance
    where a few units hold most of the cases.
    """
    by_unit, overall = unit_statistics(values, units, statistic), row_statistic(values, statistic)
    with np.errstate(invalid="ignore", divide="ignore"):
        gaps = by_unit - overall[:, None]
        if statistic == "mean":
            sizes = np.rint(unit_statistics(~np.isnan(values) * 1.0, units) * np.bincount(units))
            n_others = np.count_nonzero(sizes, axis=1, keepdims=True) - 1
            gaps *= n_others * sizes / (sizes.sum(axis=1, keepdims=True) - sizes)
        weighted = gaps + (overall - row_statistic(gaps, statistic))[:, None]
    return np.where(np.isnan(weighted), by_unit, weighted)
