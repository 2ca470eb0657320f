"""A PostgreSQL server of a test's own, which it may crash."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest


class Cluster:
    def __init__(self, programs, folder):
        self._programs, self._folder, self._password = programs, folder, uuid.uuid4().hex
        # PostgreSQL refuses to run as root.
        self._owner = "nobody" if os.getuid() == 0 else None
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        (folder / "password").write_text(self._password)
        if self._owner:
            shutil.chown(folder, self._owner)
        options = "--username=postgres --pwfile=password --auth=scram-sha-256 --encoding=UTF8"
        self._run("initdb", "--locale=C", "--no-sync", *options.split())

    def _run(self, program, *arguments, check=True):
        words = [self._programs / program, "--pgdata", self._folder / "data", *arguments]
        subprocess.run(
            words, cwd=self._folder, user=self._owner, check=check, stdout=subprocess.DEVNULL
        )

    def start(self):
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self._port,
            "unix_socket_directories": "",
            "fsync": "on",
            # As on a server tuned for speed, where a commit that does not insist can be lost.
            "synchronous_commit": "off",
            "wal_writer_delay": "10s",
        }
        options = " ".join(f"-c {name}={value}" for name, value in settings.items())
        self._run("pg_ctl", "start", "--wait", "--timeout=600", "--log=log", "-o", options)

    def crash(self):
        self._run("pg_ctl", "stop", "--mode=immediate", check=False)

    def new_database(self):
        server = f"postgresql://postgres:{self._password}@127.0.0.1:{self._port}"
        name = f"d{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute("set synchronous_commit = on")
            connection.execute(f"create database {name}")
        return f"{server}/{name}"


@contextmanager
def own_cluster():
    # Debian keeps the server's programs off the PATH.
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL's initdb was not found")
    # Its user may be unable to enter root's TMPDIR.
    with tempfile.TemporaryDirectory(prefix="resultsdb-postgres.", dir="/tmp") as folder:
        cluster = Cluster(Path(found).parent, Path(folder))
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.crash()
