"""How far a ranking depends on its choice of datasets and measures."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal

import numpy as np

from resultsdb.analysis.matrices import ranked_rows, verdict_counts
from resultsdb.analysis.overall_scores import check_resamples
from resultsdb.analysis.samples import case_values
from resultsdb.errors import ResultsError
from resultsdb.experiment.names import counted, listed
from resultsdb.ranking.plan import Plan
from resultsdb.ranking.question import Question
from resultsdb.ranking.verdicts import Ranking
from resultsdb.stats.arrays import defined
from resultsdb.stats.intervals import FEWEST_CASES, FEWEST_TO_RESAMPLE
from resultsdb.stats.ranks import ranks_with_failures_last
from resultsdb.stats.stability import (
    MeasureAgreement,
    RankBootstrap,
    bootstrap_ranks,
    leave_one_out_ranks,
    measure_agreement,
    rank_intervals,
)
from resultsdb.tabular.grouping import Floats, Ints
from resultsdb.tabular.rows import Rows


@dataclass(frozen=True)
class Stability:
    """Arrays have one entry a learner, the best first. A baseline is not among them."""

    learners: list[str]
    rank: Ints
    low: Ints
    """The best rank of the 95% interval."""
    high: Ints
    chance_first: Floats
    leave_one_out: tuple[Ints, Ints] | None
    """The best and worst rank without some one dataset. None where there is only one."""
    n_units: int
    unit: str
    """What was resampled: datasets or, of a single dataset, its instances, runs or folds."""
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
    plan = ranking.plan
    names, rows = ranked_rows(ranking)
    others = slice(0 if plan.baseline_row is None else 1, None)  # a baseline comes first
    if len(names[others]) < 2:
        raise ResultsError("Stability needs two ranked learners besides the baseline.")
    check_resamples(resamples, len(names))
    names = names[others]
    if plan.n_datasets == 1:
        return _on_one_dataset(plan, names, rows[others], resamples, seed)
    if plan.across == "cases":
        datasets, costs, weights = _losses(ranking)
        ranked_by = "share of losses."
    else:
        datasets, costs, weights = _ranks(ranking, rows)
        ranked_by = (
            "mean rank. Learners are compared across datasets, where no verdict belongs to one "
            "dataset, so these ranks may differ from the leaderboard's."
        )
    # In order of name, so that the draws do not depend on the order of ingestion.
    by_name = np.argsort(datasets)
    costs, weights = costs[by_name, :, others], weights[by_name, :, others]

    by_dataset = costs.sum(axis=1), weights.sum(axis=1)
    drawn = bootstrap_ranks(*by_dataset, resamples=resamples, seed=seed)
    without_one = leave_one_out_ranks(*by_dataset)
    order = np.argsort(drawn.rank, kind="stable")
    measures = [measure.name for measure in plan.measures]
    by_measure = costs.sum(axis=0)[:, order], weights.sum(axis=0)[:, order]
    method = f"{counted(resamples, 'resample')} of {len(datasets):,} datasets (seed {seed}), "
    return Stability(
        **_in_order(names, drawn, order),
        leave_one_out=(without_one.low[order], without_one.high[order]),
        n_units=len(datasets),
        unit="dataset",
        measures=measures,
        agreement=measure_agreement(*by_measure) if len(measures) > 1 else None,
        method=f"{method}each ranked by {ranked_by}",
    )


def _on_one_dataset(
    plan: Plan, names: list[str], rows: Ints, resamples: int, seed: int
) -> Stability:
    """A test would take a case drawn twice for two, so here too the order is `mean_rank`'s."""
    every = list(case_values(plan, range(len(plan.counted)), rows))
    sizes = np.concatenate([(~np.isnan(cases.values)).sum(axis=1) for cases in every])
    fewest = int(sizes[sizes > 0].min())
    if fewest < FEWEST_CASES:
        raise ResultsError(
            f"Stability resamples datasets, or the cases of a single one. It needs {FEWEST_CASES} "
            f"cases of each learner, and one has {fewest}."
        )
    # For each measure, the ranks on all the cases and then on each resample.
    ranks = np.empty((len(every), resamples + 1, len(rows)))
    for i, (cell, cases) in enumerate(zip(plan.counted, every, strict=True)):
        values = np.vstack([plan.own_statistics[i, rows], cases.resampled(resamples, seed)])
        sign = -1 if cell.measure.direction == "higher" else 1
        ranks[i] = ranks_with_failures_last(sign * values, plan.settings.tolerance)
    totals = ranks.sum(axis=0)
    drawn = rank_intervals(totals[0], totals[1:])
    order = np.argsort(drawn.rank, kind="stable")
    by_measure = ranks[:, 0, order], np.full((len(every), len(rows)), len(rows))
    return Stability(
        **_in_order(names, drawn, order),
        leave_one_out=None,
        n_units=fewest,
        unit=every[0].noun,
        measures=[cell.measure.name for cell in plan.counted],
        agreement=measure_agreement(*by_measure) if len(every) > 1 else None,
        method=f"{counted(resamples, 'resample')} (seed {seed}) of {every[0].description}, each "
        "ranked by score. The leaderboard ranks by losses, so its ranks may differ.",
    )


def _in_order(names: list[str], drawn: RankBootstrap, order: Ints) -> dict[str, Any]:
    figures = {name: values[order] for name, values in drawn._asdict().items()}
    return {"learners": [names[i] for i in order], **figures}


def _losses(ranking: Ranking) -> tuple[list[str], Floats, Floats]:
    """Losses and possible losses, as [datasets, measures, learners]."""
    counts = verdict_counts(ranking)
    # Of equal losses, more wins come first. So a tie costs a little, but never adds up to a loss.
    tie = 0.5 / (len(counts.datasets) * counts.possible.sum(axis=1).max())
    return counts.datasets, counts.losses + tie * counts.ties, counts.possible.astype(float)


def _ranks(ranking: Ranking, rows: Ints) -> tuple[list[str], Floats, Floats]:
    """Ranks and equal weights, whose quotient over any datasets is in the order of `mean_rank`."""
    plan, measures = ranking.plan, ranking.plan.measures
    layers = {key: i for i, key in enumerate(dict.fromkeys(c.key.dataset_id for c in plan.counted))}
    ranks = np.full((len(layers), len(measures), len(rows)), np.nan)
    for cell, of_cell in zip(plan.counted, plan.cell_ranks, strict=True):
        ranks[layers[cell.key.dataset_id], measures.index(cell.measure)] = of_cell[rows]
    names = [plan.selection.datasets[dataset] for dataset in layers]
    return names, np.nan_to_num(ranks), np.where(np.isnan(ranks), 0.0, len(plan.is_ranked))


Show = Literal["ranks", "measures"]
_COLUMNS = ("rank", "learner", "low", "high", "chance_first_pct", "loo_low", "loo_high")
_SAFE_CHANCE = 0.95
# With fewer, one of two equal learners leads on all of them in over 5% of studies.
_FEWEST_DATASETS = 6


def stability_rows(
    question: Question, resamples: int, seed: int, show: Show, top: int | None
) -> Rows:
    ranking = question.ranking()
    result = stability(ranking, resamples, seed)
    rows = _rank_rows(result) if show == "ranks" else _measure_rows(result)
    rows.rows, rows.warnings = rows.rows[:top], ranking.leaderboard.warnings
    rows.notes.insert(0, _conclusion(result))
    if result.agreement:
        hint = " --show measures gives each pair." if show == "ranks" else ""
        rows.notes.append(
            f"Agreement between the {len(result.measures)} measures (Kendall's W, 0 to 1): "
            f"{result.agreement.kendalls_w:.2f}.{hint}"
        )
    return rows


def _rank_rows(result: Stability) -> Rows:
    chances = (100 * result.chance_first).round(6)
    figures = result.low, result.high, chances, *(result.leave_one_out or ())
    columns = result.rank.tolist(), result.learners, *(column.tolist() for column in figures)
    key = "low to high is the 95% interval of the rank"
    key += "; loo, its range with one dataset left out." if result.leave_one_out else "."
    rows = list(zip(*columns, strict=True))
    return Rows(_COLUMNS[: len(columns)], rows, [], [result.method, key])


def _measure_rows(result: Stability) -> Rows:
    if result.agreement is None:
        raise ResultsError(
            f"Agreement needs two measures, and only {result.measures[0]} is ranked."
        )
    rows = [
        (result.measures[i], result.measures[j], defined(result.agreement.spearman[i, j]))
        for i, j in combinations(range(len(result.measures)), 2)
    ]
    return Rows(("measure", "other_measure", "spearman"), rows)


def _conclusion(result: Stability) -> str:
    first = [name for name, rank in zip(result.learners, result.rank, strict=True) if rank == 1]
    if len(first) > 1:
        return f"There is no single winner: {listed(first)} share first place."
    chance = result.chance_first[0]
    fewest = _FEWEST_DATASETS if result.leave_one_out else FEWEST_TO_RESAMPLE
    if chance >= _SAFE_CHANCE and result.n_units < fewest:
        return (
            f"{first[0]} comes first in {chance:.1%} of resamples, but {result.n_units} "
            f"{result.unit}s are too few to say that it would on others."
        )
    if chance >= _SAFE_CHANCE:
        return f"{first[0]} is a stable winner: it comes first in {chance:.1%} of resamples."
    rival = 1 + int(result.chance_first[1:].argmax())
    return (
        f"{first[0]} comes first in {chance:.1%} of resamples and {result.learners[rival]} in "
        f"{result.chance_first[rival]:.1%}, so other {result.unit}s could give another winner."
    )
