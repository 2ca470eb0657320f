"""One test for many pairs of learners at once."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from resultsdb.stats.arrays import Floats
from resultsdb.stats.registry import TESTS, PairsOfRows
from resultsdb.stats.right_or_wrong import RightOrWrong
from resultsdb.stats.settings import Correction, PairTest, check_alpha, check_choice

_BATCH_PAIRS = 1 << 18


class PairResults(NamedTuple):
    """One entry a pair.

    Attributes:
        n: Cases that both have. For the rank-sum test, the size of the smaller sample.
        n_nonzero: Those of them that differ. For the rank-sum and paired t-tests `n`, or 0 if
            all are equal.
        w_plus: The sum of the ranks where the first is larger, or its Mann-Whitney U.
        w_minus: The same for the second. (w_plus − w_minus) / (w_plus + w_minus) is the
            rank-biserial correlation. The paired t-test has no ranks, and only this quotient
            has a meaning: it is the mean difference over the root of the mean squared one.
        p_value: Two-sided. NaN only under a t-test, where the differences are one
            non-zero number, so that t is undefined, on fewer than 5 cases. On more, it is 0.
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
    # Looking for right-or-wrong scores takes about as long as testing a pair for each row.
    is_worth_a_look = len(first) > 4 * len(values)
    bits = RightOrWrong.of(values) if is_worth_a_look else None
    return compare_rows(PairsOfRows(values, first, second, bits), test)


def compare_rows(pairs: PairsOfRows, test: PairTest) -> PairResults:
    """`compare_pairs`, for input that is known to be well formed."""
    first, second = pairs.first, pairs.second
    n, n_nonzero = np.empty((2, len(first)), dtype=np.int32)
    results = PairResults(n, n_nonzero, *np.empty((3, len(first))))
    for start in range(0, len(first), _BATCH_PAIRS):
        batch = slice(start, start + _BATCH_PAIRS)
        columns = TESTS[test.name].compare(
            pairs._replace(first=first[batch], second=second[batch]), test
        )
        for result, column in zip(results, columns, strict=True):
            np.asarray(result)[batch] = column
    return results


def least_p_value(test: PairTest, n: int) -> float:
    """The least two-sided p-value that the test could give with `n` cases."""
    return TESTS[test.name].least_p(int(n), int(n))


def least_factor(correction: Correction, comparisons: int) -> int:
    """The least by which a correction multiplies the smallest p-value of a family.

    Holm's first step is Bonferroni's. Benjamini-Hochberg leaves p-values as they are when all are
    equally small.
    """
    check_choice("correction", correction, Correction)
    return max(comparisons, 1) if correction in ("holm", "bonferroni") else 1


@lru_cache(maxsize=256)
def enough_cases(test: PairTest, alpha: float, correction: Correction, comparisons: int) -> int:
    """The fewest cases with which one of a family of `comparisons` could be significant."""
    check_alpha(alpha)
    factor = least_factor(correction, comparisons)
    n = 1
    while least_p_value(test, n) * factor >= alpha:
        n += 1
    return n
