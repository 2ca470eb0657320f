"""Ranks in which equal values share the mid-rank."""

import numpy as np
from numpy.typing import ArrayLike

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
    first = np.flatnonzero(starts)
    sizes = np.diff(first, append=starts.size)
    return np.repeat(2 * (first % max(starts.shape[-1], 1)) + sizes + 1, sizes).reshape(
        starts.shape
    )


def concordance(ranks: Floats, tie_correction: bool = True) -> float:
    """Kendall's W of the mid-ranks [judges, items]; 0 if every judge ties all the items."""
    judges, items = ranks.shape
    centred = ranks - (items + 1) / 2
    spread = np.sum(centred**2) if tie_correction else judges * (items**3 - items) / 12
    return float(np.sum(centred.sum(axis=0) ** 2) / (judges * spread)) if spread else 0.0
