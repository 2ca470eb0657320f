"""The keys and references that the tables keep without the engines enforcing them all."""

from collections.abc import Iterator
from itertools import compress

import sqlalchemy as sa

from resultsdb.experiment.names import counted
from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.store.schema import view_definitions

_KEYS = [
    *((name, ("id",)) for name, table in tables.metadata.tables.items() if "id" in table.c),
    *((name, ("study_id", "name")) for name in ("cases", "classes", "case_tag_values")),
    *((ledger.standing.name, ledger.key) for ledger in tables.LEDGERS),
    ("overwritten_scores", ("run_id", "measure_id", "case_id", "split_id", "ingest_id")),
    ("snapshot_rows", ("snapshot_id", "learner_id")),
    ("info", ("run_id", "case_id", "ingest_id", "key", "value")),
    ("summaries", ("run_id", "measure_id")),
    ("ranked_cells", ("analysis_id", "cell")),
    ("verdict_counts", ("analysis_id", "cell", "learner_id")),
    ("leaderboard_rows", ("analysis_id", "learner_id")),
    ("score_rows", ("analysis_id", "measure_id", "learner_id")),
]


def lost_relations(store: Store) -> Iterator[str]:
    present, views = store.relations(), set(view_definitions())
    for name in sorted(tables.metadata.tables.keys() - present):
        yield f"The table {name} is gone."
    # A reader's own schema mirrors the tables, and none of the public views.
    if any(not name.startswith("_") for name in views & present):
        for name in sorted(views - present):
            yield f"The view {name} is gone. `resultsdb db upgrade` restores it."


def repeated_keys(store: Store) -> Iterator[str]:
    declared = sorted((key.table.name, tuple(key.columns.keys())) for key in tables.declared_keys())
    for name, key in dict.fromkeys([*declared, *_KEYS]):
        columns = tables.metadata.tables[name].c[key]
        repeats = sa.select(*columns).group_by(*columns).having(sa.func.count() > 1)
        if count := store.count(repeats):
            yield f"{name} repeats {counted(count, 'key')} of ({', '.join(key)})."


def broken_references(store: Store) -> Iterator[str]:
    every = tables.metadata.sorted_tables
    have_rows = store.rows(sa.select(*(sa.exists().select_from(table) for table in every)))[0]
    for column in (column for table in compress(every, have_rows) for column in table.c):
        if (parent := tables.parent_of(column)) is not None:
            used = sa.select(column.label("id")).where(column.is_not(None)).distinct().subquery()
            absent = sa.select(used).where(~sa.exists().where(parent.c.id == used.c.id))
            if count := store.count(absent):
                yield f"{column} refers to {counted(count, 'id')} that {parent} lacks."
