"""Lower tails, accurate far out. SciPy is imported late, as most rankings need only the normal."""

import math

import numpy as np

from resultsdb.stats.arrays import Floats, Ints


def normal_cdf(z: Floats) -> Floats:
    """P(Z ≤ z) for a flat array."""
    return np.fromiter(map(math.erfc, (z * -math.sqrt(0.5)).tolist()), np.float64, len(z)) / 2


def t_cdf(t: Floats, df: Floats | Ints) -> Floats:
    """P(T ≤ t) for Student's t."""
    from scipy.special import stdtr

    return np.asarray(stdtr(df.astype(np.float64), t))


def fair_binomial_cdf(heads: Ints, tosses: Ints) -> Floats:
    """The chance of at most so many heads."""
    from scipy.special import betainc

    return np.where(heads < tosses, betainc(np.maximum(tosses - heads, 1), heads + 1, 0.5), 1.0)
