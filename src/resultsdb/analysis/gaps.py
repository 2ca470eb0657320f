"""What is left to run: the cases that failed or are absent, and the runs that are absent whole."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from resultsdb.analysis.samples import measures_asked_for, stored_grids
from resultsdb.errors import ResultsError
from resultsdb.experiment.design import Part
from resultsdb.experiment.names import counted
from resultsdb.ingest.info import is_failure_key
from resultsdb.ranking.cells import SurveyedCell, TestedGrids, has_repeated_splits
from resultsdb.ranking.grids import Grid
from resultsdb.ranking.question import Question
from resultsdb.ranking.selection import Selection, select_runs
from resultsdb.ranking.settings import Settings
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.designs import Designs
from resultsdb.tabular.grouping import Ints, pair_keys
from resultsdb.tabular.rows import Rows

_PARTS: tuple[Part, ...] = ("instance", "fold", "repeat", "seed")
_COLUMNS = ("learner", "dataset", "case_label", "status", "measures", "reason", *_PARTS)
_MOST_ROWS = 1_000_000
_WHOLE_RUN = 0


class _Job(NamedTuple):
    learner_id: int
    dataset_id: int
    case_id: int


@dataclass
class _Gap:
    measure_ids: list[int] = field(default_factory=list)
    has_failed: bool = False
    is_instance: bool = False
    """Whether its case stands for all the samples of an instance."""


class _Gaps(dict[_Job, _Gap]):
    def __missing__(self, job: _Job) -> _Gap:
        if len(self) >= _MOST_ROWS:
            raise ResultsError(
                f"Over {_MOST_ROWS:,} cases and runs are missing. Select some of them with "
                "--learner or --dataset."
            )
        return self.setdefault(job, _Gap())


def missing(question: Question) -> Rows:
    """Which cases are usual is settled by all the learners, whichever of them are selected."""
    store, study, settings = question.store, question.study, question.settings
    chosen = select_runs(store, study, settings)
    measures = measures_asked_for(chosen.every_measure, settings)
    learners = catalogue.names(store, tables.learners, study)
    selection = replace(chosen, learners=learners, measures=measures)
    designs, gaps = Designs(store, study), _Gaps()
    reasons = _logged_errors(store, chosen)
    if measures:
        _survey(question, selection, chosen, designs, reasons, gaps)
    for job in _without_a_value(store, [job for job in reasons if job not in gaps]):
        gaps[job].has_failed = True
    rows = _described(store, selection, designs, gaps, reasons)
    n_runs = sum(job.case_id == _WHOLE_RUN for job in gaps)
    left = f"{counted(len(gaps) - n_runs, 'case')} and {counted(n_runs, 'whole run')}"
    note = f"Failed or absent: {left}." if gaps else "Nothing has failed, and nothing is absent."
    return Rows(_COLUMNS, rows, notes=[note], details=(*_PARTS, "measures"))


def _survey(
    question: Question,
    selection: Selection,
    chosen: Selection,
    designs: Designs,
    reasons: Iterable[_Job],
    gaps: _Gaps,
) -> None:
    store, study = question.store, question.study
    tested = TestedGrids(store, study, Settings(), selection)
    learner_ids = tested.learner_ids
    is_chosen = np.isin(learner_ids, list(chosen.learners))
    on_dataset: dict[int, set[int]] = {}
    for key, runs in tested.runs.items():
        on_dataset.setdefault(key.dataset_id, set()).update(runs.rows.tolist())
    # A run that has logged an error for a case is under way, so its cases are listed one by one.
    begun = {job[:2] for job in reasons if job.case_id != _WHOLE_RUN}

    uneven: list[tuple[SurveyedCell, Ints, Ints]] = []
    for cell, grid in tested.survey(list(tested.runs), question.progress):
        dataset, has_rows = cell.key.dataset_id, cell.coverage.n_rows > 0
        if 2 * has_rows.sum() < len(on_dataset[dataset]):  # few report this measure
            lacking = np.empty(0, np.int64)
        else:
            lacking = np.flatnonzero(is_chosen & ~has_rows)
        by_case = is_chosen & has_rows & cell.coverage.has_failure
        for row, learner in zip(lacking.tolist(), learner_ids[lacking].tolist(), strict=True):
            if (learner, dataset) in begun:
                by_case[row] = True
            else:
                gaps[_Job(learner, dataset, _WHOLE_RUN)].measure_ids.append(cell.measure.id)
        if by_case.any():
            usual = grid.case_ids[cell.coverage.is_usual & (not cell.is_independent)]
            uneven.append((cell, np.flatnonzero(by_case), usual))
    grids = stored_grids(store, selection).read([cell.key for cell, _, _ in uneven])
    for (cell, rows, usual), grid in zip(uneven, grids, strict=True):
        _add_cases(cell, grid.of_rows(rows), learner_ids[rows], usual, designs, gaps)


def _add_cases(
    cell: SurveyedCell, grid: Grid, learner_ids: Ints, usual: Ints, designs: Designs, gaps: _Gaps
) -> None:
    """`grid` is as it was stored, and `usual` are cases as they are tested."""
    dataset, measure = cell.key.dataset_id, cell.measure
    rows, cases, values = grid.entries()

    def add(keys: Ints) -> Iterator[_Gap]:
        for row, case in (divmod(key, 1 << 32) for key in keys.tolist()):
            gap = gaps[_Job(int(learner_ids[row]), dataset, case)]
            gap.measure_ids.append(measure.id)
            yield gap

    for gap in add(pair_keys(rows, cases)[np.isnan(values)]):
        gap.has_failed = True
    are_instances = cell.choice.kind == "instances"
    if are_instances:
        instances = designs.of_cases(dataset, cases, measure).codes.get("instance", cases)
        cases = np.where(instances < 0, cases, instances)
    wanted = pair_keys(
        np.repeat(np.arange(len(learner_ids)), len(usual)), np.tile(usual, len(learner_ids))
    )
    absent = np.setdiff1d(wanted, pair_keys(rows, cases))
    parts = designs.of_cases(dataset, usual, measure)
    if len(absent) and not are_instances and has_repeated_splits(parts, Settings()):
        # A whole repeat that a learner has not begun is no gap, unless it has begun none.
        repeats = designs.repeats_of(np.append(cases, absent & 0xFFFFFFFF), parts.design) + 1
        begun, asked = np.split(pair_keys(np.append(rows, absent >> 32), repeats), [len(rows)])
        absent = absent[np.isin(asked, begun) | ~np.isin(absent >> 32, rows)]
    for gap in add(absent):
        gap.is_instance = are_instances


def _logged_errors(store: Store, chosen: Selection) -> dict[_Job, str]:
    """The latest of each case or run."""
    info, runs = tables.info, tables.runs
    case = sa.func.coalesce(info.c.case_id, _WHOLE_RUN)
    keys = store.execute(sa.select(info.c.key).distinct()).scalars()
    query = (
        sa.select(runs.c.learner_id, runs.c.dataset_id, case, info.c.value)
        .join_from(info, runs, runs.c.id == info.c.run_id)
        .where(info.c.key.in_(list(filter(is_failure_key, keys))))
        .where(store.one_of(runs.c.learner_id, chosen.learners))
        .where(store.one_of(runs.c.dataset_id, chosen.datasets))
    )
    return {_Job(*job): text for *job, text in store.rows(query.order_by(info.c.id))}


def _without_a_value(store: Store, jobs: list[_Job]) -> list[_Job]:
    """Those that have not succeeded since. A seed that crashed is among them, though not usual."""
    if not jobs:
        return []
    runs = tables.runs
    done: set[tuple[int, ...]] = set()
    numeric, classes = tables.numeric_predictions.c, tables.class_predictions.c
    for case, value in (
        (tables.scores.c.case_id, tables.scores.c.value),
        (numeric.split_id, numeric.predicted),
        (classes.split_id, classes.predicted),
    ):
        asked = sa.case((store.one_of(case, (job.case_id for job in jobs)), case), else_=_WHOLE_RUN)
        query = (
            sa.select(runs.c.learner_id, runs.c.dataset_id, asked)
            .join_from(case.table, runs, runs.c.id == case.table.c.run_id)
            .where(value.is_not(None))
            .where(store.one_of(runs.c.learner_id, (job.learner_id for job in jobs)))
            .where(store.one_of(runs.c.dataset_id, (job.dataset_id for job in jobs)))
        )
        for learner, dataset, case_id in store.rows(query.distinct()):
            done.update([(learner, dataset, case_id), (learner, dataset, _WHOLE_RUN)])
    return [job for job in jobs if job not in done]


def _described(
    store: Store, selection: Selection, designs: Designs, gaps: _Gaps, reasons: dict[_Job, str]
) -> list[tuple[Any, ...]]:
    cases = tables.cases
    query = sa.select(cases.c.id, cases.c.name, *cases.c[_PARTS])
    stored = store.rows(query.where(store.one_of(cases.c.id, (job.case_id for job in gaps))))
    labels = {row.id: row for row in stored if row.name}
    measures = {measure.id: measure for measure in selection.every_measure}

    def case_columns(job: _Job, gap: _Gap) -> tuple[str | None, dict[Part, str | None]]:
        if job.case_id not in labels:
            return None, {}
        label = labels[job.case_id]
        parts = {part: getattr(label, part) for part in _PARTS}
        instance = label.instance or label.name
        if any(measures[measure_id].from_predictions for measure_id in gap.measure_ids):
            return label.name, parts | {"instance": instance}
        if gap.is_instance:
            return instance, {"instance": instance}
        bare = designs.stated[job.dataset_id].bare
        if gap.measure_ids:
            bare = designs.bare_parts.get((job.dataset_id, gap.measure_ids[0]))
        return label.name, parts if any(parts.values()) or not bare else {bare: label.name}

    def row(job: _Job) -> tuple[Any, ...]:
        gap = gaps[job]
        label, parts = case_columns(job, gap)
        reason = reasons.get(job) or reasons.get(job._replace(case_id=_WHOLE_RUN))
        return (
            selection.learners[job.learner_id],
            selection.datasets[job.dataset_id],
            label,
            "failed" if gap.has_failed or reason else "absent",
            ", ".join(measures[measure_id].name for measure_id in sorted(gap.measure_ids)) or None,
            reason,
            *map(parts.get, _PARTS),
        )

    return sorted(map(row, sorted(gaps)), key=lambda row: row[:2])
