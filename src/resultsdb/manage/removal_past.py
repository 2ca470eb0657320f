"""Which info and which replaced scores go along with the results that are removed."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import sqlalchemy as sa

from resultsdb.grouping import Columns, Flags, Ints, concatenate, pair_keys, positions, take
from resultsdb.store import tables
from resultsdb.store.base import Store

if TYPE_CHECKING:
    from resultsdb.manage.removal_plan import Scope

_OWNERS = ("run_id", "ingest_id")


@dataclass(frozen=True)
class PastRemoval:
    info_ids: list[int]
    n_replaced: int
    replaced_runs: list[int]
    """Here the replaced scores go that are of these measures, and came or went by these ingests."""
    replaced_measures: list[int]
    replaced_ingests: list[int]
    emptied_runs: list[int]
    lost_measures: list[int]

    def __bool__(self) -> bool:
        return bool(self.info_ids or self.n_replaced)

    def takes_replaced(self, store: Store) -> sa.ColumnElement[bool]:
        old, one_of = tables.overwritten_scores.c, store.one_of
        chosen = [one_of(old.run_id, self.replaced_runs)]
        if self.replaced_measures:
            chosen.append(one_of(old.measure_id, self.replaced_measures))
        if ingests := self.replaced_ingests:
            chosen.append(one_of(old.ingest_id, ingests) | one_of(old.replaced_by, ingests))
        orphaned = one_of(old.run_id, self.emptied_runs), one_of(old.measure_id, self.lost_measures)
        return sa.or_(sa.and_(*chosen), *orphaned)

    def carry_out(self, store: Store) -> None:
        store.delete(tables.info, store.one_of(tables.info.c.id, self.info_ids))
        store.delete(tables.overwritten_scores, self.takes_replaced(store))


def plan_past(
    store: Store, runs: Columns, scope: "Scope", gone: Columns, kept: Columns, lost: set[int]
) -> tuple[PastRemoval, Columns, Columns]:
    """Also returns the run, learner, dataset and ingest of all that goes, and of all that stays.

    `gone` and `kept` are the results, and `lost` the measures that are left without any.
    """
    chosen = runs["id"][_within(runs, learner_id=scope.learners, dataset_id=scope.datasets)]
    emptied = np.setdiff1d(gone["run_id"], kept["run_id"])
    selection = chosen.tolist(), [*scope.measures], [*scope.ingests], emptied.tolist(), sorted(lost)

    old = tables.overwritten_scores.c
    goes = sa.case((PastRemoval([], 0, *selection).takes_replaced(store), 1), else_=0)
    rows = sa.select(*old["run_id", "ingest_id", "replaced_by"], goes.label("goes"))
    marked = rows.where(store.one_of(old.run_id, runs["id"])).subquery()
    size = sa.cast(sa.func.count(), sa.BigInteger).label("n")
    replaced = store.arrays(sa.select(marked, size).group_by(*marked.c))
    results = concatenate(
        [
            _owners(gone, np.ones(len(gone["n"]), bool)),
            _owners(kept, np.zeros(len(kept["n"]), bool)),
            _owners(replaced, replaced["goes"] == 1),
        ]
    )

    query = sa.select(*tables.info.c["id", *_OWNERS]).order_by(tables.info.c.id)
    info = store.arrays(query.where(store.one_of(tables.info.c.run_id, runs["id"])))
    pairs = pair_keys(results["run_id"], results["ingest_id"])
    bereft = np.setdiff1d(pairs[results["goes"]], pairs[~results["goes"]])
    info_goes = np.isin(pair_keys(info["run_id"], info["ingest_id"]), bereft)
    info_goes |= np.isin(info["run_id"], emptied)
    if not scope.measures:
        info_goes |= np.isin(info["run_id"], chosen) & _within(info, ingest_id=scope.ingests)

    replacers = _owners(replaced | {"ingest_id": replaced["replaced_by"]}, replaced["goes"] == 1)
    everything = concatenate([results, replacers, _owners(info, info_goes)])
    own: Ints = positions(runs["id"], everything["run_id"])
    everything |= {name: runs[name][own] for name in ("learner_id", "dataset_id")}
    n_replaced = int(replaced["n"][replaced["goes"] == 1].sum())
    past = PastRemoval(info["id"][info_goes].tolist(), n_replaced, *selection)
    return past, take(everything, everything["goes"]), take(everything, ~everything["goes"])


def _owners(rows: Columns, goes: Flags) -> Columns:
    return {name: rows[name] for name in _OWNERS} | {"goes": goes}


def _within(rows: Columns, **wanted: Collection[int]) -> Flags:
    """No ids stand for all."""
    found = np.ones(len(next(iter(rows.values()))), bool)
    for name, ids in wanted.items():
        if ids:
            found &= np.isin(rows[name], list(ids))
    return found
