"""The tests of two learners. Code asks a test's record about it, and never compares its name."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from resultsdb.stats._kernels import rank_sum_null, signed_rank_null
from resultsdb.stats._kernels.pooled_ranks import PooledRanks
from resultsdb.stats._kernels.signed_rank_sums import SignedRankSums
from resultsdb.stats.arrays import Floats, Ints
from resultsdb.stats.right_or_wrong import RightOrWrong
from resultsdb.stats.settings import PairTest, TestName
from resultsdb.stats.t_tests import paired_t, t_p_values, t_statistics
from resultsdb.stats.units import NO_ERROR, StandardError

_CASES_THAT_MAKE_A_CONSTANT_CERTAIN = 5
WEIGHT_WITHOUT_RANKS = 2**40
"""A test with no ranks splits this between `w_plus` and `w_minus`, to give its effect size."""

_Columns = tuple[Ints, Ints, Floats, Floats, Floats]


class PairsOfRows(NamedTuple):
    """Rows `first` of `values` [learners, cases], each against the same entry of `second`."""

    values: Floats
    first: Ints
    second: Ints
    right_or_wrong: RightOrWrong | None
    seeds: StandardError = NO_ERROR
    balance: float = 1.0
    """The share of their degrees of freedom that the cases keep."""

    def signed_rank_sums(self, test: PairTest) -> SignedRankSums:
        if self.right_or_wrong:
            return self.right_or_wrong.signed_rank_sums(self.first, self.second, test)
        return SignedRankSums.of(self.values, self.first, self.second, test)


@dataclass(frozen=True)
class TestRecord:
    """What there is to know about a test.

    Attributes:
        name: As `--test` and the `comparisons` view spell it.
        title: Its name for readers.
        is_paired: Whether it compares case with case, rather than two whole samples.
        allows_for_overlap: Whether it takes the ratio of test size to training size.
        tests_the_mean: Whether it is a t-test, for which units are weighed by their size.
        has_ranks: Whether `w_plus` and `w_minus` are sums of ranks.
        least_p: The least two-sided p-value that it could give with samples of these two sizes.
        compare: Gives the columns of `PairResults`.
    """

    name: TestName
    title: str
    is_paired: bool
    allows_for_overlap: bool
    least_p: Callable[[int, int], float]
    compare: Callable[[PairsOfRows, PairTest], _Columns]
    tests_the_mean: bool = False
    has_ranks: bool = True


def _signed_rank(pairs: PairsOfRows, test: PairTest) -> _Columns:
    sums = pairs.signed_rank_sums(test)
    plus, minus = sums.totals()
    return sums.n, sums.count, plus, minus, signed_rank_null.two_sided_p(sums, plus, minus)


def _rank_sum(pairs: PairsOfRows, test: PairTest) -> _Columns:
    ranks = PooledRanks(pairs.values, pairs.first, pairs.second, test.tolerance)
    n = np.minimum(*ranks.sizes())
    return n, n * ranks.vary(), *ranks.u_statistics(), rank_sum_null.two_sided_p(ranks)


def _corrected_t(pairs: PairsOfRows, test: PairTest) -> _Columns:
    sums = pairs.signed_rank_sums(test)
    t = t_statistics(pairs.values, pairs.first, pairs.second, sums)
    return sums.n, sums.count, *sums.totals(), _with_constants(t_p_values(sums, t), sums.n)


def _paired_t(pairs: PairsOfRows, test: PairTest) -> _Columns:
    n, differ, correlation, p = paired_t(
        pairs.values, pairs.first, pairs.second, test, pairs.seeds, pairs.balance
    )
    half = differ * WEIGHT_WITHOUT_RANKS / 2
    lead = np.rint(half * correlation)
    return n, n * differ, half + lead, half - lead, _with_constants(p, n)


def _with_constants(p_values: Floats, n: Ints) -> Floats:
    """A constant difference leaves t undefined."""
    return np.where(np.isnan(p_values) & (n >= _CASES_THAT_MAKE_A_CONSTANT_CERTAIN), 0.0, p_values)


def _least_t_p(m: int, n: int) -> float:
    return 0.0 if min(m, n) > 1 else 1.0


def _least_rank_sum_p(m: int, n: int) -> float:
    # Beyond 600 a side the quotient is below the smallest float.
    return min(1.0, 2 / math.comb(m + n, n)) if min(m, n) < 600 else 0.0


SIGNED_RANK = TestRecord(
    name="signed-rank",
    title="Wilcoxon signed-rank",
    is_paired=True,
    allows_for_overlap=False,
    least_p=lambda m, n: min(1.0, math.ldexp(1.0, 1 - min(m, n))),
    compare=_signed_rank,
)
RANK_SUM = TestRecord(
    name="rank-sum",
    title="Wilcoxon rank-sum",
    is_paired=False,
    allows_for_overlap=False,
    least_p=_least_rank_sum_p,
    compare=_rank_sum,
)
CORRECTED_T = TestRecord(
    name="corrected-t",
    title="corrected resampled t",
    is_paired=True,
    allows_for_overlap=True,
    least_p=_least_t_p,
    compare=_corrected_t,
    tests_the_mean=True,
)
PAIRED_T = TestRecord(
    name="paired-t",
    title="paired t",
    is_paired=True,
    allows_for_overlap=False,
    least_p=_least_t_p,
    compare=_paired_t,
    tests_the_mean=True,
    has_ranks=False,
)

TESTS = {record.name: record for record in (SIGNED_RANK, RANK_SUM, CORRECTED_T, PAIRED_T)}
