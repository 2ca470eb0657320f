"""Rows of plain values read back as they were given, whichever way they go in."""

import numpy as np
import pytest
import sqlalchemy as sa

from resultsdb.store import tables
from resultsdb.store.location import locate
from resultsdb.store.schema import open_store

TEXT = "it's 100% \\ ε\n"


def stored(store, table, columns):
    store.delete(table)
    store.insert_lists(table, columns)
    rows = store.rows(sa.select(*table.c[tuple(columns)]))
    return sorted(map(tuple, rows), key=lambda row: row[0])


@pytest.mark.parametrize("n_rows", [1, 3, 4_000])
def test_columns_that_are_constant_or_nearly_empty(url, n_rows):
    gaps = [None] * (n_rows - 1)
    ids, texts, fold = range(n_rows), [TEXT] * n_rows, [*gaps, "007"]
    with open_store(locate(url), "create") as store:
        columns = {"id": ids, "study_id": np.array(ids), "name": texts, "key": texts, "fold": fold}
        assert stored(store, tables.cases, columns) == list(zip(*columns.values(), strict=True))
        columns = dict.fromkeys(["run_id", "measure_id", "case_id"], (7,) * n_rows)
        for value in (0.1 + 0.2, 5e-324, -np.inf, None):
            columns["value"] = [value] * n_rows
            assert stored(store, tables.amended_scores, columns) == [(7, 7, 7, value)] * n_rows
