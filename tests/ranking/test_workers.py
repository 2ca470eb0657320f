"""Ranking on a Dask cluster, and picking up after an interruption."""

import os
import signal

import numpy as np
import pandas as pd
import pytest

import resultsdb
from resultsdb.api import housekeeping
from resultsdb.api.target import Target
from resultsdb.ranking import all_pairs, workers
from resultsdb.ranking.cache import pair_tests as pair_cache
from support.studies import board, query

VERDICTS = "select dataset, learner, opponent, outcome, w_plus, p_value from comparisons"


@pytest.fixture
def scores(monkeypatch):
    """30 learners on 4 datasets, tested in many small blocks, few at a time."""
    monkeypatch.setattr(all_pairs, "_PAIRS_A_BLOCK", 40)
    monkeypatch.setattr(all_pairs, "_DIFFERENCES_A_STACK", 0)
    monkeypatch.setattr(all_pairs, "_MOST_UNDER_WAY", 300)
    names = [[f"L{i}" for i in range(30)], list("abcd"), range(12)]
    table = pd.MultiIndex.from_product(names, names=["learner", "dataset", "fold"]).to_frame(False)
    noise = np.random.default_rng(0).normal(size=len(table))
    return table.assign(mae=(10 + table.index / 400 + noise).round(1))


def test_a_cluster_gives_the_same_answers_even_when_a_worker_is_killed(tmp_path, scores):
    distributed = pytest.importorskip("distributed")
    local, remote = (resultsdb.connect(tmp_path / name) for name in ("local.db", "remote.db"))
    local.ingest(scores)
    remote.ingest(scores, no_refresh=True)
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        remote.refresh(scheduler=cluster.scheduler_address)
        assert set(query(remote, VERDICTS)) == set(query(local, VERDICTS))
        blocks_run = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert sum(blocks_run.values()) > 40

        victims = list(client.run(os.getpid).values())[:1]

        def kill_midway(stage, done, total):
            if stage == "Comparing pairs" and done > total / 3 and victims:
                os.kill(victims.pop(), signal.SIGKILL)

        target = Target(tmp_path / "remote.db", progress=kill_midway)
        housekeeping.refresh(target, scheduler=cluster.scheduler_address, from_scratch=True)
    assert not victims
    assert set(query(remote, VERDICTS)) == set(query(local, VERDICTS))
    assert board(remote) == board(local)


def test_a_cluster_that_loses_every_worker_is_given_up(file_db, scores, monkeypatch, tmp_path):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "_SECONDS_WITHOUT_WORKERS", 0.2)
    path = tmp_path / "remote.db"
    resultsdb.connect(path).ingest(scores, no_refresh=True)
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", **options) as cluster:

        def dismiss_workers(stage, done, total):
            if stage == "Comparing pairs":
                cluster.scale(0)
                cluster.sync(cluster._correct_state)

        target = Target(path, progress=dismiss_workers)
        with pytest.raises(resultsdb.ResultsError, match="no workers for"):
            housekeeping.refresh(target, scheduler=cluster.scheduler_address)
    assert board(resultsdb.connect(path)) == board(file_db, scores)


def test_an_interrupted_refresh_keeps_its_finished_work(db, url, scores, monkeypatch, tested):
    monkeypatch.setattr(pair_cache, "_PAIRS_A_WRITE", 100)
    monkeypatch.setattr(pair_cache, "_PAIRS_A_COMMIT", 200)
    db.ingest(scores, no_refresh=True)

    def interrupt(stage, done, total):
        if stage == "Comparing pairs" and done > 0.6 * total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        housekeeping.refresh(Target(url, progress=interrupt))
    tested()
    db.refresh()
    assert 0 < tested() < 0.6 * 4 * 435
    assert board(db) == board(db, scores)
    db.check()


def test_a_result_that_is_lost_with_its_worker_is_worked_out_again():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "processes": False, "protocol": "tcp", "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        workers.dask_cluster(cluster.scheduler_address) as pool,
    ):
        block = pool.executor.submit(abs, -7)
        block.exception()  # waits until it is done, and leaves the result on the worker
        cluster.sync(next(iter(cluster.workers.values())).close)
        cluster.scale(2)
        assert pool.result_of(block) == 7
        with pytest.raises(resultsdb.ResultsError, match="Workers need this version"):
            pool.result_of(pool.executor.submit(__import__, "resultsdb.of_another_version"))
