"""Ranking datasets by the losses that learners suffer on them."""

from typing import NamedTuple

from resultsdb.analysis.matrices import verdict_counts
from resultsdb.errors import ResultsError
from resultsdb.ranking.verdicts import Ranking


class DatasetPlace(NamedTuple):
    """A dataset on which no two learners meet has no rank and no `loss_pct`."""

    rank: int | None
    dataset: str
    n_cases: int
    losses: int
    possible: int
    loss_pct: float | None


def dataset_places(ranking: Ranking) -> list[DatasetPlace]:
    if ranking.plan.across == "datasets":
        raise ResultsError(
            "Learners are compared across datasets, so no loss belongs to one dataset. "
            "If the datasets have several cases each, pass --across cases."
        )
    counts = verdict_counts(ranking)
    losses, possible = (each.sum(axis=(1, 2)).tolist() for each in (counts.losses, counts.possible))
    every = sorted(zip(counts.datasets, counts.n_cases.tolist(), losses, possible, strict=True))
    ranks: dict[float, int] = {}
    places: list[DatasetPlace] = []
    for row in sorted((row for row in every if row[3]), key=lambda row: row[2] / row[3]):
        share = 100 * row[2] / row[3]
        places.append(DatasetPlace(ranks.setdefault(share, len(places) + 1), *row, round(share, 6)))
    return [*places, *(DatasetPlace(None, *row, None) for row in every if not row[3])]
