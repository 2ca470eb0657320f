"""What a dataset's actual values say: whether learners agree on them, and what a case is."""

from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.grouping import Flags, Floats, Ints, distinct
from resultsdb.ingest.load.merge import Columns, take
from resultsdb.ingest.load.predictions import describe_outcome
from resultsdb.stats.equality import equal
from resultsdb.stats.settings import DEFAULT_TOLERANCE
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store


@dataclass(frozen=True)
class Actuals:
    ids_restart: bool
    """Whether an instance id means another instance in another split."""
    n_zero: int


def inspect_actuals(store: Store, table: sa.Table, dataset_ids: Ints) -> dict[int, Actuals]:
    """Raises where two learners have different actuals for one case."""
    runs, cases = tables.runs, tables.cases
    run_ids = store.arrays(sa.select(runs.c.id).where(store.one_of(runs.c.dataset_id, dataset_ids)))
    keys = [runs.c.dataset_id, table.c.split_id, table.c.instance_id]
    actual = sa.cast(table.c.actual, sa.Double)
    found = store.arrays(
        sa.select(*keys, sa.func.min(actual).label("least"), sa.func.max(actual).label("most"))
        .join_from(table, runs, runs.c.id == table.c.run_id)
        .where(store.one_of(table.c.run_id, run_ids["id"]))
        .group_by(*keys)
    )
    tolerance = DEFAULT_TOLERANCE if table is tables.numeric_predictions else 0.0
    no_split = sa.select(cases.c.id).where(
        cases.c.key == "", store.one_of(cases.c.id, distinct(found["split_id"])[0])
    )
    has_split = ~np.isin(found["split_id"], store.arrays(no_split)["id"])
    # Actuals that differ between splits, while each split agrees with itself, are other instances.
    _check(store, table, found, equal(found["least"], found["most"], tolerance), by_split=True)
    in_splits = take(found, has_split)
    restarting = in_splits["dataset_id"][~equal(*_over_splits(in_splits)[:2], tolerance)]
    restarts = np.isin(found["dataset_id"], restarting)
    least, most, is_first = _over_splits(found)
    agree = restarts | equal(least, most, tolerance)
    _check(store, table, found | {"least": least, "most": most}, agree, by_split=False)
    is_zero = (found["most"] == 0) & (restarts | is_first)
    n_zero = dict(zip(*np.unique(found["dataset_id"][is_zero], return_counts=True), strict=True))
    restarted = set(distinct(restarting)[0].tolist())
    return {
        dataset: Actuals(dataset in restarted, int(n_zero.get(dataset, 0)))
        for dataset in distinct(found["dataset_id"])[0].tolist()
    }


def _over_splits(found: Columns) -> tuple[Floats, Floats, Flags]:
    """For each row, its instance's least and greatest actual, and whether it is its first row."""
    instances, instance_codes = distinct(found["instance_id"])
    datasets = distinct(found["dataset_id"])[1].astype(np.int64)
    groups, codes = distinct(datasets * len(instances) + instance_codes)
    least, most = np.full(len(groups), np.inf), np.full(len(groups), -np.inf)
    np.minimum.at(least, codes, found["least"])
    np.maximum.at(most, codes, found["most"])
    chosen, is_first = np.empty(len(groups), np.int64), np.zeros(len(codes), bool)
    chosen[codes] = np.arange(len(codes))
    is_first[chosen] = True
    return least[codes], most[codes], is_first


def _check(store: Store, table: sa.Table, found: Columns, agree: Flags, by_split: bool) -> None:
    if agree.all():
        return
    wrong = take(found, ~agree)
    first = np.lexsort([wrong[name] for name in ("instance_id", "split_id", "dataset_id")])[0]
    case = {name: column[first].item() for name, column in wrong.items()}
    runs, learners = tables.runs, tables.learners
    witnesses = store.rows(
        sa.select(learners.c.name, table.c.actual)
        .join_from(table, runs, runs.c.id == table.c.run_id)
        .join(learners, learners.c.id == runs.c.learner_id)
        .where(runs.c.dataset_id == case["dataset_id"], table.c.instance_id == case["instance_id"])
        .where(table.c.split_id == case["split_id"] if by_split else sa.true())
        .order_by(table.c.actual, learners.c.id)
    )
    claims = (
        f"{name} has {describe_outcome(store, table, actual)}"
        for name, actual in (witnesses[0], witnesses[-1])
    )
    split = catalogue.name_of(store, tables.cases, case["split_id"]) if by_split else ""
    raise ResultsError(
        "Learners disagree on the actual value of instance "
        f"{catalogue.name_of(store, tables.cases, case['instance_id'])}"
        f"{f' in split {split}' if split else ''} of "
        f"{catalogue.name_of(store, tables.datasets, case['dataset_id'])}: {' and '.join(claims)}. "
        "Nothing was stored. Pass --instance-column and --case-column to name what identifies an "
        "instance, or correct the files."
    )
