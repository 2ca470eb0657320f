"""Analysts, who may read and not write."""

import os
import subprocess
import sys
import uuid
from pathlib import Path

import duckdb
import pytest
import sqlalchemy as sa

import resultsdb
from resultsdb import ResultsError
from resultsdb.store import tables
from support.databases import every_view, run_sql
from support.studies import board, query, steady

psycopg = pytest.importorskip("psycopg")

READING = [
    ["leaderboard"],
    ["leaderboard", "--alpha", "0.1", "--correction", "holm", *(f"--learner=L{n}" for n in "012")],
    ["leaderboard", "--test", "rank-sum", "--across", "datasets"],
    ["compare", "L0", "L3"],
    ["measure", "accuracy"],
    ["stats", "friedman"],
    ["stats", "signed-rank", "L0", "L3", "--dataset", "d0"],
    ["table"],
    ["export", "-"],
    ["db", "check"],
    ["leaderboard", "--since", "2000-01-01"],
    *(["list", what] for what in ("studies", "learners", "datasets", "measures", "missing")),
]


@pytest.fixture
def server(new_postgres_database):
    """A database's URL for its owner and for a role not yet made, and that role's name."""
    url, role = new_postgres_database(), f"Analyst-{uuid.uuid4().hex}"
    as_reader = sa.make_url(url).set(username=role, password="reader-secret")
    yield url, as_reader.render_as_string(False), role
    run_sql(url, f'drop owned by "{role}"', f'drop role "{role}"')


def granted(server):
    url, _, role = server
    db = resultsdb.connect(url)
    db.ingest(steady())
    with pytest.raises(ResultsError, match="There is no role"):
        db.grant_reader(role)
    run_sql(url, f"create role \"{role}\" login password 'reader-secret'")
    db.grant_reader(role)
    return db


def test_a_reader_gets_the_owners_answers_even_while_the_ranking_is_stale(cli, server):
    url, as_reader, _ = server
    granted(server).ingest(steady(4), no_refresh=True)
    assert board(resultsdb.connect(as_reader)) == board(resultsdb.connect(url))
    for words in READING:
        assert cli(*words, "--db", as_reader).stdout == cli(*words, "--db", url).stdout
    assert every_view(resultsdb.connect(as_reader)) == every_view(resultsdb.connect(url))


@pytest.mark.parametrize("length", [60, 63])
def test_a_reader_is_let_into_a_schema_with_a_long_name(server, length):
    url, as_reader, _ = server
    database, name = sa.make_url(url).database, "s" * length
    run_sql(url, f"create schema {name}", f"alter database {database} set search_path = {name}")
    db = granted(server)
    assert board(resultsdb.connect(as_reader), alpha=0.1) == board(db, alpha=0.1)


@pytest.mark.parametrize("form", ["{0}:{1},{0}:{1}/{2}", "/{2}?host={0},{0}&port={1},{1}"])
def test_a_url_may_name_several_hosts(new_postgres_database, form):
    url = sa.make_url(new_postgres_database())
    hosts = form.format(url.host, url.port, url.database)
    db = resultsdb.connect(f"postgresql://{url.username}:{url.password}@{hosts}")
    said = db.ingest(steady()).attrs["notes"]
    assert f"{url.host},{url.host}" in str(said)
    assert url.password not in str(said)
    assert board(db) == board(resultsdb.connect(url.render_as_string(False)))


def test_a_reader_with_a_schema_of_its_own_finds_the_results_and_its_views(server, tmp_path):
    url, as_reader, role = server
    granted(server)
    run_sql(url, f'create schema authorization "{role}"')
    with psycopg.connect(as_reader) as client:
        client.execute("create view best as select learner from leaderboard where rank = 1")
    reader = resultsdb.connect(as_reader)
    assert board(reader, alpha=0.1) == board(resultsdb.connect(url), alpha=0.1)
    assert query(reader, "select * from best") == [("L0",)]
    reader.copy(tmp_path / "mine.duckdb")
    assert board(resultsdb.connect(tmp_path / "mine.duckdb")) == board(reader)


def test_a_reader_sees_what_a_removal_would_take(server):
    db = granted(server)
    db.ingest(steady(), study="other")
    db.log("L0", "d0", fold=0, accuracy=0.25, replace=True, info={"commit": "c1"})
    reader = resultsdb.connect(server[1])
    for which in ({"ingest": 3}, {"learner": "L1"}, {"analysis": "default"}, {}):
        with pytest.warns(resultsdb.ResultsWarning, match="Nothing was removed"):
            theirs, ours = (each.remove(study="default", **which) for each in (reader, db))
        assert theirs.equals(ours)
        assert theirs.attrs["notes"][-1] == ours.attrs["notes"][-1]


def test_a_reader_can_neither_write_nor_open_a_table(server):
    granted(server)
    reader = resultsdb.connect(server[1])
    for verb in (lambda: reader.ingest(steady(4)), lambda: reader.leaderboard(save_as="mine")):
        with pytest.raises(ResultsError, match="may only read"):
            verb()
    statements = [f"select * from {table}" for table in tables.metadata.tables]
    with psycopg.connect(server[1], autocommit=True) as client:
        for statement in [*statements, "delete from public_readers.scores"]:
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                client.execute(statement)


def test_composes_set_up_script_makes_a_reader_before_there_are_views(server):
    url, as_reader, role = server
    script = Path(__file__).parents[2] / "docker/reader.sql"
    subprocess.run(
        ["psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file", script, url],
        env=os.environ | {"READER_USER": role, "READER_PASSWORD": "reader-secret"},
        check=True,
    )
    with pytest.raises(ResultsError, match="no results"):
        resultsdb.connect(as_reader).leaderboard()
    resultsdb.connect(url).ingest(steady())
    assert query(resultsdb.connect(as_reader), "select count(*) from leaderboard") == [(3,)]


def test_sql_as_a_superuser_cannot_read_the_servers_files(new_postgres_database):
    db = resultsdb.connect(new_postgres_database())
    db.ingest(steady())
    with pytest.raises(ResultsError, match="permission denied"):
        db.sql("select pg_read_file('PG_VERSION')")


def test_a_file_that_another_reader_has_open_answers_without_being_written(cli, tmp_path):
    path = tmp_path / "results.duckdb"
    resultsdb.connect(path).ingest(steady(4), no_refresh=True)
    path.chmod(0o444)
    before = path.read_bytes()
    hold = "import duckdb, sys; c = duckdb.connect(sys.argv[1], True); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, path], **pipes) as analyst:
        analyst.stdout.readline()
        answers = [cli(*words).stdout for words in READING if words != ["db", "check"]]
        analyst.communicate(b"\n")
    assert path.read_bytes() == before
    path.chmod(0o644)
    assert answers == [cli(*words).stdout for words in READING if words != ["db", "check"]]
    with duckdb.connect(path) as client:
        assert client.sql("select is_current from analyses").fetchall() == [(True,)]


def test_a_password_is_never_shown(cli, server):
    url, as_reader, _ = server
    granted(server)
    elsewhere = as_reader + "_absent?password=reader-secret"
    mistyped = as_reader.replace("reader-secret", "x@reader-secret")
    shown = [
        repr(resultsdb.connect(as_reader)),
        cli("db", "check", "--db", as_reader).output,
        cli("ingest", as_reader, exit_code=1).output,
        cli("db", "copy", as_reader, "--db", url, exit_code=1).output,
        *(
            cli("leaderboard", "--db", wrong, exit_code=1).output
            for wrong in (elsewhere, mistyped, as_reader.replace("postgresql", "postgress"))
        ),
        *(
            subprocess.run(
                [sys.executable, "-m", "resultsdb", *words], capture_output=True
            ).stderr.decode()
            for words in (["refresh", as_reader], ["db", "copy", "source.duckdb", as_reader])
        ),
    ]
    assert all(shown)
    assert not [text for text in shown if "reader-secret" in text]


@pytest.mark.parametrize(
    "mistyped",
    [
        "postgresql//owner:SECRET@127.0.0.1/results",
        "owner:SECRET@127.0.0.1",
        "Host=127.0.0.1;Username=owner;Password=SECRET",
        "postgresql://127.0.0.1/results&user=owner&password=SECRET",
    ],
)
def test_a_mistyped_url_is_neither_shown_nor_taken_for_a_file(cli, mistyped):
    steady().to_csv("scores.csv", index=False)
    shown = cli("ingest", "scores.csv", "--db", mistyped, exit_code=1).output
    assert "postgresql://USER:" in shown
    assert "SECRET" not in shown + "".join(os.listdir())


def test_the_owner_can_grant_after_a_superuser_and_waits_for_no_reader(server):
    url, as_owner, owner = server
    database = sa.make_url(url).database
    run_sql(
        url,
        f"create role \"{owner}\" login password 'reader-secret'",
        f'grant create on database "{database}" to "{owner}"',
        f'grant create on schema public to "{owner}"',
    )
    db = resultsdb.connect(as_owner + "?options=-clock_timeout%3D5s")
    db.ingest(steady())
    resultsdb.connect(url).grant_reader("pg_monitor")
    with psycopg.connect(url) as busy:
        busy.execute("select count(*) from public_readers.studies")
        db.grant_reader("pg_signal_backend")
    may_read = "select has_table_privilege('pg_signal_backend', 'public_readers.scores', 'select')"
    assert query(db, may_read) == [(True,)]


def test_each_refusal_names_the_grant_that_ends_it(server):
    url, as_role, role = server
    db, database, asked = resultsdb.connect(as_role), sa.make_url(url).database, []
    run_sql(
        url,
        f"create role \"{role}\" login password 'reader-secret'",
        "revoke create on schema public from public",  # as PostgreSQL 15 and later begin
    )

    def with_the_grant_asked_for(verb):
        with pytest.raises(ResultsError, match="An administrator can run") as refusal:
            verb()
        asked.append(str(refusal.value).rpartition(": ")[2])
        run_sql(url, asked[-1])
        verb()

    with_the_grant_asked_for(lambda: db.ingest(steady()))
    with_the_grant_asked_for(lambda: db.grant_reader("pg_monitor"))
    assert asked == [
        f'grant usage, create on schema "public" to "{role}";',
        f'grant create on database "{database}" to "{role}";',
    ]
    run_sql(url, "revoke usage on schema public from public")
    with_the_grant_asked_for(lambda: db.grant_reader("pg_signal_backend"))
    assert asked[-1] == 'grant usage on schema "public" to "pg_signal_backend";'
