"""Small studies for tests, and ways to look at them."""

import math
import random
import warnings

import pandas as pd

from resultsdb import ResultsError, ResultsWarning
from resultsdb.api.frames import as_frame
from resultsdb.store.schema import open_store
from support.reference import Measure

KEY = ["learner", "dataset", "fold", "measure"]
MEASURES = {"accuracy": Measure("higher", is_share=True), "rmse": Measure("lower", has_units=True)}


def runs(measure="accuracy", dataset="d", **values):
    """A long table from each learner's list of values, one a fold. None is a failed score."""
    rows = [(name, dataset, *fold) for name, own in values.items() for fold in enumerate(own)]
    return pd.DataFrame(rows, columns=["learner", "dataset", "fold", measure])


def steady(n_learners=3, n_datasets=2, n_folds=8):
    """Learner L0 beats L1 on every fold, L1 beats L2, and so on."""
    values = {
        f"L{i}": [0.9 - i / 20 - (i + 1) * fold / 1000 for fold in range(n_folds)]
        for i in range(n_learners)
    }
    return pd.concat(
        [runs(dataset=f"d{d}", **values) for d in range(n_datasets)], ignore_index=True
    )


def random_scores(seed):
    """{(learner, dataset, fold, measure): score}, with ties, gaps, failures and infinities."""
    rng = random.Random(seed)
    n_folds = rng.choice([1, 4, 7, 9, 12, 12])
    n_datasets = rng.randint(7, 10) if n_folds < 6 else rng.randint(1, 4)
    gaps, failures, infinities = (rng.choice([0, 0.03, 0.2]) for _ in range(3))
    digits = rng.choice([1, 2, 9])
    scores = {}
    for learner in range(rng.randint(3, 6)):
        skill = rng.random()
        for dataset in range(n_datasets):
            if rng.random() < gaps:
                continue
            first_fold = rng.choice([0, 3, 20]) if rng.random() < gaps else 0
            for fold in range(first_fold, first_fold + n_folds):
                for measure in MEASURES:
                    value = round(0.1 + 0.5 * skill + 0.3 * rng.random(), digits)
                    if measure == "rmse":
                        value = math.inf if rng.random() < infinities / 4 else value * 10**dataset
                    if rng.random() >= gaps / 2:
                        key = (f"L{learner}", f"d{dataset}", str(fold), measure)
                        scores[key] = None if rng.random() < failures else value
    return scores


def as_table(scores):
    rows = [(*key, value) for key, value in scores.items()]
    return pd.DataFrame(rows, columns=[*KEY, "value"]).astype({"value": float})


def plain_rows(frame):
    """Tuples of Python values, with None for every kind of gap."""
    rows = frame.astype(object).itertuples(index=False)
    return [tuple(None if pd.isna(value) else value for value in row) for row in rows]


def board(db, *files, **options):
    """The leaderboard's rows, or None where there can be no ranking."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ResultsWarning)
            return plain_rows(db.leaderboard(*files, **options))
    except ResultsError as error:
        if "be ranked" not in str(error) and "two learners" not in str(error):
            raise
        return None


def query(db, sql):
    return plain_rows(db.sql(sql))


def frames(db, queries):
    """What `db.sql` gives for each, from one connection."""
    with open_store(db._target().location, "read") as store:
        return [as_frame(store.query(sql)) for sql in queries]


def notes(frame):
    return "\n".join(frame.attrs["notes"])
