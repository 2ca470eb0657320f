"""P-values of signed-rank sums: exact given the ties when few or all tied, and else normal."""

from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from resultsdb.stats._kernels.differences import row_blocks
from resultsdb.stats._kernels.distributions import fair_binomial_cdf, normal_cdf
from resultsdb.stats._kernels.flagged_ranks import MASK_BITS
from resultsdb.stats._kernels.signed_rank_sums import SignedRankSums
from resultsdb.stats._kernels.tie_patterns import (
    like_batches,
    ranks_of,
    size_of,
    tie_pattern,
    top_groups,
    windows,
)
from resultsdb.stats.arrays import Bools, Floats, Ints

EXACT_LIMIT = 50
# With this many ranked zeros, a sum of more ranks is always the larger, so more change nothing.
_DECISIVE_ZEROS = EXACT_LIMIT**2 // 4 + 1
# Tabulating the normal tail pays when this many pairs share a size up to this.
_TABULATED_PAIRS, _TABULATED_SIZE = 1000, 300
_TABLE_ENTRIES, _LOWER_TABLE_ENTRIES = 1 << 17, 1 << 20
# So few ranks tie in too few ways to be worth halving.
_FEWEST_UPPER_RANKS = 10
# The table is rebuilt after this many ranks, so that it starts short and in narrow integers.
_STAGES = (0, 15, 23, 31, 40, MASK_BITS)


def two_sided_p(sums: SignedRankSums) -> Floats:
    """Twice the smaller tail, at most 1."""
    plus, minus = sums.totals()
    return np.minimum(2 * lower_tail(sums, plus < minus), 1.0)


def lower_tail(sums: SignedRankSums, of_plus: Bools) -> Floats:
    """The chance of a sum no larger than W+ (where `of_plus`) or W− (elsewhere)."""
    n, zeros = sums.count, sums.ranked_zeros
    rank_sum = np.where(of_plus, n * (n + 1) / 2 - sums.flagged_sum, sums.flagged_sum)
    tail = np.ones(len(n))
    pending = n > 0

    plain = pending & (sums.tie_term == 0) & (zeros == 0) & (n <= _TABULATED_SIZE)
    frequency = np.bincount(n[plain], minlength=_TABULATED_SIZE + 1)
    frequency[EXACT_LIMIT + 1 :] //= _TABULATED_PAIRS
    for size in np.flatnonzero(frequency).tolist():
        chosen = np.flatnonzero(plain & (n == size))
        tail[chosen] = _untied_table(size)[rank_sum[chosen].astype(np.int64)]
        pending[chosen] = False
    if not pending.any():
        return tail

    count = np.where(of_plus, n - sums.flagged, sums.flagged)
    few = np.flatnonzero(pending & (n <= EXACT_LIMIT))
    if len(few):
        shift = np.minimum(zeros[few], _DECISIVE_ZEROS)
        doubled = (2 * rank_sum[few]).astype(np.int64) + 2 * shift * count[few]
        tail[few] = tied_cdf(n[few], sums.ties[few], shift, doubled)
    pending &= n > EXACT_LIMIT
    signs_only = np.flatnonzero(pending & _all_tie(sums))
    if len(signs_only):
        # Every rank is (n + 1) / 2, so the sum counts signs: this is McNemar's exact test.
        signs = np.rint(2 * rank_sum[signs_only] / (n[signs_only] + 1)).astype(np.int64)
        tail[signs_only] = fair_binomial_cdf(signs, n[signs_only])
        pending[signs_only] = False
    many = np.flatnonzero(pending)
    if len(many):
        n, zeros = n[many], zeros[many]
        excess = rank_sum[many] - n * (n + 1) / 4 + zeros * (count[many] - n / 2)
        tail[many] = normal_cdf(excess / null_sd(n, sums.tie_term[many], zeros, sums.test.zeros))
    return tail


def is_exact(sums: SignedRankSums) -> Bools:
    """Where the p-value is no approximation."""
    return (sums.count <= EXACT_LIMIT) | _all_tie(sums)


def _all_tie(sums: SignedRankSums) -> Bools:
    # One group of ties has the term n³ − n, and any other grouping at most n(n − 1)(n − 2).
    n = sums.count.astype(np.float64)
    return sums.tie_term > n**2 * (n - 1)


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


# The exact distribution of a sum of ranks when each rank is included on the toss of a coin.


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


def tied_cdf(n: Ints, ties: Ints, shift: Ints, doubled_sum: Ints) -> Floats:
    """P(2W ≤ doubled_sum) for each entry, given its ties (see `FlaggedRanks.ties`).

    W sums a random subset of `n` mid-ranks, each raised by `shift`. The lower and the upper ranks
    are counted apart and then matched, since far more pairs tie alike in a half than in the whole.
    """
    pattern = tie_pattern(n, ties)
    upper = top_groups(pattern, np.minimum(n, np.maximum(n * 4 // 9, _FEWEST_UPPER_RANKS)))
    lower = pattern >> size_of(upper)
    n_lower = size_of(lower)
    lower_sum = np.minimum(doubled_sum, n_lower * (n_lower + 1 + 2 * shift))
    chances = np.empty(len(n))
    for low in like_batches(lower | (shift << MASK_BITS), lower_sum, _LOWER_TABLE_ENTRIES):
        low_ranks = _raised_ranks(lower[low.examples], shift[low.examples])
        ways, own = _count_subsets(low_ranks, low.limit), low.entries
        patterns, raised, sums = upper[own], shift[own] + n_lower[own], doubled_sum[own]
        for high in like_batches(patterns | (raised << MASK_BITS), sums, _TABLE_ENTRIES):
            ranks = _raised_ranks(patterns[high.examples], raised[high.examples])
            counts, width = _count_subsets(ranks, high.limit), min(low.limit, high.limit) + 1
            # From the limit down, so that a window meets the lower sums in their own order.
            at_most = np.zeros((len(counts), high.limit + width), counts.dtype)
            np.cumsum(counts, axis=1, dtype=counts.dtype, out=at_most[:, high.limit :: -1])
            matches, rows = windows(at_most.ravel(), width), low.rows[high.entries]
            starts = high.rows * at_most.shape[1] + high.limit - sums[high.entries]
            # A padding rank of 0 doubles every count, which floats still hold exactly.
            chance = 0.5 ** (low_ranks.shape[1] + ranks.shape[1])
            for some in row_blocks(len(rows), 2 * width):
                found = np.vecdot(ways[rows[some], :width], matches[starts[some]], dtype=np.float64)
                chances[own[high.entries[some]]] = found * chance
    return chances


def _raised_ranks(pattern: Ints, shift: Ints) -> Ints:
    ranks = ranks_of(pattern)
    return np.asarray(ranks + 2 * shift[:, None] * (ranks > 0))


def _count_subsets(ranks: Ints, limit: int) -> NDArray[np.unsignedinteger]:
    """[rows, limit + 1]: how many subsets of each row of ranks sum to each number."""
    rows, width = ranks.shape
    ranks = np.minimum(ranks, limit + 1)
    counts: NDArray[np.unsignedinteger] = np.ones((rows, 1), dtype=np.uint16)
    for start, stop in pairwise(_STAGES):
        if start >= width:
            break
        stage = ranks[:, start:stop]
        margin = int(stage.max())
        reach = limit if stop >= width else min(limit, int(ranks[:, :stop].sum(axis=1).max()))
        length = margin + reach + 1
        # Adding a rank adds to each row a copy of itself moved along by that rank: a window that
        # starts in the row before. A margin of zeros keeps that row's counts out.
        flat = np.zeros(margin + rows * length, dtype=np.min_scalar_type(2 ** min(stop, width)))
        table = flat[margin:].reshape(rows, length)
        table[:, margin : margin + counts.shape[1]] = counts
        moved, spill, counts = windows(flat, length), table[:, :margin], table[:, margin:]
        for offsets in np.arange(rows) * length + margin - stage.T:
            table += moved[offsets]
            spill.fill(0)
    return counts
