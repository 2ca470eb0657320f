"""Undoing ingests: the rows that the others gave arrive again, in order, without theirs."""

from collections.abc import Collection, Mapping
from typing import Any, get_args

import numpy as np
import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import listed
from resultsdb.ingest.load.ledger import Arrival, group_codes, in_series, select_rows
from resultsdb.ingest.load.merge import Mode, merge
from resultsdb.ingest.load.replaced import keep_errors
from resultsdb.ingest.load.shards import without_shards_conflicts
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.store.tables import CASE_TAGS, CLASSES, NUMBERS, SCORES, Ledger
from resultsdb.tabular.grouping import (
    Columns,
    Ints,
    batches,
    concatenate,
    distinct,
    pair_keys,
    positions,
    split,
    take,
)

_ROWS_A_PART = 500_000
_MODES: tuple[Mode, ...] = get_args(Mode)

Within = Mapping[str, Collection[int] | Ints]
"""The ids that a row must have, by column."""


class Undoing:
    def __init__(self, store: Store, study: Study, ingest_ids: Collection[int]) -> None:
        self._store, self._study, self._undone = store, study, list(ingest_ids)
        ingests = tables.ingests.c
        call = sa.func.min(ingests.id).over(partition_by=ingests.ingested_at).label("call")
        query = sa.select(*ingests["id", "mode", "is_log", "is_repeated"], call)
        rows = store.rows(query.where(ingests.study_id == study.id))
        self._ingests: Columns = {
            "id": np.array([row.id for row in rows]),
            "call": np.array([row.call for row in rows]),
            "mode": np.array([_MODES.index(row.mode or "replace") for row in rows]),
            "is_log": np.array([bool(row.is_log) for row in rows]),
        }
        self._unrecorded = {row.id for row in rows if row.mode is None}
        shared = {row.call for row in rows if row.is_repeated and row.id in ingest_ids}
        if others := [row.id for row in rows if row.call in shared and row.id not in ingest_ids]:
            raise tied_to(others, "Some of its results are in other files of its call too")

    def withdraw_rows(self, ledger: Ledger, within: Within) -> int:
        """Returns how many of the others' rows have come to stand in place of the undone ones."""
        store, past = self._store, ledger.past.c
        if ledger is CLASSES:
            self._refuse_parting_shards(np.asarray(within["run_id"]))

        def count_by_owner(table: sa.Table, *conditions: Any) -> dict[int, int]:
            owner = table.c[ledger.series[0]]
            query = sa.select(owner, sa.func.count()).group_by(owner)
            return dict(store.rows(query.where(*conditions, *are_within(store, table, within))))

        # Where no other ingest has met the undone ones' rows, it is enough to delete those.
        is_involved = self._is_undone(past.ingest_id) | self._is_undone(past.replaced_by)
        sizes = count_by_owner(ledger.past, is_involved)
        sizes |= count_by_owner(ledger.standing, self._is_undone(ledger.standing.c.ingest_id))
        met = sorted(sizes.keys() & {*count_by_owner(ledger.past), *count_by_owner(ledger.repeats)})
        n_restored = 0
        for owners in batches(met, map(sizes.__getitem__, met), _ROWS_A_PART):
            n_restored += self._replay(ledger, {**within, ledger.series[0]: owners})
        for table in ledger.tables:
            is_theirs = is_involved if table is ledger.past else self._is_undone(table.c.ingest_id)
            store.delete(table, is_theirs, *are_within(store, table, within))
        return n_restored

    def _is_undone(self, ingest_id: sa.ColumnElement[int]) -> sa.ColumnElement[bool]:
        return self._store.one_of(ingest_id, self._undone)

    def _replay(self, ledger: Ledger, within: Within) -> int:
        store, (standing, past, repeats) = self._store, ledger.tables
        ours = {table: are_within(store, table, within) for table in ledger.tables}
        ours[past].append(self._can_be_replayed(past))
        if ledger is SCORES:
            ours[past].append(past.c.split_id.is_(None))
        before = store.arrays(select_rows(ledger, standing).where(*ours[standing]))
        given = [before, store.arrays(select_rows(ledger, past).where(*ours[past]))]
        for table in (standing, past):
            is_meant = [table.c[name] == repeats.c[name] for name in ledger.series]
            is_meant.append(table.c.ingest_id == repeats.c.holder_id)
            if table is past:
                is_meant.append(past.c.replaced_by > repeats.c.ingest_id)
            query = select_rows(ledger, table, repeats.c.ingest_id)
            given.append(store.arrays(query.where(*is_meant, *ours[table])))
        for table, conditions in ours.items():
            store.delete(table, *conditions)
        rows = concatenate(given)
        after, displaced = self._arrive(
            ledger, take(rows, ~np.isin(rows["ingest_id"], self._undone))
        )
        store.insert_arrays(standing, take(after, np.argsort(group_codes(after, ledger.key))))
        store.insert_arrays(past, displaced)
        if ledger is NUMBERS:
            errors = SCORES.past
            are_errors = errors.c.split_id.is_not(None), self._can_be_replayed(errors)
            store.delete(errors, *are_errors, *are_within(store, errors, within))
            keep_errors(store, self._study, displaced)
        return int(merge(before, after, ledger.key, ledger.values, "replace", 0.0).is_written.sum())

    def _can_be_replayed(self, past: sa.Table) -> sa.ColumnElement[bool]:
        """What an ingest without a full record replaced stays so, unless that ingest is undone."""
        return ~self._store.one_of(past.c.replaced_by, self._unrecorded - set(self._undone))

    def _arrive(self, ledger: Ledger, given: Columns) -> tuple[Columns, Columns]:
        """Stores the record of the rows that never stand. Returns those that do, and that did."""
        store, standing = self._store, take(given, slice(0))
        displaced = [standing | {"replaced_by": standing["ingest_id"]}]
        unused: dict[sa.Table, list[Columns]] = {}
        ingests = take(self._ingests, positions(self._ingests["id"], given["ingest_id"]))
        if ledger is CASE_TAGS:
            ingests["mode"] = ingests["mode"].clip(max=_MODES.index("replace"))
        steps, codes = distinct(_turns(ledger, given, ingests) * len(_MODES) + ingests["mode"])
        no_case = np.array([catalogue.empty_label(store, self._study)])
        for step, index in zip(steps.tolist(), split(codes, len(steps)), strict=True):
            incoming = take(given, index)
            arrival = Arrival.of(ledger, standing, incoming, _MODES[step % len(_MODES)])
            if ledger is SCORES:
                arrival = arrival.with_samples_over_totals(ingests["is_log"][index], no_case)
                arrival = without_shards_conflicts(store, arrival)
            if ledger is not CASE_TAGS:
                self._refuse_conflicts(arrival)
            others = take(standing, ~in_series(ledger, standing, incoming))
            standing = concatenate([others, arrival.kept, arrival.written])
            displaced.append(arrival.displaced())
            for table, rows in arrival.unused().items():
                unused.setdefault(table, []).append(rows)
        for table, parts in unused.items():
            store.insert_arrays(table, concatenate(parts))
        return standing, concatenate(displaced)

    def _refuse_conflicts(self, arrival: Arrival) -> None:
        new, old = arrival.merged.conflicts
        if len(new):
            first, later = (
                arrival.stored["ingest_id"][old[0]],
                arrival.incoming["ingest_id"][new[0]],
            )
            run = catalogue.run_names(self._store, int(arrival.incoming["run_id"][new[0]]))
            raise ResultsError(
                f"Ingests {first} and {later} have different results for {' on '.join(run)}, and "
                f"{later} did not replace them, so alone it would have been refused. Nothing was "
                f"removed. To remove one of them too, add --ingest {first} or --ingest {later}."
            )

    def _refuse_parting_shards(self, run_ids: Ints) -> None:
        """The scores of a split were worked out from all of a call's files together."""
        store, repeats = self._store, CLASSES.repeats.c
        queries = []
        for rows in (CLASSES.standing.c, CLASSES.past.c):
            splits = sa.select(rows.run_id, rows.split_id).where(store.one_of(rows.run_id, run_ids))
            are_repeated = repeats.run_id == rows.run_id, repeats.holder_id == rows.ingest_id
            queries.append(splits.add_columns(rows.ingest_id))
            queries.append(splits.add_columns(repeats.ingest_id).where(*are_repeated))
        every = sa.union(*queries).subquery()
        has_split = every.c.split_id != catalogue.empty_label(store, self._study)
        given = store.arrays(sa.select(every).where(has_split))
        given["call"] = self._ingests["call"][positions(self._ingests["id"], given["ingest_id"])]
        parts = group_codes(given, ("run_id", "split_id", "call"))
        goes = np.isin(given["ingest_id"], self._undone)
        if others := np.unique(given["ingest_id"][np.isin(parts, parts[goes]) & ~goes]).tolist():
            cause = "Its predictions were scored together with other files of its call"
            raise tied_to(others, cause)


def tied_to(others: list[int], cause: str) -> ResultsError:
    ids = listed(map(str, others), 20)
    return ResultsError(
        f"{cause}, so nothing was removed. Add --ingest for {ids}, and then ingest the files "
        "that you want to keep again."
    )


def are_within(store: Store, table: sa.Table, within: Within) -> list[sa.ColumnElement[bool]]:
    return [store.one_of(table.c[name], ids) for name, ids in within.items()]


def _turns(ledger: Ledger, given: Columns, ingests: Columns) -> Ints:
    """For each row, how many ingests came before its own in its series.

    The files of a call with `--replace-runs` count as one, as they do not replace each other.
    """
    is_together = ingests["mode"] == _MODES.index("replace_runs")
    arrival = np.where(is_together, ingests["call"], ingests["id"])
    arrivals, codes = distinct(pair_keys(group_codes(given, ledger.series), arrival))
    series = arrivals >> 32
    return np.asarray(np.arange(len(arrivals)) - np.searchsorted(series, series))[codes]
