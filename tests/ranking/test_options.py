"""Selecting results, saving analyses, and what the leaderboard says about itself."""

import pandas as pd
import pytest

from resultsdb import ResultsError, ResultsWarning
from support.studies import board, notes, query, runs, steady


def test_selection_takes_an_exact_name_before_a_glob(file_db):
    table = steady(4).replace({"L0": "k[1]", "L1": "k1", "L2": "K2"})
    file_db.ingest(table)
    assert list(file_db.leaderboard(learner=["k[1]", "l3"]).learner) == ["k[1]", "L3"]
    assert list(file_db.leaderboard(learner="k?").learner) == ["k1", "K2"]
    assert set(file_db.leaderboard(dataset="d1").possible) == {3}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learner": "L0"}, "needs two learners, and there is only L0"),
        ({"learner": ["L0", "LL1"]}, "No learner matches LL1. Did you mean L1?"),
        ({"measure": "f1"}, "No measure matches f1"),
        ({"analysis": "other"}, "No analysis matches other"),
        ({"alpha": 5}, "above 0 and below 1"),
        ({"alpha": float("nan")}, "above 0 and below 1"),
        ({"across": "folds"}, "cases, datasets"),
        ({"tag": "size=big"}, "No learner has the tag size=big"),
        ({"alfa": 0.1}, "no option alfa"),
        ({"top": 0}, "at least 1"),
        ({"top": "3"}, "whole number"),
    ],
)
def test_a_mistaken_option_is_named(file_db, options, message):
    file_db.ingest(steady())
    with pytest.raises(ResultsError, match=message):
        file_db.leaderboard(**options)


def test_costs_training_scores_and_spreads_are_ranked_only_on_request(file_db):
    table = steady()
    table = table.assign(fit_time=table.accuracy, train_accuracy=1.0, accuracy_std=0.1)
    file_db.ingest(table)
    lines = file_db.leaderboard()
    assert set(lines.possible) == {4}
    assert "Ranked only with --measure: fit_time, train_accuracy and accuracy_std" in notes(lines)
    assert list(file_db.leaderboard(measure="fit_time").learner) == ["L2", "L1", "L0"]


def test_options_leave_the_views_alone_until_they_are_saved(db):
    db.ingest(steady())
    db.leaderboard(learner=["L1", "L2"], alpha=0.01)
    assert query(db, "select analysis, count(*) from leaderboard group by 1") == [("default", 3)]
    saved = board(db, learner="L?", alpha=0.01, save_as="Strict")
    assert board(db, analysis="strict") == saved
    db.ingest(steady(4))
    assert query(db, "select learner, is_current from leaderboard where analysis = 'Strict'") == [
        ("L0", True),
        ("L1", True),
        ("L2", True),
        ("L3", True),
    ]
    assert query(db, "select alpha from analyses where analysis = 'Strict'") == [(0.01,)]


def test_settings_that_give_no_ranking_are_not_saved(file_db):
    file_db.ingest(steady())
    with pytest.raises(ResultsError, match="two learners"):
        file_db.leaderboard(learner="L0", save_as="default")
    assert len(file_db.leaderboard()) == 3


def test_a_baseline_gives_each_learner_its_verdicts_against_it(file_db):
    table = steady(4)
    file_db.ingest(table[(table.learner != "L0") | (table.dataset == "d0")])
    found = [line[1:5] for line in board(file_db, baseline="L1")]
    assert found == [("L0", 1, 0, 1), ("L2", 0, 0, 2), ("L3", 0, 0, 2)]
    assert [line[1:5] for line in board(file_db, baseline="L0")] == [
        (name, 1, 0, 1) for name in ("L1", "L2", "L3")
    ]


def test_the_median_can_decide_instead_of_the_mean(file_db):
    file_db.ingest(runs("mae", A=[200 + d for d in (*range(1, 12), -100)], B=[200] * 12))
    assert file_db.leaderboard().learner[0] == "A"
    file_db.measure("MAE", statistic="median")
    assert file_db.leaderboard().learner[0] == "B"
    assert query(file_db, "select statistic from run_summaries where learner = 'A'") == [(205.5,)]


def test_ingest_says_when_the_comparison_changes(file_db):
    table = steady(n_datasets=7)
    assert "compared across datasets" in notes(file_db.ingest(table[table.fold < 4]))
    assert "share only 4 cases a dataset" in notes(file_db.leaderboard())
    assert "now compared across cases" in notes(file_db.ingest(table))


def test_a_ranking_in_which_nothing_could_be_significant_says_so(file_db):
    with pytest.warns(ResultsWarning, match="that takes 6 datasets"):
        file_db.leaderboard(steady(n_folds=1))


def test_repeated_cross_validation_gets_the_corrected_test_unless_another_is_named(file_db):
    table = steady(n_folds=10)
    file_db.ingest(table.assign(repeat=table.fold // 5, fold=table.fold % 5))
    assert "resampled t tests, as the cases are overlapping" in notes(file_db.leaderboard())
    assert "0.25 times the size" in notes(file_db.leaderboard(test="corrected-t"))
    assert "overstate significance" in notes(file_db.leaderboard(test="signed-rank"))
    assert "signed-rank tests, as the cases are 10 folds" in notes(file_db.leaderboard(table))


def test_a_cell_that_few_learners_ran_is_left_out_and_named(file_db):
    lines = file_db.leaderboard(pd.concat([steady(), runs(dataset="private", L2=[0.9] * 8)]))
    assert set(lines.possible) == {4}
    assert "Left out: 1 cell" in notes(lines)
    assert "private" in notes(lines)


def test_learners_that_share_no_dataset_get_the_cause_and_a_remedy(file_db):
    table = pd.concat(runs(dataset=name, **{name: [0.5]}) for name in "ABC")
    with pytest.raises(ResultsError, match=r"half of the learners.*--missing skip"):
        file_db.leaderboard(table)


def test_cases_that_are_labelled_otherwise_are_named_at_ingest_and_on_the_leaderboard(file_db):
    table = steady(4)
    file_db.ingest(table[table.learner == "L0"])
    cause = "no case of L0 pairs with those of the others: they are labelled like '0', not 'Fold0'"
    others = table[table.learner != "L0"]
    assert cause in notes(file_db.ingest(others.assign(fold="Fold" + others.fold.astype(str))))
    with pytest.warns(ResultsWarning, match=cause):
        file_db.leaderboard()


def test_names_may_be_given_as_numbers(file_db):
    file_db.ingest(steady().replace({"d0": "31"}), study=2024)
    lines = file_db.leaderboard(dataset=pd.Series([31])[0], study=2024, save_as=1)
    assert set(lines.possible) == {2}
