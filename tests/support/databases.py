"""Reaching into a database, behind the product's back."""

import numpy as np
import pandas as pd
import sqlalchemy as sa

from resultsdb.ingest.batch import Batch, CaseTags, Labels, Source
from resultsdb.ingest.load.load import load
from resultsdb.ingest.options import ReadOptions
from resultsdb.runtime.progress import silent
from resultsdb.store.location import locate
from resultsdb.store.schema import view_definitions
from support.studies import as_table, frames, plain_rows, random_scores


def run_sql(url, *statements):
    with locate(url).connect("create") as store:
        for statement in statements:
            store.execute(sa.text(statement))


def as_case_tags(rows):
    def labels(texts):
        names, codes = np.unique(texts, return_inverse=True)
        return Labels(names.tolist(), codes.astype(np.int32))

    return CaseTags(*map(labels, zip(*rows, strict=True)))


def tag_cases(db, rows, mode="add", study=None):
    """Loads a batch of nothing but these datasets, instances, keys and values."""
    tags = as_case_tags(rows)
    batch = Batch([Source("tags", repr(rows), len(rows), "tags")], case_tags=tags)
    with db._target(study).open("write") as (store, opened):
        loaded = load(store, opened, batch, ReadOptions(), mode, silent)
    db.refresh(study=study)
    return loaded


def fill(db):
    """Something in every table, in the studies `scores`, `numbers`, `classes` and `splits`."""
    db.ingest(as_table(random_scores(214)).replace({"L0": "Naïve 'Bayes'\\"}), study="scores")
    for value in (0.25, 0.5):
        info = {"commit": f"c{value}"}
        db.log("L1", "d0", fold=0, accuracy=value, info=info, replace=True, study="scores")
    db.tag(learner="L1", family="trees", study="scores")
    db.tag(dataset="*", domain="vision", study="scores")
    db.leaderboard(save_as="holm", correction="holm", alpha=0.3, across="cases", study="scores")
    db.leaderboard(save_as="by dataset", across="datasets", alpha=0.9, study="scores")
    columns = ["learner", "dataset", "instance", "actual", "predicted"]
    numbers = [(n, "d", i, i / 2, i / 2 + k / 3) for k, n in enumerate("AB") for i in range(9)]
    db.ingest(pd.DataFrame(numbers, columns=columns), study="numbers")
    db.scores(study="numbers", aggregate="win-rate", save_as="scored")
    classes = [
        (n, "d", i, "xy"[i % 2], "xy"[i * k % 2]) for k, n in enumerate("AB") for i in range(14)
    ]
    db.ingest(pd.DataFrame(classes, columns=columns), study="classes")
    tag_cases(db, [("d", str(i), "Topic", "ab"[i % 2]) for i in range(14)], study="classes")
    # Rows that come again, as a whole and in part.
    for study, rows in (("numbers", numbers), ("classes", classes)):
        for again in (rows[::-1], rows[1:]):
            db.ingest(pd.DataFrame(again, columns=columns), study=study, no_refresh=True)
    for topics in (
        [("d", str(i), "Topic", "ab"[i % 2]) for i in range(15)],
        [("d", "0", "Topic", "c")],
    ):
        tag_cases(db, topics, "replace", study="classes")
    db.refresh(study="numbers")
    # Ids that restart in each fold, and a run that leaves out a prediction of a repeated one.
    columns.insert(2, "fold")
    restarting = [(n, "d", k, i, i + k / 2, i + 0.25) for n in "AB" for k in (0, 1) for i in (1, 2)]
    repeated = [(n, "e", k, i, i / 2, i + 0.25) for n in "AB" for k in (0, 1) for i in (1, 2)]
    db.ingest(pd.DataFrame(restarting + repeated[1:], columns=columns), study="splits")


def every_view(db):
    """Each public view's rows, in one order."""

    def plain(value):
        return value.timestamp() if hasattr(value, "timestamp") else value

    names = [name for name in view_definitions() if not name.startswith("_")]
    views = frames(db, [f"select * from {name}" for name in names])
    return {
        name: sorted((tuple(map(plain, row)) for row in plain_rows(view)), key=repr)
        for name, view in zip(names, views, strict=True)
    }
