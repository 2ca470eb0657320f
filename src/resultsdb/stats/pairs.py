"""One test for many pairs of learners at once."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from resultsdb.stats._kernels import rank_sum_null, signed_rank_null
from resultsdb.stats._kernels.pooled_ranks import PooledRanks
from resultsdb.stats._kernels.signed_rank_sums import SignedRankSums
from resultsdb.stats.arrays import Floats, Ints
from resultsdb.stats.settings import Correction, PairTest, check_alpha, check_choice
from resultsdb.stats.t_tests import t_p_values, t_statistics

_BATCH_PAIRS = 1 << 15


class PairResults(NamedTuple):
    """One entry a pair.

    Attributes:
        n: Cases that both have. For the rank-sum test, the size of the smaller sample.
        n_nonzero: Those of them that differ. For the rank-sum test `n`, or 0 if all are equal.
        w_plus: The sum of the ranks where the first is larger, or its Mann-Whitney U.
        w_minus: The same for the second. (w_plus − w_minus) / (w_plus + w_minus) is the
            rank-biserial correlation.
        p_value: Two-sided. NaN only under the corrected t-test, where all the differences are
            one finite, non-zero number and t is undefined.
    """

    n: NDArray[np.int32]
    n_nonzero: NDArray[np.int32]
    w_plus: Floats
    w_minus: Floats
    p_value: Floats


def compare_pairs(
    values: Floats, first: ArrayLike, second: ArrayLike, test: PairTest
) -> PairResults:
    """Test row `first[i]` of `values` [learners, cases] against row `second[i]`, for each i.

    NaN means that a learner has no row for a case; pass a failed score as the worst infinity.
    The function is pure and works in blocks, so calls may run in threads. A pair's result does
    not depend on the other pairs or on the order of the columns, to the bit.
    """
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
            np.asarray(result)[batch] = column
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


_Columns = tuple[Ints, Ints, Floats, Floats, Floats]


def _signed_rank(values: Floats, first: Ints, second: Ints, test: PairTest) -> _Columns:
    sums = SignedRankSums.of(values, first, second, test)
    return sums.n, sums.count, *sums.totals(), signed_rank_null.two_sided_p(sums)


def _rank_sum(values: Floats, first: Ints, second: Ints, test: PairTest) -> _Columns:
    ranks = PooledRanks(values, first, second, test.tolerance)
    n = np.minimum(*ranks.sizes())
    return n, n * ranks.vary(), *ranks.u_statistics(), rank_sum_null.two_sided_p(ranks)


def _corrected_t(values: Floats, first: Ints, second: Ints, test: PairTest) -> _Columns:
    sums, t = t_statistics(values, first, second, test)
    return sums.n, sums.count, *sums.totals(), t_p_values(sums, t)


_TESTS = {"signed-rank": _signed_rank, "rank-sum": _rank_sum, "corrected-t": _corrected_t}
