"""Writers and readers all at once, on a database that none of them has made yet."""

import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from soak import crowd
from soak.processes import finish, litter
from soak.scores import assert_sound, fresh_ranking, made_up

import resultsdb
from support.studies import as_table, board, query

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")


def judge(url, seed, n_turns, calls, seen):
    """`calls` has, for each writer, the times of its calls."""
    db, scores = resultsdb.connect(url), {}
    for writer in range(len(calls)):
        for turn in range(n_turns):
            scores |= crowd.scores_of(seed, writer, turn) | crowd.logged_by(writer, turn)
    db.refresh()
    assert_sound(db, scores)
    every = [call for own in calls for call in own]
    assert query(db, "select count(distinct ingest_id) from ingest_log") == [(len(every),)]
    assert seen.total()
    overtaken = max(sum(began < b and e < ended for b, e in every) for began, ended in every)
    print(
        f"{len(every)} calls, {len(scores)} scores, snapshots read: {dict(seen)}. The longest call"
        f" took {max(ended - began for began, ended in every):.1f} s, and none was overtaken by"
        f" more than {overtaken}."
    )


def test_processes_at_once_store_every_score_once(
    new_url, processes, folder, tmp_path, sized, seed
):
    url, n_writers, n_turns = new_url(), sized(4, 16), sized(3, 20)
    roles = [["write", url, seed, writer, n_turns, str(tmp_path)] for writer in range(n_writers)]
    roles += [["read", url, seed]] * sized(1, 3)
    everyone = [processes.start("soak.crowd", json.dumps(role)) for role in roles]
    for process in everyone:
        assert process.stdout.readline() == "ready\n", process.stderr.read()
    for process in everyone:
        print("go", file=process.stdin, flush=True)
    answers = [json.loads(finish(process)[0]) for process in everyone]
    judge(
        url, seed, n_turns, answers[:n_writers], sum(map(Counter, answers[n_writers:]), Counter())
    )
    assert not litter(folder)


def test_threads_at_once_store_every_score_once(new_url, folder, tmp_path, sized, seed):
    url, n_writers, n_turns, done = new_url(), sized(4, 16), sized(2, 5), threading.Event()
    with ThreadPoolExecutor(n_writers + 1) as pool:
        reader = pool.submit(crowd.read, url, seed, done.is_set)
        writers = [
            pool.submit(crowd.write, url, seed, writer, n_turns, tmp_path)
            for writer in range(n_writers)
        ]
        try:
            calls = [writer.result() for writer in writers]
        finally:
            done.set()
    judge(url, seed, n_turns, calls, reader.result())
    assert not litter(folder)


def test_threads_that_each_make_a_database_do_not_mix_them_up(seed):
    studies = [made_up((seed, n), [f"a{n}", f"b{n}", f"c{n}"], ["d"]) for n in range(4)]
    with ThreadPoolExecutor(len(studies)) as pool:
        found = pool.map(lambda scores: board(resultsdb.connect(), as_table(scores)), studies)
    assert list(found) == list(map(fresh_ranking, studies))
