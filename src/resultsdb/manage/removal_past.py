"""What a removal does to the past: the info and replaced scores that go, and those that return."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import sqlalchemy as sa

from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.tabular.grouping import Columns, Flags, Ints, concatenate, pair_keys, positions, take

_OWNERS = ("run_id", "ingest_id")
_KEY = ("run_id", "measure_id", "case_id")
_SCORE = (*_KEY, "ingest_id", "value")


@dataclass(frozen=True)
class Scope:
    """Rows go if they belong to one of the ids of every kind given. None at all: every row."""

    learners: Collection[int] = ()
    datasets: Collection[int] = ()
    measures: Collection[int] = ()
    ingests: Collection[int] = ()


@dataclass(frozen=True)
class PastRemoval:
    info_ids: list[int]
    n_replaced: int
    n_restored: int
    lost_measures: list[int]
    """Those left without results."""
    n_unrestorable: int
    """Of the replaced scores that go, those that came by an ingest that was not named."""
    taken: sa.ColumnElement[bool] = field(compare=False)
    """The rows of `overwritten_scores` that leave it, if only to be put back."""
    restored: Columns = field(compare=False)
    passed_on: Columns = field(compare=False)
    """These stay replaced, by a later ingest than the one that goes."""

    def __bool__(self) -> bool:
        return bool(self.info_ids or self.n_replaced or self.n_restored)

    def carry_out(self, store: Store) -> None:
        """Call once the results have gone."""
        store.delete(tables.info, store.one_of(tables.info.c.id, self.info_ids))
        store.delete(tables.overwritten_scores, self.taken)
        store.insert_arrays(tables.overwritten_scores, self.passed_on)
        store.insert_arrays(tables.scores, self.restored)


def plan_past(
    store: Store,
    runs: Columns,
    scope: Scope,
    gone: Columns,
    kept: Columns,
    lost: Collection[int],
) -> tuple[PastRemoval, Columns, Columns]:
    """Also returns the run, learner, dataset and ingest of all that goes, and of all that stays.

    `gone` and `kept` are the results, and `lost` the measures of which none is kept.
    """
    old, one_of = tables.overwritten_scores.c, store.one_of
    chosen = runs["id"][_within(runs, learner_id=scope.learners, dataset_id=scope.datasets)]
    in_scope = one_of(old.run_id, chosen)
    if scope.measures:
        in_scope &= one_of(old.measure_id, scope.measures)
    brought = one_of(old.ingest_id, scope.ingests) if scope.ingests else sa.true()
    overwritten = in_scope & one_of(old.replaced_by, scope.ingests) & ~brought

    older = _older_scores(store, overwritten, scope.ingests)
    restored = take({name: older[name] for name in _SCORE}, older["replaced_by"] == 0)
    emptied = np.setdiff1d(gone["run_id"], np.union1d(kept["run_id"], restored["run_id"]))
    lost = np.setdiff1d(list(lost), restored["measure_id"]).tolist()
    orphaned = np.isin(older["run_id"], emptied) | np.isin(older["measure_id"], lost)
    passed_on = take(older, (older["replaced_by"] > 0) & ~orphaned)
    taken = sa.or_(
        in_scope & brought, overwritten, one_of(old.run_id, emptied), one_of(old.measure_id, lost)
    )

    fate = sa.case((overwritten, 2), (taken, 1), else_=0).label("fate")
    rows = sa.select(*old["run_id", "ingest_id", "replaced_by"], fate)
    marked = rows.where(one_of(old.run_id, runs["id"])).subquery()
    size = sa.cast(sa.func.count(), sa.BigInteger).label("n")
    replaced = store.arrays(sa.select(marked, size).group_by(*marked.c))
    leaves = replaced["fate"] > 0
    staying = [_owners(part, False) for part in (kept, restored, passed_on)]
    results = concatenate([_owners(gone, True), _owners(replaced, leaves), *staying])

    query = sa.select(*tables.info.c["id", *_OWNERS]).order_by(tables.info.c.id)
    info = store.arrays(query.where(one_of(tables.info.c.run_id, runs["id"])))
    pairs = pair_keys(results["run_id"], results["ingest_id"])
    bereft = np.setdiff1d(pairs[results["goes"]], pairs[~results["goes"]])
    info_goes = np.isin(pair_keys(info["run_id"], info["ingest_id"]), bereft)
    info_goes |= np.isin(info["run_id"], emptied)
    if not scope.measures:
        info_goes |= np.isin(info["run_id"], chosen) & _within(info, ingest_id=scope.ingests)

    replacers = [
        _owners(part | {"ingest_id": part["replaced_by"]}, goes)
        for part, goes in ((replaced, leaves), (passed_on, False))
    ]
    everything = concatenate([results, *replacers, _owners(info, info_goes)])
    places: Ints = positions(runs["id"], everything["run_id"])
    everything |= {name: runs[name][places] for name in ("learner_id", "dataset_id")}
    n_saved = len(restored["run_id"]) + len(passed_on["run_id"])
    past = PastRemoval(
        info_ids=info["id"][info_goes].tolist(),
        n_replaced=int(replaced["n"][leaves].sum()) - n_saved,
        n_restored=len(restored["run_id"]),
        lost_measures=sorted(lost),
        n_unrestorable=int(replaced["n"][replaced["fate"] == 2].sum()) - n_saved,
        taken=taken,
        restored=restored,
        passed_on=passed_on,
    )
    return past, take(everything, everything["goes"]), take(everything, ~everything["goes"])


def _older_scores(
    store: Store, overwritten: sa.ColumnElement[bool], ingest_ids: Collection[int]
) -> Columns:
    """What the ingests overwrote. `replaced_by` is the next other ingest to touch each, or 0.

    Scores that may follow from predictions are left out, since the older predictions are not kept.
    """
    old, classes = tables.overwritten_scores.c, tables.class_predictions.c
    are_given = old.split_id.is_(None), ~sa.exists().where(classes.run_id == old.run_id)
    older = sa.select(*old[_SCORE], old.replaced_by).where(overwritten, *are_given).cte("older")
    later = sa.union_all(
        *(
            sa.select(*ingest.table.c[_KEY], ingest.label("id")).where(
                ingest.table.c.run_id.in_(sa.select(older.c.run_id)),
                ~store.one_of(ingest, ingest_ids),
            )
            for ingest in (tables.scores.c.ingest_id, old.ingest_id, old.replaced_by)
        )
    ).subquery()
    follows = sa.and_(*(later.c[k] == older.c[k] for k in _KEY), later.c.id > older.c.replaced_by)
    score = older.c[_SCORE]
    successor = sa.func.coalesce(sa.func.min(later.c.id), 0).label("replaced_by")
    query = sa.select(*score, successor).outerjoin_from(older, later, follows).group_by(*score)
    return store.arrays(query.order_by(*older.c[_KEY]))


def _owners(rows: Columns, goes: Flags | bool) -> Columns:
    return {name: rows[name] for name in _OWNERS} | {"goes": np.full(len(rows["run_id"]), goes)}


def _within(rows: Columns, **wanted: Collection[int]) -> Flags:
    """No ids stand for all."""
    is_within = np.ones(len(next(iter(rows.values()))), bool)
    for name, ids in wanted.items():
        if ids:
            is_within &= np.isin(rows[name], list(ids))
    return is_within
