"""A ranking's figures as labelled arrays, for further statistics, tables and plots.

Learners are the ranked ones, in the leaderboard's order, after any baseline.
"""

from dataclasses import dataclass

import numpy as np

from resultsdb.ranking.verdicts import Ranking
from resultsdb.store.catalogue import Measure
from resultsdb.tabular.grouping import Floats, Ints


@dataclass(frozen=True)
class VerdictCounts:
    learners: list[str]
    datasets: list[str]
    """Empty across datasets, where the arrays have one layer for all of them."""
    measures: list[str]
    wins: Ints  # [datasets, measures, learners]
    ties: Ints
    losses: Ints
    n_cases: Ints  # [datasets]

    @property
    def possible(self) -> Ints:
        return self.wins + self.ties + self.losses


@dataclass(frozen=True)
class StatisticMatrix:
    measure: Measure
    learners: list[str]
    datasets: list[str]
    values: Floats  # [datasets, learners]: own statistics, NaN where a learner is missing
    ranks: Floats  # [datasets, learners]: those that `mean_rank` averages


def ranked_rows(ranking: Ranking) -> tuple[list[str], Ints]:
    """The ranked learners' names, and their rows in the plan's and the verdicts' arrays."""
    every = list(ranking.plan.selection.learners.values())
    baseline = ranking.plan.baseline_row
    names = [place.learner for place in ranking.leaderboard.rows if place.rank]
    names = names if baseline is None else [every[baseline], *names]
    row_of = {name: row for row, name in enumerate(every)}
    return names, np.array([row_of[name] for name in names])


def verdict_counts(ranking: Ranking) -> VerdictCounts:
    plan, measures = ranking.plan, ranking.plan.measures
    learners, rows = ranked_rows(ranking)
    layers = {key: i for i, key in enumerate(dict.fromkeys(c.dataset_id for c in plan.cells))}
    counts = np.zeros((3, len(layers), len(measures), len(rows)), np.int64)
    n_cases = np.zeros(len(layers), np.int64)
    for verdicts in ranking.verdicts:
        cell = verdicts.cell
        layer = layers[cell.dataset_id]
        counts[:, layer, measures.index(cell.measure)] = verdicts.counts[:3, rows]
        n_cases[layer] = max(n_cases[layer], cell.n_cases)
    datasets = [plan.selection.datasets[dataset] for dataset in layers if dataset is not None]
    wins, ties, losses = counts
    return VerdictCounts(
        learners, datasets, [m.name for m in measures], wins, ties, losses, n_cases
    )


def statistic_matrix(ranking: Ranking, measure: Measure) -> StatisticMatrix:
    plan = ranking.plan
    learners, rows = ranked_rows(ranking)
    cells = plan.places_of(measure)
    datasets = [plan.selection.datasets[plan.counted[i].key.dataset_id] for i in cells]
    index = np.ix_(np.array(cells), rows)
    return StatisticMatrix(
        measure, learners, datasets, plan.own_statistics[index], plan.cell_ranks[index]
    )
