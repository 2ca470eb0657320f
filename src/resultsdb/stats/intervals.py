"""Confidence intervals for a score or a difference, and the bootstrap behind those that need one.

Cases that overlap, as folds do, hold less information than their number suggests. Each function
takes `test_train_ratio` as `corrected_t` does, and 0 means independent cases. Overlapping cases
have at most 9 degrees of freedom.
"""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from resultsdb.stats._kernels.differences import row_blocks
from resultsdb.stats.arrays import Floats, Ints, as_paired, present
from resultsdb.stats.summaries import row_statistic, row_std

# With fewer, intervals meant to cover the truth 95% of the time can fall below 90%.
FEWEST_CASES = 5
FEWEST_TO_RESAMPLE = 10
# More resamples of the same rows bring no more data. With all 99 degrees of freedom of 10 × 10
# folds, intervals for a nearest-neighbour learner cover the truth under 90% of the time.
MOST_DF_WITH_OVERLAP = 9


class Estimates(NamedTuple):
    """An estimate and its interval for each learner. NaN bounds mean no honest interval."""

    estimate: Floats
    low: Floats
    high: Floats


def standard_errors(values: ArrayLike, test_train_ratio: float = 0.0) -> Floats:
    """The standard error of the mean of each row of [learners, cases]. NaN is left out."""
    rows = np.atleast_2d(np.asarray(values, dtype=np.float64))
    return np.asarray(row_std(rows) * np.sqrt(1 / np.maximum(_sizes(rows), 1) + test_train_ratio))


def mean_interval(
    values: ArrayLike, test_train_ratio: float = 0.0, *, confidence: float = 0.95
) -> Estimates:
    """The mean of each row of [learners, cases], with Student's interval. NaN is left out.

    Independent cases that are all 0 or 1 get Wilson's interval instead. There is none for fewer
    than 5 cases, or for other values that do not vary.
    """
    rows = np.atleast_2d(np.asarray(values, dtype=np.float64))
    mean, n = row_statistic(rows, "mean"), _sizes(rows)
    if not _suits_wilson(rows, test_train_ratio):
        return _student_of_rows(rows, mean, test_train_ratio, confidence)
    weight = _z(confidence) ** 2 / np.where(n < FEWEST_CASES, np.nan, n)
    margin = np.sqrt(weight * mean * (1 - mean) + weight**2 / 4)
    low, high = ((mean + weight / 2 + side) / (1 + weight) for side in (-margin, margin))
    return Estimates(mean, np.clip(low, 0, mean), np.clip(high, mean, 1))


def mean_method(values: Floats, test_train_ratio: float) -> str:
    """The name of the method that `mean_interval` takes."""
    return "Wilson's method" if _suits_wilson(values, test_train_ratio) else "Student's t"


def _suits_wilson(values: Floats, test_train_ratio: float) -> bool:
    return not test_train_ratio and bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def difference_interval(
    a: ArrayLike,
    b: ArrayLike,
    test_train_ratio: float = 0.0,
    *,
    paired: bool = True,
    confidence: float = 0.95,
) -> Estimates:
    """The mean of `a` less that of `b`, with its interval, as arrays of one entry.

    Paired samples get Student's interval, or Agresti and Min's if they are all 0 or 1.
    Independent ones get Welch's. There is none for fewer than 5 cases.
    """
    if not paired:
        return _welch(present(a), present(b), confidence)
    both = as_paired(a, b)
    both = both[:, ~np.isnan(both).any(axis=0)]
    with np.errstate(invalid="ignore"):
        gaps = np.where(both[0] == both[1], 0.0, both[0] - both[1])[None]
    mean, n = row_statistic(gaps, "mean"), _sizes(gaps)
    if not _suits_wilson(both, test_train_ratio) or n[0] < FEWEST_CASES:
        return _student_of_rows(gaps, mean, test_train_ratio, confidence)
    # Half a case more of each of the four outcomes.
    centre, differing = gaps.sum() / (n + 2), (np.count_nonzero(gaps) + 1) / (n + 2)
    margin = _z(confidence) * np.sqrt((differing - centre**2) / (n + 2))
    return Estimates(mean, np.maximum(centre - margin, -1), np.minimum(centre + margin, 1))


def bootstrap(
    statistic: Callable[[Floats], Floats],
    strata: Sequence[int],
    resamples: int,
    seed: int | Sequence[int],
    width: int = 1,
) -> Floats:
    """The statistic of each resample, a row each.

    Units are drawn with replacement within each stratum; `strata` gives their sizes. `statistic`
    gets how often each unit was drawn, as [resamples, units], a block of resamples at a time.
    `width` is how many values it makes of one resample.
    """
    if resamples < 1:
        raise ValueError("A bootstrap needs at least one resample.")
    sizes, units = np.repeat(strata, strata), sum(strata)
    starts = np.repeat(np.cumsum(strata) - strata, strata)
    rng, statistics = np.random.default_rng(seed), []
    for block in row_blocks(resamples, max(units, width)):
        rows = block.stop - block.start
        drawn = (rng.random((rows, units)) * sizes).astype(np.int64) + starts
        drawn += np.arange(rows)[:, None] * units
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        statistics.append(statistic(counts.astype(np.float64)))
    return np.concatenate(statistics)


def percentile_interval(
    estimate: Floats, draws: Floats, units: ArrayLike, df: ArrayLike, confidence: float = 0.95
) -> Estimates:
    """Hesterberg's expanded percentile interval of each column of [resamples, learners].

    Plain percentiles are too narrow for few units, by as much as a normal interval with the
    population's SD is narrower than Student's. So they are taken that much further out.
    """
    z = _z(confidence)
    low, high = np.full((2, len(estimate)), np.nan)
    sizes = np.stack(np.broadcast_arrays(units, df, estimate)[:2], axis=1)
    ordered = np.sort(draws, axis=0)
    for n, free in np.unique(sizes, axis=0).tolist():
        if free >= FEWEST_TO_RESAMPLE - 1:
            # Cornish and Fisher's series for Student's quantile spares importing SciPy.
            t = z + (z**3 + z) / (4 * free) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * free**2)
            outside = int(len(draws) * NormalDist().cdf(-t * math.sqrt(n / free)))
            alike = (sizes == (n, free)).all(axis=1)
            low[alike], high[alike] = ordered[outside, alike], ordered[-1 - outside, alike]
    is_honest = np.isfinite(estimate) & (low < high)
    bounds = np.minimum(low, estimate), np.maximum(high, estimate)
    return Estimates(estimate, *(np.where(is_honest, bound, np.nan) for bound in bounds))


def resampled_statistics(
    values: Floats, statistic: str, test_train_ratio: float, resamples: int, seed: int
) -> Floats:
    """[resamples, learners]: the "mean" or "median" of each row of [learners, cases], resampled.

    Learners with the same cases get the same draws, so that they stay paired.
    """
    has_case = ~np.isnan(values)
    draws = np.full((resamples, len(values)), np.nan)
    groups: dict[bytes, list[int]] = {}
    for row in np.flatnonzero(has_case.any(axis=1)).tolist():
        groups.setdefault(has_case[row].tobytes(), []).append(row)
    for number, rows in enumerate(groups.values()):
        cases = values[np.ix_(rows, has_case[rows[0]])].T
        n = len(cases)
        of_counts = trimmed_means(cases, np.ones(n), 0 if statistic == "mean" else (n - 1) // 2)
        resampled = bootstrap(of_counts, [n], resamples, [seed, number], len(rows))
        draws[:, rows] = widened(resampled, of_counts(np.ones((1, n))), n * test_train_ratio)
    return draws


def widened(draws: Floats, estimate: Floats, overlap: float) -> Floats:
    """With the variance times 1 + `overlap`, which is the cases times the test/train ratio."""
    if not overlap:
        return draws
    with np.errstate(invalid="ignore"):
        wider = estimate + (draws - estimate) * math.sqrt(1 + overlap)
    return np.where(np.isnan(wider), draws, wider)


def trimmed_means(values: Floats, weights: Floats, cut: float) -> Callable[[Floats], Floats]:
    """For `bootstrap`: the mean of each column of [units, learners], less `cut` at each end."""
    total = float(weights.sum())
    if not cut:
        return lambda counts: _weighted_means(counts * weights, values, total)
    orders = np.argsort(values, axis=0).T

    def means(counts: Floats) -> Floats:
        weighted = np.ascontiguousarray((counts * weights).T)
        trimmed = np.empty((len(counts), len(orders)))
        for column, order in enumerate(orders):
            below = weighted[order].cumsum(axis=0).clip(cut, total - cut)
            kept = np.diff(below, axis=0, prepend=cut)
            trimmed[:, column] = _weighted_means(
                kept.T, values[order, column, None], total - 2 * cut
            )[:, 0]
        return trimmed

    return means


def _weighted_means(weights: Floats, values: Floats, total: float) -> Floats:
    """An infinity with no weight adds nothing."""
    is_infinite = np.isinf(values)
    # Dividing by a power of two loses nothing, and keeps the sums from overflowing.
    scale = 2.0 ** math.ceil(math.log2(total))
    sums: Floats = weights @ np.where(is_infinite, 0, values / scale) / (total / scale)
    if is_infinite.any():
        with np.errstate(invalid="ignore"):
            for infinity in (np.inf, -np.inf):
                sums += np.where(weights @ (values == infinity) > 1e-9, infinity, 0)
    return sums


def _welch(a: Floats, b: Floats, confidence: float) -> Estimates:
    means = [row_statistic(sample[None], "mean") for sample in (a, b)]
    errors, sizes = [standard_errors(sample) for sample in (a, b)], np.array([len(a), len(b)])
    with np.errstate(invalid="ignore", divide="ignore"):
        error = np.hypot(*errors)
        df = 1 / ((np.concatenate(errors) / error) ** 4 / (sizes - 1)).sum(keepdims=True)
        return _student(means[0] - means[1], error, df, sizes.min(keepdims=True), confidence)


def _student(
    mean: Floats, error: Floats, df: Floats | Ints, n: Ints, confidence: float
) -> Estimates:
    from scipy.special import stdtrit

    margin = stdtrit(df, _level(confidence)) * error
    margin = np.where((n >= FEWEST_CASES) & (margin > 1e-12 * np.abs(mean)), margin, np.nan)
    return Estimates(mean, mean - margin, mean + margin)


def _student_of_rows(rows: Floats, mean: Floats, ratio: float, confidence: float) -> Estimates:
    n = _sizes(rows)
    df = np.minimum(n - 1, MOST_DF_WITH_OVERLAP) if ratio else n - 1
    return _student(mean, standard_errors(rows, ratio), df, n, confidence)


def _level(confidence: float) -> float:
    if not 0 < confidence < 1:
        raise ValueError(f"The confidence must be above 0 and below 1, not {confidence}.")
    return (1 + confidence) / 2


def _z(confidence: float) -> float:
    return NormalDist().inv_cdf(_level(confidence))


def _sizes(rows: Floats) -> Ints:
    return np.asarray((~np.isnan(rows)).sum(axis=1))
