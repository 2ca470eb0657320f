"""Seeded scores, and what a database that holds them must say."""

import random

import pytest

from resultsdb.store.base import NoDatabaseError
from support import reference
from support.studies import MEASURES, as_table, query

RESULTS = "select learner, dataset, case_label, measure, value from results"
PLACES = ", ".join(reference.Row._fields)


def made_up(seed, learners, datasets, n_folds=8):
    """{(learner, dataset, fold, measure): score}. A learner's skill follows from its name."""
    rng = random.Random(str(seed))
    return {
        (learner, dataset, str(fold), "accuracy"): round(skill + 0.2 * rng.random(), 6)
        for learner in learners
        for skill in [0.7 * random.Random(learner).random()]
        for dataset in datasets
        for fold in range(n_folds)
    }


def write_csv(path, scores):
    as_table(scores).to_csv(path, index=False)
    return path


def by_key(rows):
    scores = {tuple(row[:4]): row[4] for row in rows}
    assert len(scores) == len(rows), "a score is there twice"
    return scores


def stored(db):
    try:
        return by_key(query(db, RESULTS))
    except NoDatabaseError:
        return {}


def fresh_ranking(scores):
    """By the plain-Python statement of the rules, which shares nothing with the cache."""
    rows = reference.leaderboard(scores, {"accuracy": MEASURES["accuracy"]}).rows
    return [pytest.approx(tuple(row), abs=1e-6) for row in rows]


def assert_ranked(db, scores):
    """It holds just these scores, and its ranking is theirs and current."""
    assert stored(db) == scores
    assert query(db, f"select {PLACES} from leaderboard where is_current") == fresh_ranking(scores)


def assert_sound(db, scores):
    assert_ranked(db, scores)
    assert set(db.check()["result"]) == {"ok"}


def assert_whole_or_absent(db, before, after):
    """Returns whether the call's scores are there."""
    found = stored(db)
    assert found in (before, after)
    if found:
        db.check()
        current = query(db, f"select {PLACES} from leaderboard where is_current")
        assert current in ([], fresh_ranking(found))
    return found == after
