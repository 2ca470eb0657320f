"""How far a ranking depends on its choice of datasets and measures."""

from itertools import combinations
from typing import Literal

import numpy as np

from resultsdb.analysis.matrices import VerdictCounts, ranked_rows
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
    RankBootstrap,
    bootstrap_ranks,
    leave_one_out_ranks,
    measure_agreement,
    rank_intervals,
)
from resultsdb.tabular.grouping import Floats, Ints
from resultsdb.tabular.rows import Rows


class Stability:
    """Ranks again on datasets drawn with replacement, and without each dataset in turn.

    Arrays have one entry a learner, the best first. A baseline is not among them.
    """

    leave_one_out: list[Ints]
    """The best and worst rank without some one dataset. Empty where there is only one."""
    n_units: int
    unit: str
    """What was resampled: datasets or, of a single dataset, its instances, runs or folds."""
    measures: list[str]
    method: str
    """What was done, as a sentence or two."""

    def __init__(self, ranking: Ranking, resamples: int, seed: int) -> None:
        names, rows = ranked_rows(ranking)
        others = slice(0 if ranking.plan.baseline_row is None else 1, None)  # it comes first
        if len(names[others]) < 2:
            raise ResultsError("Stability needs two ranked learners besides the baseline.")
        check_resamples(resamples, len(names))
        if ranking.plan.n_datasets == 1:
            drawn, by_measure = self._on_cases(ranking.plan, rows[others], resamples, seed)
        else:
            drawn, by_measure = self._on_datasets(ranking, rows, others, resamples, seed)
        order = np.argsort(drawn.rank, kind="stable")
        self.learners = [names[others][i] for i in order]
        self.rank, self.low, self.high, self.chance_first = (figures[order] for figures in drawn)
        self.leave_one_out = [ranks[order] for ranks in self.leave_one_out]
        has_measures = len(self.measures) > 1
        self.agreement = measure_agreement(*by_measure[:, :, order]) if has_measures else None

    def _on_datasets(
        self, ranking: Ranking, rows: Ints, others: slice, resamples: int, seed: int
    ) -> tuple[RankBootstrap, Floats]:
        """Across datasets no verdict belongs to one dataset, and a test would take a dataset drawn
        twice for two pieces of evidence. So there the order that is resampled is `mean_rank`'s.
        """
        if ranking.plan.across == "cases":
            datasets, costs, weights = _losses(ranking)
            ranked_by = "share of losses."
        else:
            datasets, costs, weights = _ranks(ranking, rows)
            ranked_by = (
                "mean rank. Learners are compared across datasets, where no verdict belongs to one "
                "dataset, so these ranks may differ from the leaderboard's."
            )
        # In order of name, so that the draws do not depend on the order of ingestion.
        both = np.array([costs, weights])[:, np.argsort(datasets), :, others]
        self.leave_one_out = list(leave_one_out_ranks(*both.sum(axis=2))[:2])
        self.n_units, self.unit = len(datasets), "dataset"
        self.measures = [measure.name for measure in ranking.plan.measures]
        self.method = (
            f"{counted(resamples, 'resample')} of {len(datasets):,} datasets (seed {seed}), each "
            f"ranked by {ranked_by}"
        )
        return bootstrap_ranks(*both.sum(axis=2), resamples=resamples, seed=seed), both.sum(axis=1)

    def _on_cases(
        self, plan: Plan, rows: Ints, resamples: int, seed: int
    ) -> tuple[RankBootstrap, Floats]:
        """A test would take a case drawn twice for two, so here too the order is `mean_rank`'s."""
        every = list(case_values(plan, range(len(plan.counted)), rows))
        sizes = np.concatenate([cases.sizes for cases in every])
        self.n_units, self.unit = int(sizes[sizes > 0].min()), every[0].noun
        if self.n_units < FEWEST_CASES:
            raise ResultsError(
                "Stability resamples datasets, or the cases of a single one. It needs "
                f"{FEWEST_CASES} cases of each learner, and one has {self.n_units}."
            )
        # For each measure, the ranks on all the cases and then on each resample.
        ranks = np.empty((len(every), resamples + 1, len(rows)))
        for i, (cell, cases) in enumerate(zip(plan.counted, every, strict=True)):
            values = np.vstack([plan.own_statistics[i, rows], cases.resampled(resamples, seed)])
            sign = -1 if cell.measure.direction == "higher" else 1
            ranks[i] = ranks_with_failures_last(sign * values, plan.settings.tolerance)
        self.leave_one_out, self.measures = [], [cell.measure.name for cell in plan.counted]
        self.method = (
            f"{counted(resamples, 'resample')} (seed {seed}) of {every[0].description}, each "
            "ranked by score. The leaderboard ranks by losses, so its ranks may differ."
        )
        totals, by_measure = ranks.sum(axis=0), [ranks[:, 0], np.full_like(ranks[:, 0], len(rows))]
        return rank_intervals(totals[0], totals[1:]), np.array(by_measure)


def _losses(ranking: Ranking) -> tuple[list[str], Floats, Floats]:
    """Losses and possible losses, as [datasets, measures, learners]."""
    verdicts = VerdictCounts(ranking)
    (_, ties, losses), possible = verdicts.counts, verdicts.counts.sum(axis=0)
    # Of equal losses, more wins come first. So a tie costs a little, but never adds up to a loss.
    tie = 0.5 / (len(verdicts.datasets) * possible.sum(axis=1).max())
    return verdicts.datasets, losses + tie * ties, possible.astype(float)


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
    result = Stability(ranking, resamples, seed)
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
    figures = result.low, result.high, chances, *result.leave_one_out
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
