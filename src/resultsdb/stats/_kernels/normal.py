"""The normal distribution, without the cost of importing SciPy."""

import math

import numpy as np

from resultsdb.stats.arrays import Floats


def normal_cdf(z: Floats) -> Floats:
    """P(Z ≤ z) for a flat array, accurate far into the lower tail."""
    return np.fromiter(map(math.erfc, (z * -math.sqrt(0.5)).tolist()), np.float64, len(z)) / 2
