"""Showing and setting a design, and what it does to rankings and exports."""

import numpy as np
import pandas as pd
import pytest
from manage.study_views import shown

from resultsdb import ResultsError
from support.studies import board, plain_rows, query

SIGNED_RANK, CORRECTED_T = "Wilcoxon signed-rank", "corrected resampled t"


def splits(learners="AB", part="fold"):
    """A is ahead on each of 9 splits, by too little if they overlap."""
    leads = np.tile([0.004, 0.008, 0.05], 3)
    scores = {"A": 0.7 + leads, "B": np.full(9, 0.7), "C": 0.6 + leads}
    rows = [(n, d, k, scores[n][k]) for n in learners for d in ("d", "e") for k in range(9)]
    return pd.DataFrame(rows, columns=["learner", "dataset", part, "accuracy"])


def sampled(part="seed"):
    """Ten identical samples of eight questions. A is right on two more than B."""
    rows = [
        (name, "qa", sample, i, "xy"[i % 2], "xy"[(i + (i >= right)) % 2])
        for name, right in (("A", 6), ("B", 4))
        for sample in range(10)
        for i in range(8)
    ]
    return pd.DataFrame(
        rows, columns=["learner", "dataset", part, "instance", "actual", "predicted"]
    )


def chosen_tests(db, **options):
    return dict(plain_rows(db.design(**options)[["dataset", "test"]]))


def test_setting_a_design_changes_the_verdicts_and_reset_brings_them_back(db):
    db.ingest(splits())
    before = board(db)
    assert chosen_tests(db) == {"d": SIGNED_RANK, "e": SIGNED_RANK}
    assert chosen_tests(db, dataset="d", folds=3) == {"d": CORRECTED_T}
    wins = "select dataset from comparisons where learner = 'A' and outcome = 'win'"
    assert query(db, wins) == [("e",)]
    db.check()
    db.design(reset=True)
    assert board(db) == before


def test_a_design_that_comes_with_old_scores_makes_the_ranking_stale(file_db):
    file_db.ingest(splits(part="case"))
    file_db.ingest(splits(part="case"), folds=3, no_refresh=True)
    with pytest.warns(match="older than the results"):
        assert query(file_db, "select is_current from analyses") == [(False,)]
    assert not file_db.leaderboard().wins.any()


def test_what_the_user_said_outlasts_later_files_and_an_export(file_db, tmp_path):
    file_db.ingest(splits(part="repeat"), test_train_ratio=0.5)
    file_db.ingest(splits("C", part="repeat"))
    file_db.design(dataset="e", cases_are="runs")
    stated = ["test_train_ratio=0.5", "cases_are=runs, test_train_ratio=0.5"]
    assert list(file_db.design().stated) == stated
    file_db.export(tmp_path / "study.csv")
    file_db.ingest(tmp_path / "study.csv", study="copy")
    assert file_db.design(study="copy").equals(file_db.design(study="default"))
    assert shown(file_db, "copy") == shown(file_db, "default")


def test_files_that_disagree_on_the_sizes_are_refused_until_the_user_says(file_db):
    def weka(learner, tested):
        columns = {"Key_Run": range(1, 7), "Percent_correct": np.arange(6) + 80.5}
        sizes = {
            "Number_of_training_instances": 100 - tested,
            "Number_of_testing_instances": tested,
        }
        keys = {"Key_Dataset": "d", "Key_Scheme": learner, "Key_Scheme_options": "-x"}
        return pd.DataFrame(columns | sizes | keys)

    file_db.ingest(weka("A", 33))
    file_db.ingest(weka("B", 34))
    with pytest.raises(ResultsError, match=r"--test-train-ratio 0\.493 or --test-train-ratio 1 "):
        file_db.ingest(weka("C", 50))
    file_db.ingest(weka("C", 50), test_train_ratio=1)
    file_db.ingest(weka("D", 33))
    assert list(file_db.design().test_train_ratio) == [1]


def test_accuracy_pairs_on_instances_where_the_splits_are_samples_of_them(db):
    verdict = "select n, p_value from comparisons where learner = 'A' and measure = 'accuracy'"
    for _, some in sampled().groupby(lambda row: row // 8 % 2):
        db.ingest(some)
    assert query(db, verdict) == [(8, 0.5)]
    db.check()
    # A learner with accuracies and no predictions can be paired on nothing but the seeds.
    db.ingest(pd.DataFrame({"learner": "C", "dataset": "qa", "seed": range(10), "accuracy": 0.1}))
    assert {n for n, _ in query(db, verdict)} == {10}
    db.remove(learner="C", yes=True)
    assert query(db, verdict) == [(8, 0.5)]
    db.design(cases_are="runs")
    assert query(db, verdict) == [(10, 2 / 2**10)]


def test_folds_whose_rows_are_numbered_alike_are_not_samples(file_db):
    file_db.ingest(sampled("fold"))
    assert list(file_db.design().parts) == ["fold"]
