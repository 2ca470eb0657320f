"""The `resultsdb` program, naming each phase of its work on standard output as it begins.

With PAUSE_AT, it stops at the start of that phase until it reads a line.
"""

import os
import sys

from resultsdb.cli import command, main, terminal

PHASES = ("importing", "reading", "opening", "loading", "committing", "refreshing", "closing")


def begin(phase):
    os.write(1, f"{phase}\n".encode())
    if os.environ.get("PAUSE_AT") == phase:
        sys.stdin.readline()


def announce(owner, name, before, after):
    function = getattr(owner, name)

    def announced(*arguments, **options):
        begin(before)
        result = function(*arguments, **options)
        begin(after)
        return result

    setattr(owner, name, announced)


def announce_phases(progress_line):
    begin("importing")
    from resultsdb.api import ingesting
    from resultsdb.ingest import pipeline
    from resultsdb.ranking import all_pairs, rank
    from resultsdb.ranking.cache import pair_tests as pair_cache
    from resultsdb.store.duckdb import store as duckdb_store

    # A small refresh commits part of its work, as a large one does.
    pair_cache._PAIRS_A_WRITE = pair_cache._PAIRS_A_COMMIT = 20
    duckdb_store.ROWS_FOR_ONE_THREAD, rank._PAIRS_IN_MANY_INSERTS = range(20, 1_000_000), 20
    announce(pipeline, "read", "reading", "opening")
    announce(ingesting, "load", "loading", "committing")
    announce(ingesting, "refresh_study", "refreshing", "closing")
    if sys.argv[1] == "refresh":
        announce(all_pairs, "run_tests", "testing", "tested")
    if sys.argv[1] == "sql":
        from resultsdb.store.duckdb.store import DuckDBStore
        from resultsdb.store.postgres.store import PostgresStore

        for store in (DuckDBStore, PostgresStore):
            announce(store, "query", "querying", "closing")
    return progress_line


def run_until(process, phase):
    while (line := process.stdout.readline()) != f"{phase}\n":
        assert line, process.stderr.read()


def run():
    terminal.ProgressLine.__enter__ = announce_phases
    announce(command, "show", "reporting", "done")
    main.run()


if __name__ == "__main__":
    run()
