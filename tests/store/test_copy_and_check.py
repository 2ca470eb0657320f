"""`db copy` and `db check`."""

import shutil

import pytest

import resultsdb
from resultsdb import ResultsError
from resultsdb.store import copying
from resultsdb.store.duckdb.store import DuckDBStore
from support.databases import every_view, fill, run_sql
from support.studies import board, steady


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("original") / "results.duckdb"
    fill(resultsdb.connect(path))
    return path


def test_a_copy_there_and_back_shows_the_same_and_takes_more_results(
    original, db, url, tmp_path, monkeypatch
):
    monkeypatch.setattr(copying, "_NUMERIC_ROWS_A_PART", 100)
    source, back = resultsdb.connect(original), resultsdb.connect(tmp_path / "back.duckdb")
    assert source.copy(url).rows.min() > 0
    db.copy(tmp_path / "back.duckdb")
    assert every_view(db) == every_view(back) == every_view(source)
    db.ingest(steady(), study="later")
    assert board(db, study="later") == board(db, steady())
    assert set(db.check().result) == {"ok"}


def test_a_target_with_results_is_refused_and_kept(original, db, url):
    db.ingest(steady())
    with pytest.raises(ResultsError, match="already has results"):
        resultsdb.connect(original).copy(url)
    with pytest.raises(ResultsError, match="the database itself"):
        db.copy(url)
    assert list(db.list("studies").study) == ["default"]


def test_a_copy_that_arrives_changed_is_not_kept(original, tmp_path, monkeypatch):
    insert = DuckDBStore.insert_arrays

    def faulty(store, table, columns):
        wrong = {"value": columns["value"][::-1]} if table.name == "scores" else {}
        insert(store, table, columns | wrong)

    monkeypatch.setattr(DuckDBStore, "insert_arrays", faulty)
    with pytest.raises(ResultsError, match="table scores differs"):
        resultsdb.connect(original).copy(tmp_path / "copy.duckdb")
    with pytest.raises(ResultsError, match="no results"):
        resultsdb.connect(tmp_path / "copy.duckdb").list("studies")


@pytest.mark.parametrize(
    ("damage", "fault", "is_cache"),
    [
        ("insert into scores from scores limit 1", "scores repeats 1 key", False),
        ("delete from ingests where id = 1", "scores.ingest_id refers to 1 id", False),
        ("update scores set value = 7 where run_id = 1", "summaries do not follow", False),
        ("update numeric_predictions set predicted = 1", "summaries do not follow", False),
        ("update pair_tests set p_value = p_value / 2", "tests are wrong", True),
        ("update pair_tests set first_learner_id = 1", "tests are wrong", True),
        ("update pair_tests set winners = 1", "tests are wrong", True),
        ("delete from pair_tests where second_id = 1", "wrong or incomplete in 1 of", True),
        ("update pair_statistics set first_statistic = 7", "tests are wrong", True),
        ("update verdict_counts set ties = ties + 1 where cell = 0", "values of ties", True),
        ("update verdict_counts set statistic = 0", "values of statistic", True),
        (
            "update verdict_counts set tested_run_id = null where cell = 0",
            "values of tested_run_id",
            True,
        ),
        ("delete from adjusted_p_values", "adjusted_p_values has too many or too few", True),
        ("update adjusted_p_values set p_adjusted = 0", "values of p_adjusted", True),
        ("update ranked_cells set losses = losses + 1", "cells are wrong", True),
        ("update rankings set alpha = 0.0001", "settings are wrong", True),
        ("update score_rows set low = estimate / 2", "scores are wrong", True),
        ("drop table pair_statistics", "pair_statistics is gone", False),
        (
            "update leaderboard_rows set wins = wins + 1 where line = 0",
            "leaderboard is wrong",
            True,
        ),
    ],
)
def test_check_finds_damage_and_a_fresh_refresh_mends_the_cache(
    original, tmp_path, damage, fault, is_cache
):
    path = shutil.copy(original, tmp_path)
    run_sql(path, damage)
    db = resultsdb.connect(path)
    study = "numbers" if "predictions" in damage or "score_rows" in damage else "scores"
    with pytest.raises(ResultsError, match=fault):
        db.check(study=study)
    if is_cache:
        db.refresh(study=study, from_scratch=True)
        assert set(db.check(study=study).result) == {"ok"}


def test_check_finds_a_dropped_view_and_upgrade_restores_it(original, db, url):
    resultsdb.connect(original).copy(url)
    before = every_view(db)
    run_sql(url, "drop view comparisons")
    with pytest.raises(ResultsError, match=r"comparisons is gone.*db upgrade"):
        db.check()
    db.upgrade()
    assert every_view(db) == before
    assert db.check(study="scores").attrs["notes"][0].startswith("The study scores in ")
