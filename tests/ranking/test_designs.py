"""The design of an experiment picks its test, and no learner gains by how its rows are laid out."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import resultsdb
from resultsdb import ResultsWarning
from support.studies import as_table, board, notes, query, random_scores, runs

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")

VERDICTS = "select dataset, measure, learner, opponent, outcome, n, p_value, test from comparisons"


def experiment(noise_seed=0, learners="ABC", **sizes):
    """Accuracies on every combination of these parts of a case. Earlier learners are better."""
    parts = {"learner": list(learners), **{name: range(size) for name, size in sizes.items()}}
    table = pd.MultiIndex.from_product(parts.values(), names=parts).to_frame(index=False)
    noise = np.random.default_rng(noise_seed).normal(0, 0.02, len(table))
    return table.assign(
        dataset="d", accuracy=0.8 - 0.02 * table.learner.map(learners.index) + noise
    )


def of_a_and_b(db, columns):
    return query(db, f"select {columns} from comparisons where learner = 'A' and opponent = 'B'")


@pytest.mark.parametrize(
    ("sizes", "options", "test", "n"),
    [
        ({"instance": 8, "seed": 3}, {}, "paired-t", 8),
        ({"fold": 6}, {}, "signed-rank", 6),
        ({"fold": 5}, {}, "corrected-t", 5),
        ({"fold": 10}, {}, "signed-rank", 10),
        ({"fold": 11}, {}, "corrected-t", 11),
        ({"instance": 3}, {}, "paired-t", 3),
        ({"fold": 6, "seed": 1}, {}, "signed-rank", 6),
        ({"fold": 2, "repeat": 5}, {}, "corrected-t", 10),
        ({"fold": 9}, {"folds": 3}, "corrected-t", 9),
        ({"fold": 10}, {"test_train_ratio": 0.25}, "corrected-t", 10),
        ({"repeat": 8}, {"test_train_ratio": 0.5}, "corrected-t", 8),
        ({"seed": 6}, {}, "signed-rank", 6),
        ({"seed": 5}, {}, "rank-sum", 5),
        ({"fold": 5}, {"cases_are": "runs"}, "rank-sum", 5),
        ({"case": 7}, {}, "signed-rank", 7),
    ],
)
def test_the_design_picks_the_test(file_db, sizes, options, test, n):
    file_db.ingest(experiment(**sizes), **options)
    assert of_a_and_b(file_db, "test, n") == [(test, n)]


def test_the_note_counts_the_folds(file_db):
    table = pd.concat(experiment(fold=n).assign(dataset=n) for n in (6, 8, 10, 5, 20))
    expected = "tests where the cases are 6 to 10 folds; corrected resampled t tests where the "
    assert expected + "cases are 5 or 20 folds." in notes(file_db.leaderboard(table))


def test_signed_ranks_by_name_draw_no_conclusion_from_many_folds(file_db):
    file_db.ingest(experiment(fold=20))
    assert "20 folds, on which" in notes(file_db.leaderboard(test="signed-rank"))
    assert file_db.stats.signed_rank("A", "C").outcome.isna().all()


def test_predictions_that_are_left_out_of_a_fold_are_named(file_db):
    table = experiment(learners="AB", fold=2, instance=3).drop(columns="accuracy")
    table = table.assign(instance=table.instance + 3 * table.fold, actual="x", predicted="x")
    assert "left out by A." in notes(file_db.leaderboard(table.iloc[1:]))
    assert "left out" not in notes(file_db.leaderboard(table))


def test_fewer_repeats_of_a_cross_validation_are_no_failure_but_fewer_folds_are(file_db):
    table = experiment(seed=5, fold=4)
    table = table[(table.learner != "A") | (table.seed < 2)]
    file_db.ingest(table)
    gaps = table.pivot_table("accuracy", ["seed", "fold"], "learner").eval("A - B").dropna()
    t = gaps.mean() / np.sqrt((1 / 8 + 1 / 3) * gaps.var())
    assert of_a_and_b(file_db, "n, p_value") == [(8, pytest.approx(2 * stats.t.sf(abs(t), 7)))]
    assert file_db.leaderboard().failed.tolist() == [0, 0, 0]
    file_db.ingest(table.iloc[1:], replace_runs=True)
    assert query(file_db, "select failed from leaderboard where learner = 'A'") == [(1,)]
    assert file_db.list("missing").case_label.tolist() == ["seed=0, fold=0"]


@pytest.mark.parametrize("shifts", [(0, 10, 20), (98, 0, 0), (3, 0, 0)])
def test_repeats_under_other_seeds_pair_in_order_however_they_arrive(new_file, shifts):
    """As independent runs, the folds of unshared seeds would each count as new data."""
    table = experiment(seed=3, fold=4).drop(index=13)
    moved = table.assign(seed=table.seed + table.learner.map(dict(zip("ABC", shifts, strict=True))))
    alike, apart = (resultsdb.connect(new_file(f"{name}.duckdb")) for name in ("alike", "apart"))
    alike.ingest(table)
    for name in "CAB":
        apart.ingest(moved[moved.learner == name][::-1])
    assert sorted(query(apart, VERDICTS)) == sorted(query(alike, VERDICTS))
    assert board(apart) == board(alike) == board(apart, moved)
    apart.check()


def test_hold_outs_under_other_seeds_still_overlap(file_db):
    table = experiment(learners="AB", seed=8).iloc[2:]
    file_db.ingest(
        table.assign(seed=table.seed + 50 * (table.learner == "B")), test_train_ratio=0.25
    )
    assert of_a_and_b(file_db, "test, n") == [("corrected-t", 6)]
    assert file_db.leaderboard().failed.tolist() == [0, 0]


def test_failing_a_question_does_not_earn_the_others_right_answer(file_db):
    table = runs(A=[1, 1, None, None, None, 0, 1, 0], B=[1] * 7 + [0])
    found = file_db.leaderboard(table.rename(columns={"fold": "instance"}))
    assert found.score.tolist() == [7 / 8, 3 / 8]


def test_a_learner_with_no_seed_meets_the_first_repeat_of_the_others(file_db):
    table = experiment(seed=3, fold=6)
    file_db.ingest(table.query("learner == 'A' and seed == 0").drop(columns="seed"))
    file_db.ingest(table.query("learner != 'A'"))
    assert of_a_and_b(file_db, "test, n") == [("corrected-t", 6)]


def test_predicted_classes_show_that_repeats_are_random_splits_of_one_dataset(db):
    table = experiment(learners="AB", repeat=8, instance=10)
    table["instance"] = (table.instance + 5 * table.repeat) % 40
    actual = table.instance % 2 == 0
    predicted = actual ^ (table.pop("accuracy") < 0.78)
    db.ingest(table.assign(actual=actual.map(str), predicted=predicted.map(str)))
    assert set(of_a_and_b(db, "test, n")) == {("corrected-t", 8)}
    assert db.design().test_train_ratio.tolist() == [pytest.approx(10 / 30)]


def test_repeated_predictions_whose_ids_restart_count_each_instance_once(file_db):
    table = experiment(learners="AB", repeat=4, fold=2, instance=10)
    actual = 1 + table.instance + 10 * table.fold
    predicted = actual + table.pop("accuracy")
    file_db.ingest(table.assign(actual=actual, predicted=predicted))
    assert set(of_a_and_b(file_db, "test, n")) == {("corrected-t", 80)}
    assert "0.0375 times" in notes(file_db.leaderboard(test="corrected-t"))


@pytest.mark.parametrize("seed", range(8))
def test_leaving_out_a_usual_case_is_failing_it(file_db, seed):
    sizes = [{"fold": 5}, {"fold": 10}, {"fold": 4, "repeat": 3}, {"instance": 30}][seed % 4]
    table = pd.concat(experiment(seed + d, "ABCD", **sizes).assign(dataset=d) for d in range(3))
    is_lost = table.learner.isin(["A", "C"]) & (
        np.random.default_rng(seed).random(len(table)) < 0.2
    )
    blank = table.assign(accuracy=table.accuracy.mask(is_lost))
    for across in ("cases", "datasets"):
        assert board(file_db, table[~is_lost], across=across) == board(
            file_db, blank, across=across
        )
    assert f"Counted as failed: {is_lost.sum()} cases" in notes(
        file_db.leaderboard(table[~is_lost])
    )


@pytest.mark.parametrize("seed", range(4))
def test_copying_every_sample_changes_no_verdict(new_file, seed):
    table = experiment(seed, instance=12, repeat=1 + seed % 2)
    if seed > 1:
        table["accuracy"] = (table.accuracy > 0.78) * 1.0
    found = []
    for copies in (1, 4):
        db = resultsdb.connect(new_file(f"{copies}.duckdb"))
        db.ingest(pd.concat(table.assign(repeat=table.repeat + 2 * k) for k in range(copies)))
        found.append(sorted(query(db, VERDICTS)))
    assert found[0] == found[1]


@pytest.mark.parametrize("diverged", [1e3, 1e300, np.inf, None])
@pytest.mark.parametrize("sizes", [{"fold": 5}, {"fold": 10}, {"fold": 2, "repeat": 5}], ids=str)
def test_a_learner_that_is_always_worse_does_not_escape_by_diverging(file_db, sizes, diverged):
    table = experiment(learners="AB", **sizes).rename(columns={"accuracy": "rmse"})
    table.loc[table.learner == "B", "rmse"] += 0.3
    table.loc[table.index[-1], "rmse"] = diverged
    assert [line[1:5] for line in board(file_db, table)] == [("A", 1, 0, 0), ("B", 0, 0, 1)]


@pytest.mark.parametrize(
    ("first", "later", "options"),
    [
        pytest.param("fold < 6 or learner == 'C'", "fold >= 6 and learner == 'B'", {}, id="usual"),
        pytest.param("fold < 5", "fold >= 5", {}, id="more folds"),
        pytest.param("learner != 'C'", "learner == 'C'", {"folds": 3}, id="design"),
    ],
)
def test_the_cache_follows_the_usual_cases_and_the_design(db, new_file, first, later, options):
    table = experiment(fold=9)
    db.ingest(table.query(first))
    before = of_a_and_b(db, "n, p_value")
    db.ingest(table.query(later), **options)
    fresh = resultsdb.connect(new_file("fresh.duckdb"))
    fresh.ingest(table.query(f"({first}) or ({later})"), **options)
    assert of_a_and_b(db, "n, p_value") != before
    assert (board(db), set(query(db, VERDICTS))) == (board(fresh), set(query(fresh, VERDICTS)))
    db.check()


def test_analyses_with_other_usual_cases_keep_their_tests_apart(file_db):
    table = as_table(random_scores(214))
    file_db.ingest(table[table.learner != "L4"])
    file_db.leaderboard(learner=["L1", "L2"], across="cases", save_as="two")
    file_db.ingest(table)
    assert board(file_db) == board(file_db, table)
    file_db.check()


def test_fewer_seeds_are_less_evidence_and_no_failure(file_db):
    table = experiment(seed=10)
    table["accuracy"] = 0.9 - 0.1 * table.learner.map("ABC".index) + table.seed / 1000
    file_db.ingest(table[(table.learner != "A") | (table.seed < 4)])
    lines = file_db.leaderboard()
    assert (list(lines.learner), set(lines.failed), set(lines.missing)) == (list("ABC"), {0}, {0})
    assert of_a_and_b(file_db, "outcome, test, p_value") == [("win", "rank-sum", 2 / 1001)]


def test_validation_scores_are_ranked_only_where_there_are_no_others(file_db):
    table = experiment(fold=8)
    table["val_accuracy"] = 1.5 - table.accuracy
    assert file_db.leaderboard(table).learner[0] == "A"
    assert file_db.leaderboard(table.drop(columns="accuracy")).learner[2] == "A"


def test_an_erratic_leader_is_pointed_out_first(file_db):
    good, fair, erratic = [0.6] * 8, [0.5] * 8, [0.9, 0.05] * 4
    tables = [
        runs(dataset="d0", A=good, B=fair, E=erratic),
        runs(dataset="d1", A=fair, B=good, E=erratic),
    ]
    with pytest.warns(ResultsWarning, match="E has the fewest losses, but is only number 3 of 3"):
        file_db.leaderboard(pd.concat(tables))


def test_the_score_is_a_mean_only_where_that_makes_sense(file_db):
    tables = [runs(dataset="d0", A=[0.5, 0.7], B=[0.25, None]), runs(dataset="d1", A=[1], C=[0.5])]
    table = pd.concat([*tables, runs(dataset="d0", C=[0.5, 0.5])])
    lines = file_db.leaderboard(table, across="datasets").set_index("learner")
    assert dict(lines.score) == pytest.approx({"A": 0.8, "B": 0.375, "C": 0.5})
    assert dict(lines.failed) == {"A": 0, "B": 2, "C": 0}
    errors = table.rename(columns={"accuracy": "rmse"})
    assert file_db.leaderboard(errors).score.isna().all()
    assert "on relative differences of rmse" in notes(
        file_db.leaderboard(errors, across="datasets")
    )
    assert file_db.leaderboard(errors, dataset="d0", across="datasets").score.notna().all()


@pytest.mark.parametrize(
    ("name", "leaders"),
    [
        ("absent_fold", ["full"]),
        ("absent_predictions", ["full"]),
        ("paired_binary", ["A", "B"]),
        ("five_folds", ["svm"]),
        ("unequal_splits", ["B"]),
        ("fewer_seeds", ["new"]),
    ],
)
def test_hard_inputs_have_the_right_leaders(file_db, shared, name, leaders):
    lines = file_db.leaderboard(shared / f"data/hard/verdicts/{name}.csv")
    assert list(lines.learner[lines["rank"] == 1]) == leaders


@pytest.mark.parametrize(
    ("name", "n", "p_value"),
    [
        ("repeated_samples", 5, 0.625),
        ("repeated_predictions", 5, 0.625),
        ("paired_binary", 73, 0.0534),
    ],
)
def test_hard_inputs_have_the_right_p_values(file_db, shared, name, n, p_value):
    file_db.ingest(shared / f"data/hard/verdicts/{name}.csv")
    file_db.leaderboard(across="cases", save_as="default")
    expected = ("tie", n, pytest.approx(p_value, abs=5e-5))
    assert of_a_and_b(file_db, "outcome, n, p_value") == [expected]


@pytest.mark.parametrize("name", ["repeated_samples", "repeated_predictions"])
def test_samples_of_five_instances_give_no_win_and_an_untested_order(file_db, shared, name):
    with pytest.warns(ResultsWarning, match="is untested"):
        lines = file_db.leaderboard(shared / f"data/hard/verdicts/{name}.csv")
    assert (lines.wins.tolist(), lines["rank"].tolist()) == ([0, 0], [1, 2])


def test_a_learner_that_fails_a_third_of_its_folds_does_not_win(file_db, shared):
    lines = board(file_db, shared / "data/hard/open/verdicts/failing_pays.csv")
    assert [line[1:3] for line in lines] == [("steady", 1), ("crashy", 0)]


def test_the_default_gives_the_verdicts_of_wekas_own_printout(file_db, shared):
    file_db.ingest(shared / "data/weka/experiment.csv")
    printout = (shared / "data/weka/corrected_t_printout.txt").read_text()
    learners = re.findall(r"^\(\d\) \w+\.(\w+)", printout, re.MULTILINE)
    rows = re.findall(r"^(\w+) +\(100\).*\|(.*)$", printout, re.MULTILINE)
    expected = {
        (dataset, learner): {"v": "win", "*": "loss", "": "tie"}[mark]
        for dataset, cells in rows
        for learner, mark in zip(learners[1:], re.findall(r"[\d.]+ ?([v*]?)", cells), strict=True)
    }
    found = query(
        file_db,
        "select dataset, learner, outcome from comparisons"
        " where opponent like '%ZeroR%' and lower(measure) = 'percent_correct'",
    )
    assert len(expected) == 8
    assert {(d, next(x for x in learners if x in name)): o for d, name, o in found} == expected
