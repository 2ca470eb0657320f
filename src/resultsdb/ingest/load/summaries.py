"""Each run's figures for a measure, computed here since the engines disagree on extreme values."""

from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from resultsdb.grouping import Ints, as_matrices, concatenate, distinct
from resultsdb.ingest.load.merge import Columns, take
from resultsdb.stats.summaries import row_statistic, row_summary
from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Measure


def summarise(scores: Columns, measures: Sequence[Measure], revision: int) -> list[Columns]:
    """Rows of `summaries` for the whole runs in `scores`, under each measure tested on them."""
    run_ids, run_codes = distinct(scores["run_id"])
    measure_ids, measure_codes = distinct(scores["measure_id"])
    series, codes = distinct(run_codes * len(measure_ids) + measure_codes)
    sharing = [m for m in measures if m.tested_on_id in measure_ids]
    statistics = {"mean", "median", *(measure.statistic for measure in sharing)}
    figures: Columns = {name: np.empty(len(series)) for name in (*statistics, "std")}
    counts = {name: np.empty(len(series), np.int32) for name in ("n", "n_failed")}
    for groups, values in as_matrices(codes, len(series), scores["value"]):
        for name, found in zip(("mean", "median", "std"), row_summary(values), strict=True):
            figures[name][groups] = found
        for statistic in statistics - {"mean", "median"}:
            figures[statistic][groups] = row_statistic(values, statistic)
        counts["n"][groups] = values.shape[1]
        counts["n_failed"][groups] = np.isnan(values).sum(axis=1)
    runs, tested_on = np.divmod(series, len(measure_ids))
    shared = {name: figures[name] for name in ("mean", "median", "std")} | counts
    shared |= {"run_id": run_ids[runs], "revision": np.full(len(series), revision, np.int32)}
    return [
        take(
            shared
            | {"measure_id": np.full(len(series), measure.id, np.int32)}
            | {"statistic": figures[measure.statistic]},
            measure_ids[tested_on] == measure.tested_on_id,
        )
        for measure in sharing
    ]


def store_summaries(store: Store, parts: Sequence[Columns]) -> None:
    if parts:
        store.insert_arrays(tables.summaries, concatenate(parts))


def delete_series(store: Store, table: sa.Table, run_ids: Ints, measure_ids: Ints) -> None:
    """Delete the scores or summaries of each run under the measure given beside it."""
    by_runs: dict[bytes, tuple[Ints, list[int]]] = {}
    for measure_id in distinct(measure_ids)[0].tolist():
        runs, _ = distinct(run_ids[measure_ids == measure_id])
        by_runs.setdefault(runs.tobytes(), (runs, []))[1].append(measure_id)
    for runs, measures in by_runs.values():
        store.delete(
            table, store.one_of(table.c.run_id, runs), store.one_of(table.c.measure_id, measures)
        )
