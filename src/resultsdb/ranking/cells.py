"""A cell is one dataset under one measure. Here are its values as every test sees them.

A learner should gain nothing by crashing on hard cases, by leaving them out, or by answering each
question several times.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from resultsdb.experiment.design import Design
from resultsdb.experiment.measures import is_log_loss, is_share
from resultsdb.ranking.choice import CaseCounts, TestChoice, choose_test
from resultsdb.ranking.grids import Grid, GridKey, Grids
from resultsdb.ranking.repeats import PairedRepeats, pair_repeats
from resultsdb.ranking.selection import Selection, select
from resultsdb.ranking.settings import Settings
from resultsdb.ranking.units import Units, between_seeds, over_samples, read_groups
from resultsdb.runtime.progress import Progress, silent
from resultsdb.stats.bits import as_bits, count_each
from resultsdb.stats.summaries import row_statistic
from resultsdb.stats.units import NO_ERROR, StandardError
from resultsdb.store.base import Store
from resultsdb.store.case_tags import InstanceTag, read_case_tag
from resultsdb.store.catalogue import Measure, Study
from resultsdb.store.designs import CaseParts, Designs
from resultsdb.tabular.grouping import Flags, Floats, Ints, distinct, pair_keys, positions

FAILURES_THAT_LOSE = 0.3
"""Failures take the top ranks, and this share of the cases then holds over half of the rank sum."""


@dataclass(frozen=True)
class Coverage:
    """How fully the selected learners fill one cell."""

    is_usual: Flags  # [cases]
    """The cases with a value from at least half of the learners that have any."""
    n_rows: Ints  # [learners], failed ones included
    n_values: Ints  # [learners]
    n_usual_values: Ints  # [learners]
    n_due: Ints  # [learners]
    """The usual cases, less those of the repeats of a cross-validation that it has not begun."""
    n_absent: Ints  # [learners]
    """The due cases with no row. Independent runs have none."""
    n_held_by_most: int
    n_units: int
    """The independent units among the usual cases."""
    stray_cases: tuple[int, int] | None
    """If a learner has none of the usual cases, the id of one that it has and of a usual one."""

    @property
    def n_usual(self) -> int:
        return int(np.count_nonzero(self.is_usual))

    @property
    def has_value(self) -> Flags:
        return self.n_values > 0

    @property
    def n_failed(self) -> Ints:
        """Each learner's failed and absent cases."""
        return self.n_rows - self.n_values + self.n_absent

    @property
    def has_failure(self) -> Flags:
        return self.n_failed > 0

    @property
    def is_stray(self) -> Flags:
        """Who has values, but no row for any of the usual cases."""
        return np.asarray(self.has_value & (self.n_absent == self.n_due) & (self.n_due > 0))


@dataclass(frozen=True)
class SurveyedCell:
    """One dataset and one measure, with any row from a selected learner."""

    key: GridKey
    measure: Measure
    choice: TestChoice
    coverage: Coverage
    statistic: Floats  # [grid rows], over the cases with a value
    fingerprint: bytes
    """Differs wherever the same scores would be tested as other values."""

    @property
    def is_independent(self) -> bool:
        """Fewer independent runs are less evidence, and never a failure."""
        return self.choice.kind == "runs"

    @property
    def fails_too_often(self) -> Flags:
        """Who could not win a test of ranks here, even if it were better on every other case.

        The worst of a few folds or runs is barely below the rest, so a score would hide that.
        """
        coverage = self.coverage
        n_due, n_values = coverage.n_due, coverage.n_usual_values
        if self.is_independent:
            n_due, n_values = coverage.n_rows, coverage.n_values
        is_often = (n_due - n_values) / np.maximum(n_due, 1) >= FAILURES_THAT_LOSE
        return np.asarray(is_often & (self.choice.kind != "instances"))


class TestedGrids(Grids):
    """Grids with their units and samples averaged, where a usual case with no row has failed.

    Under `--missing skip`, nothing has failed.
    """

    def __init__(
        self,
        store: Store,
        study: Study,
        settings: Settings,
        selection: Selection,
        with_other_learners: bool = False,
    ) -> None:
        """`with_other_learners` adds the unselected learners' rows at the foot of every grid."""
        others = selection.other_learner_ids if with_other_learners else []
        measure_ids = [measure.tested_on_id for measure in selection.measures]
        super().__init__(
            store,
            list(selection.learners),
            list(selection.datasets),
            measure_ids,
            others,
            selection.instances,
        )
        self._settings, self._measures = settings, selection.measures
        self._holders = {m.id: m for m in selection.every_measure}
        self.designs = Designs(store, study)
        self._surveys: dict[GridKey, tuple[TestChoice, Coverage, bytes]] = {}

    def survey(
        self, keys: Sequence[GridKey], progress: Progress = silent
    ) -> Iterator[tuple[SurveyedCell, Grid]]:
        """A look at the cell of each selected measure that is tested on these grids."""
        grids = self.read(keys)
        for done, key in enumerate(keys):
            grid = next(grids)
            progress("Reading scores", done, len(keys))
            choice, coverage, fingerprint = self._surveys[key]
            for measure in self._measures:
                if measure.tested_on_id == key.measure_id:
                    statistic = row_statistic(
                        grid.values, measure.statistic, self._settings.tolerance
                    )
                    yield SurveyedCell(key, measure, choice, coverage, statistic, fingerprint), grid
            del grid  # a large one makes room for the next

    def _finish(self, key: GridKey, grid: Grid) -> Grid:
        skips = self._settings.missing == "skip"
        measure = self._holders[key.measure_id]
        labels = _labels(grid, self.n_selected)
        parts = self.designs.of_cases(key.dataset_id, labels, measure)
        design, repeats = parts.design, 1
        are_instances = _are_instances(design)
        if are_instances:
            grid = self._with_units(key, grid, parts, skips)
        if measure.from_predictions:
            repeats = _repeats(self.designs.of_labels(key.dataset_id, labels, measure))
        paired = self._paired_repeats(key, grid, parts)
        grid, is_due = (paired.grid, paired.is_due) if paired else (grid, None)
        coverage, counts = _count(grid, self.n_selected, is_due)
        usual, n_folds = grid.case_ids[coverage.is_usual], 0
        if "fold" in design.parts and not are_instances:
            if paired:
                folds = paired.folds[coverage.is_usual]
            else:
                folds = parts.codes["fold"][np.searchsorted(labels, usual)]
            n_folds = len(set(folds.tolist()) - {-1})
        counts = counts._replace(folds=n_folds, repeats_of_instances=repeats)
        if are_instances:
            counts = _of_instances(counts, grid.first_rows(self.n_selected), parts, measure)
        choice = choose_test(design, counts, self._settings)
        if choice.kind == "runs":
            coverage = replace(coverage, n_absent=np.zeros_like(coverage.n_absent))
        if skips:
            grid.failed[:] = False
        elif choice.kind != "runs" and (
            coverage.n_absent.any() or len(grid.values) > self.n_selected
        ):
            is_absent = np.isnan(grid.values) & coverage.is_usual
            grid.failed[:] |= is_absent if is_due is None else is_absent & is_due
        if grid.units.groups or not choice.record.has_ranks:
            grid = _with_bounds(grid, self.n_selected)
        fingerprint = hashlib.sha256(bytes([are_instances, skips]) + grid.units.fingerprint())
        fingerprint.update(paired.places if paired else b"")
        if choice.kind != "runs" and not skips:
            fingerprint.update(usual.astype("<i8").tobytes())
        if self._instances:
            fingerprint.update(self._instances.fingerprint(key.dataset_id))
        self._surveys[key] = choice, coverage, fingerprint.digest()
        return grid

    def _paired_repeats(self, key: GridKey, grid: Grid, parts: CaseParts) -> PairedRepeats | None:
        """None unless the cases are repeated splits, and some learner lacks some."""
        if not has_repeated_splits(parts, self._settings):
            return None
        if grid.own_ids is None and (~np.isnan(grid.values) | grid.failed).all():
            return None
        labels = _labels(grid, len(grid.values))
        every = self.designs.of_cases(key.dataset_id, labels, self._holders[key.measure_id])
        folds = every.codes.get("fold", np.zeros_like(labels))
        repeats = self.designs.repeats_of(labels, every.design)
        # Labels that differ in something else, such as an inner fold, must stay apart.
        if (folds < 0).any() or len(np.unique(pair_keys(repeats, folds))) < len(labels):
            return None
        return pair_repeats(grid, self.n_selected, labels, folds, repeats)

    def _with_units(self, key: GridKey, grid: Grid, parts: CaseParts, skips: bool) -> Grid:
        seeds = NO_ERROR
        if _has_samples(parts):
            grid, seeds = self._by_instance(key, grid, skips)
        elif self.designs.is_accuracy_by_instance(key.dataset_id, self._holders[key.measure_id]):
            seeds = self._seeds_of_predictions(key)
        groups = read_groups(
            partial(self._read_tag, key.dataset_id), self.designs.stated[key.dataset_id]
        )
        return replace(grid, units=Units(groups, seeds)) if groups or seeds.size.any() else grid

    def _read_tag(self, dataset_id: int, key: str) -> InstanceTag:
        """A slice has clusters and blocks of time of its own."""
        tag = read_case_tag(self._store, dataset_id, key)
        return self._instances.narrowed(dataset_id, tag) if self._instances else tag

    def _by_instance(self, key: GridKey, grid: Grid, skips: bool) -> tuple[Grid, StandardError]:
        n_rows, (rows, cases, values) = len(grid.values), grid.entries()
        labels, at = distinct(cases)
        codes = self.designs.of_cases(key.dataset_id, labels, self._holders[key.measure_id]).codes
        instances = np.where(codes["instance"] < 0, labels, codes["instance"])
        mean_rows, ids, means, places = over_samples(rows, instances[at], values, skips)
        seeds = NO_ERROR
        if "seed" in codes:
            # Less their instance's mean, so that a seed which lacks some instances is no outlier.
            with np.errstate(invalid="ignore"):
                seeds = between_seeds(n_rows, rows, codes["seed"][at], values - means[places])
        return Grid.of_entries(n_rows, mean_rows, ids, means, self.n_selected), seeds

    def _seeds_of_predictions(self, key: GridKey) -> StandardError:
        """From the accuracy of each split, as `ScoreReader` has averaged the instances."""
        runs, measure = self.runs[key], self._holders[key.measure_id]
        (splits,) = self._scores.read(runs.run_ids, np.array([measure.id]))
        codes = self.designs.of_labels(key.dataset_id, splits["case_id"], measure).codes
        if "seed" not in codes:
            return NO_ERROR
        rows = runs.rows[positions(runs.run_ids, splits["run_id"])]
        return between_seeds(len(self.learner_ids), rows, codes["seed"], splits["value"])


def tested_cells(
    store: Store,
    study: Study,
    settings: Settings,
    measure: Measure | None = None,  # noqa: PT028
) -> Iterator[tuple[SurveyedCell, Grid]]:
    """Every selected cell, whether or not it can be ranked, with a row for each selected learner.

    `measure` takes the place of the settings' measures, and needs no direction.
    """
    grids = TestedGrids(store, study, settings, select(store, study, settings, only=measure))
    return grids.survey(list(grids.runs))


def own_values(cell: SurveyedCell, grid: Grid, rows: Ints, settings: Settings) -> Floats:
    """[rows, cases]: what these learners' own statistics sum up. NaN where a case takes no part.

    A failed case takes the worst value that the rows have for any case. With the others' value for
    that case, a learner would gain by failing wherever it is worst.
    """
    values, is_usual = grid.values[rows], cell.coverage.is_usual
    if settings.missing == "skip" or not len(rows):
        return values
    worse = np.fmin if cell.measure.larger_value_is_better else np.fmax
    np.copyto(values, worse.reduce(values, axis=None), where=grid.failed[rows])
    if not cell.is_independent:
        values[:, ~is_usual] = np.nan
    return values


def own_statistics(
    grids: TestedGrids, cells: Sequence[SurveyedCell], present: Flags, settings: Settings
) -> Floats:
    """Each run's statistic over `own_values`, as [cells, learners]. NaN where not `present`."""
    statistics = np.stack([cell.statistic[: present.shape[1]] for cell in cells])
    uneven = [i for i, cell in enumerate(cells) if _is_uneven(cell)[present[i]].any()]
    for i, grid in zip(uneven, grids.read([cells[i].key for i in uneven]), strict=True):
        values = own_values(cells[i], grid, np.flatnonzero(present[i]), settings)
        statistics[i, present[i]] = row_statistic(
            values, cells[i].measure.statistic, settings.tolerance
        )
    # Opposite infinities leave a mean undefined, which must not count in a run's favour.
    worst = [[-np.inf if cell.measure.direction == "higher" else np.inf] for cell in cells]
    np.copyto(statistics, worst, where=np.isnan(statistics))
    statistics[~present] = np.nan
    return statistics


def _is_uneven(cell: SurveyedCell) -> Flags:
    """Whose own statistic may not be that of the values it has."""
    coverage = cell.coverage
    has_others = (coverage.n_values > coverage.n_usual_values) & (not cell.is_independent)
    return coverage.has_failure | has_others


def _labels(grid: Grid, n_selected: int) -> Ints:
    """The cases that any selected learner has."""
    if grid.own_ids is None and len(grid.values) == n_selected:
        return grid.case_ids
    return distinct(grid.first_rows(n_selected).entries()[1])[0]


def _are_instances(design: Design) -> bool:
    return design.cases_are == "instances" if design.cases_are else "instance" in design.parts


def _has_samples(parts: CaseParts) -> bool:
    """Whether labels tell an instance's scores apart, by a seed or by anything else."""
    if "instance" not in parts.codes:
        return False
    n_labels = int(np.count_nonzero(parts.codes["instance"] >= 0))
    return len(parts.codes) > 1 or parts.count("instance") < n_labels


def _of_instances(counts: CaseCounts, grid: Grid, parts: CaseParts, measure: Measure) -> CaseCounts:
    groups, seeds_vary = grid.units.groups, bool(grid.units.seeds.size.any())
    averaged = ""
    if groups:
        averaged = f", averaged within {groups.description}"
    elif _has_samples(parts):
        averaged = ", each averaged over its samples"
    if seeds_vary:
        averaged += ", whose scores vary with the seed"
    can_be_mean = measure.statistic == "mean" and not measure.from_predictions
    is_of_means = can_be_mean and (seeds_vary or _is_reported_as_a_mean(grid, measure))
    return counts._replace(averaged=averaged, seeds_vary=seeds_vary, is_of_means=is_of_means)


def _is_reported_as_a_mean(grid: Grid, measure: Measure) -> bool:
    """Shares and log losses, unless plainly right or wrong: there, signs do test the mean."""
    is_named = is_share(measure.name) or is_log_loss(measure.name)
    if not is_named and (measure.has_units or measure.direction == "lower"):
        return False
    values = grid.values
    least, greatest = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    if not (is_named or 0 <= least <= greatest <= 1):
        return False
    return bool(grid.units.groups or ((values != 0) & (values < greatest)).any())


def _with_bounds(grid: Grid, n_selected: int) -> Grid:
    """Only where they are needed, as all of the cell's tests then depend on them."""
    values = grid.values[:n_selected]
    if not (grid.failed[:n_selected].any() or np.isinf(values).any()):
        return grid
    finite = values[np.isfinite(values)]
    least, greatest = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    if least == greatest:  # a failure must still be worse
        least, greatest = least - 1, greatest + 1
    return replace(grid, units=replace(grid.units, bounds=(least, greatest)))


def has_repeated_splits(parts: CaseParts, settings: Settings) -> bool:
    """Whether a cross-validation or a hold-out was done again under other seeds or repeats."""
    design = parts.design
    if design.cases_are in ("runs", "instances") or "instance" in design.parts:
        return False
    if "fold" in design.parts:
        return len(design.parts) > 1 and parts.count("fold") > 1
    has_ratio = design.test_train_ratio or settings.test_train_ratio
    is_holdout = design.cases_are == "resamples" if design.cases_are else has_ratio
    return bool(design.parts and is_holdout and not design.folds)


def _repeats(parts: CaseParts) -> int:
    """Where ids start again in each split, a prediction's label cannot tell that it is a repeat."""
    if "instance" not in parts.codes:
        return 1
    return max(parts.count("repeat"), 1) * max(parts.count("seed"), 1)


def _count(grid: Grid, n_selected: int, is_due: Flags | None) -> tuple[Coverage, CaseCounts]:
    grid = grid.first_rows(n_selected)
    valued = ~np.isnan(grid.values)
    held = valued | grid.failed
    n_values, n_rows = count_each(as_bits(valued)), count_each(as_bits(held))
    has_value, is_common = n_values > 0, grid.case_ids >= 0
    n_learners = int(np.count_nonzero(has_value))
    per_case = valued.sum(axis=0, dtype=np.int32) * is_common
    is_usual = 2 * per_case >= max(n_learners, 1)
    n_usual = int(np.count_nonzero(is_usual))
    n_usual_values, n_usual_rows = n_values, n_rows
    if n_usual < len(is_usual):
        n_usual_values = valued[:, is_usual].sum(axis=1)
        n_usual_rows = held[:, is_usual].sum(axis=1)
    holders = (
        np.count_nonzero(held[has_value], axis=0) * is_common if grid.failed.any() else per_case
    )
    if grid.own_ids is not None:
        packed_ids = grid.own_ids[has_value]
        holders = np.append(holders, np.bincount(distinct(packed_ids[packed_ids >= 0])[1]))
    sizes = n_rows[has_value]
    counts = CaseCounts(
        usual=n_usual,
        folds=0,
        held_by_most=int(np.count_nonzero(2 * holders > n_learners)),
        held_by_all=int(np.count_nonzero(holders == n_learners)),
        held_by_two=int(np.count_nonzero(holders > 1)),
        are_equally_many=bool((sizes == sizes[:1]).all()),
    )
    strays, examples = np.flatnonzero(has_value & (n_usual_rows == 0)), None
    if len(strays) and n_usual:
        examples = (
            int(grid.of_rows(strays[:1]).entries()[1][0]),
            int(grid.case_ids[is_usual.argmax()]),
        )
    n_due = np.full(len(n_rows), n_usual)
    if is_due is not None:
        n_due = np.count_nonzero(is_due[:n_selected] & is_usual, axis=1)
    n_absent, n_units = n_due - n_usual_rows, grid.units.count(grid.case_ids[is_usual])
    coverage = Coverage(
        is_usual,
        n_rows,
        n_values,
        n_usual_values,
        n_due,
        n_absent,
        counts.held_by_most,
        n_units,
        examples,
    )
    return coverage, counts
