"""A connection that is lost, and a server that crashes, during an ingest."""

import random
import time
from collections import Counter

import psycopg
import pytest
import sqlalchemy as sa
from soak.cluster import own_cluster
from soak.processes import PATIENCE
from soak.scores import assert_sound, assert_whole_or_absent, made_up, write_csv
from soak.victim import run_until

import resultsdb

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")

PHASES = ("loading", "committing", "refreshing", "closing")


@pytest.fixture(scope="module")
def cluster():
    with own_cluster() as running:
        yield running


def cut_connections(cluster, url):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(
            "select pg_terminate_backend(pid, 60000) from pg_stat_activity"
            " where datname = current_database() and pid <> pg_backend_pid()"
        )


def restart(cluster, url):
    cluster.crash()
    cluster.start()


@pytest.mark.parametrize("fault", [cut_connections, restart])
def test_ingest_that_loses_its_server_says_so_and_a_second_run_finishes_it(
    fault, cluster, processes, tmp_path, sized, seed
):
    rng, landed = random.Random(seed), Counter()
    url, before = cluster.new_database(), {}
    db = resultsdb.connect(url)
    for number in range(sized(3, 24)):
        phase, is_exact = PHASES[number % len(PHASES)], number < len(PHASES)
        scores = made_up((seed, number), ["a", "b", "c", "d"], [f"d{number}-{i}" for i in range(5)])
        file = write_csv(tmp_path / "scores.csv", scores)
        victim = processes.start(
            "soak.victim", "ingest", file, "--db", url, env={"PAUSE_AT": phase}
        )
        run_until(victim, phase)
        if not is_exact:
            print(file=victim.stdin, flush=True)
            time.sleep(rng.uniform(0, 0.02))
        fault(cluster, url)
        output, errors = victim.communicate(timeout=PATIENCE)

        is_there = assert_whole_or_absent(db, before, before | scores)
        assert "Traceback" not in errors, errors
        assert sa.make_url(url).password not in errors
        if victim.returncode == 0:
            assert is_there
            assert not is_exact
        else:
            assert victim.returncode == 1
            assert "Error: The database postgresql://" in errors
            assert "run the command again" in errors
        if is_exact:
            assert is_there == (phase in PHASES[2:]) == ("The results are stored" in errors)
        assert is_there or "The results are stored" not in errors
        db.ingest(file)
        before |= scores
        assert_sound(db, before)
        phase = [phase, *output.split()][-1]
        landed[f"{phase}, {'there' if is_there else 'absent'}"] += 1
    print(dict(sorted(landed.items())))
