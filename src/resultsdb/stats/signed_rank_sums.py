"""Signed-rank sums of many pairs at once, and what their null distributions depend on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from resultsdb.stats.arrays import Floats, Ints
from resultsdb.stats.differences import Differences
from resultsdb.stats.equality import equal
from resultsdb.stats.settings import PairTest

EXACT_LIMIT = 50

Keys = NDArray[np.uint64]
_ONE = np.uint64(1)
_PLACE_BITS = np.append(2.0 ** np.arange(EXACT_LIMIT), 0.0)


@dataclass
class SignedRankSums:
    """One entry a pair. Ranks here are those of the non-zero differences among themselves."""

    test: PairTest
    n: Ints
    n_nonzero: Ints
    n_negative: Ints
    negative_ranks: Floats  # their sum
    tie_term: Floats  # t³ − t, summed over groups of t ties
    ties: Ints  # bit i: the difference i places below the largest ties with the next smaller one

    @classmethod
    def zeroed(cls, pairs: int, test: PairTest) -> "SignedRankSums":
        n, n_nonzero, n_negative, ties = np.zeros((4, pairs), dtype=np.int64)
        return cls(test, n, n_nonzero, n_negative, np.zeros(pairs), np.zeros(pairs), ties)

    @property
    def ranked_zeros(self) -> Ints:
        """How many zeros are ranked below the other differences."""
        return np.zeros_like(self.n) if self.test.zeros == "drop" else self.n - self.n_nonzero

    def totals(self) -> tuple[Floats, Floats]:
        """W+ and W−."""
        n, minus = self.n_nonzero, self.negative_ranks
        plus = n * (n + 1) / 2 - minus
        if self.test.zeros == "drop":
            return plus, minus
        zeros = self.ranked_zeros
        shared = zeros * (zeros + 1) / 4 if self.test.zeros == "split" else 0.0
        return (
            plus + zeros * (n - self.n_negative) + shared,
            minus + zeros * self.n_negative + shared,
        )

    def add(self, block: Differences) -> None:
        """Fill in the pairs of one block, whose arrays this overwrites."""
        pairs, cases = block.pairs, block.size.shape[1]
        # Non-negative floats order as their bits do. With the sign as an extra lowest bit, one
        # sort of values does the work of the far slower argsort.
        keys = block.size.view(np.uint64)
        keys += keys
        keys |= block.negative
        keys.sort(axis=1)

        scratch = block.scratch.view(np.uint64)
        signs = np.bitwise_and(keys, _ONE, out=scratch).view(np.int64)
        rank_sum = np.einsum("ij,j->i", signs, np.arange(1, cases + 1))
        self.n[pairs] = cases if block.absent is None else cases - block.absent.sum(axis=1)
        self.n_nonzero[pairs] = cases
        if block.has_zeros or self.test.zeros != "drop":
            zeros = np.where(keys[:, -1] == 0, cases, (keys != 0).argmax(axis=1))
            self.n_nonzero[pairs] -= zeros
            self.n_negative[pairs] = np.einsum("ij->i", signs)
            rank_sum -= zeros * self.n_negative[pairs]
        self.negative_ranks[pairs] = rank_sum

        links = _tie_links(keys, scratch, block.has_zeros, self.test.tolerance)
        if len(links):
            self._share_tied_ranks(pairs, keys, links)

    def _share_tied_ranks(self, pairs: slice, keys: Keys, links: Ints) -> None:
        rows, cases = keys.shape
        row = links // cases
        starts = np.flatnonzero(np.diff(links, prepend=-2) != 1)
        lengths = np.diff(starts, append=len(links))
        below = np.arange(1.0, len(links) + 1) - np.repeat(starts, lengths)
        above = np.repeat(lengths + 1, lengths) - below
        # A link has `below` members of its group on one side and `above` on the other. Over a
        # group of t these products sum to (t³ − t) / 6, and weighted by the change of sign across
        # each link they sum to twice what the negative members gain by sharing ranks.
        weight = below * above
        signs = keys.ravel().view(np.int64)
        change = (signs[links] & 1) - (signs[1:][links] & 1)
        self.negative_ranks[pairs] += np.bincount(row, weight * change, rows) / 2
        self.tie_term[pairs] = np.bincount(row, weight, rows) * 6
        from_top = (row + 1) * cases - 2 - links
        self.ties[pairs] = np.bincount(row, _PLACE_BITS.take(from_top, mode="clip"), rows)


def _tie_links(keys: Keys, scratch: Keys, has_zeros: bool, tolerance: float) -> Ints:
    """Flat places of the sorted non-zero differences that tie with the next in their row."""
    flat = keys.ravel()
    # Equal floats are few representable numbers apart, so a subtraction rules out nearly all.
    reach = np.uint64(min(2.0**55 * tolerance / (1 - tolerance) + 8, 2.0**63))
    near = np.subtract(flat[1:], flat[:-1], out=scratch.ravel()[1:]) <= reach
    near[keys.shape[1] - 1 :: keys.shape[1]] = False
    if has_zeros:
        near &= flat[:-1] != 0
    links = np.flatnonzero(near)
    if not len(links):
        return links
    lower, upper = flat[links] >> _ONE, flat[1:][links] >> _ONE
    return links[equal(lower.view(np.float64), upper.view(np.float64), tolerance)]
