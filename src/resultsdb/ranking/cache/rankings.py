"""Storing a ranking, and building on the one stored."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
import sqlalchemy as sa

from resultsdb.ranking.cache.analyses import Analysis, delete_ranking
from resultsdb.ranking.cache.history import keep_snapshot
from resultsdb.ranking.cache.pair_tests import Schedule
from resultsdb.ranking.plan import Plan
from resultsdb.ranking.verdicts import COUNTS, CellVerdicts, Ranking
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.tabular.grouping import concatenate, positions, split

SHOWN_SETTINGS = ("test", "correction", "missing", "alpha", "tolerance", "min_effect")


def store_ranking(store: Store, study: Study, analysis: Analysis, ranking: Ranking) -> None:
    board, selection = ranking.leaderboard, ranking.plan.selection
    said = ("warnings", "notes", "untested_scores")
    remarks = json.dumps({name: getattr(board, name) for name in said})
    _replace(
        store,
        study,
        analysis,
        across=board.across,
        remarks=remarks,
        baseline_id=selection.baseline_id,
    )
    ours = {"analysis_id": analysis.id}
    ids = {name: learner_id for learner_id, name in selection.learners.items()}
    lines = [{**ours, "line": line, **row._asdict()} for line, row in enumerate(board.rows)]
    for line in lines:
        line["learner_id"] = ids[line.pop("learner")]
    store.insert(tables.leaderboard_rows, lines)
    cells = enumerate(map(cell_row, ranking.verdicts))
    store.insert(tables.ranked_cells, [{**ours, "cell": i, **row} for i, row in cells])
    for table, columns in columns_by_cell(ranking.plan, ranking.verdicts).items():
        ids_column = np.full(len(columns["cell"]), analysis.id, np.int32)
        store.insert_arrays(table, {**columns, "analysis_id": ids_column})
    keep_snapshot(store, study, analysis.id, ranking)


def columns_by_cell(plan: Plan, cells: Sequence[CellVerdicts]) -> dict[sa.Table, dict[str, Any]]:
    """What the tables that have many rows for each cell hold of a ranking."""
    adjusted = [dict(zip(("p_value", "p_adjusted"), cell.adjusted, strict=True)) for cell in cells]
    return {
        tables.adjusted_p_values: _joined(adjusted),
        tables.verdict_counts: _joined([_count_columns(plan, cell) for cell in cells]),
    }


def store_problem(store: Store, study: Study, analysis: Analysis, problem: str) -> None:
    """Record that the study as it is now gives no ranking."""
    _replace(store, study, analysis, problem=problem, remarks="{}")


class EarlierVerdicts:
    """An analysis's stored counts. Where a cell has only gained learners, they still hold."""

    def __init__(self, store: Store, analysis: Analysis) -> None:
        cells, verdicts = tables.ranked_cells, tables.verdict_counts
        self._cells: dict[tuple[int | None, int], tuple[int, dict[str, Any]]] = {}
        settings = analysis.settings
        # A correction makes each verdict depend on all the others.
        if not analysis.can_be_extended or settings.correction != "none" or settings.baseline:
            return
        known = store.rows(
            sa.select(*cells.c["dataset_id", "measure_id", "most_differences"])
            .where(cells.c.analysis_id == analysis.id)
            .order_by(cells.c.cell)
        )
        tested_run = sa.func.coalesce(verdicts.c.tested_run_id, 0).label("tested_run_id")
        counts = store.arrays(
            sa.select(verdicts.c.cell, tested_run, *verdicts.c[COUNTS]).where(
                verdicts.c.analysis_id == analysis.id
            )
        )
        for cell, index in zip(known, split(counts["cell"], len(known)), strict=True):
            columns = {name: column[index] for name, column in counts.items()}
            self._cells[cell.dataset_id, cell.measure_id] = cell.most_differences, columns

    def head_start(self, schedule: Schedule, verdicts: Sequence[CellVerdicts]) -> int:
        """Add the counts that still hold, and return how many of the schedule's rows they cover."""
        keys = [(cell.dataset_id, cell.measure.id) for cell in schedule.cells]
        if not all(key in self._cells for key in keys):
            return 0
        earlier = self._cells[keys[0]][1]
        tested = earlier["tested_run_id"] > 0
        known = schedule.rows[: schedule.n_known]
        places = positions(schedule.tested_run_ids[known], earlier["tested_run_id"][tested])
        if not len(places) or places.min() < 0:
            return 0
        covered = known[: places.max() + 1]
        is_present = np.zeros(len(schedule.tested_run_ids), bool)
        is_present[schedule.cells[0].present] = True
        if not is_present[known[places]].all() or is_present[covered].sum() != len(places):
            return 0
        for key, cell_verdicts in zip(keys, verdicts, strict=True):
            cell_verdicts.most_differences, earlier = self._cells[key]
            tested = earlier["tested_run_id"] > 0
            rows = known[
                positions(schedule.tested_run_ids[known], earlier["tested_run_id"][tested])
            ]
            cell_verdicts.counts[:, rows] += np.array([earlier[name][tested] for name in COUNTS])
            cell_verdicts.counts[0, rows] -= (
                ~tested
            ).sum()  # wins over missing learners are counted afresh
        return len(covered)


def _replace(store: Store, study: Study, analysis: Analysis, **outcome: Any) -> None:
    delete_ranking(store, analysis.id)
    row = {
        "analysis_id": analysis.id,
        "revision": catalogue.revision(store, study),
        "rules_version": tables.RULES_VERSION,
        "settings": analysis.settings.to_json(),
        "computed_at": datetime.now(UTC),
        **{name: getattr(analysis.settings, name) for name in SHOWN_SETTINGS},
        **outcome,
    }
    store.insert(tables.rankings, [row])


def cell_row(verdicts: CellVerdicts) -> dict[str, Any]:
    cell = verdicts.cell
    return {
        "dataset_id": cell.dataset_id,
        "measure_id": cell.measure.id,
        "n_cases": cell.n_cases,
        "slot": cell.slot,
        "test": cell.rules.test.name,
        "unpaired_test": cell.rules.unpaired_test.name,
        "zeros": cell.rules.test.zeros,
        "enough_cases": verdicts.enough_cases,
        "enough_unpaired": verdicts.enough_unpaired,
        "most_differences": verdicts.most_differences,
        "larger_is_better": cell.rules.larger_value_is_better,
        "losses": int(verdicts.counts[2].sum()),
        "possible": int(verdicts.counts[:3].sum()),
    }


def _count_columns(plan: Plan, verdicts: CellVerdicts) -> dict[str, Any]:
    cell = verdicts.cell
    rows, gaps = np.concatenate([cell.present, cell.missing]), np.full(len(cell.missing), np.nan)
    return {
        "learner_id": plan.grids.learner_ids[rows],
        "tested_run_id": np.concatenate([verdicts.tested_run_ids[cell.present], gaps]),
        "statistic": np.concatenate([cell.statistic[cell.present], gaps]),
        **dict(zip(COUNTS, verdicts.counts[:, rows], strict=True)),
    }


def _joined(cells: Sequence[dict[str, Any]]) -> dict[str, Any]:
    columns = concatenate(cells)
    sizes = [len(next(iter(cell.values()))) for cell in cells]
    return {"cell": np.repeat(np.arange(len(cells), dtype=np.int32), sizes), **columns}
