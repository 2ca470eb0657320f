"""The keys and references that the tables keep without the engines enforcing them all."""

from collections.abc import Iterator

import sqlalchemy as sa

from resultsdb.experiment.names import counted
from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.store.schema import view_definitions

_KEYS = [
    ("cases", ("id",)),
    ("cases", ("study_id", "name")),
    ("classes", ("id",)),
    ("classes", ("study_id", "name")),
    ("case_tag_values", ("id",)),
    ("case_tag_values", ("study_id", "name")),
    *((ledger.standing.name, ledger.key) for ledger in tables.LEDGERS),
    ("overwritten_scores", ("run_id", "measure_id", "case_id", "split_id", "ingest_id")),
    ("snapshots", ("id",)),
    ("snapshot_rows", ("snapshot_id", "learner_id")),
    ("info", ("id",)),
    ("info", ("run_id", "case_id", "ingest_id", "key", "value")),
    ("summaries", ("run_id", "measure_id")),
    ("tested_runs", ("id",)),
    ("ranked_cells", ("analysis_id", "cell")),
    ("verdict_counts", ("analysis_id", "cell", "learner_id")),
    ("leaderboard_rows", ("analysis_id", "learner_id")),
    ("score_rows", ("analysis_id", "measure_id", "learner_id")),
]
# What a column of each name refers to, in whichever table it is.
_PARENTS = {
    "study_id": "studies",
    "learner_id": "learners",
    "dataset_id": "datasets",
    "measure_id": "measures",
    "tested_on_id": "measures",
    "run_id": "runs",
    "case_id": "cases",
    "split_id": "cases",
    "instance_id": "cases",
    "key_id": "case_tag_keys",
    "value_id": "case_tag_values",
    "ingest_id": "ingests",
    "snapshot_id": "snapshots",
    "replaced_by": "ingests",
    "holder_id": "ingests",
    "analysis_id": "saved_analyses",
    "tested_run_id": "tested_runs",
    "first_id": "tested_runs",
    "second_id": "tested_runs",
}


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
    for name, key in [*declared, *_KEYS]:
        columns = tables.metadata.tables[name].c[key]
        repeats = sa.select(*columns).group_by(*columns).having(sa.func.count() > 1)
        if count := store.count(repeats):
            yield f"{name} repeats {counted(count, 'key')} of ({', '.join(key)})."


def broken_references(store: Store) -> Iterator[str]:
    columns = (column for table in tables.metadata.sorted_tables for column in table.c)
    references = {column: _PARENTS[column.name] for column in columns if column.name in _PARENTS}
    for table in (tables.CLASSES.standing, tables.CLASSES.past):
        references |= dict.fromkeys(table.c["actual", "predicted"], "classes")
    for column, name in references.items():
        parent = tables.metadata.tables[name].alias("parent")
        used = sa.select(column.label("id")).where(column.is_not(None)).distinct().subquery()
        absent = sa.select(used).where(~sa.exists().where(parent.c.id == used.c.id))
        if count := store.count(absent):
            yield f"{column} refers to {counted(count, 'id')} that {name} lacks."
