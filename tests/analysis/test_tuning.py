"""`select`: tune on validation, compare on test."""

import numpy as np
import pandas as pd
import pytest

from resultsdb import ResultsError

NAN = np.nan


def store(db, **runs):
    """Each run is its validation losses and its test accuracies, a fold each."""
    rows = [
        {"learner": name, "dataset": "d", "fold": fold, "val_loss": val, "test_accuracy": test}
        for name, scores in runs.items()
        for fold, (val, test) in enumerate(zip(*scores, strict=True))
    ]
    db.ingest(pd.DataFrame(rows), study="all", no_refresh=True)
    db.tag(pattern="{family}_{setting}", study="all")


def select(db, **options):
    given = {"by": "family", "on": "val_loss", "into": "tuned"} | options
    return db.select(study="all", **given)


def tuned(db):
    rows = db.sql("select * from results where study = 'tuned' order by learner, case_label")
    assert set(rows.measure) == {"test_accuracy"}
    return rows.fillna({"value": -1}).groupby("learner").value.agg(list).to_dict()


def test_each_case_takes_the_best_on_validation_whatever_its_test_score(db):
    store(
        db,
        svm_b=([1, 2, 1, NAN, NAN], [0.9, 0.9, NAN, 0.9, 0.9]),
        svm_a=([1, 1, 2, 5, NAN], [0.1, 0.2, 0.3, 0.4, 0.5]),
    )
    chosen = select(db)
    assert chosen.to_numpy().tolist() == [["svm", "d", "svm_a", 3], ["svm", "d", "svm_b", 1]]
    assert tuned(db) == {"svm": [0.1, 0.2, -1, 0.4, -1]}

    store(db, svm_c=([0, 9, 9, 9, 9], [0.7] * 5), knn_a=([1] * 5, [0.6] * 5))
    select(db)
    assert tuned(db) == {"knn": [0.6] * 5, "svm": [0.7, 0.2, -1, 0.4, 0.7]}
    db.check()


@pytest.mark.parametrize("by_instance", [False, True])
def test_validation_instances_or_a_single_score_choose_for_the_whole_dataset(file_db, by_instance):
    for name, losses, accuracy in [("m_a", [1, 2], 0.5), ("m_b", [0, 9], 0.9)]:
        run = pd.DataFrame({"learner": name, "dataset": "d", "instance": [1, 2]})
        validation = run.assign(val_loss=losses)
        if not by_instance:
            validation = validation.iloc[1:].drop(columns="instance")
        file_db.ingest(run.assign(test_accuracy=accuracy), validation, study="all", no_refresh=True)
    file_db.tag(pattern="{family}_{setting}", study="all")
    select(file_db)
    assert tuned(file_db) == {"m": [0.5, 0.5]}


@pytest.mark.parametrize("part", ["fold", "repeat"])
def test_one_splits_validation_instances_do_not_choose_for_another_that_tests_them(file_db, part):
    for name, losses, accuracy in [("m_a", [1, 1, 9, 9], 0.5), ("m_b", [2, 2, 1, 1], 0.9)]:
        run = pd.DataFrame({"learner": name, "dataset": "d", part: [0, 0, 1, 1]})
        validation = run.assign(instance=[3, 4, 1, 2], val_loss=losses)
        test = run.drop_duplicates().assign(test_accuracy=accuracy)
        file_db.ingest(validation, test, study="all", no_refresh=True)
    file_db.tag(pattern="{family}_{setting}", study="all")
    select(file_db)
    assert tuned(file_db) == {"m": [0.5, 0.9]}


def test_it_does_not_choose_by_another_measure_of_the_same_predictions(file_db):
    file_db.log("m_a", "d", fold=0, accuracy=0.5, f1=0.4, test_auc=0.6, study="all")
    file_db.tag(pattern="{family}_{setting}", study="all")
    with pytest.raises(ResultsError, match="rename measure accuracy val_accuracy"):
        select(file_db, on="accuracy")
    assert select(file_db, on="accuracy", measure="test_auc").chosen.tolist() == ["m_a"]


def test_it_neither_chooses_on_test_scores_nor_replaces_other_results(file_db):
    store(file_db, svm_a=([1], [0.5]))
    file_db.log("SVM", "d", fold=0, test_accuracy=0.25, study="tuned")
    for options, cause in [
        ({"on": "test_accuracy"}, "is a test score"),
        ({"measure": "val_loss"}, "no other measure"),
        ({"into": "ALL"}, "another study"),
        ({}, "would lose them"),
    ]:
        with pytest.raises(ResultsError, match=cause):
            select(file_db, **options)
    assert tuned(file_db) == {"SVM": [0.25]}


def test_a_family_with_bad_settings_wins_once_it_is_tuned(file_db, shared):
    file_db.ingest(shared / "data/hard/verdicts/tuning.csv", study="all", no_refresh=True)
    file_db.tag(pattern="{family}_{setting}", study="all")
    select(file_db, on="val_accuracy")
    board = file_db.leaderboard(study="tuned")
    assert (board.learner[0], board.mean_rank[0]) == ("svm", 1)
