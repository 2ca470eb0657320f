"""Adding up the cells, and putting learners in order."""

from collections.abc import Sequence

import numpy as np

from resultsdb.ranking.leaderboard import Place
from resultsdb.ranking.plan import Plan
from resultsdb.ranking.verdicts import Standings

_DECIMALS = 6


def places(plan: Plan, standings: Sequence[Standings]) -> list[Place]:
    totals = np.sum([cell.counts[:3] for cell in standings], axis=0).T.tolist()
    missing = plan.is_missing.sum(axis=0).tolist()
    n_ranks = np.maximum((~np.isnan(plan.cell_ranks)).sum(axis=0), 1)
    mean_ranks = (np.nansum(plan.cell_ranks, axis=0) / n_ranks).tolist()
    ranked, unranked = [], []
    for row, name in enumerate(plan.selection.learners.values()):
        wins, ties, losses = totals[row]
        possible = wins + ties + losses
        if row == plan.baseline_row:
            continue
        if possible:
            counts = wins, ties, losses, possible
            ranked.append(
                Place(0, name, *counts, 100 * losses / possible, missing[row], mean_ranks[row])
            )
        else:
            unranked.append(Place(None, name, None, None, None, None, None, missing[row], None))
    return [*in_order(ranked), *sorted(unranked, key=lambda place: place.learner)]


def in_order(ranked: Sequence[Place]) -> list[Place]:
    """Sorted and numbered, with equal shares of losses sharing a rank, and then rounded."""
    ordered = sorted(ranked, key=lambda p: (p.loss_pct, -(p.wins or 0), p.mean_rank, p.learner))
    ranks: dict[float | None, int] = {}
    return [
        place._replace(
            rank=ranks.setdefault(place.loss_pct, line),
            loss_pct=round(place.loss_pct or 0.0, _DECIMALS),
            mean_rank=round(place.mean_rank or 0.0, _DECIMALS),
        )
        for line, place in enumerate(ordered, start=1)
    ]
