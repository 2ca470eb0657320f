"""Confidence intervals for a score or a difference, and the bootstrap behind those that need one.

Cases that overlap, as folds do, hold less information than their number suggests. Each function
takes `test_train_ratio` as `corrected_t` does, and 0 means independent cases. Overlapping cases
have at most 9 degrees of freedom.
"""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from resultsdb.stats._kernels.differences import row_blocks
from resultsdb.stats.arrays import ONE_PAIR, Bools, Floats, Ints, as_paired, as_sample
from resultsdb.stats.summaries import row_statistic, row_std

# With fewer, intervals meant to cover the truth 95% of the time can fall below 90%.
FEWEST_CASES = 5
FEWEST_TO_RESAMPLE = 10
# More resamples of the same rows bring no more data. With all 99 degrees of freedom of 10 × 10
# folds, intervals for a nearest-neighbour learner cover the truth under 90% of the time.
MOST_DF_WITH_OVERLAP = 9
_ROUND_OFF = 1e-13

_Rows = NDArray[np.integer]


class Estimates(NamedTuple):
    """An estimate and its interval for each learner. NaN bounds mean no honest interval."""

    estimate: Floats
    low: Floats
    high: Floats


class Uncertain(NamedTuple):
    """Estimates, each of whose truth is at `centre`, give or take `error` times Student's t."""

    estimate: Floats
    centre: Floats
    error: Floats
    """0 where the cases do not vary, and NaN where nothing is known of it."""
    df: Floats
    n: Floats
    """The cases that it rests on."""
    least: Floats
    most: Floats
    """No truth lies beyond these two."""

    @classmethod
    def student(cls, estimate: Floats, error: ArrayLike, df: ArrayLike, n: ArrayLike) -> Self:
        figures = np.broadcast_arrays(estimate, estimate, error, df, n, -np.inf, np.inf)
        return cls(*np.array(figures, np.float64))

    @classmethod
    def unknown(cls, size: int) -> Self:
        return cls.student(np.full(size, np.nan), np.nan, np.nan, 0)

    def take(self, rows: _Rows) -> Self:
        return type(self)(*(figures[rows] for figures in self))

    def where(self, is_kept: Bools, other: Self) -> Self:
        return type(self)(*np.where(is_kept, self, other))

    @property
    def is_known(self) -> Bools:
        """Whether there are cases enough to trust the error."""
        return np.isfinite(self.error) & np.isfinite(self.estimate) & (self.n >= FEWEST_CASES)

    def bounds(self, tail: float) -> tuple[Floats, Floats]:
        """The truth is below the first with this probability, and likewise above the second."""
        from scipy.special import stdtrit

        margin = np.where(self.is_known, stdtrit(self.df, 1 - tail) * self.error, np.nan)
        low = np.clip(self.centre - margin, self.least, self.estimate)
        return low, np.clip(self.centre + margin, self.estimate, self.most)

    def interval(self, confidence: float = 0.95) -> Estimates:
        """There is none where the cases do not vary, as other cases might."""
        varies = self.error > 1e-12 * np.abs(self.estimate)
        low, high = np.where(varies, self.bounds(_tail(confidence)), np.nan)
        return Estimates(self.estimate, low, high)

    def p_value(self) -> Floats:
        """Two-sided, against a truth of 0. It is under 0.05 where the interval leaves out 0."""
        from scipy.special import stdtr

        with np.errstate(invalid="ignore", divide="ignore"):
            t = np.where(self.centre == 0, 0, np.abs(self.centre) / self.error)
        return np.where(self.is_known, 2 * stdtr(self.df, -t), np.nan)


def standard_errors(values: ArrayLike, test_train_ratio: float = 0.0) -> Floats:
    """The standard error of the mean of each row of [learners, cases]. NaN is left out."""
    return student_means(_as_rows(values), test_train_ratio).error


def mean_interval(
    values: ArrayLike, test_train_ratio: float = 0.0, *, confidence: float = 0.95
) -> Estimates:
    """The mean of each row of [learners, cases], with Student's interval. NaN is left out.

    Independent cases that are all 0 or 1 get Wilson's interval instead. There is none for fewer
    than 5 cases, or for other values that do not vary.
    """
    return uncertain_means(_as_rows(values), test_train_ratio, confidence).interval(confidence)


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
    if paired:
        gaps = paired_gaps(as_paired(a, b), *ONE_PAIR, test_train_ratio)
    else:
        gaps = weighted_sum([student_means(as_sample(side)[None]) for side in (a, b)], [1, -1])
    return gaps.interval(confidence)


def student_means(rows: Floats, test_train_ratio: float = 0.0) -> Uncertain:
    n = (~np.isnan(rows)).sum(axis=1)
    return _of_spread(row_statistic(rows, "mean"), row_std(rows), n, test_train_ratio)


def uncertain_means(rows: Floats, test_train_ratio: float, confidence: float = 0.95) -> Uncertain:
    """As `mean_interval` takes them."""
    means = student_means(rows, test_train_ratio)
    if not suits_wilson(rows, test_train_ratio).all():
        return means
    mean, n, ones = means.estimate, np.maximum(means.n, 1), np.ones(len(rows))
    weight = NormalDist().inv_cdf(_tail(confidence)) ** 2 / n
    centre = (mean + weight / 2) / (1 + weight)
    error = np.sqrt((mean * (1 - mean) + weight / 4) / n) / (1 + weight)
    return means._replace(centre=centre, error=error, df=np.inf * ones, least=0 * ones, most=ones)


def suits_wilson(rows: Floats, test_train_ratio: float) -> Bools:
    """For each row, whether its cases are independent, and right or wrong."""
    is_marked = ((rows == 0) | (rows == 1) | np.isnan(rows)).all(axis=1)
    return np.asarray(is_marked & (not test_train_ratio))


def paired_gaps(rows: Floats, first: _Rows, second: _Rows, test_train_ratio: float) -> Uncertain:
    """The mean of each row `first` less that of its `second`, on the cases that all rows have."""
    rows = rows[:, ~np.isnan(rows).any(axis=0)]
    rows[:, np.isinf(rows[0]) & (rows == rows[0]).all(axis=0)] = 0
    n, means = rows.shape[1], row_statistic(rows, "mean")
    with np.errstate(invalid="ignore", over="ignore"):
        mean, spread = means[first] - means[second], spread_of_gaps(rows, first, second)
        gaps = _of_spread(mean, spread, np.full(len(first), n), test_train_ratio)
        # Agresti and Min add half a case of each of the four outcomes.
        centre = n * mean / (n + 2)
        differing = ((n - 1) * spread**2 + n * mean**2 + 1) / (n + 2)
        error, ones = np.sqrt((differing - centre**2) / (n + 2)), np.ones(len(first))
    marked = gaps._replace(centre=centre, error=error, df=np.inf * ones, least=-ones, most=ones)
    is_marked = suits_wilson(rows, test_train_ratio)
    return marked.where(is_marked[first] & is_marked[second], gaps)


def spread_of_gaps(rows: Floats, first: _Rows, second: _Rows) -> Floats:
    """The standard deviation of each row `first` less its `second`, from one matrix product."""
    n = rows.shape[1]
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        centred = rows - rows.sum(axis=1, keepdims=True) / n
        squares = np.einsum("ij,ij->i", centred, centred)
        ours, places = np.unique(first, return_inverse=True)
        apart = squares[first] + squares[second]
        scatter = apart - 2 * (centred[ours] @ centred.T)[places, second]
        scatter[scatter < _ROUND_OFF * apart] = 0
        return np.asarray(np.sqrt(scatter / (n - 1)))


def weighted_sum(parts: Sequence[Uncertain], weights: ArrayLike) -> Uncertain:
    """Of independent parts, with Satterthwaite's degrees of freedom. A weight of 0 leaves one out.

    `weights` has an entry or a row for each part. The sum rests on its smallest part's cases.
    """
    figures = Uncertain(*np.swapaxes(parts, 0, 1))
    scales = np.reshape(weights, (len(parts), -1))
    is_in = np.broadcast_to(scales != 0, figures.n.shape)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        estimate = np.sum(scales * figures.estimate, axis=0, where=is_in)
        variances = (scales * figures.error) ** 2
        variance = np.sum(variances, axis=0, where=is_in)
        df = 1 / np.sum((variances / variance) ** 2 / figures.df, axis=0, where=is_in)
    n = np.min(figures.n, axis=0, where=is_in, initial=np.inf)
    return Uncertain.student(estimate, np.sqrt(variance), np.where(variance == 0, n - 1, df), n)


def mean_of_datasets(parts: Sequence[Uncertain], weights: ArrayLike) -> Uncertain:
    """The `weighted_sum` of estimates from each dataset's cases. It holds for these datasets only.

    Each needs two cases, and those beyond each one's first add up.
    """
    is_in = np.reshape(weights, (len(parts), -1)) != 0
    n = np.sum([part.n - 1 for part in parts], axis=0, where=is_in) + 1
    mean = weighted_sum(parts, weights)
    return mean._replace(n=np.where(mean.n > 1, n, 1))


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
    from scipy.special import ndtr, stdtrit

    is_enough = np.asarray(df) >= FEWEST_TO_RESAMPLE - 1
    df = np.maximum(df, 1)
    tail = ndtr(stdtrit(df, _tail(confidence)) * np.sqrt(np.divide(units, df)))
    outside, columns = (len(draws) * tail).astype(np.int64), np.arange(len(estimate))
    ordered = np.sort(draws, axis=0)
    low, high = ordered[outside, columns], ordered[-1 - outside, columns]
    is_honest = is_enough & np.isfinite(estimate) & (low < high)
    bounds = np.minimum(low, estimate), np.maximum(high, estimate)
    return Estimates(estimate, *(np.where(is_honest, bound, np.nan) for bound in bounds))


def resampled_statistics(
    values: Floats, statistic: str, test_train_ratio: float, resamples: int, seed: int
) -> Floats:
    """[resamples, learners]: the `row_statistic` of each row of [learners, cases], resampled.

    Learners with the same cases get the same draws, so that they stay paired.
    """
    if statistic == "root_mean":
        means = resampled_statistics(values, "mean", test_train_ratio, resamples, seed)
        return np.asarray(np.sqrt(means.clip(0)))
    has_case = ~np.isnan(values)
    draws = np.full((resamples, len(values)), np.nan)
    groups: dict[bytes, list[int]] = {}
    for row in np.flatnonzero(has_case.any(axis=1)).tolist():
        groups.setdefault(has_case[row].tobytes(), []).append(row)
    for number, rows in enumerate(groups.values()):
        cases = values[np.ix_(rows, has_case[rows[0]])].T
        n = len(cases)
        of_counts = trimmed_means(cases, np.ones(n), 0) if statistic == "mean" else _medians(cases)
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


def _medians(values: Floats) -> Callable[[Floats], Floats]:
    """Likewise. Counting up to the middle is over twice as quick as trimming all the rest."""
    orders, middle = np.argsort(values, axis=0).T, ((len(values) - 1) // 2, len(values) // 2)
    ordered = np.sort(values, axis=0)

    def medians(counts: Floats) -> Floats:
        by_unit = np.ascontiguousarray(counts.T, np.int32)
        running = (by_unit[order].cumsum(axis=0, dtype=np.int32) for order in orders)
        places = np.array([[(upto > m).argmax(axis=0) for m in middle] for upto in running]).T
        low, high = ordered[places, np.arange(len(orders))].swapaxes(0, 1)
        with np.errstate(invalid="ignore"):
            return np.asarray(low / 2 + high / 2)

    return medians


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


def _of_spread(mean: Floats, spread: Floats, n: Ints, test_train_ratio: float) -> Uncertain:
    error = spread * np.sqrt(1 / np.maximum(n, 1) + test_train_ratio)
    df = np.minimum(n - 1, MOST_DF_WITH_OVERLAP) if test_train_ratio else n - 1
    return Uncertain.student(mean, error, df, n)


def _tail(confidence: float) -> float:
    if not 0 < confidence < 1:
        raise ValueError(f"The confidence must be above 0 and below 1, not {confidence}.")
    return (1 - confidence) / 2


def _as_rows(values: ArrayLike) -> Floats:
    return np.atleast_2d(np.asarray(values, dtype=np.float64))
