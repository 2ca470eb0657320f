"""`db.stats` works on the database that `db` does."""

import resultsdb
from support.studies import steady


def test_stats_keep_to_the_database_after_a_change_of_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    db = resultsdb.connect("results.duckdb")
    db.ingest(steady())
    (tmp_path / "run").mkdir()
    monkeypatch.chdir(tmp_path / "run")
    assert db.stats.duplicates().attrs["notes"][0].startswith("Among 3 learners")
