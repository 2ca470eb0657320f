"""A ranking's figures as labelled arrays, for further statistics, tables and plots.

Learners are the ranked ones, in the leaderboard's order, after any baseline.
"""

import numpy as np

from resultsdb.ranking.verdicts import Ranking
from resultsdb.tabular.grouping import Floats, Ints


class VerdictCounts:
    def __init__(self, ranking: Ranking) -> None:
        plan, (_, rows) = ranking.plan, ranked_rows(ranking)
        layers = {key: i for i, key in enumerate(dict.fromkeys(c.dataset_id for c in plan.cells))}
        self.datasets = [plan.selection.datasets[key] for key in layers if key is not None]
        """Empty across datasets, where the arrays have one layer for all of them."""
        self.counts = np.zeros((3, len(layers), len(plan.measures), len(rows)), np.int64)
        """[wins ties losses, datasets, measures, learners]"""
        self.n_cases = np.zeros(len(layers), np.int64)
        for verdicts in ranking.verdicts:
            cell = verdicts.cell
            layer = layers[cell.dataset_id]
            self.counts[:, layer, plan.measures.index(cell.measure)] = verdicts.counts[:3, rows]
            self.n_cases[layer] = max(self.n_cases[layer], cell.n_cases)

    def datasets_by_losses(self) -> tuple[Ints, Floats]:
        """The datasets' order, from fewest losses to most, and each one's percentage."""
        counts = self.counts.sum(axis=(2, 3))
        loss_pct = percent(counts[2], counts.sum(axis=0))
        return np.lexsort((np.array(self.datasets), loss_pct)), loss_pct


def percent(part: Ints, whole: Ints) -> Floats:
    """NaN where there is no whole."""
    return np.asarray(100 * part / np.where(whole > 0, whole, np.nan))


def ranked_rows(ranking: Ranking) -> tuple[list[str], Ints]:
    """The ranked learners' names, and their rows in the plan's and the verdicts' arrays."""
    every = list(ranking.plan.selection.learners.values())
    baseline = ranking.plan.baseline_row
    names = [place.learner for place in ranking.leaderboard.rows if place.rank]
    names = names if baseline is None else [every[baseline], *names]
    row_of = {name: row for row, name in enumerate(every)}
    return names, np.array([row_of[name] for name in names])
