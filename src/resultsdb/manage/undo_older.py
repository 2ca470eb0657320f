"""Whether ingests from before the full record, of version 0.2.0 or earlier, can be undone.

Those versions kept no row that a file repeated, no failure that it filled and no prediction that
it replaced. An ingest that still holds all the rows of its file has lost none in these ways.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from shlex import quote
from typing import Any

import numpy as np
import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.ingest.load.failures import LOGGED_FAILURE
from resultsdb.manage.holdings import PAST, REPLACING, STANDING, holdings
from resultsdb.manage.undo_rows import tied_to
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.store.designs import read_designs
from resultsdb.tabular.grouping import Columns, take

_A_RESULT_A_ROW = ("measure and value", "predictions", "class predictions")
_EVERY_MEASURE_A_ROW = ("a column for each measure", "logged", LOGGED_FAILURE)


def refuse_inexact(store: Store, study: Study, ingest_ids: Collection[int]) -> None:
    ingests = tables.ingests.c
    query = sa.select(*ingests["id", "layout", "row_count"])
    older = store.rows(query.where(ingests.study_id == study.id, ingests.mode.is_(None)))
    undone = [ingest.id for ingest in older if ingest.id in ingest_ids]
    if not undone:
        return
    runs = catalogue.runs(store, study)
    held = holdings(store, runs["id"])
    theirs = take(held, np.isin(held["ingest_id"], undone))
    others = take(held, ~np.isin(held["ingest_id"], list(ingest_ids)))
    sharing = set(others["ingest_id"][np.isin(others["run_id"], theirs["run_id"])].tolist())
    tied, sizes = _replacing_again(theirs, others), _sizes(others, STANDING, PAST)
    for other in older:
        if other.id not in sizes or _rows_lost(other, sizes[other.id]) == 0:
            continue
        if other.id in sharing or (other.id > min(undone) and _had_more_runs(other, held)):
            tied.add(other.id)
    tied &= {other.id for other in older}
    if tied:
        cause = "An older resultsdb stored it, and did not record what it shares with other files"
        refusal = tied_to(sorted(tied), cause)
        raise ResultsError(f"{refusal} Or remove whole runs, with --learner and --dataset alone.")
    touched, staying = (
        runs["dataset_id"][np.isin(runs["id"], rows["run_id"])] for rows in (theirs, others)
    )
    _refuse_unowned_designs(store, study, np.intersect1d(touched, staying).tolist())


def _replacing_again(theirs: Columns, others: Columns) -> set[int]:
    """Nothing says whether these replaced whole runs, and so what is to come back."""
    replaced = take(theirs, theirs["role"] == REPLACING)
    is_again = (others["role"] == REPLACING) & np.isin(others["run_id"], replaced["run_id"])
    return {
        other
        for other in set(others["ingest_id"][is_again].tolist())
        if other > replaced["ingest_id"].min()
    }


def _had_more_runs(ingest: Any, held: Columns) -> bool:
    """A file that only repeated a run has left no trace in it, except for its number of rows."""
    run_ids = held["run_id"][held["ingest_id"] == ingest.id]
    in_its_runs = take(held, np.isin(held["run_id"], run_ids))
    sizes = sum(_sizes(in_its_runs, STANDING).values(), Counter[int]())
    return (_rows_lost(ingest, sizes) or 0) > 0


def _sizes(held: Columns, *roles: int) -> dict[int, Counter[int]]:
    """How many results each ingest has, by measure or by the stand-in for one."""
    given = take(held, np.isin(held["role"], roles))
    sizes: dict[int, Counter[int]] = defaultdict(Counter)
    columns = (given[name].tolist() for name in ("ingest_id", "measure_id", "n"))
    for ingest_id, measure_id, size in zip(*columns, strict=True):
        sizes[ingest_id][measure_id] += size
    return sizes


def _rows_lost(ingest: Any, sizes: Counter[int]) -> int | None:
    """None if the layout does not tell how many results a row has."""
    if "predictions" in ingest.layout:
        sizes = Counter({kind: size for kind, size in sizes.items() if kind < 0})
    if ingest.layout in _EVERY_MEASURE_A_ROW:
        return int(ingest.row_count) - min(sizes.values(), default=0)
    if ingest.layout in _A_RESULT_A_ROW:
        return int(ingest.row_count) - sizes.total()
    return None


def _refuse_unowned_designs(store: Store, study: Study, dataset_ids: list[int]) -> None:
    """The upgrade stated, in turn 0, the designs that some file had given."""
    said = tables.statements.c
    upgraded = sa.select(said.dataset_id).where(said.topic == "design", said.turn == 0)
    which = store.one_of(tables.datasets.c.id, dataset_ids) & tables.datasets.c.id.in_(upgraded)
    for dataset_id, design in read_designs(store, which).items():
        if not design.by_user and (design.cases_are or design.folds or design.test_train_ratio):
            name = catalogue.name_of(store, tables.datasets, dataset_id)
            raise ResultsError(
                f"An older resultsdb stored it, and did not record which file gave the design of "
                f"{name}. Nothing was removed. First run `resultsdb design --study "
                f"{quote(study.name)} --dataset {quote(name)}` with --reset to drop that design, "
                "or with --cases-are to keep it."
            )
