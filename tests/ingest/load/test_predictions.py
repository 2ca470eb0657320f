"""Numeric predictions, and the error measures that follow them."""

import gc
import math
import random
import weakref

import numpy as np
import pandas as pd
import pytest
from manage.study_views import shown

from resultsdb import ResultsError
from resultsdb.api import ingesting
from resultsdb.experiment.measures import ERROR_MEASURES
from resultsdb.ingest import pipeline
from resultsdb.ingest.load import predictions
from resultsdb.ingest.load import scores as stored_scores
from resultsdb.ranking import all_pairs, grids
from resultsdb.stats.prediction_errors import prediction_errors
from resultsdb.store import score_reader as reading_scores
from support import reference
from support.studies import board, notes, query, runs

COLUMNS = ["learner", "dataset", "fold", "instance", "actual", "predicted"]
MAR = "select learner, case_label, value from results where measure = 'mar' order by 1, 2"


def table(*rows):
    return pd.DataFrame([(row[0], "d", *row[1:]) for row in rows], columns=COLUMNS)


@pytest.mark.parametrize("seed", range(4))
def test_errors_and_ranking_follow_the_rules_however_the_rows_arrive(db, monkeypatch, seed):
    monkeypatch.setattr(predictions, "_PREDICTIONS_A_PART", 50)
    monkeypatch.setattr(predictions, "_INSTANCES_A_PASS", 6)
    monkeypatch.setattr(stored_scores, "_ROWS_A_SUMMARY", 50)
    rng, rows = random.Random(seed), []
    for dataset in ("d0", "d1"):
        for instance in range(14):
            actual = rng.choice([0, -3.5, *(round(rng.uniform(1, 9), 1) for _ in range(8))])
            folds = range(rng.choice([1, 1, 2, 3]))
            for spread, learner in enumerate("ABC", start=1):
                for fold in folds:
                    guesses = [actual + rng.gauss(0, spread**2 / 2) for _ in range(20)]
                    guess = rng.choice([None, 0, actual, actual * 1.25, *guesses])
                    rows.append((learner, dataset, fold, str(instance), actual, guess))
    frame = pd.DataFrame(rows, columns=COLUMNS).sample(frac=1, random_state=seed)
    for _, part in frame.groupby("fold" if seed % 2 else "learner"):
        db.ingest(part, task="regression")

    scores = reference.prediction_scores([(*row[:2], *row[3:]) for row in rows])
    found = query(db, "select learner, dataset, case_label, measure, value from results")
    assert len(found) == len(scores)
    assert {row[:4]: row[4] for row in found} == pytest.approx(scores)
    expected = reference.leaderboard(scores, reference.ERROR_MEASURES, parts=("instance",)).rows
    assert board(db) == [pytest.approx(tuple(row), abs=1e-6) for row in expected]


def test_ids_that_turn_out_to_restart_in_each_split_become_other_cases(db):
    db.ingest(table(("A", 0, 7, 1.5, 2.5), ("B", 0, 7, 1.5, 3.5)))
    assert query(db, MAR) == [("A", "7", 1), ("B", "7", 2)]
    db.ingest(table(("A", 1, 7, 10.5, 13.5)))
    expected = [("A", "0, instance=7", 1), ("A", "1, instance=7", 3), ("B", "0, instance=7", 2)]
    assert query(db, MAR) == expected
    labels = query(db, "select learner, case_label from predictions order by 1, 2")
    assert labels == [row[:2] for row in expected]


def test_learners_that_disagree_on_an_actual_are_refused(db):
    db.ingest(table(("A", 0, 7, 1.5, 2.5)))
    with pytest.raises(
        ResultsError, match=r"instance 7 in split 0 of d: A has 1\.5 and B has 9\.5"
    ):
        db.ingest(table(("B", 0, 7, 9.5, 2.5)))
    with pytest.raises(ResultsError, match=r"instance 7 of d: A has 1\.5 and B has 9\.5"):
        db.ingest(table(("B", 0, 7, 9.5, 2.5)).drop(columns="fold"))
    assert query(db, "select learner from predictions") == [("A",)]


def test_a_changed_prediction_needs_replace_and_changes_its_errors(db):
    db.ingest(table(("A", 0, 1, 1.5, 2.5), ("A", 0, 2, 2.5, None)))
    db.ingest(table(("A", 0, 2, 2.5, 4.5)))
    with pytest.raises(ResultsError, match=r"2\.5 for an actual 1\.5 is stored"):
        db.ingest(table(("A", 0, 1, 1.5, 5.5)))
    db.ingest(table(("A", 0, 1, 1.5, 5.5)), replace=True)
    assert query(db, MAR) == [("A", "1", 4), ("A", "2", 2)]
    db.ingest(table(("A", 0, 1, 1.5, 5.5)), replace_runs=True)
    assert query(db, MAR) == [("A", "1", 4)]


def test_measures_left_out_at_first_cover_every_run_once_they_are_added(db):
    told = db.ingest(table(("A", 0, 1, 2.5, 5), ("A", 0, 2, 0, 1.5)), measure="mdmre")
    assert "1 case whose actual is 0" in notes(told)
    assert query(db, "select measure, value from results") == [("mdmre", 1)]
    db.ingest(table(("B", 0, 1, 2.5, 2.75)))
    found = query(db, "select learner, statistic from run_summaries where measure = 'pred25'")
    assert sorted(found) == [("A", 0), ("B", 1)]


def test_a_measure_cannot_be_both_given_and_derived(file_db):
    file_db.ingest(runs("mmre", A=[0.5]))
    with pytest.raises(ResultsError, match="mmre both as given scores and from predictions"):
        file_db.ingest(table(("B", 0, 1, 2.5, 2.75)))


def test_the_view_gives_the_errors_that_are_ranked_even_at_the_ends_of_the_range(db):
    sizes = [
        0,
        5e-324,
        1e-310,
        1e-200,
        1e-160,
        0.3,
        1,
        1 + 5e-8,
        1 + 2e-7,
        7.5,
        1e200,
        1e308,
        1.7e308,
    ]
    actuals = [*sizes, *(-size for size in sizes[1:])]
    pairs = [(a, p) for a in actuals for p in (*actuals, math.inf, -math.inf, math.nan)]
    once = [("A", "once", 0, i, *pair) for i, pair in enumerate(pairs)]
    twice = [("A", "twice", k, i, *pair) for i, pair in enumerate(pairs) for k in (0, 1)]
    db.ingest(pd.DataFrame(once + twice, columns=COLUMNS), task="regression", measure=["*", "rmse"])
    errors = prediction_errors(
        *zip(*pairs, strict=True), {m.tested_on for m in ERROR_MEASURES.values()}
    )
    expected = {
        (dataset, measure, str(i)): None if math.isnan(value) else value
        for dataset in ("once", "twice")
        for measure, spec in ERROR_MEASURES.items()
        for i, value in enumerate(errors[spec.tested_on].tolist())
        if measure in ("mar", "rmse") or pairs[i][0]
    }
    found = query(db, "select dataset, measure, instance, value from results")
    assert {row[:3]: row[3] for row in found} == expected


def test_what_was_read_is_freed_before_ranking_without_a_garbage_collection(file_db, monkeypatch):
    arrays, alive, read = [], [], pipeline.read

    def watching(*arguments, **keywords):
        rows = (batch := read(*arguments, **keywords)).predictions
        arrays.extend(map(weakref.ref, (rows.learner.codes, rows.instance.codes, rows.predicted)))
        return batch

    def ranking(*_):
        alive.extend(array() is not None for array in arrays)
        return []

    monkeypatch.setattr(pipeline, "read", watching)
    monkeypatch.setattr(ingesting, "refresh_study", ranking)
    gc.disable()
    try:
        file_db.ingest(table(*((name, 0, i, i + 0.5, i + 0.25) for name in "AB" for i in range(9))))
    finally:
        gc.enable()
    assert alive == [False] * 3


@pytest.mark.parametrize("absent", [None, ("C", 7)])
def test_a_dataset_too_large_to_rank_at_once_gets_the_same_verdicts(file_db, monkeypatch, absent):
    rng = random.Random(3)
    rows = [
        (learner, 0, i, i / 4, i / 4 + rng.gauss(0, spread))
        for spread, learner in enumerate("ABCD", start=1)
        for i in range(30)
        if (learner, i) != absent
    ]
    file_db.ingest(table(*rows), study="whole")
    monkeypatch.setattr(grids, "_SCORES_A_READ", 60)
    monkeypatch.setattr(all_pairs, "_VALUES_OF_A_HUGE_GRID", 1)
    monkeypatch.setattr(all_pairs, "_DIFFERENCES_A_STACK", 1)
    monkeypatch.setattr(reading_scores, "_LEAST_ROWS_KEPT", 1)
    monkeypatch.setattr(stored_scores, "_ROWS_WORTH_A_THREAD", 1)
    file_db.ingest(table(*rows), study="in parts")
    assert shown(file_db, "in parts") == shown(file_db, "whole")


def _repeated_predictions():
    rng = np.random.default_rng(0)
    rows = [
        (name, "d", k, i, actual, actual + rng.normal(0, spread))
        for name, spread in {"A": 1.0, "B": 3.0}.items()
        for k in (0, 1)
        for i, actual in enumerate(np.arange(30) / 2)
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def test_rmse_is_worked_out_once_it_is_named_and_is_ranked_only_then(db, tmp_path):
    rows = _repeated_predictions()
    squares = (rows.actual - rows.predicted) ** 2
    expected = (squares.groupby(rows.learner).mean() ** 0.5).tolist()
    db.ingest(rows[rows.learner == "A"], task="regression")
    with pytest.raises(ResultsError, match="two learners"):
        db.leaderboard(measure="rmse")
    db.ingest(rows[rows.learner == "B"], task="regression")
    assert list(db.leaderboard(measure="RMSE").score) == pytest.approx(expected)
    assert board(db) == board(db, rows, task="regression")
    scores, difference = db.scores(measure="rmse"), db.compare("A", "B", measure="rmse").iloc[0]
    assert list(scores.estimate) == pytest.approx(expected)
    assert ((scores.low < scores.estimate) & (scores.estimate < scores.high)).all()
    assert difference.difference == pytest.approx(expected[0] - expected[1])
    assert difference.low < difference.difference < difference.high < 0
    assert "rmse" not in list(db.list("measures").measure)

    assert board(db, measure="rmse") == board(db, measure="rmse", save_as="squares")
    assert board(db) == board(db, rows, task="regression")
    in_sql = (
        "select sqrt(avg(value)) from results where measure = 'rmse' group by learner order by 1"
    )
    assert [value for (value,) in query(db, in_sql)] == pytest.approx(expected)
    db.check()
    db.export(tmp_path / "study.csv")
    db.ingest(tmp_path / "study.csv", study="copy")
    for measure in ("rmse", None):
        assert board(db, measure=measure, study="copy") == board(
            db, measure=measure, study="default"
        )


def test_mae_selects_mar(file_db):
    rows = _repeated_predictions()
    file_db.ingest(rows, task="regression")
    assert board(file_db, measure="MAE") == board(file_db, measure="mar") != board(file_db)
    for measure in ("mae", "rmse"):
        in_memory = board(file_db, rows, task="regression", measure=measure)
        assert in_memory == board(file_db, measure=measure)
