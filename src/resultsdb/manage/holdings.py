"""Counting the results that each ingest has in each run."""

import numpy as np
import sqlalchemy as sa

from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.tabular.grouping import Columns, Ints, concatenate

# Predictions have no measure, so these stand in for one.
OF_NUMBERS, OF_CLASSES = -1, -2
# In the order of undoing: the predictions of a split decide whether its scores may differ.
RESULTS = ((tables.CLASSES, OF_CLASSES), (tables.NUMBERS, OF_NUMBERS), (tables.SCORES, None))
STANDING, PAST, REPEATED, REPLACING = range(4)


def holdings(store: Store, run_ids: Ints) -> Columns:
    """How many rows each run has, by measure, ingest and the `role` that the ingest has in them."""
    parts = []
    for ledger, stand_in in RESULTS:
        ingest_ids = [table.c.ingest_id for table in ledger.tables] + [ledger.past.c.replaced_by]
        for role, ingest_id in enumerate(ingest_ids):
            table, size = ingest_id.table, sa.cast(sa.func.count(), sa.BigInteger).label("n")
            query = sa.select(*table.c[ledger.series], ingest_id.label("ingest_id"), size)
            query = query.where(store.one_of(table.c.run_id, run_ids))
            rows = store.arrays(query.group_by(*table.c[ledger.series], ingest_id))
            rows.setdefault("measure_id", np.full(len(rows["n"]), stand_in or 0))
            parts.append(rows | {"role": np.full(len(rows["n"]), role)})
    return concatenate(parts)
