"""Bayesian comparisons of two learners with a region of practical equivalence (rope).

The tests are those of Benavoli, Corani, Demšar and Zaffalon (2017), JMLR 18.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from resultsdb.stats._kernels.differences import paired_differences, row_blocks
from resultsdb.stats.arrays import Floats, as_paired, present
from resultsdb.stats.equality import equal
from resultsdb.stats.settings import DEFAULT_TOLERANCE, PairTest
from resultsdb.stats.summaries import row_statistic, row_std


class Posterior(NamedTuple):
    """Three probabilities that add up to 1, and the cases behind them.

    Attributes:
        p_greater: That `a` is larger than `b` by more than the rope.
        p_rope: That the two are practically equivalent.
        p_less: That `a` is smaller by more than the rope.
        n: Cases that both samples have.
    """

    p_greater: float
    p_rope: float
    p_less: float
    n: int


def bayes_correlated_t(
    a: ArrayLike,
    b: ArrayLike,
    test_train_ratio: float,
    *,
    rope: float = 0.0,
    tolerance: float = DEFAULT_TOLERANCE,
) -> Posterior:
    """Where the mean difference lies, from cross-validation on one dataset.

    `test_train_ratio` is as for `corrected_t`, and `rope` is in the units of the scores. The
    posterior is a Student distribution, so nothing is sampled; if the differences do not vary,
    it is all at their value. A case with NaN is left out, and infinite differences are refused.
    """
    from scipy.special import stdtr

    gaps = _gaps(a, b, rope, PairTest(tolerance=tolerance, test_train_ratio=test_train_ratio))
    n = len(gaps)
    if n < 2 or np.isinf(gaps).any():
        raise ValueError(
            "The correlated t-test needs at least two shared cases, and none that failed or is "
            "infinite on one side. The Bayesian signed-rank test takes those."
        )
    mean = row_statistic(gaps[None], "mean").item()
    if equal(gaps.min(), gaps.max(), tolerance):
        beyond = abs(mean) > rope and not equal(abs(mean), rope, tolerance)
        return Posterior(
            float(beyond and mean > 0), float(not beyond), float(beyond and mean < 0), n
        )
    scale = row_std(gaps[None]).item() * math.sqrt(1 / n + test_train_ratio)
    greater, less = (float(stdtr(n - 1, (side - rope) / scale)) for side in (mean, -mean))
    within = stdtr(n - 1, (rope - abs(mean)) / scale) - min(greater, less)
    return Posterior(greater, float(within), less, n)


def bayes_signed_rank(
    a: ArrayLike,
    b: ArrayLike,
    *,
    rope: float = 0.0,
    prior: float = 0.5,
    samples: int = 50_000,
    seed: int = 0,
    tolerance: float = DEFAULT_TOLERANCE,
    relative: bool = False,
) -> Posterior:
    """Which outcome is the likeliest on a new dataset, from one score a dataset.

    Each probability is the share of `samples` draws from the posterior in which that outcome is
    the likeliest. `prior` is the weight of one imagined difference of zero. A case with NaN is
    left out, so pass a failed score as the worst infinity. The result depends on the seed, but
    not on the order of the cases.
    """
    gaps = _gaps(a, b, rope, PairTest(tolerance=tolerance, relative=relative))
    if not 0 < prior < math.inf or samples < 1:
        raise ValueError("The prior's weight and the number of samples must be above 0.")
    if not gaps.any():
        return Posterior(0.0, 1.0, 0.0, len(gaps))
    # The weights of equal differences add up to one gamma variate, so one draw serves them all.
    points, counts = np.unique(np.append(gaps, 0.0), return_counts=True)
    shapes = counts + (prior - 1) * (points == 0)
    rng = np.random.default_rng(seed)
    wins = np.zeros(3)
    for block in row_blocks(samples, len(points)):
        weights = rng.standard_gamma(shapes, (block.stop - block.start, len(points)))
        weights /= weights.sum(axis=1, keepdims=True)
        greater = _weight_above(points, weights, rope, tolerance)
        less = _weight_above(-points[::-1], weights[:, ::-1], rope, tolerance)
        outcomes = np.stack([greater, 1 - greater - less, less])
        likeliest = outcomes == outcomes.max(axis=0)
        wins += (likeliest / likeliest.sum(axis=0)).sum(axis=1)
    p_greater, p_rope, p_less = (wins / samples).tolist()
    return Posterior(p_greater, p_rope, p_less, len(gaps))


def _gaps(a: ArrayLike, b: ArrayLike, rope: float, test: PairTest) -> Floats:
    if not 0 <= rope < math.inf:
        raise ValueError(f"The rope must be finite and at least 0, not {rope}.")
    gaps = present(paired_differences(as_paired(a, b), test))
    if not len(gaps):
        raise ValueError("The two samples have no case in common.")
    return gaps


def _weight_above(points: Floats, weights: Floats, rope: float, tolerance: float) -> Floats:
    """The weight of the pairs of sorted points whose mean is above the rope; half if on it."""
    partner = 2 * rope - points
    slack = tolerance * np.maximum(np.where(np.isinf(points), 0, np.abs(points)), rope)
    below = np.pad(weights.cumsum(axis=1), ((0, 0), (1, 0)))
    not_above = (
        below[:, np.searchsorted(points, partner - slack, "left")]
        + below[:, np.searchsorted(points, partner + slack, "right")]
    ) / 2
    return np.asarray(1 - np.einsum("ij,ij->i", weights, not_above))
