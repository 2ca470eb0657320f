"""How far a leaderboard depends on its choice of datasets and measures.

Each function takes counts of `losses` and of `possible` losses, with a column a learner. Learners
rank by their share of losses, and equal shares take the same rank (1, 2, 2, 4). A learner with no
possible loss ranks last.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from resultsdb.stats.arrays import Floats, Ints
from resultsdb.stats.equality import equal
from resultsdb.stats.intervals import bootstrap
from resultsdb.stats.ranks import concordance, mid_ranks


class RankBootstrap(NamedTuple):
    """The result of `bootstrap_ranks`, one entry a learner.

    Attributes:
        rank: On all the datasets.
        low: The best rank of the interval.
        high: The worst.
        chance_first: The share of resamples won. Joint winners split theirs, so these add up to 1.
    """

    rank: Ints
    low: Ints
    high: Ints
    chance_first: Floats


class LeaveOneOut(NamedTuple):
    """The result of `leave_one_out_ranks`.

    Attributes:
        low: Each learner's best rank without some one dataset.
        high: Its worst.
        ranks: [datasets, learners], the ranks without each dataset.
    """

    low: Ints
    high: Ints
    ranks: Ints


class MeasureAgreement(NamedTuple):
    """The result of `measure_agreement`.

    Attributes:
        kendalls_w: 1 when all the measures rank the learners alike, 0 when they cancel out.
        spearman: [measures, measures] rank correlations; NaN for a measure that ties everybody.
        ranks: [measures, learners], the ranks by each measure alone.
    """

    kendalls_w: float
    spearman: Floats
    ranks: Ints


def bootstrap_ranks(
    losses: ArrayLike,
    possible: ArrayLike,
    *,
    resamples: int = 2000,
    confidence: float = 0.95,
    seed: int = 0,
) -> RankBootstrap:
    """Rank again on datasets drawn with replacement from the rows of [datasets, learners].

    The same seed and order of rows give the same result.
    """
    lost, chances = _counts(losses, possible, "datasets")

    def shares(counts: Floats) -> Floats:
        return _loss_share(counts @ lost, counts @ chances)

    draws = bootstrap(shares, [len(lost)], resamples, seed, lost.shape[1])
    return rank_intervals(shares(np.ones((1, len(lost))))[0], draws, confidence)


def rank_intervals(costs: Floats, draws: Floats, confidence: float = 0.95) -> RankBootstrap:
    """From what ranks each learner, the lowest first, and its value in [resamples, learners]."""
    if not 0 < confidence < 1:
        raise ValueError("A bootstrap needs a confidence within 0 to 1.")
    ranks = shared_ranks(draws)
    ordered = np.sort(ranks, axis=0)
    outside = int(round(len(draws) * (1 - confidence) / 2, 6))
    first = ranks == 1
    return RankBootstrap(
        rank=shared_ranks(costs),
        low=ordered[outside],
        high=ordered[-1 - outside],
        chance_first=(first / first.sum(axis=1, keepdims=True)).mean(axis=0),
    )


def leave_one_out_ranks(losses: ArrayLike, possible: ArrayLike) -> LeaveOneOut:
    """Rank again without each row of [datasets, learners] in turn."""
    lost, chances = _counts(losses, possible, "datasets")
    ranks = shared_ranks(_loss_share(lost.sum(axis=0) - lost, chances.sum(axis=0) - chances))
    return LeaveOneOut(ranks.min(axis=0), ranks.max(axis=0), ranks)


def measure_agreement(losses: ArrayLike, possible: ArrayLike) -> MeasureAgreement:
    """Compare the rankings that the rows of [measures, learners] give alone."""
    shares = _loss_share(*_counts(losses, possible, "measures"))
    ranks = mid_ranks(shares, tolerance=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        spearman = np.asarray(np.corrcoef(ranks), dtype=np.float64)
    return MeasureAgreement(concordance(ranks), spearman, shared_ranks(shares))


def _counts(losses: ArrayLike, possible: ArrayLike, rows: str) -> tuple[Floats, Floats]:
    lost, chances = np.asarray(losses, dtype=np.float64), np.asarray(possible, dtype=np.float64)
    if lost.ndim != 2 or lost.shape != chances.shape or not np.all((lost >= 0) & (lost <= chances)):
        raise ValueError(
            "Losses and possible losses must be matrices of one shape, with 0 ≤ losses ≤ possible."
        )
    if min(lost.shape) < 2:
        raise ValueError(f"This needs at least two {rows} and two learners.")
    return lost, chances


def _loss_share(lost: Floats, chances: Floats) -> Floats:
    shares = np.full(lost.shape, np.inf)
    np.divide(lost, chances, out=shares, where=chances > 0)
    return shares


def shared_ranks(shares: Floats) -> Ints:
    """1 for the lowest along the last axis. Values equal but for round-off share a rank."""
    order = np.argsort(shares, axis=-1)
    ordered = np.take_along_axis(shares, order, axis=-1)
    places = np.ones(shares.shape, dtype=np.int64)
    is_new = ~equal(ordered[..., 1:], ordered[..., :-1], 1e-12)
    places[..., 1:] = is_new * np.arange(2, shares.shape[-1] + 1)
    ranks = np.empty_like(places)
    np.put_along_axis(ranks, order, np.maximum.accumulate(places, axis=-1), axis=-1)
    return ranks
