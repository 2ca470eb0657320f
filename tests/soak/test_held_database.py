"""Waiting for a database that somebody else has."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from soak.processes import finish, litter, wait_until
from soak.scores import assert_sound, made_up, stored, write_csv
from soak.victim import run_until

import resultsdb
from resultsdb import ResultsError
from resultsdb.api.target import Target
from resultsdb.store.duckdb import file as duckdb_file
from resultsdb.store.duckdb import waiting_line
from resultsdb.store.location import locate
from support.databases import run_sql
from support.studies import as_table, query

FIRST, SECOND = (made_up(name, ["a", "b", "c"], [name]) for name in ("first", "second"))


@pytest.fixture
def path(folder):
    resultsdb.connect(folder / "results.duckdb").ingest(as_table(FIRST))
    return folder / "results.duckdb"


@pytest.fixture
def second(tmp_path):
    return write_csv(tmp_path / "second.csv", SECOND)


def hold(processes, url, file):
    """A writer that stays in the database until it is finished."""
    holder = processes.start(
        "soak.victim", "ingest", file, "--db", url, env={"PAUSE_AT": "loading"}
    )
    run_until(holder, "loading")
    return holder


def n_waiting(path):
    return len(list(path.parent.glob(".*.waiting/*")))


def test_held_file_is_awaited_for_the_set_time_and_its_holder_named(path, processes, second):
    holder = hold(processes, path, second)
    began = time.monotonic()
    errors = finish(processes.command("leaderboard", env={"RESULTSDB_WAIT": "2"}), 1)[1]
    assert time.monotonic() - began > 2
    waiting, *_, error = errors.splitlines()
    assert waiting.startswith("Waiting up to 2 s for results.duckdb, held by")
    assert f"(PID {holder.pid})" in waiting
    assert f"(PID {holder.pid})" in error
    assert "Waited 2 s; RESULTSDB_WAIT sets how long" in error
    finish(holder)
    assert not litter(path.parent)


def test_writer_says_whom_it_waits_for_and_then_goes_on(new_url, processes, tmp_path, second):
    url = new_url()
    holder = hold(processes, url, write_csv(tmp_path / "first.csv", FIRST))
    waiter = processes.command("ingest", second, "--db", url)
    said = waiter.stderr.readline()
    assert said.startswith("Waiting")
    assert f"(PID {holder.pid})" in said
    finish(holder)
    finish(waiter)
    assert_sound(resultsdb.connect(url), FIRST | SECOND)


def test_ctrl_c_ends_a_wait(new_url, processes, folder, second):
    url = new_url()
    holder = hold(processes, url, second)
    waiter = processes.command("ingest", second, "--db", url)
    assert waiter.stderr.readline().startswith("Waiting")
    waiter.send_signal(signal.SIGINT)
    assert "Interrupted" in finish(waiter, 130)[1]
    finish(holder)
    assert not litter(folder)


def test_file_held_by_a_thread_is_awaited_too(path, monkeypatch):
    monkeypatch.setenv("RESULTSDB_WAIT", "0.2")
    with locate(path).connect("write"), pytest.raises(ResultsError, match="another thread"):
        resultsdb.connect(path).leaderboard()


def test_waiting_writers_go_in_order_and_before_one_who_comes_back(path, monkeypatch):
    monkeypatch.setattr(waiting_line, "_ABANDONED_SECONDS", 600)
    order = []

    def write(name):
        with locate(path).connect("write"):
            order.append(name)

    with ThreadPoolExecutor(4) as pool:
        with locate(path).connect("write"):
            for name in range(4):
                pool.submit(write, name)
                wait_until(lambda name=name: n_waiting(path) == name + 1)
        write("back again")
    assert order == [0, 1, 2, 3, "back again"]


def test_new_reader_does_not_pass_a_waiting_writer(path, processes, second):
    with Target(path).open("read"):
        writer = processes.command("ingest", second)
        wait_until(lambda: n_waiting(path) == 1)
        reader = processes.command("sql", "select count(*) from results", "--format", "csv")
        assert "1 ahead in line" in reader.stderr.readline()
    finish(writer)
    assert finish(reader)[0].split()[-1] == str(len(FIRST | SECOND))


def test_killed_waiter_loses_its_place(path, processes, second, monkeypatch):
    monkeypatch.setattr(waiting_line, "_ABANDONED_SECONDS", 0.5)
    monkeypatch.setenv("RESULTSDB_WAIT", "inf")
    with locate(path).connect("write"):
        waiter = processes.command("ingest", second)
        wait_until(lambda: n_waiting(path) == 1)
        waiter.kill()
        waiter.wait()
    assert stored(resultsdb.connect(path)) == FIRST
    assert not litter(path.parent)


def test_ranking_is_stale_for_readers_until_a_refresh_commits(
    new_postgres_database, processes, second
):
    url = new_postgres_database()
    db = resultsdb.connect(url)
    db.ingest(as_table(FIRST))
    writer = processes.start(
        "soak.victim", "ingest", second, "--db", url, env={"PAUSE_AT": "refreshing"}
    )
    run_until(writer, "refreshing")
    with pytest.warns(resultsdb.ResultsWarning, match="older than the results"):
        assert query(db, "select distinct is_current, possible from leaderboard") == [(False, 2)]
    assert set(db.leaderboard()["possible"]) == {4}
    finish(writer)
    assert_sound(db, FIRST | SECOND)


def test_writer_that_waits_out_a_compaction_writes_to_the_new_file(
    path, processes, second, monkeypatch
):
    run_sql(path, "create table large as select random() from range(500000)")
    run_sql(path, "create table later as select random() from range(100000)")  # ends the file
    run_sql(path, "drop table large")
    write_copy, writers = duckdb_file.write_compact_copy, []

    def with_a_writer_waiting(*arguments):
        writers.append(processes.command("ingest", second))
        wait_until(lambda: n_waiting(path) == 1)
        write_copy(*arguments)

    monkeypatch.setattr(duckdb_file, "write_compact_copy", with_a_writer_waiting)
    old_file = path.stat().st_ino
    resultsdb.connect(path).compact()
    finish(*writers)
    assert path.stat().st_ino != old_file
    assert_sound(resultsdb.connect(path), FIRST | SECOND)
    assert not litter(path.parent)
