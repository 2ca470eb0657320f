"""Ranks in which equal values share the mid-rank."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from resultsdb.stats.arrays import Bools, Floats, Ints
from resultsdb.stats.equality import equal
from resultsdb.stats.settings import DEFAULT_TOLERANCE


def mid_ranks(values: ArrayLike, tolerance: float = DEFAULT_TOLERANCE) -> Floats:
    """Ranks along the last axis, 1 for the smallest; equal neighbours in sorted order tie.

    NaN takes no rank and stays NaN.
    """
    values = np.asarray(values, dtype=np.float64)
    order = np.argsort(values, axis=-1)
    ordered = np.take_along_axis(values, order, axis=-1)
    starts = np.ones(values.shape, dtype=bool)
    starts[..., 1:] = ~equal(ordered[..., 1:], ordered[..., :-1], tolerance)
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, order, doubled_ranks(starts) / 2, axis=-1)
    ranks[np.isnan(values)] = np.nan
    return ranks


def ranks_with_failures_last(errors: Floats, tolerance: float) -> Floats:
    """Mid-ranks in each row of a matrix. NaNs share the last places, after any infinite error."""
    failed = np.isnan(errors)
    last = errors.shape[1] - (failed.sum(axis=1, keepdims=True) - 1) / 2
    return np.where(failed, last, mid_ranks(errors, tolerance))


def doubled_ranks(starts: Bools) -> Ints:
    """Twice the mid-rank of each sorted place, given where each group of ties starts.

    Doubling keeps mid-ranks whole. The first place of every row must start a group.
    """
    moves = twice_moves_to_mid_rank(np.append(~starts, False)).reshape(starts.shape)
    return np.asarray(moves + np.arange(2, 2 * starts.shape[-1] + 1, 2))


def twice_moves_to_mid_rank(links: Bools) -> NDArray[np.signedinteger]:
    """For each sorted place, the members of its group of ties after it, less those before it.

    `links` says whether each place ties with the one before, and has one more entry, False.
    """
    chains, length = links.view(np.int8), 1
    before, after = chains[:-1].copy(), chains[1:].copy()
    # `chains` marks the places from which the next so many are one group, and each round doubles
    # that length. That is far quicker than any step that takes the groups one by one.
    chains = chains[1:-1]
    while (longer := chains[length:] & chains[:-length]).any():
        if 2 * length > np.iinfo(before.dtype).max:
            wider = np.dtype(f"i{2 * before.itemsize}")
            before, after = before.astype(wider), after.astype(wider)
        before[length:] += before[:-length] * chains
        after[:-length] += after[length:] * chains
        chains, length = longer, 2 * length
    before[length:] += before[:-length] * chains
    after[:-length] += after[length:] * chains
    return after - before


def concordance(ranks: Floats, tie_correction: bool = True) -> float:
    """Kendall's W of the mid-ranks [judges, items]; 0 if every judge ties all the items."""
    judges, items = ranks.shape
    centred = ranks - (items + 1) / 2
    spread = np.sum(centred**2) if tie_correction else judges * (items**3 - items) / 12
    return float(np.sum(centred.sum(axis=0) ** 2) / (judges * spread)) if spread else 0.0
