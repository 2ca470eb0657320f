"""Giving back the space of removed results."""

import os
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import resultsdb
from support.databases import every_view, run_sql
from support.studies import query, steady


def with_a_removed_study(db):
    names = [["a", "b"], ["d", "e"], range(100), [f"loss{i}" for i in range(250)]]
    columns = ["learner", "dataset", "fold", "measure"]
    large = pd.MultiIndex.from_product(names, names=columns).to_frame(False)
    large["value"] = np.random.default_rng(0).random(len(large))
    db.ingest(large, study="large", no_refresh=True)
    db.ingest(steady(), study="kept")
    db.remove(study="large", yes=True)


def test_compacting_gives_space_back_and_keeps_all_that_is_there(db, url):
    with_a_removed_study(db)
    run_sql(
        url,
        "create table notes as select 'theirs' as note",
        "create view winners as select learner, note from leaderboard, notes where rank = 1",
    )
    if is_file := not url.startswith("postgresql"):
        os.chmod(url, 0o660)
    views = every_view(db)
    ((before, after),) = db.compact().to_numpy()
    assert before - after > 700_000  # of the 800,000 bytes that the removed values took
    assert every_view(db) == views
    assert query(db, "select * from winners") == [("L0", "theirs")]
    db.ingest(steady(4), study="kept")
    db.check()
    if is_file:
        assert [each.name for each in Path(url).parent.iterdir()] == ["results.duckdb"]
        assert os.stat(url).st_mode & 0o777 == 0o660
        with duckdb.connect(url) as client:
            found = client.sql("select tags from duckdb_databases() where not internal").fetchone()
            assert found[0]["storage_version"].startswith("v1.0.0")
            assert client.sql("select count(comment) from duckdb_views()").fetchone()[0] > 10


def test_a_file_is_not_replaced_under_this_programs_own_connection(file_db, tmp_path):
    file_db.ingest(steady())
    path = tmp_path / "results.duckdb"
    with duckdb.connect(path), pytest.raises(resultsdb.ResultsError, match="in this program"):
        file_db.compact()
