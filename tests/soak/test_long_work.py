"""Ctrl-C in the middle of work that would take far longer than a test may."""

import signal
import time

import pytest
from soak.processes import finish, litter
from soak.scores import made_up, stored
from soak.victim import run_until

import resultsdb
from support.studies import as_table

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")

SCORES = made_up(1, ["a", "b"], ["d"])


def test_ctrl_c_ends_a_query_that_would_take_days(new_url, processes, folder):
    url = new_url()
    resultsdb.connect(url).ingest(as_table(SCORES))
    tables = ", ".join(f"generate_series(1, 100000) as {name}({name})" for name in "ijk")
    endless = f"select count(*) from {tables} where (i + j + k) % 7 = 0"
    process = processes.start("soak.victim", "sql", endless, "--db", url)
    run_until(process, "querying")
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    # It is silent if it has to be cut off.
    assert finish(process, 130)[1].startswith("Interrupted")
    assert not litter(folder)


def test_ctrl_c_ends_the_threads_of_a_refresh(processes, folder):
    scores = made_up(1, [f"L{i}" for i in range(1500)], ["d"], n_folds=40)
    db = resultsdb.connect(folder / "results.duckdb")
    db.ingest(as_table(scores), no_refresh=True)
    process = processes.start("soak.victim", "refresh")
    run_until(process, "testing")
    process.send_signal(signal.SIGINT)
    assert "Interrupted" in finish(process, 130)[1]
    assert stored(db) == scores
    assert list(db.check()["result"]) == [*["ok"] * 4, "awaits a refresh", "ok"]
    assert not litter(folder)
