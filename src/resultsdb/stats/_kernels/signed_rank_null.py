"""P-values of signed-rank sums: exact given the ties when few or all tied, and else normal."""

from functools import lru_cache

import numpy as np

from resultsdb.stats._kernels.distributions import fair_binomial_cdf, normal_cdf
from resultsdb.stats._kernels.signed_rank_sums import SignedRankSums
from resultsdb.stats._kernels.tied_signed_ranks import tied_cdf
from resultsdb.stats.arrays import Bools, Floats, Ints

EXACT_LIMIT = 50
# With this many ranked zeros, a sum of more ranks is always the larger, so more change nothing.
_DECISIVE_ZEROS = EXACT_LIMIT**2 // 4 + 1
# Tabulating the normal tail pays when this many pairs share a size up to this.
_TABULATED_PAIRS, _TABULATED_SIZE = 1000, 300


def two_sided_p(sums: SignedRankSums, plus: Floats, minus: Floats) -> Floats:
    """Twice the smaller tail, at most 1. `plus` and `minus` are the `totals` of the sums."""
    tail = lower_tail(sums, plus < minus, np.minimum(plus, minus))
    tail *= 2
    return np.minimum(tail, 1.0, out=tail)


def lower_tail(sums: SignedRankSums, of_plus: Bools, total: Floats) -> Floats:
    """The chance of a sum no larger than `total`, which is W+ where `of_plus` and else W−."""
    is_plain = (sums.tie_term == 0) & (sums.count <= _TABULATED_SIZE)
    if sums.test.zeros != "drop":
        is_plain &= sums.ranked_zeros == 0
    tail, is_tabulated = _from_tables(sums.count * is_plain, total)
    rest = np.flatnonzero(~is_tabulated & (sums.count > 0))
    if len(rest):
        tail[rest] = _worked_out(sums, rest, of_plus[rest])
    return tail


def _from_tables(n: Ints, total: Floats) -> tuple[Floats, Bools]:
    """The tails of untied sums of `n` ranks, and where a table gives them. Elsewhere they are 1."""
    frequency = np.bincount(n, minlength=_TABULATED_SIZE + 1)
    frequency[EXACT_LIMIT + 1 :] //= _TABULATED_PAIRS
    sizes = np.flatnonzero(frequency[1:]) + 1
    tables = [np.ones(1), *map(_untied_table, sizes.tolist())]
    starts = np.zeros(len(frequency), np.int64)
    starts[sizes] = np.cumsum(list(map(len, tables)))[:-1]
    places = starts.take(n)
    is_tabulated = places > 0
    places += total.astype(np.int64)
    places *= is_tabulated
    return np.concatenate(tables).take(places), is_tabulated


def _worked_out(sums: SignedRankSums, pairs: Ints, of_plus: Bools) -> Floats:
    n, zeros, tie_term = sums.count[pairs], sums.ranked_zeros[pairs], sums.tie_term[pairs]
    flagged_sum, flagged = sums.flagged_sum[pairs], sums.flagged[pairs]
    rank_sum = np.where(of_plus, n * (n + 1) / 2 - flagged_sum, flagged_sum)
    count = np.where(of_plus, n - flagged, flagged)
    tail, is_few, all_tie = np.empty(len(n)), n <= EXACT_LIMIT, sums.all_tie(pairs)
    few = np.flatnonzero(is_few)
    if len(few):
        shift = np.minimum(zeros[few], _DECISIVE_ZEROS)
        doubled = (2 * rank_sum[few]).astype(np.int64) + 2 * shift * count[few]
        tail[few] = tied_cdf(n[few], sums.ties[pairs[few]], shift, doubled)
    signs_only = np.flatnonzero(~is_few & all_tie)
    if len(signs_only):
        # Every rank is (n + 1) / 2, so the sum counts signs: this is McNemar's exact test.
        signs = np.rint(2 * rank_sum[signs_only] / (n[signs_only] + 1)).astype(np.int64)
        tail[signs_only] = fair_binomial_cdf(signs, n[signs_only])
    many = np.flatnonzero(~is_few & ~all_tie)
    if len(many):
        n, zeros = n[many], zeros[many]
        excess = rank_sum[many] - n * (n + 1) / 4 + zeros * (count[many] - n / 2)
        tail[many] = normal_cdf(excess / null_sd(n, tie_term[many], zeros, sums.test.zeros))
    return tail


def is_exact(sums: SignedRankSums) -> Bools:
    """Where the p-value is no approximation."""
    return (sums.count <= EXACT_LIMIT) | sums.all_tie()


def null_sd(n_nonzero: Ints, tie_term: Floats, ranked_zeros: Ints, zeros: str) -> Floats:
    """The standard deviation of W+ when neither side is better."""
    n, below = n_nonzero.astype(np.float64), ranked_zeros.astype(np.float64)
    squares = n * (n + 1) * (2 * n + 1) / 6 - tie_term / 12 + below * n * (n + 1 + below)
    if zeros == "split":
        # Split ranks never vary, but the tools that split them count them as if they did.
        squares += below * (below + 1) ** 2 / 4
    return np.sqrt(squares / 4)


@lru_cache(maxsize=128)
def _untied_table(n: int) -> Floats:
    """P(W ≤ w) for every possible w."""
    total = n * (n + 1) // 2
    if n <= EXACT_LIMIT:
        return untied_cdf(n, total)
    deviation = null_sd(np.array([n]), np.zeros(1), np.zeros(1, dtype=np.int64), "drop")
    return normal_cdf((np.arange(total + 1) - total / 2) / deviation)


def untied_cdf(n: int, limit: int) -> Floats:
    """P(W ≤ w) for w = 0 … limit, where W sums a random subset of the ranks 1 … n."""
    chances = np.zeros(limit + 1)
    chances[0] = 1.0
    for rank in range(1, n + 1):
        reach = min(limit, rank * (rank + 1) // 2) + 1
        if rank < reach:
            chances[rank:reach] += chances[: reach - rank]
        chances[:reach] /= 2
    return np.cumsum(chances)
