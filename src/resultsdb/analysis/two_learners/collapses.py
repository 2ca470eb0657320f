"""Signs that a new version has collapsed, where a test of the mean cannot prove it."""

from collections.abc import Iterator

import numpy as np

from resultsdb.analysis.two_learners.differences import Differences
from resultsdb.ranking.plan import Plan, is_bounded
from resultsdb.stats.intervals import Uncertain
from resultsdb.stats.summaries import row_statistic
from resultsdb.store.catalogue import Measure
from resultsdb.tabular.grouping import Flags, Floats, Ints

_LEAST_FALL = 0.2
"""As a share of the larger score."""
# Ratios of the new variance to the old.
_SWOLLEN = 10
"""Skew alone fools an F-test of a smaller one."""
_WIDER, _WIDER_WITH_OVERLAP = 2, 4
"""Luck alone fools a count, and the more so where the cases share it."""


def p_collapse(pairs: Differences) -> Floats:
    """A collapse swells the variance that hides it from a t-test, so this looks at the variance.

    On a few cases it grows manyfold. On many noisy ones it grows less, but the fallen cases can be
    counted. The first of each pair is the new version.
    """
    is_infinite = np.isinf(pairs.gaps.estimate)
    if not pairs.cell.key:
        return np.where(is_infinite, 0.0, 1.0)
    cases = pairs.cases()
    scores = pairs.sign * cases.scores
    worst = np.fmin.reduce(scores[pairs.first], axis=1)
    has_fallen = _has_fallen(worst, pairs.sign * pairs.tests["second_statistic"])
    is_suspect = has_fallen & ~pairs.is_right_or_wrong

    ratio, p_value = _f_test(pairs, cases.means(scores))
    if not (scores > 0).any():
        scores = _by_logarithm(scores)
        _, p_value = _f_test(pairs, cases.means(scores))
    p_value = np.where(is_suspect & (ratio > _SWOLLEN), p_value, 1)
    wider = is_suspect & (ratio > (_WIDER_WITH_OVERLAP if cases.test_train_ratio else _WIDER))
    if wider.any():
        by_count = _p_fallen(scores[pairs.first[wider]], scores[pairs.second[wider]])
        p_value[wider] = np.fmin(p_value[wider], by_count)
    return np.where(is_infinite, 0, p_value)


def _f_test(pairs: Differences, means: Uncertain) -> tuple[Floats, Floats]:
    """The new variance over the old, that between seeds included, and its one-sided p-value."""
    from scipy.special import fdtrc

    new, old = means.take(pairs.first), means.take(pairs.second)
    with np.errstate(all="ignore"):
        ratio = new.n / old.n * (new.error / old.error) ** 2
    return ratio, np.asarray(fdtrc(new.df, old.df, ratio), np.float64)


def _by_logarithm(errors: Floats) -> Floats:
    """Errors are skewed, and their variance swells by chance. Small ones stay as they are."""
    small = np.nanmedian(np.abs(errors)).clip(max=1e300) / 3 or 1.0
    return np.asarray(small * np.arcsinh(errors / small))


def _p_fallen(new: Floats, old: Floats) -> Floats:
    """Fisher's test of how many of [pairs, cases] are nearer to the worst than to the median."""
    from scipy.stats import hypergeom

    both = np.hstack([new, old])
    limit = (np.fmin.reduce(both, axis=1) + row_statistic(both, "median"))[:, None] / 2
    n_new, n_both = (np.sum(~np.isnan(side), axis=1) for side in (new, both))
    fallen_new, fallen_both = (np.sum(side < limit, axis=1) for side in (new, both))
    return np.asarray(hypergeom.sf(fallen_new - 1, n_both, fallen_both, n_new))


def fallen_datasets(
    plan: Plan, measure: Measure, rows: Ints, margin: float
) -> Iterator[tuple[str, float, float]]:
    """Each with its new and old score. Mere noise would show as like gains on other datasets."""
    cells = plan.places_of(measure)
    datasets, scores = plan.datasets_at(cells), plan.own_statistics[cells][:, rows]
    new, old = scores.T if measure.direction == "higher" else -scores.T
    with np.errstate(invalid="ignore"):
        falls = old - new
        scaled = falls if is_bounded(measure, scores) else falls / (np.abs(new) + np.abs(old))
    best_gain = np.max(-scaled, where=np.isfinite(scaled), initial=0)
    stands_out = (scaled > 2 * best_gain) | np.isinf(falls)
    for i in np.flatnonzero(_has_fallen(new, old) & stands_out & (falls > margin)):
        yield datasets[i], float(scores[i, 0]), float(scores[i, 1])


def _has_fallen(new: Floats, old: Floats) -> Flags:
    """Of scores for which higher is better."""
    with np.errstate(invalid="ignore"):
        fall = old - new
    size = np.maximum(np.abs(old), np.abs(new))
    return np.asarray((fall > _LEAST_FALL * size) | (fall == np.inf))
