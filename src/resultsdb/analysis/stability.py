"""How far a ranking depends on its choice of datasets and measures."""

from dataclasses import dataclass

import numpy as np

from resultsdb.analysis.matrices import counted_measures, ranked_rows, verdict_counts
from resultsdb.errors import ResultsError
from resultsdb.grouping import Floats, Ints
from resultsdb.names import counted
from resultsdb.ranking.verdicts import Ranking
from resultsdb.stats.stability import (
    MeasureAgreement,
    bootstrap_ranks,
    leave_one_out_ranks,
    measure_agreement,
)

_MOST_RANKS = 200_000_000


@dataclass(frozen=True)
class Stability:
    """Arrays have one entry a learner, the best first. A baseline is not among them."""

    learners: list[str]
    rank: Ints
    low: Ints
    """The best rank of the 95% interval."""
    high: Ints
    chance_first: Floats
    leave_one_out_low: Ints
    leave_one_out_high: Ints
    n_datasets: int
    measures: list[str]
    agreement: MeasureAgreement | None
    """None with one measure."""
    method: str
    """What was done, as a sentence or two."""


def stability(ranking: Ranking, resamples: int = 2000, seed: int = 0) -> Stability:
    """Rank again on datasets drawn with replacement, and without each dataset in turn.

    Across datasets no verdict belongs to one dataset, and a test would take a dataset drawn twice
    for two pieces of evidence. So there the order that is resampled is that of `mean_rank`.
    """
    plan, (names, _) = ranking.plan, ranked_rows(ranking)
    datasets, costs, weights = _losses(ranking) if plan.across == "cases" else _ranks(ranking)
    _check(len(datasets), len(names) - (plan.baseline_row is not None), resamples, seed)
    # In order of name, so that the draws do not depend on the order of ingestion.
    index = np.argsort(datasets), slice(None), slice(plan.baseline_row is not None, None)
    names, costs, weights = names[index[2]], costs[index], weights[index]

    by_dataset = costs.sum(axis=1), weights.sum(axis=1)
    drawn = bootstrap_ranks(*by_dataset, resamples=resamples, seed=seed)
    without_one = leave_one_out_ranks(*by_dataset)
    order = np.argsort(drawn.rank, kind="stable")
    measures = [measure.name for measure in counted_measures(ranking)]
    by_measure = costs.sum(axis=0)[:, order], weights.sum(axis=0)[:, order]
    method = f"{counted(resamples, 'resample')} of {len(datasets):,} datasets (seed {seed}), "
    return Stability(
        learners=[names[i] for i in order],
        rank=drawn.rank[order],
        low=drawn.low[order],
        high=drawn.high[order],
        chance_first=drawn.chance_first[order],
        leave_one_out_low=without_one.low[order],
        leave_one_out_high=without_one.high[order],
        n_datasets=len(datasets),
        measures=measures,
        agreement=measure_agreement(*by_measure) if len(measures) > 1 else None,
        method=f"{method}each ranked by share of losses."
        if plan.across == "cases"
        else f"{method}each ranked by mean rank. Learners are compared across datasets, where "
        "no verdict belongs to one dataset, so these ranks may differ from the leaderboard's.",
    )


def _losses(ranking: Ranking) -> tuple[list[str], Floats, Floats]:
    """Losses and possible losses, as [datasets, measures, learners]."""
    counts = verdict_counts(ranking)
    return counts.datasets, counts.losses.astype(float), counts.possible.astype(float)


def _ranks(ranking: Ranking) -> tuple[list[str], Floats, Floats]:
    """Ranks and equal weights, whose quotient over any datasets is in the order of `mean_rank`."""
    plan, (_, rows), measures = ranking.plan, ranked_rows(ranking), counted_measures(ranking)
    layers = {key: i for i, key in enumerate(dict.fromkeys(c.key.dataset_id for c in plan.counted))}
    ranks = np.full((len(layers), len(measures), len(rows)), np.nan)
    for cell, own in zip(plan.counted, plan.cell_ranks, strict=True):
        ranks[layers[cell.key.dataset_id], measures.index(cell.measure)] = own[rows]
    names = [plan.selection.datasets[dataset] for dataset in layers]
    return names, np.nan_to_num(ranks), ~np.isnan(ranks) * float(len(plan.is_ranked))


def _check(n_datasets: int, n_learners: int, resamples: int, seed: int) -> None:
    if n_datasets < 2:
        raise ResultsError(
            "Stability resamples datasets, and there is only one. "
            "For the evidence on one dataset, use `resultsdb compare`."
        )
    if n_learners < 2:
        raise ResultsError("Stability needs two ranked learners besides the baseline.")
    most = _MOST_RANKS // n_learners
    if not 1 <= resamples <= most:
        raise ResultsError(f"--resamples must be from 1 to {most:,}, not {resamples}.")
    if seed < 0:
        raise ResultsError(f"--seed must be at least 0, not {seed}.")
