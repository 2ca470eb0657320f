"""A prediction that is left out has failed."""

import numpy as np
import pandas as pd
import pytest

from support.studies import board, query

RESULTS = "select learner, case_label, measure, value from results where study = '{}'"
SUMMARIES = "select learner, measure, n_failed, mean from run_summaries where study = '{}'"


def predictions(task, learners="ABC", shuffled=""):
    """Two repeats of three folds of 18 instances. `shuffled` learners divide them otherwise."""
    rng, rows = np.random.default_rng(5), []
    actuals = rng.uniform(1, 9, 18)
    for learner in learners:
        for repeat in range(2):
            order = np.random.default_rng([repeat, ord(learner) * (learner in shuffled)])
            for place, i in enumerate(order.permutation(18)):
                rows.append((learner, repeat, place % 3, i, actuals[i], actuals[i] + rng.normal()))
    columns = ["learner", "repeat", "fold", "instance", "actual", "predicted"]
    table = pd.DataFrame(rows, columns=columns).assign(dataset="d")
    if task == "classes":
        chance = 1 / (1 + np.exp(5 - table.predicted))
        table = table.assign(p_high=chance, p_low=1 - chance)
        for column in ("actual", "predicted"):
            table[column] = np.where(table[column] > 5, "high", "low")
    return table


def contents(db, study):
    rows = [query(db, sql.format(study)) for sql in (RESULTS, SUMMARIES)]
    return [{row[:3]: row[3] for row in some} for some in rows]


def assert_same(db, one, other):
    assert contents(db, one) == [pytest.approx(each) for each in contents(db, other)]
    assert board(db, study=one) == board(db, study=other)


@pytest.mark.parametrize("task", ["numbers", "classes"])
def test_leaving_out_is_leaving_blank_in_whatever_order_the_runs_come_and_go(db, task):
    table = predictions(task)
    hard = (table.learner == "A") & (table.repeat == 0) & (table.instance < 4)
    blank = table.copy()
    blank.loc[hard, [c for c in ("predicted", "p_high", "p_low") if c in table]] = None
    db.ingest(blank, study="blank")
    for _, run in table[~hard].groupby("learner"):
        db.ingest(run, study="absent")
    assert_same(db, "absent", "blank")
    db.ingest(table[~hard], study="absent")
    assert_same(db, "absent", "blank")
    db.check()

    db.remove(learner=["B", "C"], study="absent", yes=True)
    db.ingest(table[~hard & (table.learner == "A")], study="alone")
    assert contents(db, "absent") == [pytest.approx(each) for each in contents(db, "alone")]
    db.check()


@pytest.mark.parametrize("task", ["numbers", "classes"])
def test_other_splits_or_fewer_repeats_leave_nothing_out(file_db, task):
    table = predictions(task, shuffled="A")
    file_db.ingest(table[(table.learner != "B") | (table.repeat == 0)])
    assert query(file_db, "select count(*) from amended_scores") == [(0,)]
