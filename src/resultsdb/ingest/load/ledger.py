"""Rows arriving at a `Ledger`. Loading applies these rules, and undoing an ingest replays them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import sqlalchemy as sa

from resultsdb.ingest.load.merge import Merge, Mode, join, merge, same_keys
from resultsdb.stats.settings import DEFAULT_TOLERANCE
from resultsdb.store import tables
from resultsdb.store.base import Query, Store
from resultsdb.store.tables import Ledger
from resultsdb.tabular.grouping import Columns, Flags, Ints, distinct, positions, take


@dataclass(frozen=True)
class Arrival:
    """Incoming rows, beside all that stand in their series."""

    ledger: Ledger
    stored: Columns
    incoming: Columns
    merged: Merge

    @classmethod
    def of(cls, ledger: Ledger, stored: Columns, incoming: Columns, mode: Mode) -> "Arrival":
        stored = take(stored, in_series(ledger, stored, incoming))
        tolerance = DEFAULT_TOLERANCE if ledger in (tables.SCORES, tables.NUMBERS) else 0.0
        merged = merge(stored, incoming, ledger.key, ledger.values, mode, tolerance)
        return cls(ledger, stored, incoming, merged)

    def with_samples_over_totals(self, is_log: Flags, no_case: Ints) -> "Arrival":
        """A harness's samples replace its total, which has no case, whichever came first."""
        if not len(self.stored["case_id"]) or not is_log.any():
            return self
        stored, incoming, merged = self.stored, self.incoming, self.merged
        was_total, is_total = (np.isin(rows["case_id"], no_case) for rows in (stored, incoming))
        samples = take(stored, ~was_total & merged.is_kept)
        is_spare = is_log & is_total & in_series(self.ledger, incoming, samples)
        is_outdated = was_total & in_series(self.ledger, stored, take(incoming, is_log & ~is_total))
        is_new, is_kept = merged.is_new & ~is_spare, merged.is_kept & ~is_outdated
        return replace(self, merged=replace(merged, is_new=is_new, is_kept=is_kept))

    @property
    def written(self) -> Columns:
        return take(self.incoming, self.merged.is_written)

    @property
    def kept(self) -> Columns:
        return take(self.stored, self.merged.is_kept)

    def displaced(self) -> Columns:
        """Each is `replaced_by` the row that takes its place, or else by its series' first."""
        gone = take(self.stored, ~self.merged.is_kept)
        if not len(gone["ingest_id"]):
            return gone | {"replaced_by": gone["ingest_id"]}
        codes = group_codes(join(gone, self.incoming), self.ledger.series)
        of_gone, of_incoming = np.split(codes, [len(gone["ingest_id"])])
        first = np.unique(of_incoming, return_index=True)[1]
        replaced_by = self.incoming["ingest_id"][first][of_gone]
        old, new = same_keys(gone, self.incoming, self.ledger.key)
        replaced_by[old] = self.incoming["ingest_id"][new]
        return gone | {"replaced_by": replaced_by}

    def unused(self) -> dict[sa.Table, Columns]:
        """The record of the incoming rows that are not written.

        A growing file repeats millions, so those that repeat all that one ingest holds in a series
        are recorded in a single row.
        """
        ledger, stored, is_unused = self.ledger, self.stored, ~self.merged.is_written
        if not is_unused.any():
            return {}
        new, old = self.merged.repeats
        holdings = group_codes(stored, (*ledger.series, "ingest_id"))
        sizes, ingest_ids = np.bincount(holdings), self.incoming["ingest_id"][new]
        repeater, example = np.zeros((2, len(sizes)), np.int32)
        repeater[holdings[old]], example[holdings[old]] = ingest_ids, old
        agrees = (ingest_ids == repeater[holdings[old]]) & self.merged.is_kept[old]
        is_whole = np.bincount(holdings[old], agrees, len(sizes)) == sizes
        is_unused[new[is_whole[holdings[old]]]] = False
        held, rows = take(stored, example[is_whole]), take(self.incoming, is_unused)
        repeats = {name: held[name] for name in ledger.series}
        repeats |= {"ingest_id": repeater[is_whole], "holder_id": held["ingest_id"]}
        return {ledger.past: rows | {"replaced_by": rows["ingest_id"]}, ledger.repeats: repeats}

    def write(self, store: Store) -> Columns:
        """Returns what was displaced. Its series are deleted, and their rest is put back."""
        ledger, gone, rows = self.ledger, self.displaced(), self.written
        if len(gone["ingest_id"]):
            delete_series(store, ledger, ledger.standing, gone)
            store.insert_arrays(ledger.past, gone)
            rows = join(take(self.kept, in_series(ledger, self.kept, gone)), rows)
        for table, columns in {ledger.standing: rows, **self.unused()}.items():
            store.insert_arrays(table, columns)
        return gone


def select_rows(ledger: Ledger, table: sa.Table, ingest_id: sa.Column[int] | None = None) -> Query:
    """Values are read as doubles, so that a missing class is NaN as a missing number is."""
    values = (sa.cast(table.c[name], sa.Double).label(name) for name in ledger.values)
    given_by = table.c.ingest_id if ingest_id is None else ingest_id
    return sa.select(*table.c[ledger.key], given_by, *values)


def standing_beside(store: Store, ledger: Ledger, incoming: Columns) -> Columns:
    """At least the rows that stand in the series of these."""
    table = ledger.standing
    ours = (store.one_of(table.c[name], distinct(incoming[name])[0]) for name in ledger.series)
    return store.arrays(select_rows(ledger, table).where(*ours))


def in_series(ledger: Ledger, rows: Columns, others: Columns) -> Flags:
    """Which rows share their series with one of the others."""
    first = ledger.series[0]
    if not len(rows[first]) or not len(others[first]):
        return np.zeros(len(rows[first]), bool)
    ids, codes = zip(*(distinct(others[name]) for name in ledger.series), strict=True)
    # One spare place along each axis, for the position -1.
    present = np.zeros([len(axis) + 1 for axis in ids], bool)
    present[codes] = True
    places = (positions(axis, rows[name]) for axis, name in zip(ids, ledger.series, strict=True))
    return np.asarray(present[tuple(places)])


def group_codes(rows: Columns, names: Sequence[str]) -> Ints:
    """A number from 0 up for each row, in the order of these columns, and equal where they are."""
    codes = distinct(rows[names[0]])[1]
    for name in names[1:]:
        ids, inner = distinct(rows[name])
        codes = distinct(codes.astype(np.int64) * len(ids) + inner)[1]
    return codes


def delete_series(store: Store, ledger: Ledger, table: sa.Table, rows: Columns) -> None:
    """Delete from the table the whole series of these rows."""
    owner, part = ledger.series[0], ledger.series[-1]
    if owner == part:
        store.delete(table, store.one_of(table.c[owner], distinct(rows[owner])[0]))
        return
    by_owners: dict[bytes, tuple[Ints, list[int]]] = {}
    for part_id in distinct(rows[part])[0].tolist():
        owners, _ = distinct(rows[owner][rows[part] == part_id])
        by_owners.setdefault(owners.tobytes(), (owners, []))[1].append(part_id)
    for owners, parts in by_owners.values():
        store.delete(
            table, store.one_of(table.c[owner], owners), store.one_of(table.c[part], parts)
        )
