"""What `resultsdb stats` works out, as the plain data that figures are made from."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from resultsdb.analysis.friedman import friedman_of
from resultsdb.analysis.samples import Samples as StoredSamples
from resultsdb.analysis.samples import samples_of
from resultsdb.analysis.stability import stability
from resultsdb.errors import ResultsError
from resultsdb.names import counted
from resultsdb.ranking.remarks import CORRECTION_NAMES
from resultsdb.report.findings import CellMeans, RankGroups, RankIntervals, Samples
from resultsdb.report.from_ranking import Findings, quantity
from resultsdb.store import catalogue
from resultsdb.store.catalogue import Measure

_MOST_FOR_POST_HOC = 200


def rank_groups(
    findings: Findings, measure: Measure, post_hoc: str, uncorrected: bool
) -> RankGroups:
    """Holm's correction applies unless the ranking has another, or none was asked for by name."""
    if len(findings.learners) > _MOST_FOR_POST_HOC:
        raise ResultsError(
            f"A critical-difference diagram takes at most {_MOST_FOR_POST_HOC} learners, and there "
            f"are {len(findings.learners):,}. Pass --learner or --tag to select some."
        )
    chosen = findings.question.settings.correction
    found = friedman_of(
        findings.ranking,
        measure,
        correction="holm" if chosen == "none" and not uncorrected else chosen,
    )
    pairs, alpha, ranks = found.post_hoc, found.alpha, found.mean_ranks
    over = f"over {len(found.datasets):,} datasets, alpha {alpha:g}"
    remarks = []
    if found.omnibus.p_value >= alpha:
        remarks.append(f"Friedman's test finds no difference (p = {found.omnibus.p_value:.2g}).")
    if post_hoc == "nemenyi":
        differ, method = np.abs(ranks[:, None] - ranks) >= pairs.nemenyi, f"Nemenyi test {over}"
    else:
        differ = pairs.p_adjusted < alpha
        method = (
            f"signed-rank tests {over}, {CORRECTION_NAMES.get(found.correction, 'no')} correction"
        )
        if pairs.least_p_adjusted >= alpha:
            remarks.append("With so few datasets, no pair could have differed.")
    difference = pairs.nemenyi if post_hoc == "nemenyi" else None
    return RankGroups(quantity(measure), found.learners, ranks, differ, difference, method, remarks)


def rank_intervals(findings: Findings, resamples: int, seed: int) -> RankIntervals:
    found = stability(findings.ranking, resamples, seed)
    ranks, low, high = (each.astype(float) for each in (found.rank, found.low, found.high))
    return RankIntervals(found.learners, ranks, low, high, f"95% intervals from {found.method}")


class Cases(NamedTuple):
    """A measure's per-case values, and which of its learners and datasets to show, in order."""

    label: str
    stored: StoredSamples
    rows: list[int]
    layers: list[int]

    @classmethod
    def of(cls, findings: Findings, name: str | None) -> "Cases":
        measure = findings.measure(name) if name else None
        store, study = findings.question.store, findings.question.study
        stored = samples_of(store, study, findings.question.settings, measure)
        learners, datasets = stored.learners, stored.datasets
        # One learner, or a measure with no direction, has no ranking but can still be shown.
        with suppress(ResultsError):
            plan = findings.ranking.plan
            cells = [cell for cell in plan.counted if cell.measure == stored.measure]
            datasets = [plan.selection.datasets[cell.key.dataset_id] for cell in cells]
            learners = findings.learners
        names = {each.id: each.name for each in catalogue.measures(store, study)}
        rows, layers = _places(learners, stored.learners), _places(datasets, stored.datasets)
        return cls(names[stored.measure.tested_on_id], stored, rows, layers)

    def samples(self, by: str) -> Samples:
        grids = [self.stored.grids[layer] for layer in self.layers]
        if by == "learner":
            names = [self.stored.learners[row] for row in self.rows]
            values = [np.concatenate([grid.values[row] for grid in grids]) for row in self.rows]
        else:
            names = [self.stored.datasets[layer] for layer in self.layers]
            values = [grid.values[self.rows].ravel() for grid in grids]
        pooled = counted(
            *((len(grids), "dataset") if by == "learner" else (len(self.rows), "learner"))
        )
        remarks = [f"Each box has the cases of {pooled}."]
        if n_failed := sum(int(grid.failed[self.rows].sum()) for grid in grids):
            remarks.append(f"Left out: {counted(n_failed, 'failed score')}.")
        if n_empty := sum(int(np.isnan(g.values[self.rows]).all(axis=1).sum()) for g in grids):
            remarks.append(f"Missing: {counted(n_empty, 'whole run')}.")
        return Samples(self.label, by, names, [each[~np.isnan(each)] for each in values], remarks)

    def means(self) -> CellMeans:
        if len(self.layers) < 2:
            raise ResultsError(
                "An interaction needs two datasets, and there is one. Use `resultsdb plot box`."
            )
        return CellMeans(
            self.label,
            [self.stored.learners[row] for row in self.rows],
            [self.stored.datasets[layer] for layer in self.layers],
            self.stored.cell_means().means[np.ix_(self.layers, self.rows)],
        )


def _places(wanted: Sequence[str], among: Sequence[str]) -> list[int]:
    place_of = {name: place for place, name in enumerate(among)}
    return [place_of[name] for name in wanted if name in place_of]
