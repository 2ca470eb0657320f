"""Lower tails, accurate far out. SciPy is imported late, as most rankings need only the normal."""

import math

import numpy as np

from resultsdb.stats.arrays import Floats, Ints
from resultsdb.tabular.grouping import distinct, distinct_pairs

_T_STEP, _LEAST_T, _ROUND_OFF_IN_DF = 1 / 256, -36, 1e-9
_GAUSS_RULE = ((0.5 - 0.15**0.5, 5 / 18), (0.5, 8 / 18), (0.5 + 0.15**0.5, 5 / 18))


def normal_cdf(z: Floats) -> Floats:
    """P(Z ≤ z) for a flat array."""
    return np.fromiter(map(math.erfc, (z * -math.sqrt(0.5)).tolist()), np.float64, len(z)) / 2


def t_cdf(t: Floats, df: Floats) -> Floats:
    """P(T ≤ t) for Student's t, where t ≤ 0.

    SciPy's takes longer than all the rest of a test. So entries share its value at the next step
    down, and add the density from there by Gauss's rule, which keeps ten significant digits.
    """
    from scipy.special import beta, stdtr

    tail, whole = np.empty(len(t)), np.rint(df)
    is_shared = (t > _LEAST_T) & (whole >= 1) & (np.abs(df - whole) < _ROUND_OFF_IN_DF)
    tail[~is_shared] = stdtr(df[~is_shared], t[~is_shared])
    t, df = t[is_shared], whole[is_shared]
    steps = np.ceil(t / -_T_STEP).astype(np.int64)
    dfs, df_places = distinct(df.astype(np.int64))
    node_dfs, node_steps, places = distinct_pairs(df_places, steps)
    width, area = t + steps * _T_STEP, np.zeros(len(t))
    for point, weight in _GAUSS_RULE:
        area += weight * np.exp(np.log1p((t - point * width) ** 2 / df) * (df + 1) * -0.5)
    area *= width / (np.sqrt(dfs) * beta(0.5, dfs / 2))[df_places]
    tail[is_shared] = stdtr(dfs[node_dfs], node_steps * -_T_STEP)[places] + area
    return tail


def fair_binomial_cdf(heads: Ints, tosses: Ints) -> Floats:
    """The chance of at most so many heads."""
    from scipy.special import betainc

    return np.where(heads < tosses, betainc(np.maximum(tosses - heads, 1), heads + 1, 0.5), 1.0)
