"""Copying every table from one database to another, and proving that it arrived."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from resultsdb.errors import ResultsError
from resultsdb.runtime.progress import Progress
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.tabular.grouping import Columns, batches, take

_NUMERIC_ROWS_A_PART = 2_000_000
_OTHER_ROWS_A_PART = 200_000
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

Part = Columns | list[dict[str, Any]]


def copy_tables(source: Store, target: Store, progress: Progress) -> dict[str, int]:
    """Copy in the target's transaction, read it back to compare, and return each table's rows."""
    target.delete(tables.counters)
    every, counts = tables.metadata.sorted_tables, {}
    for done, table in enumerate(every):
        sent = arrived = (0, 0)
        for part in _parts(source, table):
            progress("Copying", done, len(every))
            sent = _fingerprint(part, *sent)
            _insert(target, table, part)
        for part in _parts(target, table):
            progress("Copying", done, len(every))
            arrived = _fingerprint(part, *arrived)
        if sent != arrived:
            raise ResultsError(
                f"The copy of the table {table.name} differs from the original, so nothing was "
                "copied. Run `resultsdb db check` on the original."
            )
        counts[table.name], _ = sent
    return counts


def copy_study(source: Store, target: Store, study: Study) -> None:
    """Into an empty database, without its rankings."""
    _copy_runs(source, target, study, catalogue.runs(source, study), tables.INGESTED)


def copy_learner(source: Store, target: Store, study: Study, learner_id: int) -> None:
    """The same for one learner's results, without its tags, info or ingests."""
    runs = catalogue.runs(source, study)
    left_out = tables.tags, tables.info, tables.ingests, tables.statements
    wanted = [table for table in tables.INGESTED if table not in left_out]
    _copy_runs(source, target, study, take(runs, runs["learner_id"] == learner_id), wanted)


def _copy_runs(
    source: Store, target: Store, study: Study, runs: Columns, wanted: Sequence[sa.Table]
) -> None:
    owners: dict[sa.Table, Iterable[int]] = {
        tables.studies: [study.id],
        tables.learners: runs["learner_id"],
        tables.datasets: runs["dataset_id"],
        tables.runs: runs["id"],
    }
    conditions = defaultdict(list)
    for owner, ids in owners.items():
        for column in (owner.c.id, *tables.referring(owner)):
            if not column.nullable:
                conditions[column.table].append(source.one_of(column, ids))
    target.delete(tables.counters)
    for table in wanted:
        for part in _parts(source, table, *conditions[table]):
            _insert(target, table, part)


def _insert(store: Store, table: sa.Table, part: Part) -> None:
    if isinstance(part, dict):
        store.insert_arrays(table, part)
    else:
        store.insert(table, part)


def _parts(store: Store, table: sa.Table, *wanted: sa.ColumnElement[bool]) -> Iterator[Part]:
    """The table's rows, a range of its first column at a time."""
    first = table.c[0]
    is_numeric = not any(isinstance(c.type, sa.String | sa.DateTime) for c in table.c)
    conditions: list[sa.ColumnElement[bool]] = [sa.true()]
    if isinstance(first.type, sa.Integer):
        sizes = store.arrays(
            sa.select(first, sa.cast(sa.func.count(), sa.BigInteger).label("size"))
            .where(*wanted)
            .group_by(first)
            .order_by(first)
        )
        most = _NUMERIC_ROWS_A_PART if is_numeric else _OTHER_ROWS_A_PART
        ranges = batches(sizes[first.name].tolist(), sizes["size"].tolist(), most)
        conditions = [first.between(ids[0], ids[-1]) for ids in ranges]
    for condition in conditions:
        if is_numeric:
            columns = (sa.cast(c, sa.Double).label(c.name) if c.nullable else c for c in table.c)
            yield store.arrays(sa.select(*columns).where(condition, *wanted))
        else:
            yield [row._asdict() for row in store.rows(sa.select(table).where(condition, *wanted))]


def _fingerprint(part: Part, n_rows: int, total: int) -> tuple[int, int]:
    """The count of rows and the sum of their hashes, with this part's. Order does not matter."""
    hashes = _numeric_hashes(part) if isinstance(part, dict) else _other_hashes(part)
    return n_rows + len(hashes), (total + int(hashes.sum())) % 2**64


def _numeric_hashes(columns: Columns) -> NDArray[np.uint64]:
    hashes = np.zeros(len(next(iter(columns.values()))), np.uint64)
    for column in columns.values():
        # Adding zero makes -0.0 and 0.0 alike, as they are to the engines.
        bits = column + 0.0 if column.dtype.kind == "f" else column.astype(np.int64)
        hashes ^= bits.view(np.uint64)
        hashes *= _ODD_MULTIPLIER
        hashes ^= hashes >> np.uint64(29)
    return hashes


def _other_hashes(rows: list[dict[str, Any]]) -> NDArray[np.uint64]:
    def plain(value: Any) -> Any:
        return value.astimezone(UTC).isoformat() if isinstance(value, datetime) else value

    texts = (repr(list(map(plain, row.values()))).encode() for row in rows)
    digests = b"".join(hashlib.blake2b(text, digest_size=8).digest() for text in texts)
    return np.frombuffer(digests, np.uint64)
