"""Creating, checking and refusing databases."""

import sqlite3
from pathlib import Path

import duckdb
import pytest
import sqlalchemy as sa
from alembic import command
from alembic.script import ScriptDirectory

import resultsdb
from resultsdb import ResultsError
from resultsdb.store import schema
from resultsdb.store.location import locate
from support.databases import run_sql
from support.studies import query, steady

CATALOGUE = {
    "both": [
        "select * from alembic_version",
        "select table_name, column_name, data_type, is_nullable, column_default"
        " from information_schema.columns where table_schema in ('main', 'public')",
    ],
    "duckdb": [
        "select view_name, sql, comment from duckdb_views() where not internal",
        "select table_name, constraint_text, constraint_column_names from duckdb_constraints()",
    ],
    "postgres": [
        "select viewname::text, definition, obj_description(viewname::regclass) from pg_views"
        " where schemaname = 'public'",
        "select conname::text, pg_get_constraintdef(oid) from pg_constraint"
        " where connamespace = 'public'::regnamespace",
        "select indexdef from pg_indexes where schemaname = 'public'",
    ],
}


def relations(url):
    with locate(url).connect("read") as store:
        return store.relations()


def test_the_code_names_the_newest_revision():
    assert ScriptDirectory.from_config(schema.alembic_config()).get_heads() == [schema.HEAD]


def test_migrations_give_exactly_the_declared_tables(db, url, monkeypatch):
    db.ingest(steady())
    monkeypatch.setenv("RESULTSDB_URL", url)
    command.check(schema.alembic_config())
    run_sql(url, "alter table scores add column stray integer")
    with pytest.raises(Exception, match="stray"):
        command.check(schema.alembic_config())


def test_a_new_database_is_what_the_migrations_give(db, url, monkeypatch, request, tmp_path):
    on_server = url.startswith("postgresql")
    other = request.getfixturevalue("new_postgres_database")() if on_server else tmp_path / "other"
    db.upgrade()
    monkeypatch.setenv("RESULTSDB_URL", str(other))
    command.upgrade(schema.alembic_config(), "head")
    for sql in (*CATALOGUE["both"], *CATALOGUE["postgres" if on_server else "duckdb"]):
        made, migrated = (sorted(query(each, sql)) for each in (db, resultsdb.connect(other)))
        assert made == migrated


def test_an_older_schema_asks_for_an_upgrade(db, monkeypatch):
    db.ingest(steady())
    monkeypatch.setattr(schema, "HEAD", "resultsdb_9999")
    for verb in (db.leaderboard, lambda: db.ingest(steady())):
        with pytest.raises(ResultsError, match="resultsdb db upgrade"):
            verb()


def test_upgrading_a_current_database_keeps_its_results(db):
    db.ingest(steady())
    assert db.upgrade().revision[0] == schema.HEAD
    assert query(db, "select count(*) from results") == [(48,)]


@pytest.mark.parametrize(
    ("setup", "message"),
    [
        (["create table customers (id integer)"], "not a resultsdb database"),
        (["create table alembic_version as select 'ae10' as version_num"], "not a resultsdb"),
        (["create table alembic_version as select 'resultsdb_9999' as version_num"], "newer"),
    ],
)
def test_a_newer_or_foreign_database_is_refused_untouched(db, url, setup, message):
    run_sql(url, *setup)

    def state():
        return relations(url), url.startswith("postgresql") or Path(url).read_bytes()

    before = state()
    for verb in (db.leaderboard, db.upgrade, lambda: db.ingest(steady())):
        with pytest.raises(ResultsError, match=message):
            verb()
    assert state() == before


def test_a_file_with_tables_in_another_schema_is_not_ours(tmp_path):
    run_sql(tmp_path / "results.duckdb", "create schema sales", "create table sales.t (a integer)")
    with pytest.raises(ResultsError, match="not a resultsdb database"):
        resultsdb.connect(tmp_path / "results.duckdb").ingest(steady())


@pytest.mark.parametrize("value", ["", " "])
def test_an_empty_url_in_the_environment_is_refused(cli, monkeypatch, tmp_path, value):
    monkeypatch.setenv("RESULTSDB_URL", value)
    refusal = cli("ingest", "-", input=steady().to_csv(index=False), exit_code=1)
    assert "RESULTSDB_URL is set but empty" in refusal.stderr
    assert not list(tmp_path.iterdir())


def test_a_connection_keeps_its_file_when_the_program_changes_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    db = resultsdb.connect()
    (tmp_path / "run").mkdir()
    monkeypatch.chdir("run")
    db.ingest(steady())
    assert [path.parent for path in tmp_path.rglob("*.duckdb")] == [tmp_path]


@pytest.mark.parametrize("name", ["a\0b", "😀" * 700])
def test_a_name_that_one_engine_cannot_keep_is_refused_on_both(db, name):
    with pytest.raises(ResultsError, match="2,600 bytes and have no NUL"):
        db.ingest(steady(), study=name)


def test_a_file_of_another_kind_is_refused_untouched(tmp_path):
    steady().to_csv(tmp_path / "results.csv")
    sqlite3.connect(tmp_path / "other.db").execute("create table t (a)").connection.close()
    for path in tmp_path.iterdir():
        before = path.read_bytes()
        with pytest.raises(ResultsError, match="not a resultsdb database"):
            resultsdb.connect(path).ingest(steady())
        assert path.read_bytes() == before


def test_a_dry_run_creates_no_database(db):
    db.ingest(steady(), dry_run=True)
    with pytest.raises(ResultsError, match="no results"):
        db.list("studies")


def test_reading_never_creates_a_database(db, url):
    for verb in (
        db.leaderboard,
        db.refresh,
        lambda: db.sql("select 1"),
        lambda: db.list("studies"),
    ):
        with pytest.raises(ResultsError, match="resultsdb ingest"):
            verb()
    assert not (relations(url) if url.startswith("postgresql") else Path(url).exists())


@pytest.mark.parametrize("name", ["results.db", "what? 100% 'ours'.duckdb", "scores.duckdb"])
def test_a_file_may_have_any_name_and_opens_in_old_clients(tmp_path, name):
    db = resultsdb.connect(tmp_path / name)
    db.ingest(steady())
    assert query(db, "select count(*) from results") == [(48,)]
    assert [path.name for path in tmp_path.iterdir()] == [name]
    with duckdb.connect(tmp_path / name) as client:
        (tags,) = client.sql("select tags from duckdb_databases() where not internal").fetchone()
    assert tags["storage_version"].startswith("v1.0.0")


def test_a_writer_can_spill_what_does_not_fit_in_its_memory(tmp_path):
    with locate(tmp_path / "results.duckdb").connect("create") as store:
        store.execute(sa.text("set memory_limit = '40MB'"))
        store.execute(
            sa.text("create temporary table wide as select hash(range) from range(6000000)")
        )
        assert store.rows(sa.text("select count(*) from duckdb_temporary_files()")) != [(0,)]
