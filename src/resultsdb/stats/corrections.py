"""Corrections for testing many hypotheses at once."""

import numpy as np
from numpy.typing import ArrayLike

from resultsdb.stats.arrays import Floats
from resultsdb.stats.settings import Correction, check_choice


def adjust(p_values: ArrayLike, correction: Correction) -> Floats:
    """Adjusted p-values; the last axis is one family.

    "holm" and "bonferroni" bound the chance of any false positive, and "bh"
    (Benjamini-Hochberg) their expected share. Equal p-values stay equal. NaN is no test: it stays
    NaN and does not count towards the size of the family.
    """
    check_choice("correction", correction, Correction)
    p = np.array(p_values, dtype=np.float64, ndmin=1)
    if correction == "none":
        return p
    tests = (~np.isnan(p)).sum(axis=-1, keepdims=True)
    if correction == "bonferroni":
        return np.asarray(np.minimum(p * tests, 1.0))
    order = np.argsort(p, axis=-1)
    ordered = np.take_along_axis(p, order, axis=-1)
    smaller = np.arange(p.shape[-1])
    if correction == "holm":
        stepped = np.maximum.accumulate(ordered * (tests - smaller), axis=-1)
    else:
        scaled = ordered * (tests / (smaller + 1))
        stepped = np.fmin.accumulate(scaled[..., ::-1], axis=-1)[..., ::-1]
    np.put_along_axis(p, order, np.minimum(stepped, 1.0), axis=-1)
    return p
