"""One test for many pairs of learners at once."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from resultsdb.stats.arrays import Floats, Ints
from resultsdb.stats.differences import difference_blocks
from resultsdb.stats.settings import Correction, PairTest, check_alpha, check_choice
from resultsdb.stats.signed_rank_null import two_sided_p
from resultsdb.stats.signed_rank_sums import SignedRankSums

_BATCH_PAIRS = 1 << 15


class PairResults(NamedTuple):
    """One entry a pair."""

    n: NDArray[np.int32]
    n_nonzero: NDArray[np.int32]
    w_plus: Floats
    w_minus: Floats
    p_value: Floats


def compare_pairs(
    values: Floats, first: ArrayLike, second: ArrayLike, test: PairTest
) -> PairResults:
    """Test row `first[i]` of `values` [learners, cases] against row `second[i]`, for each i."""
    values = np.ascontiguousarray(values, dtype=np.float64)
    if values.shape[1] == 0:
        values = np.full((len(values), 1), np.nan)
    rows = np.arange(len(values))
    first, second = rows[np.asarray(first, np.int64)], rows[np.asarray(second, np.int64)]
    if first.shape != second.shape:
        raise ValueError("Every pair needs a first and a second row.")
    n, n_nonzero = np.empty((2, len(first)), dtype=np.int32)
    results = PairResults(n, n_nonzero, *np.empty((3, len(first))))
    for start in range(0, len(first), _BATCH_PAIRS):
        batch = slice(start, start + _BATCH_PAIRS)
        columns = _TESTS[test.name](values, first[batch], second[batch], test)
        for result, column in zip(results, columns, strict=True):
            result[batch] = column
    return results


def least_p_value(test: PairTest, n: int) -> float:
    """The least two-sided p-value that the test could give with `n` cases."""
    if test.name == "corrected-t":
        return 0.0 if n > 1 else 1.0
    if test.name == "rank-sum":
        # Beyond 600 a side the quotient is below the smallest float.
        return min(1.0, 2 / math.comb(2 * n, n)) if n < 600 else 0.0
    return min(1.0, math.ldexp(1.0, 1 - int(n)))


def enough_cases(test: PairTest, alpha: float, correction: Correction, comparisons: int) -> int:
    """The fewest cases with which one of a family of `comparisons` could be significant.

    Holm's first step is Bonferroni's, so both need the least p-value times the size of the family
    to be below alpha. Benjamini-Hochberg leaves p-values as they are when all are equally small,
    so it needs no more cases than no correction does.
    """
    check_alpha(alpha)
    check_choice("correction", correction, Correction)
    factor = max(comparisons, 1) if correction in ("holm", "bonferroni") else 1
    n = 1
    while least_p_value(test, n) * factor >= alpha:
        n += 1
    return n


def _signed_rank(
    values: Floats, first: Ints, second: Ints, test: PairTest
) -> tuple[Ints, Ints, Floats, Floats, Floats]:
    sums = SignedRankSums.zeroed(len(first), test)
    for block in difference_blocks(values, first, second, test):
        sums.add(block)
    return sums.n, sums.n_nonzero, *sums.totals(), two_sided_p(sums)


_TESTS = {"signed-rank": _signed_rank}
