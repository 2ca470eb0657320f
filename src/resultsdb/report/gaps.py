"""Where a ranking's results are missing or failed, for its report."""

from collections import Counter, defaultdict

import numpy as np
import sqlalchemy as sa

from resultsdb.names import counted, listed
from resultsdb.ranking.verdicts import Ranking
from resultsdb.rows import Rows
from resultsdb.store import tables
from resultsdb.store.base import Store

_COLUMNS = ("learner", "missing_cells", "failed_scores", "datasets")


def gaps(store: Store, ranking: Ranking) -> Rows:
    """A row for each learner with any, and notes that sum them up."""
    plan, selection = ranking.plan, ranking.plan.selection
    names, failed = list(selection.learners.values()), Counter[str]()
    where: dict[str, set[str]] = defaultdict(set)
    for cell, row in np.argwhere(plan.is_missing).tolist():
        where[names[row]].add(selection.datasets[plan.counted[cell].key.dataset_id])
    runs, summaries = tables.runs, tables.summaries
    query = (
        sa.select(runs.c.learner_id, runs.c.dataset_id, summaries.c.n_failed)
        .join_from(runs, summaries, summaries.c.run_id == runs.c.id)
        .where(
            summaries.c.n_failed > 0,
            store.one_of(runs.c.learner_id, selection.learners),
            store.one_of(runs.c.dataset_id, selection.datasets),
            store.one_of(summaries.c.measure_id, {m.tested_on_id for m in selection.measures}),
        )
    )
    for learner, dataset, n_failed in store.rows(query):
        failed[selection.learners[learner]] += n_failed
        where[selection.learners[learner]].add(selection.datasets[dataset])
    missing = dict(zip(names, plan.is_missing.sum(axis=0).tolist(), strict=True))
    baseline = [] if plan.baseline_row is None else [names[plan.baseline_row]]
    rows = [
        (name, missing[name], failed[name], listed(sorted(where[name]), most=5))
        for name in [*baseline, *(place.learner for place in ranking.leaderboard.rows)]
        if name in where
    ]
    notes = [
        f"The ranking covers {counted(len(plan.counted), 'cell')} (dataset × measure) for each of "
        f"{len(names):,} learners, with {counted(sum(missing.values()), 'missing result')} and "
        f"{counted(failed.total(), 'failed score')}."
    ]
    if plan.left_out:
        datasets = list(dict.fromkeys(selection.datasets[key.dataset_id] for key in plan.left_out))
        notes.append(
            f"Too few learners have results in {counted(len(plan.left_out), 'more cell')}, "
            f"left out of the ranking: {listed(datasets, most=40)}."
        )
    return Rows(_COLUMNS, rows, notes=notes)
