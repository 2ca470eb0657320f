"""Several learners over several datasets: Friedman's test, and the tests that follow it.

Each function takes a matrix [datasets, learners] with one score in each place. NaN is a failure,
and ranks last. Rank 1 is the best: pass `higher_is_better=False` for errors.
"""

import math
from collections.abc import Iterator
from itertools import islice
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from resultsdb.stats._kernels.studentized_range import range_critical_value
from resultsdb.stats.arrays import Bools, Floats
from resultsdb.stats.corrections import adjust
from resultsdb.stats.pairs import compare_pairs, least_p_value
from resultsdb.stats.ranks import concordance, ranks_with_failures_last
from resultsdb.stats.settings import DEFAULT_TOLERANCE, Correction, PairTest, check_alpha

Groups = list[tuple[int, ...]]

_MOST_GROUPS = 1000


class Friedman(NamedTuple):
    """The result of `friedman`.

    Attributes:
        statistic: Friedman's chi-squared, with learners − 1 degrees of freedom.
        p_value: Its p-value.
        iman_davenport: The less conservative F form of the statistic. None when all datasets
            rank the learners alike, which leaves it no error to divide by.
        mean_ranks: One for each learner.
        iman_davenport_p: The p-value of `iman_davenport`.
        kendalls_w: The effect size: 0 when the datasets do not agree at all, 1 when they all do.
        n_datasets: The rows of the matrix.
    """

    statistic: float
    p_value: float
    iman_davenport: float | None
    mean_ranks: Floats
    iman_davenport_p: float | None
    kendalls_w: float
    n_datasets: int


class PostHoc(NamedTuple):
    """The result of `post_hoc`. Matrices are [learners, learners].

    A group lists, best first, the columns of two or more learners of which no two differ. Groups
    need not be runs of neighbours in rank, so a bar over one may have to skip a learner.

    Attributes:
        mean_ranks: One for each learner.
        nemenyi: The difference of mean ranks at which any two learners differ.
        bonferroni_dunn: The same for comparisons with one chosen control.
        nemenyi_groups: The groups by `nemenyi`.
        p_values: Of the signed-rank test for each pair.
        p_adjusted: The same, corrected for the number of pairs.
        effect_sizes: Rank-biserial correlations, positive where the row's learner is better.
        groups: The groups by `p_adjusted`.
        least_p_adjusted: The least that `p_adjusted` could have been with this many datasets.
            If it is not below alpha, no pair could have differed.
        has_all_groups: False when there are over 1,000 groups, and more than learners. `groups`
            then holds one grown from each learner.
    """

    mean_ranks: Floats
    nemenyi: float
    bonferroni_dunn: float
    nemenyi_groups: Groups
    p_values: Floats
    p_adjusted: Floats
    effect_sizes: Floats
    groups: Groups
    least_p_adjusted: float
    has_all_groups: bool


def friedman(
    matrix: ArrayLike,
    tie_correction: bool = True,
    *,
    higher_is_better: bool = True,
    tolerance: float = DEFAULT_TOLERANCE,
) -> Friedman:
    """Test whether the learners (columns) rank alike over the datasets (rows).

    NaN is a failure, and ranks last. Rank 1 is the best: pass `higher_is_better=False` for errors.
    """
    from scipy.special import chdtrc, fdtrc

    ranks = ranks_with_failures_last(_as_errors(matrix, higher_is_better), tolerance)
    n, k = ranks.shape
    w = concordance(ranks, tie_correction)
    f = (n - 1) * w / (1 - w) if w < 1 else None
    return Friedman(
        statistic=n * (k - 1) * w,
        p_value=float(chdtrc(k - 1, n * (k - 1) * w)),
        iman_davenport=f,
        mean_ranks=ranks.mean(axis=0),
        iman_davenport_p=None if f is None else float(fdtrc(k - 1, (k - 1) * (n - 1), f)),
        kendalls_w=w,
        n_datasets=n,
    )


def post_hoc(
    matrix: ArrayLike,
    alpha: float = 0.05,
    *,
    higher_is_better: bool = True,
    correction: Correction = "holm",
    test: PairTest | None = None,
) -> PostHoc:
    """Find which learners differ, by critical differences and by pairwise signed-rank tests.

    The matrix is as for `friedman`. `test` sets the tolerance, the treatment of zeros and whether
    differences are relative.
    """
    test = test or PairTest()
    errors = _as_errors(matrix, higher_is_better)
    n, k = errors.shape
    mean_ranks = ranks_with_failures_last(errors, test.tolerance).mean(axis=0)
    nemenyi = nemenyi_critical_difference(k, n, alpha)

    first, second = np.triu_indices(k, 1)
    tests = compare_pairs(np.where(np.isnan(errors), np.inf, errors).T, first, second, test)
    p_values, p_adjusted, effects = np.ones((k, k)), np.ones((k, k)), np.zeros((k, k))
    p_values[first, second] = p_values[second, first] = tests.p_value
    p_adjusted[first, second] = p_adjusted[second, first] = adjust(tests.p_value, correction)
    total = np.maximum(tests.w_plus + tests.w_minus, 1)
    effects[first, second] = (tests.w_minus - tests.w_plus) / total
    groups, has_all_groups = _groups(~(p_adjusted < alpha), mean_ranks)
    return PostHoc(
        mean_ranks=mean_ranks,
        nemenyi=nemenyi,
        bonferroni_dunn=bonferroni_dunn_critical_difference(k, n, alpha),
        nemenyi_groups=_groups(np.abs(mean_ranks[:, None] - mean_ranks) < nemenyi, mean_ranks)[0],
        p_values=p_values,
        p_adjusted=p_adjusted,
        effect_sizes=effects - effects.T,
        groups=groups,
        least_p_adjusted=float(adjust(np.full(len(first), least_p_value(test, n)), correction)[0]),
        has_all_groups=has_all_groups,
    )


def nemenyi_critical_difference(learners: int, datasets: int, alpha: float = 0.05) -> float:
    """The least significant difference of mean ranks when all pairs are compared."""
    error = _rank_error(learners, datasets, alpha)
    return range_critical_value(alpha, learners) / math.sqrt(2) * error


def bonferroni_dunn_critical_difference(learners: int, datasets: int, alpha: float = 0.05) -> float:
    """The least significant difference of mean ranks when all are compared with one control."""
    error = _rank_error(learners, datasets, alpha)
    return -NormalDist().inv_cdf(alpha / 2 / (learners - 1)) * error


def _rank_error(learners: int, datasets: int, alpha: float) -> float:
    check_alpha(alpha)
    _check_size(learners, datasets)
    return math.sqrt(learners * (learners + 1) / (6 * datasets))


def _check_size(learners: int, datasets: int) -> None:
    if learners < 2 or datasets < 2:
        raise ValueError(
            "Comparing mean ranks needs at least two learners and two datasets, "
            f"not {learners} and {datasets}."
        )


def _as_errors(matrix: ArrayLike, higher_is_better: bool) -> Floats:
    scores = np.asarray(matrix, dtype=np.float64)
    if scores.ndim != 2:
        raise ValueError("Scores must be a matrix: a row a dataset, and a column a learner.")
    _check_size(scores.shape[1], scores.shape[0])
    return -scores if higher_is_better else scores


def _groups(alike: Bools, mean_ranks: Floats) -> tuple[Groups, bool]:
    order = np.argsort(mean_ranks, kind="stable")
    cliques, are_all = covering_cliques(alike[np.ix_(order, order)], max(_MOST_GROUPS, len(order)))
    return [tuple(order[list(clique)].tolist()) for clique in cliques], are_all


def maximal_cliques(alike: ArrayLike) -> list[tuple[int, ...]]:
    """Every largest set of two or more indices that are all alike, in lexicographic order.

    `alike` is a symmetric boolean matrix, whose diagonal is ignored.
    """
    return sorted(_every_clique(_neighbours(alike)))


def covering_cliques(alike: ArrayLike, most: int) -> tuple[list[tuple[int, ...]], bool]:
    """`maximal_cliques` and True, or False and only some of them if there are over `most`.

    Their number can grow exponentially. The few are then one grown from each index, by adding the
    indices after it and then those before.
    """
    neighbours = _neighbours(alike)
    cliques = list(islice(_every_clique(neighbours), most + 1))
    if len(cliques) <= most:
        return sorted(cliques), True
    grown = set()
    for start, candidates in enumerate(neighbours):
        chosen = 1 << start
        for index in (*range(start + 1, len(neighbours)), *reversed(range(start))):
            if candidates >> index & 1:
                chosen, candidates = chosen | 1 << index, candidates & neighbours[index]
        grown.add(chosen)
    return sorted(tuple(_members(bits)) for bits in grown if bits.bit_count() > 1), False


def _neighbours(alike: ArrayLike) -> list[int]:
    """For each index, the set of those alike to it, held as the bits of an integer."""
    matrix = np.asarray(alike, dtype=bool)
    if matrix.ndim != 2 or not np.array_equal(matrix, matrix.T):
        raise ValueError("Cliques need a square, symmetric matrix.")
    return [
        int.from_bytes(np.packbits(row, bitorder="little").tobytes(), "little") & ~(1 << index)
        for index, row in enumerate(matrix)
    ]


def _every_clique(neighbours: list[int]) -> Iterator[tuple[int, ...]]:
    """Bron-Kerbosch with a pivot."""
    pending = [(0, (1 << len(neighbours)) - 1, 0)]
    while pending:
        chosen, candidates, excluded = pending.pop()
        if not candidates:
            if not excluded and chosen.bit_count() > 1:
                yield tuple(_members(chosen))
            continue
        pivot = max(
            _members(candidates | excluded), key=lambda i: (candidates & neighbours[i]).bit_count()
        )
        for index in _members(candidates & ~neighbours[pivot]):
            bit, near = 1 << index, neighbours[index]
            pending.append((chosen | bit, candidates & near, excluded & near))
            candidates ^= bit
            excluded |= bit


def _members(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest
