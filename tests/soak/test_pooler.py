"""Behind PgBouncer, which hands a server's session to another client after each transaction."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa
from soak.processes import finish, wait_until
from soak.scores import assert_sound, made_up, stored, write_csv
from soak.victim import run_until

import resultsdb
from support.studies import as_table

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")

FIRST, SECOND, THIRD = (made_up(name, ["a", "b", "c"], [name]) for name in "xyz")
SETTINGS = """
[databases]
{url.database} = host={url.host} port={url.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = {size}
"""
LOCKS = """
    select count(*) from pg_locks join pg_database on pg_database.oid = database
    where locktype = 'advisory' and datname = current_database()
"""


@pytest.fixture
def pooled(new_postgres_database):
    """Starts a pooler with so many sessions before a new database, and gives its URL."""
    url = sa.make_url(new_postgres_database())
    program = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PgBouncer was not found")

    def start(size):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        # It refuses to run as root, and its user may be unable to enter root's TMPDIR.
        folder = Path(running.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        (folder / "settings").write_text(SETTINGS.format(url=url, port=port, size=size))
        (folder / "users").write_text(f'"{url.username}" "{url.password}"\n')
        if owner := "nobody" if os.getuid() == 0 else None:
            shutil.chown(folder, owner)
        pooler = subprocess.Popen([program, "--quiet", "settings"], cwd=folder, user=owner)
        running.callback(pooler.wait)
        running.callback(pooler.kill)

        def is_listening():
            assert pooler.poll() is None
            with socket.socket() as probe:
                return not probe.connect_ex(("127.0.0.1", port))

        wait_until(is_listening)
        return url.set(host="127.0.0.1", port=port).render_as_string(False)

    with ExitStack() as running:
        yield start


def ask(url, sql):
    with psycopg.connect(url) as connection:
        return connection.execute(sql).fetchall()


def test_one_pooled_session_serves_every_call_and_is_left_as_it_was(pooled):
    url = pooled(size=1)
    state = (
        f"select pg_backend_pid(), ({LOCKS}), (select count(*) from pg_prepared_statements),"
        " array(select name from pg_settings where source = 'session'"
        "  and name <> 'application_name'),"  # which the pooler itself sets for each client
        " (select count(*) from pg_class where relnamespace = pg_my_temp_schema())"
    )
    db, before = resultsdb.connect(url), ask(url, state)
    db.ingest(as_table(FIRST))
    db.ingest(as_table(THIRD), dry_run=True)
    db.ingest(as_table(SECOND))
    with pytest.raises(resultsdb.ResultsError, match="--replace"):
        db.ingest(as_table(dict.fromkeys(FIRST, 0.5)))
    assert_sound(db, FIRST | SECOND)
    assert ask(url, state) == before


def test_pooled_writer_keeps_its_turn_across_a_commit_and_loses_it_when_killed(
    pooled, processes, tmp_path, monkeypatch
):
    url, file = pooled(size=3), write_csv(tmp_path / "first.csv", FIRST)
    db = resultsdb.connect(url)
    holder = processes.start(
        "soak.victim", "ingest", file, "--db", url, env={"PAUSE_AT": "refreshing"}
    )
    run_until(holder, "refreshing")
    assert stored(db) == FIRST
    for seconds in ("0", "0.2"):
        monkeypatch.setenv("RESULTSDB_WAIT", seconds)
        with pytest.raises(
            resultsdb.ResultsError, match=rf"held by resultsdb \(PID {holder.pid}\)"
        ):
            db.ingest(as_table(SECOND))
    monkeypatch.delenv("RESULTSDB_WAIT")
    waiter = processes.command("ingest", write_csv(tmp_path / "second.csv", SECOND), "--db", url)
    assert waiter.stderr.readline().startswith("Waiting for postgresql://")
    holder.kill()
    finish(waiter)
    assert_sound(db, FIRST | SECOND)
    assert ask(url, LOCKS) == [(0,)]
