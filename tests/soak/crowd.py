"""Writers and readers of one database. As a program, it is one of them."""

import json
import select
import sys
import time
import warnings
from collections import Counter
from pathlib import Path

from soak.scores import PLACES, by_key, fresh_ranking, made_up, write_csv

import resultsdb
from resultsdb.store.base import NoDatabaseError
from support.studies import as_table, board, query

SHARED_LEARNERS = ["knn", "svm", "tree"]
OTHER_LEARNERS = ["bayes", "forest", "ridge"]
LOGGED_FOLD = "8"
# One statement, and so one snapshot, of both the scores and the ranking.
SNAPSHOT = f"""
    select learner, dataset, case_label, measure, value, {PLACES.replace("learner,", "")}
    from results left join (select * from leaderboard where is_current) as places using (learner)
"""


def scores_of(seed, writer, turn):
    """A dataset of the call's own, scores that every writer brings, and one more learner for the
    dataset that they share. Most learners are on most datasets, so every call moves the ranking."""
    others = OTHER_LEARNERS.copy()
    one = others.pop((writer + turn) % len(others))
    own = made_up((seed, writer, turn), SHARED_LEARNERS + others, [f"d{writer}-{turn}"])
    common = made_up((seed, turn), SHARED_LEARNERS, [f"common{turn}"])
    return own | common | made_up((seed, turn, one), [one], [f"common{turn}"])


def logged_by(writer, turn):
    """Some turns end with one score more, through `log`."""
    key = ("svm", f"d{writer}-{turn}", LOGGED_FOLD, "accuracy")
    return {key: writer / 100 + turn / 10_000} if turn % 4 == 1 else {}


def write(url, seed, writer, n_turns, files):
    """Returns when each call began, and when it was acknowledged."""
    db, calls = resultsdb.connect(url), []
    for turn in range(n_turns):
        scores, refresh = scores_of(seed, writer, turn), (writer + turn) % 3 > 0
        began = time.time()
        if (writer + turn) % 2:
            db.ingest(
                write_csv(Path(files, f"{writer}-{turn}.csv"), scores), no_refresh=not refresh
            )
        else:
            db.ingest(as_table(scores), no_refresh=not refresh)
        calls.append((began, time.time()))
        for (learner, dataset, fold, _), value in logged_by(writer, turn).items():
            began = time.time()
            db.log(learner, dataset, fold=fold, accuracy=value)
            calls.append((began, time.time()))
    return calls


def read(url, seed, should_stop):
    """Checks all that it reads, and returns counts of what that was."""
    db, seen, earlier = resultsdb.connect(url), Counter(), {}
    is_last = False
    while not is_last:
        is_last = should_stop()
        try:
            rows = query(db, SNAPSHOT)
        except NoDatabaseError:
            assert not earlier
            time.sleep(0.05)
            continue
        scores = by_key(rows)
        assert earlier.items() <= scores.items()
        calls = {key[1][1:] for key in scores if key[1].startswith("d")}
        whole = [scores_of(seed, *map(int, call.split("-"))) for call in calls]
        ingested = {key: value for key, value in scores.items() if key[2] != LOGGED_FOLD}
        assert ingested == {key: value for call in whole for key, value in call.items()}
        places = {row[0]: (row[5], row[0], *row[6:]) for row in rows if row[5] is not None}
        if places:
            expected = fresh_ranking(scores)
            assert places == {place.expected[1]: place for place in expected}
        seen["current" if places else "stale"] += 1
        if seen.total() % 2:
            # Whatever moment it answers for, it is not one before the snapshot above.
            best = board(db)[0]
            n_datasets = len({key[1] for key in scores})
            assert best[5] >= (len(SHARED_LEARNERS) - 1) * n_datasets
        earlier = scores
    return seen


def _input_has_ended():
    return bool(select.select([sys.stdin], [], [], 0)[0])


if __name__ == "__main__":
    warnings.simplefilter("ignore", resultsdb.ResultsWarning)
    role, *arguments = json.loads(sys.argv[1])
    resultsdb.connect()  # the imports, so that all start level
    print("ready", flush=True)
    sys.stdin.readline()
    print(json.dumps(write(*arguments) if role == "write" else read(*arguments, _input_has_ended)))
