"""Friedman's test of a ranking on one measure, and the tests that follow it."""

from dataclasses import dataclass

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.grouping import Floats
from resultsdb.names import listed
from resultsdb.ranking.plan import Plan
from resultsdb.ranking.verdicts import Ranking
from resultsdb.stats.many_datasets import Friedman, PostHoc, friedman, post_hoc
from resultsdb.stats.settings import Correction, PairTest
from resultsdb.store.catalogue import Measure


@dataclass(frozen=True)
class FriedmanAnalysis:
    """Every array and group follows `learners`, which are in order of mean rank."""

    measure: Measure
    learners: list[str]
    datasets: list[str]
    mean_ranks: Floats
    omnibus: Friedman
    post_hoc: PostHoc
    """The critical differences, the adjusted pairwise p-values, and the groups by each."""
    alpha: float
    correction: Correction


def friedman_of(
    ranking: Ranking | Plan,
    measure: Measure,
    tie_correction: bool = True,
    correction: Correction = "holm",
) -> FriedmanAnalysis:
    """Test the ranked learners' own statistics. A missing learner ranks last on its dataset.

    No verdict is used, so a plan will do.
    """
    plan = ranking.plan if isinstance(ranking, Ranking) else ranking
    settings, every = plan.settings, list(plan.selection.learners.values())
    cells = [i for i, cell in enumerate(plan.counted) if cell.measure == measure]
    datasets = [plan.selection.datasets[plan.counted[i].key.dataset_id] for i in cells]
    if len(datasets) < 2:
        raise ResultsError(
            f"Friedman's test needs at least two datasets, and {measure.name} has "
            f"{len(datasets)}. On one dataset, use `resultsdb leaderboard`."
        )
    totals = plan.cell_ranks[cells].sum(axis=0)
    ranked = np.flatnonzero(plan.is_ranked).tolist()
    if gaps := [every[row] for row in ranked if np.isnan(totals[row])]:
        raise ResultsError(
            f"Friedman's test ranks every learner on every dataset, and some lack {listed(gaps)}. "
            "Pass --missing lose to rank them last there, or --missing common."
        )
    rows = sorted(ranked, key=lambda row: (totals[row], every[row]))
    values, higher = plan.own_statistics[np.ix_(cells, rows)], measure.direction == "higher"
    test = PairTest(tolerance=settings.tolerance, zeros=settings.zeros, relative=measure.has_units)
    omnibus = friedman(values, tie_correction, higher_is_better=higher, tolerance=test.tolerance)
    pairs = post_hoc(
        values, settings.alpha, higher_is_better=higher, correction=correction, test=test
    )
    learners = [every[row] for row in rows]
    return FriedmanAnalysis(
        measure, learners, datasets, omnibus.mean_ranks, omnibus, pairs, settings.alpha, correction
    )
